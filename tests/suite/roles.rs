//! Prompts' roles, and the snapshots that are left behind when a test goes.

use crate::support::server::off_by;
use crate::support::{MODEL_FILE, SNAPSHOT, SUITE_FILE, Sandbox};
use std::fs;

const RENAMED: &str = "cases/prompts/shots.yaml";
const VERDICTS: &str = "snapshots/tiny/small/analysis/verdicts.snap";

fn rename_few_shot(sandbox: &Sandbox) {
    fs::rename(
        sandbox.path("cases/prompts/few_shot.yaml"),
        sandbox.path(RENAMED),
    )
    .unwrap();
    sandbox.replace(SUITE_FILE, "few_shot", "shots");
}

#[test]
fn a_suite_that_loses_tests_fails_until_their_snapshots_go() {
    let sandbox = Sandbox::new();
    sandbox.run("run --accept").exits(0);
    sandbox.commit_snapshots();
    rename_few_shot(&sandbox);
    sandbox
        .run("run --accept")
        .exits(1)
        .says(&format!("no test makes {VERDICTS} any more"))
        .says("give it its `role`")
        .says("2 passed; 9 failed");
    sandbox.run("run zero_shot").exits(0);
    sandbox
        .run("diff HEAD")
        .says("9 tests went")
        .says("` tiny::small::analysis::verdicts ` | went");
    assert!(sandbox.path(VERDICTS).exists());

    sandbox.write("snapshots/tiny/small/analysis/notes.txt", "mine");
    sandbox
        .run("run --prune")
        .exits(0)
        .says("deleted 9 snapshots");
    assert_eq!(sandbox.files("snapshots").len(), 3);
    sandbox.run("run").exits(0);
}

#[test]
fn the_snapshots_of_a_model_that_was_taken_out_get_a_note() {
    let sandbox = Sandbox::new();
    sandbox.run("run --accept").exits(0);
    sandbox.write("cases/models/next.yaml", sandbox.read(MODEL_FILE));
    sandbox.replace(SUITE_FILE, "[tiny]", "[next]");
    sandbox
        .run("run --accept")
        .exits(0)
        .says("no test makes the 10 snapshots in snapshots/tiny/small any more");
    sandbox
        .run("diff tiny next")
        .exits(0)
        .says("10 tests did not change");

    sandbox.write(SNAPSHOT, "not ours");
    sandbox
        .run("run --prune")
        .exits(2)
        .says("not a readable snapshot");
    assert_eq!(sandbox.read(SNAPSHOT), "not ours");
}

#[test]
fn a_prompt_of_any_name_gets_the_probes_and_analyses_of_its_role() {
    let sandbox = Sandbox::new();
    let server = off_by(2.0);
    server.serve(&sandbox, "");
    sandbox.run("run --accept").exits(0);
    let few_shot = sandbox.read(SNAPSHOT);

    rename_few_shot(&sandbox);
    sandbox.write(RENAMED, sandbox.read(RENAMED) + "role: few_shot\n");
    sandbox
        .run("run analysis --skip verdicts")
        .exits(0)
        .says("7 passed");
    sandbox
        .run("run --accept --prune")
        .exits(0)
        .says("deleted 1 snapshot ");
    assert_eq!(
        sandbox.read(&SNAPSHOT.replace("few_shot", "shots")),
        few_shot
    );
    assert!(
        sandbox
            .read(VERDICTS)
            .contains(r#"verdict: "knows", prompt: "shots""#)
    );
}

#[test]
fn a_role_that_would_mislead_an_analysis_is_refused() {
    let with_prompt = |copy_of: &str, role: &str| {
        let sandbox = Sandbox::new();
        let prompt = sandbox.read(&format!("cases/prompts/{copy_of}.yaml"));
        sandbox.write("cases/prompts/mine.yaml", format!("{prompt}role: {role}\n"));
        sandbox.replace(SUITE_FILE, "few_shot", "few_shot, mine");
        sandbox.run("run --list").exits(2)
    };
    with_prompt("few_shot", "few_shot")
        .says("small.yaml:6: `few_shot` and `mine` have the same role");
    with_prompt("zero_shot", "few_shot").says("a few-shot role needs `examples`");
    with_prompt("few_shot", "few_shot_random").says("needs `examples` with `values: random`");
    with_prompt("zero_shot", "zero_shoot").says("did you mean `zero_shot`?");
}

#[test]
fn a_constrained_prompt_plays_its_role_if_it_is_asked_about_every_task_and_is_named() {
    let sandbox = Sandbox::new();
    let analysis = || {
        sandbox.run("run --accept effect_of_examples").exits(0);
        sandbox.read("snapshots/tiny/small/analysis/effect_of_examples.snap")
    };
    sandbox.write(
        "cases/data/own/density.csv",
        sandbox.read(crate::support::DATA),
    );
    sandbox.replace(SUITE_FILE, "[boiling_point]", "[boiling_point, density]");
    let of_free_prompts = analysis();

    let also = "also: [{ properties: [density], prompts: [zero_shot_constrained] }]\n";
    sandbox.write(SUITE_FILE, sandbox.read(SUITE_FILE) + also);
    assert_eq!(analysis(), of_free_prompts);

    sandbox.replace(SUITE_FILE, "[density]", "[density, boiling_point]");
    let of_both = analysis();
    assert!(of_both.contains("; constrained answers from zero_shot_constrained"));
    sandbox.replace(SUITE_FILE, "[zero_shot, ", "[");
    assert_eq!(analysis(), of_both);
}
