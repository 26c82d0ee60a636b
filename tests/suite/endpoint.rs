//! OpenAI-compatible endpoints, against a mock and its faults.

use crate::support::server::{Server, completion, off_by, reply, with_header};
use crate::support::{Run, SNAPSHOT, Sandbox, finish};
use serde_json::json;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

const KEY: &str = "sk-very/secret";

fn complete(server: &Server, settings: &str) -> Run {
    let sandbox = Sandbox::new();
    server.serve(&sandbox, settings);
    let line = json!({ "prompt": "Hi", "max_new_tokens": 5, "stop": ["\n"] }).to_string();
    let run = finish(
        sandbox
            .command("complete --model tiny")
            .env("MOCK_KEY", KEY),
        &line,
    )
    .never_says("secret");
    assert!(
        sandbox
            .files("cache")
            .iter()
            .all(|(_, contents)| !String::from_utf8_lossy(contents).contains("secret"))
    );
    run
}

#[test]
fn completions_are_greedy_and_stop_after_visible_text() {
    let server = Server::start(|_| completion("\n42\nmore"));
    complete(&server, "key_env: MOCK_KEY")
        .exits(0)
        .says(r#""text":"\n42"}"#);
    let seen = &server.seen()[0];
    assert_eq!(
        (&*seen.url, &seen.authorization),
        ("/v1/completions", &Some(format!("Bearer {KEY}")))
    );
    assert_eq!(
        seen.body,
        json!({ "model": "mock", "max_tokens": 5, "temperature": 0, "prompt": "Hi" })
    );
    complete(&server, "key_env: UNSET_MOCK_KEY")
        .exits(2)
        .says("UNSET_MOCK_KEY");
}

#[test]
fn chat_keeps_reasoning_apart_from_the_answer() {
    let server = Server::start(|_| {
        reply(
            200,
            json!({ "choices": [{ "message": { "content": "64", "reasoning_content": "100?" } }] }),
        )
    });
    complete(
        &server,
        "api: chat, parameters: { temperature: null, seed: 3 }",
    )
    .exits(0)
    .says(r#""text":"64","reasoning":"100?""#);
    let body = json!({ "model": "mock", "max_tokens": 5, "messages": [{ "role": "user", "content": "Hi" }], "seed": 3 });
    assert_eq!(
        (&*server.seen()[0].url, &server.seen()[0].body),
        ("/v1/chat/completions", &body)
    );
    let inline = Server::start(|_| completion("<think>1\n2</think>\n64\nmore"));
    complete(&inline, "").exits(0).says(r#"</think>\n64"}"#);
}

#[test]
fn a_busy_server_is_tried_again_no_sooner_than_it_asks() {
    let server = Server::start(|seen| {
        if seen.index == 0 {
            with_header(reply(429, "slow"), "Retry-After", "2")
        } else {
            completion("1")
        }
    });
    complete(&server, "").exits(0);
    assert!(server.seen()[1].at - server.seen()[0].at >= Duration::from_secs(2));
    complete(
        &Server::start(|_| with_header(reply(503, ""), "Retry-After", "9999")),
        "",
    )
    .exits(2)
    .says("a wait of 9999 s");
}

#[test]
fn faults_fail_with_their_cause() {
    let refusing = Server::start(|_| reply(400, "bad prompt"));
    complete(&refusing, "")
        .exits(2)
        .says("400 Bad Request: \"bad prompt\"");
    assert_eq!(refusing.seen().len(), 1);
    complete(&Server::start(|_| reply(200, "<html>")), "retries: 1")
        .exits(2)
        .says("gave up after 2 tries")
        .says("holds no completion");
    complete(&Server::start(|_| completion("x".repeat(2 << 20))), "")
        .exits(2)
        .says("larger than the limit");
    let silent = Server::start(|_| {
        std::thread::sleep(Duration::from_secs(30));
        completion("late")
    });
    complete(&silent, "timeout_s: 1, retries: 0")
        .exits(2)
        .says("timed out");
}

#[test]
fn the_key_reaches_no_output_cache_or_other_host() {
    let settings = "key_env: MOCK_KEY, revision: a";
    complete(
        &Server::start(|_| reply(401, r#"{"error":"wrong key sk-very\/secret"}"#)),
        settings,
    )
    .exits(2)
    .says("wrong key [key]");
    complete(&Server::start(|_| completion(KEY)), settings)
        .exits(0)
        .says("[key]");
    let other = Server::start(|_| completion("1"));
    let target = other.url.clone();
    complete(
        &Server::start(move |_| with_header(reply(307, ""), "Location", &target)),
        settings,
    )
    .exits(2)
    .says("redirects are not followed");
    assert!(other.seen().is_empty());
}

#[test]
fn a_failed_request_fails_the_test_and_only_finished_work_is_kept() {
    let (sandbox, server) = (
        Sandbox::new(),
        Server::start(|seen| {
            if seen.index == 5 {
                reply(500, "")
            } else {
                completion(" 1")
            }
        }),
    );
    server.serve(&sandbox, "revision: a, retries: 0");
    sandbox.run("run --accept zero_shot").exits(2).says("500");
    assert!(sandbox.files("snapshots").is_empty());
    sandbox
        .run("run --accept zero_shot")
        .exits(0)
        .says("7 prompts to complete");
    sandbox
        .run("run zero_shot")
        .exits(0)
        .never_says("prompts to complete");
    server.serve(&sandbox, "");
    for _ in 0..2 {
        sandbox
            .run("run --accept zero_shot")
            .exits(0)
            .says("12 prompts to complete");
    }
}

#[test]
fn an_endpoint_gets_no_constrained_test_and_a_fault_spares_finished_tests() {
    let (sandbox, server) = (
        Sandbox::new(),
        Server::start(|seen| {
            if seen.index < 24 {
                completion(" 1")
            } else {
                reply(400, "")
            }
        }),
    );
    server.serve(&sandbox, "");
    sandbox.replace(
        "cases/suites/small.yaml",
        "[zero_shot,",
        "[zero_shot_constrained, zero_shot,",
    );
    sandbox
        .run("run --accept --skip analysis")
        .exits(2)
        .says("1 passed; 1 failed")
        .never_says("constrained");
    sandbox
        .replace("cases/suites/small.yaml", ", zero_shot, few_shot", "")
        .run("run")
        .exits(2)
        .says("small.yaml:4: an endpoint cannot");
}

#[test]
fn a_killed_run_loses_no_finished_work() {
    let sandbox = Sandbox::new();
    let server = Server::start(|seen| {
        std::thread::sleep(Duration::from_secs(if seen.index == 4 { 60 } else { 0 }));
        completion(" 1")
    });
    server.serve(&sandbox, "revision: a");
    let mut child = sandbox.command("run --accept zero_shot").spawn().unwrap();
    let kept = || {
        walkdir::WalkDir::new(sandbox.path("cache"))
            .min_depth(3)
            .into_iter()
            .flatten()
            .filter(|one| one.file_name().len() == 64)
            .count()
    };
    while (kept() < 4 || server.seen().len() < 5) && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    sandbox
        .run("run --accept zero_shot")
        .exits(0)
        .says("8 prompts to complete");
}

#[test]
fn concurrency_is_bounded() {
    let counts = Arc::new([AtomicUsize::new(0), AtomicUsize::new(0)]);
    let shared = counts.clone();
    let server = Server::start(move |_| {
        shared[1].fetch_max(shared[0].fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(200));
        shared[0].fetch_sub(1, SeqCst);
        completion(" 1")
    });
    let sandbox = Sandbox::new();
    server.serve(&sandbox, "concurrency: 3");
    sandbox.run("run --accept zero_shot").exits(0);
    assert!((2..=3).contains(&counts[1].load(SeqCst)));
}

#[test]
fn the_significance_gate_passes_noise_and_fails_a_worsening() {
    let sandbox = Sandbox::new();
    let run = |server: Server, arguments| {
        server.serve(&sandbox, "");
        sandbox
            .write(
                "cases/models/tiny.yaml",
                sandbox.read("cases/models/tiny.yaml") + "gate: significant\n",
            )
            .run(arguments)
    };
    run(off_by(5.0), "run")
        .exits(1)
        .says("there is no snapshot");
    run(off_by(5.0), "run --accept").exits(0);
    let accepted = sandbox.read(SNAPSHOT);
    run(
        Server::start(|seen| completion(seen.carbons() * 10 + 5 + seen.carbons() % 2)),
        "run",
    )
    .exits(0);
    run(off_by(1.0), "run").exits(0);
    run(off_by(9.0), "run")
        .exits(1)
        .says("the errors are significantly larger");
    run(Server::start(|_| completion("no idea")), "run")
        .exits(1)
        .says("significantly less often");
    sandbox.replace("cases/prompts/few_shot.yaml", "Predict", "Guess");
    run(off_by(5.0), "run")
        .exits(1)
        .says("the questions differ");
    assert_eq!(sandbox.read(SNAPSHOT), accepted);
}
