//! `molrecall init`.

use crate::support::server::{Server, chat_reply};
use crate::support::{BUNDLED, Sandbox, finish, repository};
use std::fs;

#[test]
fn init_makes_the_bundled_project_and_overwrites_nothing() {
    let sandbox = Sandbox::empty();
    sandbox.run("init").exits(0);
    sandbox
        .run("run --list")
        .exits(0)
        .says("smollm2-135m::quick::boiling_point::few_shot");
    sandbox
        .run("run --include-ignored --exact galactica-1.3b::paper::pka::few_shot")
        .exits(2)
        .says("`molrecall data build pka` builds it");
    for (name, schema) in sandbox.files("cases/schemas") {
        let committed = fs::read_to_string(repository().join("cases/schemas").join(&name))
            .unwrap()
            .replace("\r\n", "\n");
        assert_eq!(
            committed,
            String::from_utf8(schema).unwrap(),
            "copy {name:?} from a new `molrecall init`"
        );
    }
    sandbox
        .write("cases/suites/quick.yaml", "mine")
        .run("init")
        .exits(2)
        .says("quick.yaml exists");
    assert_eq!(sandbox.read("cases/suites/quick.yaml"), "mine");
    assert_eq!(BUNDLED.properties.len(), 36);
}

#[test]
fn git_ignores_pending_results_and_the_report_and_keeps_the_users_own_lines() {
    let sandbox = Sandbox::empty();
    sandbox.write(".gitignore", b"caf\xe9\r\n*.snap.new\r\n/target");
    for _ in 0..2 {
        sandbox.run("init").exits(0).never_says("Rust package");
        assert_eq!(
            fs::read(sandbox.path(".gitignore")).unwrap(),
            b"caf\xe9\r\n*.snap.new\r\n/target\n/report.html\n"
        );
    }
}

#[test]
fn the_workflow_is_offered_and_can_be_added_after_the_cases_were_edited() {
    let sandbox = Sandbox::empty();
    sandbox
        .run("init")
        .exits(0)
        .says("--workflow OWNER/molrecall");
    sandbox.write("cases/suites/quick.yaml", "mine");
    sandbox
        .run("init --workflow a/b\"c")
        .exits(2)
        .says("OWNER/NAME");
    sandbox.run("init --workflow lab/molrecall").exits(0);
    let workflow = sandbox.read(".github/workflows/molrecall.yml");
    assert!(workflow.contains("uses: lab/molrecall/.github/actions/review@main"));
    assert_eq!(sandbox.read("cases/suites/quick.yaml"), "mine");
}

#[test]
fn a_rust_package_gets_the_lines_for_its_manifest() {
    let sandbox = Sandbox::empty();
    sandbox.write("Cargo.toml", "[package]\n");
    sandbox
        .run("init")
        .exits(0)
        .says("[[test]]\nname = \"benchmark\"\nharness = false\n")
        .says("opt-level = 3");
    assert_eq!(sandbox.read("Cargo.toml"), "[package]\n");
}

#[test]
fn init_and_run_give_verdicts_on_the_users_endpoint_and_on_no_other_model() {
    let server = Server::start(|_| chat_reply("Final answer: 1", "stop"));
    let sandbox = Sandbox::empty();
    let url = format!("{}/v1", server.url);
    sandbox
        .run(&format!(
            "init --endpoint {url} --model Lab/Chem:8B --key-env LAB_KEY"
        ))
        .exits(0);
    let run = finish(sandbox.command("run --accept").env("LAB_KEY", "none"), "");
    run.exits(0)
        .says("chem-8b on screen")
        .says("gives a default answer")
        .never_says("smollm2");
    let first = &server.seen()[0];
    assert_eq!(first.url, "/v1/chat/completions");
    assert_eq!(first.body["model"], "Lab/Chem:8B");
    assert_eq!(first.header("Authorization"), Some("Bearer none"));
    assert!(!sandbox.path("snapshots/smollm2-135m").exists());

    sandbox
        .run(&format!(
            "init --endpoint {url} --model second --api completions"
        ))
        .exits(0)
        .says("Add `second` to a suite's `models`");
}

#[test]
fn a_key_in_place_of_its_variable_is_neither_written_nor_shown() {
    let sandbox = Sandbox::empty();
    for arguments in [
        "--endpoint http://127.0.0.1/v1 --model m --key-env sk-secret",
        "--endpoint http://me:sk-secret@127.0.0.1/v1 --model m",
    ] {
        let run = sandbox.run(&format!("init {arguments}"));
        run.exits(2)
            .says("nothing was written")
            .never_says("secret");
    }
    sandbox.run("init --model m").exits(2).says("--endpoint");
    assert!(sandbox.files("").is_empty());
}
