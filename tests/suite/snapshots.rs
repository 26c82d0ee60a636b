//! The snapshot format, old snapshots, and their export.

use crate::support::server::{Server, completion};
use crate::support::{Sandbox, copy_folder, repository, seeded};
use molrecall::chemistry::value::Value;
use molrecall::snapshot::{FORMAT, Line, Snapshot};
use proptest::prelude::*;

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_answer_stays_one_line_and_reads_back(answer in "(.|[\\x00-\\x9f\u{2028}\u{feff}\u{ffff}]|---|\n){0,30}", class in "(1|true|null|.{0,5})", number in -1e30..1e30f64) {
        let (truth, prediction) = (Value::Class(class), Some(Value::Number(number)));
        let line = Line { cid: None, smiles: "C/C=C\\C#N".into(), truth, prediction, copied_from: vec![2], answer, digits_lost: None, respelled: None, more_respelled: Vec::new(), twin: None };
        let mut snapshot = Snapshot { format: FORMAT, queries: vec![line], ..Default::default() };
        snapshot.metrics.put_json("queries", 1);
        let text = snapshot.to_string();
        prop_assert_eq!(text.lines().count(), 9);
        prop_assert_eq!(Snapshot::parse(&format!("---\nsource: x\n---\n{text}")).unwrap(), snapshot);
    }
}

/// The fixtures were written by the release that introduced each format, and never change. They
/// end in `.kept`, so that `cargo insta` does not delete them as unreferenced.
fn with_format(format: u32) -> Sandbox {
    let sandbox = Sandbox::empty();
    copy_folder(
        &repository().join(format!("tests/fixtures/format-{format}")),
        &sandbox.path("kept"),
    );
    for (path, contents) in sandbox.files("kept") {
        sandbox.write(
            &format!("snapshots/{}", path.with_extension("").display()),
            contents,
        );
    }
    sandbox
}

#[test]
fn every_format_opens_in_diff_report_and_export() {
    for format in 1..=FORMAT {
        let sandbox = with_format(format);
        assert_eq!(
            sandbox
                .run("export")
                .exits(0)
                .out
                .matches("\nsmollm2-135m,quick,molecular_weight,few_shot,")
                .count(),
            20
        );
        sandbox
            .run("export --metrics")
            .exits(0)
            .says("model,suite,property,prompt,queries,answered,rmse,");
        sandbox
            .run("report --out -")
            .exits(0)
            .says("<svg")
            .says("solubility_class");
        sandbox.run("diff snapshots").exits(0).says("4 unchanged");
    }
}

#[test]
fn a_newer_or_damaged_snapshot_is_refused_by_name() {
    let (sandbox, file) = (
        with_format(1),
        "snapshots/smollm2-135m/quick/molecular_weight/few_shot.snap",
    );
    let whole = sandbox.read(file);
    sandbox
        .write(file, whole.trim_end().rsplit_once('\n').unwrap().0)
        .run("export")
        .exits(2)
        .says("few_shot.snap")
        .says("holds 19");
    sandbox
        .write(file, whole.replace("format: 1", "format: 99\nnew: key"))
        .run("export")
        .exits(2)
        .says("upgrade molrecall");
}

#[test]
fn exported_text_is_no_formula_and_negative_numbers_stay_numbers() {
    let sandbox = Sandbox::new();
    let server = Server::start(|seen| {
        completion(["=cmd|' /C calc'!A0", " -5.5 °C", " -7"][seen.carbons() % 3])
    });
    server.serve(&sandbox, "");
    sandbox.run("run --accept zero_shot").exits(0);
    let csv = sandbox
        .run("export")
        .exits(0)
        .says(",'=cmd|' /C calc'!A0,\n")
        .says(",' -5.5 °C,-5.5\n")
        .says(", -7,-7\n")
        .out;
    assert!(csv.starts_with(
        "model,suite,property,prompt,cid,smiles,truth,answer,prediction\ntiny,small,boiling_point,zero_shot,,C"
    ));
}
