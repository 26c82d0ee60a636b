//! OpenAI-compatible endpoints, against a mock and its faults.

use crate::support::server::{Server, completion, off_by, reply, with_header};
use crate::support::{Run, SNAPSHOT, SUITE_FILE, Sandbox, finish};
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
    assert_eq!(seen.url, "/v1/completions");
    assert_eq!(
        seen.header("authorization"),
        Some(&*format!("Bearer {KEY}"))
    );
    assert_eq!(
        seen.body,
        json!({
            "model": "mock", "prompt": "Hi", "max_tokens": 5, "temperature": 0,
            "repetition_penalty": 1, "repeat_penalty": 1, "dry_multiplier": 0,
            "frequency_penalty": 0, "presence_penalty": 0,
        })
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
    let seen = &server.seen()[0];
    assert_eq!(seen.url, "/v1/chat/completions");
    assert_eq!(
        seen.body["messages"],
        json!([{ "role": "user", "content": "Hi" }])
    );
    assert_eq!(seen.body["seed"], 3);
    assert_eq!(seen.body.get("temperature"), None);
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
    complete(&server, "")
        .exits(0)
        .says("waiting 2 s to try again: 429");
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
    // The second try is without the penalties, which a service may refuse without naming them.
    assert_eq!(refusing.seen().len(), 2);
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
fn an_endpoint_gets_no_constrained_test_and_a_fault_spares_finished_tests() {
    let sandbox = Sandbox::new();
    let server = Server::start(|seen| {
        if seen.index < 24 {
            completion(" 1")
        } else {
            reply(400, "")
        }
    });
    server.serve(&sandbox, "");
    sandbox.replace(
        SUITE_FILE,
        "[zero_shot,",
        "[zero_shot_constrained, zero_shot,",
    );
    sandbox
        .run("run --accept --skip analysis")
        .exits(2)
        .says("1 passed; 1 failed")
        .never_says("constrained");
    sandbox
        .replace(SUITE_FILE, ", zero_shot, few_shot", "")
        .run("run")
        .exits(2)
        .says("small.yaml:4: an endpoint cannot");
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
fn a_rate_limit_outlasts_the_retries_but_an_empty_account_does_not() {
    let limited = Server::start(|seen| {
        if seen.index < 3 {
            reply(429, "slow")
        } else {
            completion("1")
        }
    });
    complete(&limited, "retries: 1").exits(0);

    let empty = Server::start(|_| reply(429, json!({ "error": { "code": "insufficient_quota" } })));
    complete(&empty, "").exits(2).says("insufficient_quota");
    assert_eq!(empty.seen().len(), 1);
}

#[test]
fn an_escaped_echo_of_the_key_is_hidden_too() {
    for echo in [
        "sk-very%2Fsecret",
        r"sk-very\/secret",
        "sk-very&#x2F;secret",
    ] {
        let in_page = Server::start(move |_| reply(401, format!("<p>wrong key {echo}</p>")));
        complete(&in_page, "key_env: MOCK_KEY")
            .exits(2)
            .says("wrong key [key]");
        let in_json = Server::start(move |_| reply(401, json!({ "error": echo })));
        complete(&in_json, "key_env: MOCK_KEY")
            .exits(2)
            .says("[key]");
        let in_answer = Server::start(move |_| completion(echo));
        complete(&in_answer, "key_env: MOCK_KEY, revision: a")
            .exits(0)
            .says("[key]");
    }
}

#[test]
fn a_key_never_changes_a_snapshot() {
    let server = off_by(2.9);
    let snapshot_with = |key: &str| {
        let sandbox = Sandbox::new();
        server.serve(&sandbox, "key_env: MOCK_KEY");
        finish(sandbox.command("run --accept").env("MOCK_KEY", key), "").exits(0);
        sandbox.read(SNAPSHOT)
    };
    let expected = snapshot_with(KEY);
    assert!(expected.contains("3.4 °C"));
    for key in ["3.4", "123", "1", "C"] {
        assert_eq!(snapshot_with(key), expected, "{key}");
    }
}

#[test]
fn parameters_cannot_replace_the_question_or_the_model() {
    let server = Server::start(|_| completion("1"));
    for (parameters, message) in [
        (
            "messages: [{ role: user, content: Hi }]",
            "cannot hold `messages`",
        ),
        ("prompt: null", "cannot hold `prompt`"),
        ("model: other", "cannot hold `model`"),
        ("echo: true", "would put the prompt into the answer"),
        ("truncate_prompt_tokens: 5", "would cut the prompt"),
    ] {
        let run = complete(&server, &format!("parameters: {{ {parameters} }}"));
        run.exits(2).says("tiny.yaml:1: ").says(message);
    }
    assert!(server.seen().is_empty());
    complete(&server, "parameters: { echo: false, stream: false }").exits(0);
}

#[test]
fn a_prompt_that_is_refused_for_its_content_is_unanswered_with_that_reason() {
    let error = |status, error| (status, json!({ "error": error }));
    for (status, body) in [
        error(
            400,
            json!({ "code": "content_filter", "message": "The response was filtered" }),
        ),
        error(
            400,
            json!({ "code": "invalid_prompt", "message": "Access is limited for safety reasons" }),
        ),
        error(400, json!({ "message": "Content Exists Risk" })),
        error(
            403,
            json!({ "message": "Your input was flagged for \"illicit\"" }),
        ),
        (
            200,
            json!({ "choices": [{ "text": " 12", "finish_reason": "content_filter" }] }),
        ),
    ] {
        let sandbox = Sandbox::new();
        let server = Server::start(move |seen| {
            if seen.index == 3 {
                reply(status, &body)
            } else {
                completion(" 1")
            }
        });
        server.serve(&sandbox, "");
        sandbox
            .run("run --accept zero_shot")
            .exits(0)
            .says("content filter refused 1 prompt");
        assert_eq!(server.seen().len(), 12);

        let snapshot = sandbox.read(&SNAPSHOT.replace("few_shot", "zero_shot"));
        assert!(snapshot.contains("answered: 0.9167"));
        let refused = r#"prediction: null, unanswered: "refused", answer: """#;
        assert_eq!(snapshot.matches(refused).count(), 1);
        sandbox.run("report --out -").exits(0).says(">refused<");
    }

    let message = json!({ "content": null, "refusal": "I cannot help" });
    let chat = Server::start(move |_| reply(200, json!({ "choices": [{ "message": message }] })));
    complete(&chat, "api: chat")
        .exits(0)
        .says(r#""text":"","refused":true"#);
}
