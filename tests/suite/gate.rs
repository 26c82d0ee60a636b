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
        .says("it has larger errors (12 replies against 0");
    run_gated(&sandbox, silent(), "run")
        .exits(1)
        .says("the suite as a whole has fewer answers");
    assert_eq!(sandbox.read(SNAPSHOT), snapshot);
}

#[test]
fn what_cannot_be_compared_fails() {
    let after = |change: &dyn Fn(&Sandbox)| {
        let sandbox = accepted(off_by(5.0));
        change(&sandbox);
        run_gated(&sandbox, off_by(5.0), "run few_shot").exits(1)
    };
    after(&|sandbox| _ = sandbox.replace("cases/prompts/few_shot.yaml", "Predict", "Guess"))
        .says("the questions changed");
    after(&|sandbox| _ = sandbox.replace(DATA, "300.5", "300.6")).says("the data changed");
    after(&Sandbox::use_log_scale).says("the property's `scale` changed");
}

#[test]
fn a_worse_verdict_fails() {
    let sandbox = accepted(off_by(0.0));
    run_gated(&sandbox, lookup_table(0.0), "run")
        .exits(1)
        .says(r#"the verdict on boiling_point went from "may recite" to "recites""#);

    let sandbox = accepted(off_by(2.0));
    run_gated(&sandbox, lookup_table(2.0), "run")
        .exits(1)
        .says(r#"from "knows" to "may recite""#);
}

/// The gate and `diff` must agree.
#[track_caller]
fn judged(sandbox: &Sandbox, server: Server, status: i32) -> Run {
    let run = run_gated(sandbox, server, "run").exits(status);
    let review = sandbox.run("diff snapshots").exits(status);
    Run {
        out: run.out + &review.out,
        ..run
    }
}

/// Ten tests of 20 queries, which share 20 molecules.
fn with_ten_prompts(server: Server) -> Sandbox {
    let sandbox = Sandbox::new();
    let prompts: Vec<_> = (0..10).map(|number| format!("prompt_{number}")).collect();
    for name in &prompts {
        let text = sandbox.read("cases/prompts/zero_shot.yaml");
        let text = text.replace("Here is", &format!("{name}: here is"));
        sandbox.write(&format!("cases/prompts/{name}.yaml"), text);
    }
    sandbox.replace(SUITE_FILE, "zero_shot, few_shot", &prompts.join(", "));
    sandbox.replace(SUITE_FILE, "queries: 12", "queries: 20");
    run_gated(&sandbox, server, "run --accept").exits(0);
    sandbox
}

/// Each prompt gives `answer` about a few molecules of its own.
fn with_a_few(answer: &'static str) -> Server {
    Server::start(move |seen| {
        let own = format!("prompt_{}", seen.carbons() % 10);
        match seen.body["prompt"].as_str().unwrap().contains(&own) {
            true => completion(answer),
            false => completion(seen.truth() + 4.5 + (seen.index % 2) as f64),
        }
    })
}

#[test]
fn a_few_lost_or_wild_answers_in_each_test_add_up() {
    let sandbox = with_ten_prompts(off_by(5.0));
    judged(&sandbox, with_a_few("no idea"), 1)
        .says("the suite as a whole has fewer answers (20 replies against 0")
        .says("; 1 failed")
        .says("molrecall: 1 suite got worse");
    judged(&sandbox, with_a_few("99999"), 1).says("more wild answers (20 replies against 0");
}

#[test]
fn one_molecule_is_one_piece_of_evidence_under_any_number_of_prompts() {
    let sandbox = with_ten_prompts(off_by(5.0));
    let smiles = sandbox.run("export").out;
    let first = smiles
        .lines()
        .nth(1)
        .unwrap()
        .split(',')
        .nth(5)
        .unwrap()
        .to_string();
    let loses_one = Server::start(move |seen| match seen.smiles() == first {
        true => completion("no idea"),
        false => completion(seen.truth() + 5.0),
    });
    judged(&sandbox, loses_one, 0).says("answered 1 → 0.95");
}

#[test]
fn a_verdict_that_noise_changed_is_shown_and_passes() {
    let sandbox = accepted(off_by(2.0));
    let a_few_misses = Server::start(|seen| {
        let error = if seen.carbons() % 3 == 0 { 4.0 } else { 1.9 };
        completion(seen.truth() + error)
    });
    judged(&sandbox, a_few_misses, 0)
        .says("| changed verdict | knows → **")
        .says("nothing shows that the model got worse");
}

#[test]
fn a_gate_that_could_never_fail_fails() {
    let sandbox = Sandbox::new();
    run_gated(&sandbox, silent(), "run --accept")
        .exits(1)
        .says("could never fail: the suite has answers about 0 molecules, and it takes 7");

    sandbox.replace(SUITE_FILE, "queries: 12", "queries: 7");
    run_gated(&sandbox, off_by(5.0), "run --accept").exits(0);
    judged(&sandbox, silent(), 1).says("fewer answers");
}

#[test]
fn a_snapshot_with_few_answers_cannot_excuse_losing_them() {
    let answers_three = Server::start(|seen| completion(if seen.index < 3 { "1" } else { "?" }));
    let sandbox = Sandbox::new();
    run_gated(&sandbox, answers_three, "run --accept zero_shot").exits(1);
    run_gated(&sandbox, off_by(0.0), "run zero_shot").exits(0);
    run_gated(&sandbox, silent(), "run zero_shot")
        .exits(1)
        .says("only 3 of the 7 molecules");
}

#[test]
fn a_passing_run_still_gives_the_diff_its_results() {
    let sandbox = accepted(off_by(5.0));
    sandbox.commit_snapshots();
    run_gated(&sandbox, noisy(), "run").exits(0);
    sandbox
        .run("diff HEAD")
        .exits(0)
        .says("| within chance |")
        .says("not yet accepted");
}
