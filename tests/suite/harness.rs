//! The harness as users run it: selection, thresholds, snapshots and the cache.

use crate::support::models::edit_tensor;
use crate::support::server::off_by;
use crate::support::{DATA, FEW_SHOT, SNAPSHOT, SUITE, SUITE_FILE, Sandbox, finish};
use molrecall::internals::{Metric, Snapshot, TestSnapshot};
use std::fs;

#[test]
fn snapshots_are_written_only_when_accepted_and_then_match() {
    let sandbox = Sandbox::new();
    sandbox
        .run("run")
        .exits(1)
        .says("there is no snapshot")
        .says(&format!("molrecall run --accept --exact {FEW_SHOT}"));
    assert!(!sandbox.path(SNAPSHOT).exists() && sandbox.path(&format!("{SNAPSHOT}.new")).exists());
    sandbox.run("run --accept").exits(0);
    assert!(!sandbox.path(&format!("{SNAPSHOT}.new")).exists());
    let written = sandbox.files("snapshots");
    assert!(
        sandbox
            .read(SNAPSHOT)
            .starts_with("---\nsource: cases/suites/small.yaml\n---\nformat: 3\n")
    );
    sandbox
        .run("run")
        .exits(0)
        .never_says("prompts to complete");
    assert_eq!(sandbox.files("snapshots"), written);
    sandbox
        .write(SNAPSHOT, sandbox.read(SNAPSHOT).replace('\n', "\r\n"))
        .run("run")
        .exits(0);
}

#[test]
fn a_snapshot_depends_on_no_filter_cache_place_or_other_case() {
    let first = Sandbox::new();
    let second = Sandbox::new();
    first.run("run --accept").exits(0);
    let mut rows = Vec::from_iter(second.read(DATA).lines().map(String::from));
    rows[1..].reverse();
    second
        .write(DATA, rows.join("\r\n").replace(',', ";"))
        .write("cases/data/own/density.csv", first.read(DATA));
    second.replace(SUITE_FILE, "[boiling_point]", "[density, boiling_point]");
    second.replace(SUITE_FILE, "[zero_shot,", "[table, zero_shot,");
    finish(
        second
            .command(&format!("run --accept --exact {FEW_SHOT}"))
            .env("RAYON_NUM_THREADS", "1"),
        "",
    )
    .exits(0);
    assert_eq!(second.read(SNAPSHOT), first.read(SNAPSHOT));
    assert_eq!(second.files("snapshots").len(), 1);
}

#[test]
fn more_respellings_add_to_a_snapshot_and_change_none_of_its_numbers() {
    let sandbox = Sandbox::new();
    sandbox.replace(
        SUITE_FILE,
        "few_shot]",
        "zero_shot_constrained]\nprobes: [zero_shot_constrained]",
    );
    let snapshot = || -> TestSnapshot {
        sandbox.run("run --accept").exits(0);
        let path = SNAPSHOT.replace("few_shot", "zero_shot_constrained");
        match Snapshot::parse(&path, &sandbox.read(&path)).unwrap() {
            Snapshot::Test(test) => test,
            Snapshot::Analysis(_) => panic!("{path} is an analysis"),
        }
    };
    let before = snapshot();
    sandbox.replace(SUITE_FILE, "seed:", "respellings: 3\nseed:");
    let mut after = snapshot();
    assert!(after.metrics.number(Metric::DigitsLost).is_some());
    assert_eq!(
        after
            .queries
            .iter()
            .map(|line| line.more_respelled.len())
            .max(),
        Some(2)
    );
    assert!(after.queries.iter().any(|line| line.digits_lost.is_some()));
    after
        .metrics
        .0
        .retain(|(name, _)| !name.starts_with("digits_lost"));
    for line in &mut after.queries {
        line.digits_lost = None;
        line.more_respelled.clear();
    }
    assert_eq!(after.metrics, before.metrics);
    assert_eq!(after.queries, before.queries);
    sandbox.replace(SUITE_FILE, "respellings: 3", "respellings: 0");
    sandbox
        .run("run")
        .exits(2)
        .says("small.yaml:3")
        .says("must be 1 to 32");
}

#[test]
fn changed_weights_under_the_same_name_miss_the_cache_and_show_as_a_diff() {
    let sandbox = Sandbox::new();
    sandbox.run("run --accept").exits(0);
    let before = sandbox.read(SNAPSHOT);
    edit_tensor(
        &sandbox.path("model/model.safetensors"),
        "model.norm.weight",
        |weight| weight.neg(),
    );
    sandbox
        .run("run")
        .exits(1)
        .says("prompts to complete")
        .says("\nthe weights changed; the result differs from snapshots/")
        .says("queries changed, such as:")
        .says("To accept it");
    assert_eq!(sandbox.read(SNAPSHOT), before);
}

#[test]
fn thresholds_fail_with_metric_value_limit_and_place() {
    let sandbox = Sandbox::new();
    let server = off_by(7.0);
    server.serve(&sandbox, "");
    let rules = "expect:\n  - { rmse: { max: 7 } }\n  - { prompt: few_shot, rmse: { max: 6.5 } }\n";
    sandbox.write(SUITE_FILE, format!("{SUITE}{rules}"));
    let message = "rmse is 7, but must be at most 6.5 (cases/suites/small.yaml:9)";
    sandbox
        .run("run --accept")
        .exits(1)
        .says(message)
        .says("; 1 failed");
    finish(sandbox.command("run").env("INSTA_FORCE_PASS", "1"), "")
        .exits(1)
        .says(message);

    let capable = off_by(2.0);
    capable.serve(&sandbox, "");
    let rules = "expect:
  - { prompt: zero_shot, copy_rate: { max: 1 } }
  - { analysis: verdicts, knows: { max: 0 } }
";
    sandbox.write(SUITE_FILE, format!("{SUITE}{rules}"));
    sandbox
        .run("run")
        .exits(1)
        .says("copy_rate is undefined")
        .says("knows is 1, but must be at most 0");
}

#[test]
fn selection_works_as_in_libtest_and_listing_loads_nothing() {
    let sandbox = Sandbox::new();
    sandbox
        .write("cases/models/big.yaml", "folder: nowhere\ndefault: false\n")
        .replace(SUITE_FILE, "[tiny]", "[tiny, big]");
    sandbox
        .run("run --accept --skip analysis --skip zero")
        .exits(0)
        .says("1 passed; 0 failed; 0 ignored; 0 measured; 19 filtered out")
        .says("1 test is off by default")
        .never_says("big::");
    sandbox
        .run("run --accept --no-capture tiny::small::boiling_point::zero_shot analysis::bias")
        .exits(0)
        .says("2 passed");
    sandbox
        .run(&format!(
            "run --list --exact {FEW_SHOT} big::small::analysis::bias zero_shot"
        ))
        .says(&format!(
            "big::small::analysis::bias: test\n{FEW_SHOT}: test\n"
        ))
        .never_says("zero_shot");
    sandbox
        .run("run --accept --exact tiny::small::analysis::verdicts")
        .exits(0)
        .says("1 passed");
    sandbox
        .run("run --ignored")
        .exits(2)
        .says("there is no such model folder");
    sandbox.run("run big").exits(2).says("--include-ignored");
    sandbox
        .run("run no_such_test")
        .exits(2)
        .says("no test matches");
    fs::remove_file(sandbox.path(DATA)).unwrap();
    sandbox
        .run("run --list --format terse --ignored")
        .exits(0)
        .says("big::small::boiling_point::few_shot: test")
        .never_says("tiny");
}

#[test]
fn the_snapshots_of_ignored_tests_count_as_referenced() {
    let sandbox = Sandbox::new();
    finish(
        sandbox
            .command("run --accept zero_shot")
            .env("INSTA_SNAPSHOT_REFERENCES_FILE", sandbox.path("list")),
        "",
    )
    .exits(0);
    assert!(
        sandbox
            .read("list")
            .lines()
            .any(|line| std::path::Path::new(line).ends_with(SNAPSHOT))
    );
}

#[test]
fn two_runs_at_once_share_the_work_and_a_damaged_cache_entry_is_redone() {
    let sandbox = Sandbox::new();
    let runs = std::thread::scope(|scope| {
        [(); 2]
            .map(|()| scope.spawn(|| sandbox.run("run --accept").exits(0)))
            .map(|run| run.join().unwrap())
    });
    assert_eq!(
        runs.iter()
            .filter(|run| run.err.contains("prompts to complete"))
            .count(),
        1
    );
    let (entry, _) = sandbox
        .files("cache")
        .into_iter()
        .find(|(_, contents)| !contents.is_empty())
        .unwrap();
    fs::write(sandbox.path("cache").join(entry), "{\"te").unwrap();
    sandbox
        .run("run")
        .exits(0)
        .says("tiny: 1 prompt to complete");
}

#[test]
fn complete_keeps_order_and_extra_fields() {
    let sandbox = Sandbox::new();
    let complete = |input: &str| finish(&mut sandbox.command("complete --model tiny"), input);
    let input = r#"{"prompt":"zz","max_new_tokens":9,"id":7}

{"prompt":"aa","max_new_tokens":2,"stop":[]}
"#;
    let out = complete(input).exits(0).out;
    assert!(
        out.starts_with("{\"prompt\":\"zz\",\"max_new_tokens\":9,\"id\":7,\"text\":\"")
            && out.lines().count() == 2,
        "{out}"
    );
    complete(&format!("{input}{{\"prompt\":\"x\"}}"))
        .exits(2)
        .says("line 4")
        .says("max_new_tokens");
    sandbox
        .run("complete --model tony")
        .exits(2)
        .says("did you mean `tiny`?");
}

#[test]
fn complete_needs_only_a_model_file() {
    let sandbox = Sandbox::new();
    for folder in ["suites", "properties", "prompts", "data"] {
        fs::remove_dir_all(sandbox.path("cases").join(folder)).unwrap();
    }
    let request = r#"{"prompt": "CC", "max_new_tokens": 2}"#;
    finish(&mut sandbox.command("complete --model tiny"), request)
        .exits(0)
        .says("\"text\":");
}

#[test]
fn the_update_modes_of_insta_are_followed() {
    let sandbox = Sandbox::new();
    let pending = sandbox.path(&format!("{SNAPSHOT}.new"));
    let run_with = |name, value| finish(sandbox.command("run few_shot").env(name, value), "");
    run_with("INSTA_UPDATE", "no").exits(1);
    assert!(sandbox.files("snapshots").is_empty());
    run_with("INSTA_UPDATE", "unseen").exits(0);
    let first = sandbox.read(SNAPSHOT);

    sandbox.replace(SUITE_FILE, "seed: 1", "seed: 2");
    run_with("INSTA_UPDATE", "unseen").exits(1);
    run_with("INSTA_FORCE_PASS", "1").exits(0);
    assert_eq!(sandbox.read(SNAPSHOT), first);
    let waiting = fs::read_to_string(&pending).unwrap();

    run_with("INSTA_UPDATE", "always").exits(0);
    assert_eq!(sandbox.read(SNAPSHOT), waiting);
    assert!(!pending.exists());
    run_with("INSTA_UPDATE", "allways")
        .exits(2)
        .says("INSTA_UPDATE is");
}
