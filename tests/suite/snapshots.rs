//! The snapshot format, old snapshots, and their export.

use crate::support::server::{Server, completion, off_by};
use crate::support::simulation::query_line;
use crate::support::{SNAPSHOT, Sandbox, copy_folder, finish, repository, seeded};
use molrecall::internals::{
    FORMAT_WITHOUT_REPEATS, Snapshot, StoredMetric, StoredValue, TestSnapshot,
};
use proptest::prelude::*;

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_answer_stays_one_line_and_reads_back(
        answer in "(.|[\\x00-\\x9f\u{2028}\u{feff}\u{ffff}]|---|=======|\n){0,30}",
        class in "(1|true|null|.{0,5})",
        number in -1e30..1e30f64,
    ) {
        let mut line = query_line("C/C=C\\C#N", StoredValue::Class(class));
        line.prediction = Some(StoredValue::Number(number));
        line.copied_from = vec![2];
        line.answer = answer;
        let mut test = TestSnapshot::default();
        test.metrics.0.push(("queries".into(), StoredMetric::Number(1.0)));
        test.queries.push(line);
        let snapshot = Snapshot::Test(test);

        let text = snapshot.to_string();
        prop_assert_eq!(text.lines().count(), 10);
        let file = format!("---\nsource: x\n---\n{text}");
        for line_end in ["\n", "\r\n", "\r", "  \n"] {
            let saved = file.replace('\n', line_end);
            prop_assert_eq!(&Snapshot::parse("x.snap", &saved).unwrap(), &snapshot);
        }
    }

    #[test]
    fn no_text_makes_the_reader_panic(
        text in r#"([[:punct:] \n\r\ta1é\u{feff}\u{85}\x00]|: |- |---\n|&a |\*a){0,24}"#,
    ) {
        prop_assert!(Snapshot::parse("x.snap", &text).is_err());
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
    for format in 1..=FORMAT_WITHOUT_REPEATS {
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
        sandbox
            .run("diff snapshots")
            .exits(0)
            .says("4 tests did not change");
    }
}

#[test]
fn a_newer_or_damaged_snapshot_is_refused_by_name() {
    let sandbox = with_format(1);
    let file = "snapshots/smollm2-135m/quick/molecular_weight/few_shot.snap";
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
        .says(",'=cmd|' /C calc'!A0,,")
        .says(",' -5.5 °C,-5.5,")
        .says(", -7,-7,")
        .out;
    assert!(csv.starts_with(
        "model,suite,property,prompt,cid,smiles,truth,answer,prediction,recited,verdict\n\
         tiny,small,boiling_point,zero_shot,,C"
    ));
}

#[test]
fn an_answer_that_looks_like_deep_yaml_is_only_text() {
    let sandbox = Sandbox::new();
    let server = Server::start(|_| completion(r#"\" &a *a [{"#.repeat(500)));
    server.serve(&sandbox, "");
    sandbox.run("run --accept zero_shot").exits(0);
    sandbox.run("export").exits(0);
}

#[test]
fn conflict_markers_are_named_with_the_way_out() {
    let sandbox = Sandbox::new();
    sandbox.run("run --accept").exits(0);
    let whole = sandbox.read(SNAPSHOT);
    sandbox.replace(
        SNAPSHOT,
        "metrics:\n",
        "metrics:\n<<<<<<< HEAD\n=======\n>>>>>>> other\n",
    );
    for command in ["export", "report", "diff snapshots", "run"] {
        sandbox
            .run(command)
            .exits(2)
            .says("few_shot.snap:11: the snapshot has merge conflict markers")
            .says("molrecall run --accept");
    }
    sandbox.run("run --accept").exits(0);
    assert_eq!(sandbox.read(SNAPSHOT), whole);
}

/// A limit on the size of files stands in for a full disk, or kills the program in mid-write.
#[cfg(unix)]
#[test]
fn a_write_that_cannot_finish_leaves_every_snapshot_whole() {
    let sandbox = Sandbox::new();
    let good = off_by(2.0);
    good.serve(&sandbox, "");
    sandbox.run("run --accept").exits(0);
    let before = sandbox.read(SNAPSHOT);

    let worse = off_by(3.0);
    worse.serve(&sandbox, "");
    let limited = |on_signal: &str| {
        let script = format!("{on_signal} ulimit -f 2; \"$0\" run --accept few_shot; exit $?");
        finish(
            sandbox.shell(&script).arg(env!("CARGO_BIN_EXE_molrecall")),
            "",
        )
    };
    limited("trap '' XFSZ;")
        .exits(2)
        .says("cannot write")
        .says("few_shot.snap");
    assert_eq!(sandbox.read(SNAPSHOT), before);
    assert!(limited("").code > 128);
    assert_eq!(sandbox.read(SNAPSHOT), before);
}

#[test]
fn an_upgrade_says_that_the_answers_did_not_change() {
    const SAME_ANSWERS: &str = "answers did not change, only the format or the scoring";
    let sandbox = Sandbox::new();
    let server = off_by(2.0);
    server.serve(&sandbox, "");
    sandbox.run("run --accept").exits(0);
    let current = sandbox.files("snapshots");

    let new_metric = regex::Regex::new(r"(?m)^  (un)?recited.*\n").unwrap();
    for (path, contents) in &current {
        let text = String::from_utf8_lossy(contents).replace("format: 3", "format: 1");
        let text = new_metric.replace_all(&text, "").replace("% recited", "");
        sandbox.write(&format!("snapshots/{}", path.display()), text);
    }
    sandbox
        .run("run --exact tiny::small::analysis::verdicts")
        .exits(1)
        .says(SAME_ANSWERS);
    sandbox.run("run few_shot").exits(1).says(SAME_ANSWERS);
    sandbox.run("run --accept").exits(0);
    assert_eq!(sandbox.files("snapshots"), current);

    let changed = off_by(3.0);
    changed.serve(&sandbox, "");
    sandbox.run("run").exits(1).never_says(SAME_ANSWERS);
}
