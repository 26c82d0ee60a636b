//! An endpoint's answers cost money, so an unfinished run keeps them.

use crate::support::server::{Server, chat_reply, completion, reply};
use crate::support::{MODEL_FILE, SUITE_FILE, Sandbox};
use serde_json::Value;
use std::fs::File;
use std::time::{Duration, SystemTime};

const ZERO_SHOT: &str = "run --accept zero_shot";

fn failing_once_at(index: usize) -> Server {
    Server::start(move |seen| {
        if seen.index == index {
            reply(404, "bad")
        } else {
            completion(" 1")
        }
    })
}

#[test]
fn an_unfinished_run_resumes_and_a_finished_one_is_not_reused() {
    let sandbox = Sandbox::new();
    let server = failing_once_at(5);
    server.serve(&sandbox, "");
    let failed = sandbox.run(ZERO_SHOT).exits(2);
    let molecule = server.seen()[5].smiles().to_string();
    failed.says(&format!(
        "asking about {molecule} in tiny::small::boiling_point::zero_shot: "
    ));
    assert!(sandbox.files("snapshots").is_empty());

    sandbox
        .run(ZERO_SHOT)
        .exits(0)
        .says("resuming an unfinished run")
        .says("with its 5 answers")
        .says("7 prompts to complete");
    assert_eq!(server.seen().len(), 13);

    sandbox
        .run(ZERO_SHOT)
        .exits(0)
        .says("12 prompts to complete")
        .never_says("resuming");
    assert_eq!(server.seen().len(), 25);
}

#[test]
fn with_a_revision_answers_last_until_it_or_a_request_changes() {
    let sandbox = Sandbox::new();
    let server = failing_once_at(5);
    server.serve(&sandbox, "revision: a");
    sandbox.run(ZERO_SHOT).exits(2);
    sandbox
        .run(ZERO_SHOT)
        .exits(0)
        .says("7 prompts to complete");
    server.serve(&sandbox, "revision: a, timeout_s: 9");
    sandbox.run(ZERO_SHOT).exits(0).never_says("to complete");
    for settings in ["revision: b", "revision: a, parameters: { seed: 1 }"] {
        server.serve(&sandbox, settings);
        sandbox
            .run(ZERO_SHOT)
            .exits(0)
            .says("12 prompts to complete");
    }
}

#[test]
fn a_model_that_finished_is_asked_anew_though_another_failed() {
    let sandbox = Sandbox::new();
    let steady = Server::start(|_| completion(" 1"));
    steady.serve(&sandbox, "");
    sandbox.write("cases/models/steady.yaml", sandbox.read(MODEL_FILE));
    sandbox.replace(SUITE_FILE, "[tiny]", "[steady, tiny]");
    let failing = failing_once_at(0);
    failing.serve(&sandbox, "");

    sandbox.run(ZERO_SHOT).exits(2);
    sandbox
        .run(ZERO_SHOT)
        .exits(0)
        .never_says("steady: resuming");
    assert_eq!(steady.seen().len(), 24);
}

#[test]
fn unfinished_answers_expire() {
    let sandbox = Sandbox::new();
    let server = failing_once_at(5);
    server.serve(&sandbox, "");
    sandbox.run(ZERO_SHOT).exits(2);
    for (path, _) in sandbox.files("cache") {
        let file = File::options()
            .write(true)
            .open(sandbox.path("cache").join(path));
        file.unwrap()
            .set_modified(SystemTime::now() - Duration::from_hours(25))
            .unwrap();
    }
    sandbox
        .run(ZERO_SHOT)
        .exits(0)
        .says("12 prompts to complete")
        .never_says("resuming");
}

#[test]
fn an_empty_reply_is_unanswered_and_is_asked_again() {
    let sandbox = Sandbox::new();
    let server = Server::start(|seen| match seen.index {
        0..12 | 13 => chat_reply("", "stop"),
        12 => chat_reply(Value::Null, "stop"),
        _ => chat_reply("5", "stop"),
    });
    server.serve(&sandbox, "api: chat, revision: a");
    sandbox
        .run(ZERO_SHOT)
        .exits(2)
        .says("is empty, so there is nothing to score");
    assert!(sandbox.files("snapshots").is_empty());

    sandbox
        .run(ZERO_SHOT)
        .exits(0)
        .says("12 prompts to complete");
    let snapshot = sandbox.read("snapshots/tiny/small/boiling_point/zero_shot.snap");
    assert_eq!(snapshot.matches("unanswered: \"no value\"").count(), 2);
    sandbox
        .run(ZERO_SHOT)
        .exits(0)
        .says("2 prompts to complete");
}

#[test]
fn a_failure_names_its_own_test_among_all_that_it_stops() {
    let sandbox = Sandbox::new();
    // The 24 few-shot prompts come first.
    let server = failing_once_at(30);
    server.serve(&sandbox, "");
    let run = sandbox
        .run("run --accept")
        .exits(2)
        .says("in tiny::small::boiling_point::zero_shot: the request to");
    assert_eq!(run.out.matches("404 Not Found").count(), 1);
}

#[test]
fn a_killed_run_loses_no_finished_work() {
    for settings in ["", "revision: a"] {
        let sandbox = Sandbox::new();
        let server = Server::start(|seen| {
            if seen.index == 4 {
                std::thread::sleep(Duration::from_secs(60));
            }
            completion(" 1")
        });
        server.serve(&sandbox, settings);
        let mut child = sandbox.command(ZERO_SHOT).spawn().unwrap();
        let cached_answers = || {
            let entries = walkdir::WalkDir::new(sandbox.path("cache"))
                .min_depth(3)
                .into_iter()
                .flatten();
            entries
                .filter(|entry| entry.file_name().len() == 64)
                .count()
        };
        while (cached_answers() < 4 || server.seen().len() < 5)
            && child.try_wait().unwrap().is_none()
        {
            std::thread::sleep(Duration::from_millis(20));
        }
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(sandbox.files(".molrecall").len(), 2);
        sandbox
            .run(ZERO_SHOT)
            .exits(0)
            .says("8 prompts to complete");
    }
}
