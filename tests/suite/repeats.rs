//! A suite that asks each question several times.

use crate::support::server::{Server, completion};
use crate::support::{MODEL_FILE, SNAPSHOT, SUITE_FILE, Sandbox, repository};
use molrecall::internals::{Snapshot, Snapshot::Test};
use std::fs;

fn with_repeats() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.replace(SUITE_FILE, "seed: 1", "seed: 1\nrepeats: 3");
    sandbox
}

/// The three repeats of a question err by 1, by 7 and by `last`.
fn run(sandbox: &Sandbox, last: f64, arguments: &str) -> (crate::support::Run, usize) {
    let server =
        Server::start(move |seen| completion(seen.truth() + [1.0, 7.0, last][seen.index % 3]));
    server.serve(sandbox, "revision: a");
    sandbox.write(MODEL_FILE, sandbox.read(MODEL_FILE) + "gate: significant\n");
    (sandbox.run(arguments), server.seen().len())
}

#[test]
fn each_repeat_is_asked_and_all_of_them_are_scored_and_gated() {
    let sandbox = with_repeats();
    let (first, requests) = run(&sandbox, 5.0, "run --accept few_shot");
    first.exits(0);
    assert_eq!(requests, 3 * 24);
    let snapshot = sandbox.read(SNAPSHOT);
    for line in [
        "format: 4",
        "sampled: true",
        "  rmse: 5",
        "  bias: 5",
        "  repeats: 3",
        "  repeat_spread: 3.055",
    ] {
        assert!(
            snapshot.lines().any(|own| own == line),
            "{line} in {snapshot}"
        );
    }

    // The median moves by 2, and the worst repeat by far more.
    let (worse, _) = run(&sandbox, 900.0, "run few_shot");
    worse.exits(1).says("larger errors");
    sandbox
        .run("diff snapshots")
        .exits(1)
        .says("rmse 5 → 519.6");
}

#[test]
fn a_local_model_is_asked_once() {
    let sandbox = with_repeats();
    sandbox.run("run --accept few_shot").exits(0);
    assert!(sandbox.read(SNAPSHOT).contains("format: 3\n"));
}

#[test]
fn format_4_opens_whole() {
    let text = fs::read_to_string(repository().join("tests/fixtures/format-4.snap.kept")).unwrap();
    let snapshot = Snapshot::parse("", &text).unwrap();
    assert!(matches!(&snapshot, Test(test) if test.queries[0].repeats.len() == 3));
    assert!(text.ends_with(&snapshot.to_string()));
}
