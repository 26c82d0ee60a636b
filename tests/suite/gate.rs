//! `gate: significant`, which lets a model's noise pass and nothing else.

use crate::support::server::{Server, completion, lookup_table, off_by};
use crate::support::{DATA, MODEL_FILE, Run, SNAPSHOT, SUITE_FILE, Sandbox};

fn run_gated(sandbox: &Sandbox, server: Server, arguments: &str) -> Run {
    server.serve(sandbox, "");
    sandbox.write(MODEL_FILE, sandbox.read(MODEL_FILE) + "gate: significant\n");
    sandbox.run(arguments)
}

fn accepted(server: Server) -> Sandbox {
    let sandbox = Sandbox::new();
    run_gated(&sandbox, server, "run --accept").exits(0);
    sandbox
}

/// Off by 5, give or take a half.
fn noisy() -> Server {
    Server::start(|seen| completion(seen.truth() + 4.5 + (seen.carbons() % 2) as f64))
}

fn silent() -> Server {
    Server::start(|_| completion("no idea"))
}

#[test]
fn noise_passes_and_a_worsening_fails() {
    run_gated(&Sandbox::new(), off_by(5.0), "run")
        .exits(1)
        .says("there is no snapshot");
    let sandbox = accepted(off_by(5.0));
    let snapshot = sandbox.read(SNAPSHOT);
    run_gated(&sandbox, noisy(), "run").exits(0);
    run_gated(&sandbox, off_by(1.0), "run").exits(0);
    run_gated(&sandbox, off_by(9.0), "run")
        .exits(1)
        .says("the errors are significantly larger");
    run_gated(&sandbox, silent(), "run")
        .exits(1)
        .says("significantly less often")
        .says("no longer has enough data");
    assert_eq!(sandbox.read(SNAPSHOT), snapshot);
}

#[test]
fn what_cannot_be_compared_fails() {
    let after = |change: &dyn Fn(&Sandbox)| {
        let sandbox = accepted(off_by(5.0));
        change(&sandbox);
        run_gated(&sandbox, off_by(5.0), "run few_shot")
            .exits(1)
            .says("cannot be compared")
    };
    after(&|sandbox| _ = sandbox.replace("cases/prompts/few_shot.yaml", "Predict", "Guess"))
        .says("the questions differ");
    after(&|sandbox| _ = sandbox.replace(DATA, "300.5", "300.6")).says("the data differ");
    after(&Sandbox::use_log_scale).says("the property's `scale` differs");
}

#[test]
fn a_worse_verdict_fails() {
    let sandbox = accepted(off_by(0.0));
    run_gated(&sandbox, lookup_table(0.0), "run")
        .exits(1)
        .says(r#"the verdict on boiling_point went from "may recite" to "recites""#)
        .says("; 1 failed");

    let sandbox = accepted(off_by(2.0));
    run_gated(&sandbox, lookup_table(2.0), "run")
        .exits(1)
        .says(r#"from "knows" to "may recite""#);
}

#[test]
fn a_gate_that_could_never_fail_fails() {
    let sandbox = Sandbox::new();
    let prompts: Vec<_> = (1..=14).map(|number| format!("prompt_{number}")).collect();
    for name in &prompts {
        sandbox.write(
            &format!("cases/prompts/{name}.yaml"),
            sandbox.read("cases/prompts/zero_shot.yaml"),
        );
    }
    sandbox.replace(SUITE_FILE, "zero_shot, few_shot", &prompts.join(", "));
    sandbox.replace(SUITE_FILE, "queries: 12", "queries: 9");
    run_gated(&sandbox, off_by(5.0), "run --accept")
        .exits(1)
        .says(
            "could never fail: with 14 tests in the suite, each needs 10 queries, and this has 9",
        );

    sandbox.replace(SUITE_FILE, "queries: 9", "queries: 10");
    run_gated(&sandbox, off_by(5.0), "run --accept").exits(0);
    run_gated(&sandbox, silent(), "run")
        .exits(1)
        .says("; 14 failed");
}

#[test]
fn a_snapshot_with_few_answers_cannot_excuse_losing_them() {
    let answers_three = || Server::start(|seen| completion(if seen.index < 3 { "1" } else { "?" }));
    let sandbox = Sandbox::new();
    run_gated(&sandbox, answers_three(), "run --accept zero_shot").exits(0);
    run_gated(&sandbox, off_by(0.0), "run zero_shot").exits(0);
    run_gated(&sandbox, silent(), "run zero_shot")
        .exits(1)
        .says("the snapshot has only 3 of the 7");
}

#[test]
fn a_passing_run_still_gives_the_diff_its_results() {
    let sandbox = accepted(off_by(5.0));
    sandbox.commit_snapshots();
    run_gated(&sandbox, noisy(), "run").exits(0);
    sandbox
        .run("diff HEAD")
        .exits(0)
        .says("2 changed within chance")
        .says("not yet accepted");
}
