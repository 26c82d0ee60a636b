//! `molrecall diff`, and its error rates by simulation. `--nocapture` prints the rates.

use crate::support::server::{Server, completion, off_by};
use crate::support::simulation::normal;
use crate::support::{Sandbox, copy_folder};
use molrecall::chemistry::value::Value::Number;
use molrecall::review::diff::Diff;
use molrecall::snapshot::store::{Snapshots, TestName};
use molrecall::snapshot::{Line, Snapshot};
use molrecall::support::random::{Key, Random};
use rayon::prelude::*;

fn accept(sandbox: &Sandbox, server: Server) {
    server.serve(sandbox, "");
    sandbox.run("run --accept").exits(0);
}

#[test]
fn folders_revisions_and_models_are_compared() {
    let sandbox = Sandbox::new();
    accept(&sandbox, off_by(2.0));
    copy_folder(&sandbox.path("snapshots"), &sandbox.path("old"));
    ["init -q", "add snapshots", "commit -q -m first"]
        .into_iter()
        .for_each(|command| sandbox.git(command));
    sandbox
        .run("diff HEAD")
        .exits(0)
        .says("No significant regression")
        .never_says("###");
    accept(&sandbox, off_by(500.0));
    for arguments in ["diff old", "diff HEAD", "diff HEAD snapshots"] {
        let run = sandbox
            .run(arguments)
            .exits(1)
            .says("2 significant regressions")
            .says("| rmse | 2 | 500 | 498 | 498 to 498 |");
        let out = run.says("knows → **no skill**").says("| moved most |").out;
        assert!(out[out.find("###").unwrap()..].starts_with("### Regressions"));
    }
    sandbox
        .run("diff snapshots old")
        .exits(0)
        .says("### Improvements");
    copy_folder(
        &sandbox.path("old/tiny"),
        &sandbox.path("snapshots/earlier"),
    );
    copy_folder(
        &sandbox.path("old/tiny/small"),
        &sandbox.path("snapshots/earlier/other"),
    );
    sandbox
        .run("diff earlier tiny")
        .exits(1)
        .says("2 significant regressions")
        .says(" 0 went");
    sandbox
        .run("diff nothing")
        .exits(2)
        .says("`nothing` is not a folder of snapshots or a git revision");
}

#[test]
fn answering_less_often_is_a_regression_even_if_rmse_falls() {
    let sandbox = Sandbox::new();
    sandbox.replace("cases/suites/small.yaml", "queries: 12", "queries: 24");
    accept(&sandbox, off_by(50.0));
    copy_folder(&sandbox.path("snapshots"), &sandbox.path("old"));
    let hostile = "` | <img src=x> @someone [a](b)\n# x";
    accept(
        &sandbox,
        Server::start(move |seen| {
            if seen.carbons() % 4 == 0 {
                completion(seen.carbons() * 10)
            } else {
                completion(hostile)
            }
        }),
    );
    sandbox
        .run("diff old")
        .exits(1)
        .says("fewer answers")
        .says("| ` ' ¦ <img src=x> @someone [a](b)\\n# x ` |");
}

#[test]
fn other_questions_and_other_tests_are_named() {
    let sandbox = Sandbox::new();
    accept(&sandbox, off_by(2.0));
    std::fs::rename(sandbox.path("snapshots"), sandbox.path("old")).unwrap();
    accept(
        sandbox
            .replace("cases/suites/small.yaml", "zero_shot", "table")
            .replace("cases/suites/small.yaml", "seed: 1", "seed: 2"),
        Server::start(|_| completion("?")),
    );
    let run = sandbox
        .run("diff old")
        .says("queries have the same molecule and truth, of 12 before and 12 now");
    run.says("### Tests that came\n\n- ` tiny::small::boiling_point::table `")
        .says("- ` tiny::small::boiling_point::zero_shot `");
}

/// A suite whose errors are `scale` times a mix of each molecule's own difficulty and fresh noise.
fn simulated(
    seed: u64,
    side: u64,
    tests: usize,
    queries: usize,
    scale: impl Fn(usize) -> f64,
) -> Snapshots {
    let test = |test: usize| {
        let (mut shared, mut own): (Random, Random) = (
            Key(seed).and(test as u64).stream(),
            Key(seed).and(test as u64).and(side).stream(),
        );
        let line = |query: usize| {
            let error = (0.9 * normal(&mut shared) + 0.436 * normal(&mut own)) * scale(test);
            let prediction = (own.fraction() > 0.05).then_some(Number(error));
            let (smiles, truth) = (query.to_string(), Number(0.0));
            Line {
                cid: None,
                smiles,
                truth,
                prediction,
                copied_from: vec![],
                answer: "x".repeat(200),
                digits_lost: None,
                respelled: None,
                more_respelled: Vec::new(),
                twin: None,
            }
        };
        let snapshot = Snapshot {
            task: Some(Default::default()),
            queries: (0..queries).map(line).collect(),
            ..Default::default()
        };
        (TestName::new(["m", "s", &test.to_string(), "p"]), snapshot)
    };
    (0..tests).map(test).collect()
}

/// The share of seeds that raise an alarm when one test of 25 has its errors scaled.
fn alarms(seeds: u64, queries: usize, growth: f64) -> f64 {
    let alarm = |&seed: &u64| {
        let new = simulated(
            seed,
            2,
            25,
            queries,
            |test| if test == 0 { growth } else { 1.0 },
        );
        Diff::new(&simulated(seed, 1, 25, queries, |_| 1.0), &new).has_regression()
    };
    let rate = (0..seeds).into_par_iter().filter(alarm).count() as f64 / seeds as f64;
    println!("{queries} queries, errors times {growth}: {rate}");
    rate
}

#[test]
fn false_alarms_over_a_suite_are_at_most_5_percent() {
    assert!(alarms(1000, 20, 1.0) <= 0.05 && alarms(300, 100, 1.0) <= 0.05);
}

#[test]
fn the_documented_changes_are_detected_in_80_percent_of_seeds() {
    assert!(alarms(200, 20, 3.0) >= 0.8 && alarms(200, 20, 2.5) < 0.8);
    assert!(alarms(100, 100, 1.4) >= 0.8 && alarms(100, 100, 1.25) < 0.8);
}

#[test]
fn the_markdown_fits_a_github_comment() {
    let [old, new] =
        [(1, 1.0), (2, 50.0)].map(|(side, scale)| simulated(1, side, 120, 30, |_| scale));
    let markdown = Diff::new(&old, &new).markdown("old", "new");
    assert!(
        markdown.len() < 65_536
            && markdown.contains("120 significant regressions")
            && markdown.contains(" more.\n")
    );
}
