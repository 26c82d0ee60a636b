//! `molrecall diff`, and its error rates by simulation. `--nocapture` prints the rates.

use crate::support::server::{Server, completion, lookup_table, off_by, reply};
use crate::support::simulation::{normal, query_line};
use crate::support::{SUITE_FILE, Sandbox, copy_folder, finish};
use molrecall::internals::StoredValue::Number;
use molrecall::internals::{Diff, Labels, Seed, Snapshot, Snapshots, TestName, TestSnapshot};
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
    sandbox.commit_snapshots();
    sandbox
        .run("diff HEAD")
        .exits(0)
        .says("No significant regression")
        .never_says("|");
    accept(&sandbox, off_by(500.0));
    for arguments in ["diff old", "diff HEAD", "diff HEAD snapshots"] {
        sandbox.run(arguments).exits(1).says("2 tests got worse");
    }
    sandbox
        .run("diff snapshots old")
        .exits(0)
        .says("| better |");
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
        .says("2 tests got worse")
        .never_says("went");
    sandbox
        .run("diff nothing")
        .exits(2)
        .says("`nothing` is not a folder of snapshots or a git revision");
}

#[test]
fn answering_less_often_is_a_regression_even_if_rmse_falls() {
    let sandbox = Sandbox::new();
    sandbox.replace(SUITE_FILE, "queries: 12", "queries: 24");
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
        .says("| ` ' ¦ <img src=x> @someone [a](b)\\n# x ` (no value) |");
}

#[test]
fn other_questions_and_other_tests_are_named() {
    let sandbox = Sandbox::new();
    accept(&sandbox, off_by(2.0));
    std::fs::rename(sandbox.path("snapshots"), sandbox.path("old")).unwrap();
    accept(
        sandbox
            .replace(SUITE_FILE, "zero_shot", "table")
            .replace(SUITE_FILE, "seed: 1", "seed: 2"),
        Server::start(|_| completion("?")),
    );
    let run = sandbox
        .run("diff old")
        .says("queries have the same molecule and truth, of 12 before and 12 now");
    run.says("` tiny::small::boiling_point::table ` | came |")
        .says("` tiny::small::boiling_point::zero_shot ` | went |");
}

#[test]
fn the_latest_results_are_judged_though_they_are_not_accepted() {
    let sandbox = Sandbox::new();
    accept(&sandbox, off_by(2.0));
    sandbox.commit_snapshots();
    let worse = off_by(500.0);
    worse.serve(&sandbox, "");
    finish(sandbox.command("run").env("CI", "true"), "").exits(1);
    for arguments in [
        "diff HEAD",
        "diff HEAD snapshots",
        "diff HEAD .",
        "diff snapshots",
    ] {
        sandbox
            .run(arguments)
            .exits(1)
            .says("2 tests got worse")
            .says("results not yet accepted");
    }
    sandbox.run("export").exits(0).says("leaves out");

    let as_before = off_by(2.0);
    as_before.serve(&sandbox, "");
    sandbox.run("run").exits(0);
    sandbox
        .run("diff HEAD")
        .exits(0)
        .never_says("not yet accepted");
}

#[test]
fn what_cannot_be_compared_gets_no_all_clear() {
    let after_change = |queries: &str, change: &dyn Fn(&Sandbox), server: Server| {
        let sandbox = Sandbox::new();
        sandbox.replace(SUITE_FILE, "queries: 12", queries);
        accept(&sandbox, off_by(2.0));
        sandbox.commit_snapshots();
        change(&sandbox);
        accept(&sandbox, server);
        sandbox
            .run("diff HEAD")
            .exits(1)
            .never_says("No significant regression")
    };
    let to_log_scale = |sandbox: &Sandbox| sandbox.use_log_scale();
    after_change("queries: 12", &to_log_scale, off_by(9.0))
        .says("2 tests cannot be compared")
        .says("the property's `scale` changed");

    let silent = Server::start(|_| completion("no idea"));
    after_change("queries: 5", &|_| {}, silent).says("had answers about only 5 of the 7 molecules");

    let rename_suite = |sandbox: &Sandbox| {
        std::fs::rename(
            sandbox.path(SUITE_FILE),
            sandbox.path("cases/suites/other.yaml"),
        )
        .unwrap();
    };
    after_change("queries: 12", &rename_suite, off_by(2.0)).says("No test in common");
}

#[test]
fn a_worse_verdict_comes_first() {
    let sandbox = Sandbox::new();
    accept(&sandbox, off_by(0.0));
    sandbox.commit_snapshots();
    accept(&sandbox, lookup_table(0.0));
    sandbox
        .run("diff HEAD")
        .exits(1)
        .says("molrecall: 1 worse verdict")
        .says("--- |\n| ` tiny::small::boiling_point ` | **worse verdict** | may recite → **recites**");
}

#[test]
fn a_run_that_stopped_gets_no_all_clear() {
    let sandbox = Sandbox::new();
    accept(&sandbox, off_by(2.0));
    sandbox.commit_snapshots();
    let broken = Server::start(|_| reply(404, "gone"));
    broken.serve(&sandbox, "");
    sandbox.run("run zero_shot").exits(2);
    sandbox
        .run("diff HEAD")
        .exits(1)
        .says("molrecall: 1 test did not finish");

    let mended = off_by(2.0);
    mended.serve(&sandbox, "");
    sandbox.run("run few_shot").exits(0);
    sandbox.run("diff HEAD").exits(1);
    sandbox.run("run").exits(0);
    sandbox.run("diff HEAD").exits(0);
}

/// A suite whose errors are `scale` times a mix of each molecule's own difficulty and fresh noise.
fn simulated(
    seed: u64,
    side: u64,
    tests: usize,
    queries: usize,
    scale: impl Fn(usize) -> f64,
) -> Snapshots {
    let mut snapshots = Snapshots::new();
    for test in 0..tests {
        let test_seed = Seed(seed).with_number(test as u64);
        let mut difficulty = test_seed.rng();
        let mut noise = test_seed.with_number(side).rng();
        let mut snapshot = TestSnapshot::default();
        for query in 0..queries {
            let error = (0.9 * normal(&mut difficulty) + 0.436 * normal(&mut noise)) * scale(test);
            let mut line = query_line(&format!("{test} {query}"), Number(0.0));
            line.prediction = (noise.fraction() > 0.05).then_some(Number(error));
            line.answer = "x".repeat(200);
            snapshot.queries.push(line);
        }
        let name = TestName::from_path(&format!("model/suite/{test}/prompt.snap")).unwrap();
        snapshots.insert(name, Snapshot::Test(snapshot));
    }
    snapshots
}

/// The share of seeds that raise an alarm when one test of 25 has its errors scaled.
fn alarms(seeds: u64, queries: usize, growth: f64) -> f64 {
    let raises_alarm = |&seed: &u64| {
        let old = simulated(seed, 1, 25, queries, |_| 1.0);
        let new = simulated(
            seed,
            2,
            25,
            queries,
            |test| if test == 0 { growth } else { 1.0 },
        );
        !Diff::new(&old, &new).passes()
    };
    let rate = (0..seeds).into_par_iter().filter(raises_alarm).count() as f64 / seeds as f64;
    println!("{queries} queries, errors times {growth}: {rate}");
    rate
}

#[test]
fn false_alarms_over_a_suite_are_at_most_5_percent() {
    assert!(alarms(1000, 20, 1.0) <= 0.05 && alarms(300, 100, 1.0) <= 0.05);
}

#[test]
fn the_documented_changes_are_detected_in_80_percent_of_seeds() {
    assert!(alarms(200, 20, 4.0) >= 0.8 && alarms(100, 100, 1.5) >= 0.8);
}

#[test]
fn the_markdown_fits_a_github_comment() {
    let old = simulated(1, 1, 600, 30, |_| 1.0);
    let new = simulated(1, 2, 600, 30, |_| 50.0);
    let markdown = Diff::new(&old, &new).markdown(&Labels {
        old: "old",
        new: "new",
        pending: 0,
    });
    assert!(markdown.len() < 65_536);
    assert!(markdown.contains("600 tests got worse"));
    assert!(markdown.contains(" more.\n"));
}
