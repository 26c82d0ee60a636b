//! The ways in which real services differ, each as a mock, under default settings.

use crate::support::server::{Response, Seen, Server, chat_reply, completion, reply};
use crate::support::{MODEL_FILE, Run, SNAPSHOT, Sandbox, finish};
use serde_json::{Value, json};

fn complete(server: &Server, settings: &str, prompt: &str) -> Run {
    let sandbox = Sandbox::new();
    server.serve(&sandbox, settings);
    let line = json!({ "prompt": prompt, "max_new_tokens": 50, "stop": ["\n"] });
    finish(
        &mut sandbox.command("complete --model tiny"),
        &line.to_string(),
    )
}

fn bad_request(message: impl Into<Value>) -> Response {
    reply(400, json!({ "error": { "message": message.into() } }))
}

fn first_of<'a>(seen: &Seen, fields: &[&'a str]) -> Option<&'a str> {
    fields
        .iter()
        .copied()
        .find(|field| seen.body.get(field).is_some())
}

const EXTENSIONS: [&str; 3] = ["repetition_penalty", "repeat_penalty", "dry_multiplier"];

/// As OpenAI's reasoning models answer.
fn reasoning_service(seen: &Seen) -> Response {
    if let Some(field) = first_of(seen, &EXTENSIONS) {
        return bad_request(format!("Unknown parameter: '{field}'."));
    }
    if let Some(field) = first_of(seen, &["max_tokens", "presence_penalty", "temperature"]) {
        return bad_request(format!(
            "Unsupported parameter: '{field}' is not supported with this model."
        ));
    }
    let message = json!({ "content": format!("Final answer: {}", seen.truth()) });
    let usage = json!({
        "prompt_tokens": 100,
        "completion_tokens": 30,
        "completion_tokens_details": { "reasoning_tokens": 20 },
    });
    reply(
        200,
        json!({ "choices": [{ "message": message, "finish_reason": "stop" }], "usage": usage }),
    )
}

#[test]
fn a_service_is_asked_again_in_the_form_that_it_takes_and_a_sampled_run_says_so() {
    for concurrency in [1, 4] {
        let server = Server::start(reasoning_service);
        let sandbox = Sandbox::new();
        server.serve(
            &sandbox,
            &format!("api: chat, revision: a, concurrency: {concurrency}"),
        );
        sandbox
            .run("run --accept zero_shot")
            .exits(0)
            .says("the run was not greedy")
            .says("used 1,200 prompt tokens and 360 completion tokens, 240 of them for reasoning");
        let snapshot = sandbox.read(&SNAPSHOT.replace("few_shot", "zero_shot"));
        assert!(snapshot.contains("\nsampled: true\n") && snapshot.contains("  rmse: 0\n"));

        let seen = server.seen();
        assert_eq!(seen.last().unwrap().body["max_completion_tokens"], 8192);
        assert!(seen.len() <= 12 + 6 * concurrency);
        let cached = sandbox.run("run zero_shot").exits(0);
        cached
            .says("the run was not greedy")
            .never_says("prompt tokens");
    }
}

#[test]
fn a_field_that_the_user_set_is_never_dropped() {
    let server = Server::start(reasoning_service);
    complete(
        &server,
        "api: chat, parameters: { temperature: 0 }",
        "SMILES: C",
    )
    .exits(2)
    .says("'temperature' is not supported");
}

#[test]
fn a_limit_beyond_a_servers_context_is_left_to_the_server_which_stays_greedy() {
    let server =
        Server::start(
            |seen| match first_of(seen, &["max_tokens", "max_completion_tokens"]) {
                Some(_) => bad_request("This model's maximum context length is 40 tokens."),
                None => chat_reply("5", "stop"),
            },
        );
    complete(&server, "api: chat", "Hi")
        .exits(0)
        .never_says("greedy");
    assert_eq!(server.seen().last().unwrap().body["repetition_penalty"], 1);
}

#[test]
fn a_limit_that_one_prompt_has_no_room_for_stays_for_the_others() {
    let server = Server::start(|seen| match seen.index {
        0 => bad_request("This model's maximum context length is 40 tokens."),
        _ => chat_reply("5", "stop"),
    });
    let sandbox = Sandbox::new();
    server.serve(&sandbox, "api: chat");
    sandbox.run("run --accept zero_shot").exits(0);
    let unlimited = server
        .seen()
        .into_iter()
        .filter(|seen| seen.body["max_tokens"] != 8192);
    assert_eq!(Vec::from_iter(unlimited.map(|seen| seen.index)), [1]);
}

#[test]
fn an_answer_past_a_limit_that_the_service_refused_counts_as_cut_off() {
    let server =
        Server::start(
            |seen| match first_of(seen, &["max_tokens", "max_completion_tokens"]) {
                Some(field) => bad_request(format!("unknown field {field}")),
                None => {
                    let choice = json!({ "message": { "content": "5" }, "finish_reason": "stop" });
                    reply(
                        200,
                        json!({ "choices": [choice], "usage": { "completion_tokens": 9000 } }),
                    )
                }
            },
        );
    complete(&server, "api: chat", "Hi")
        .exits(0)
        .says(r#""cut_off":true"#);
}

#[test]
fn only_the_penalties_that_a_server_refuses_are_dropped() {
    let quotes_the_request = Server::start(|seen| match first_of(seen, &["repeat_penalty"]) {
        Some(_) => reply(
            422,
            json!({ "detail": "extra_forbidden", "input": seen.body }),
        ),
        None => completion("5"),
    });
    complete(&quotes_the_request, "", "Hi").exits(0);
    let taken = quotes_the_request.seen().pop().unwrap().body;
    assert_eq!(
        (&taken["repetition_penalty"], &taken["temperature"]),
        (&json!(1), &json!(0))
    );

    let names_nothing = Server::start(|seen| match first_of(seen, &EXTENSIONS) {
        Some(_) => bad_request("Request contains an invalid argument."),
        None => completion("5"),
    });
    complete(&names_nothing, "", "Hi")
        .exits(0)
        .never_says("greedy");
}

#[test]
fn thinking_that_uses_up_the_limit_stops_the_test() {
    for (api, mut choice) in [
        (
            "chat",
            json!({ "message": { "content": null, "reasoning": "69 °C" } }),
        ),
        ("chat", json!({ "message": { "content": "" } })),
        (
            "completions",
            json!({ "text": "<think>\nIt is 69 °C.\nOr" }),
        ),
    ] {
        choice["finish_reason"] = json!("length");
        let server = Server::start(move |_| reply(200, json!({ "choices": [choice] })));
        let sandbox = Sandbox::new();
        server.serve(&sandbox, &format!("api: {api}"));
        sandbox
            .run("run --accept")
            .exits(2)
            .says("Raise `max_new_tokens`");
    }
}

#[test]
fn a_stop_string_never_fires_in_reasoning_that_a_template_opened() {
    let closed = Server::start(|_| chat_reply("69 °C?\nNo.</think>\n5 °C\nmore", "stop"));
    complete(&closed, "api: chat", "Hi")
        .exits(0)
        .says(r#"</think>\n5 °C"}"#);

    let unclosed = Server::start(|_| chat_reply("69 °C?\nNo", "length"));
    complete(&unclosed, "api: chat", "Hi")
        .exits(0)
        .says(r#""cut_off":true"#);

    let in_prompt = Server::start(|_| completion("69 °C?\nNo"));
    complete(&in_prompt, "", "Hi <think>\n")
        .exits(0)
        .says(r#""text":"","reasoning":"69 °C?\nNo""#);
}

#[test]
fn ollama_is_asked_for_a_completion_without_its_chat_template() {
    let ollama = |has_own_api: bool| {
        Server::start(move |seen| match &*seen.url {
            "/v1/completions" => {
                let choice = json!({ "text": "chat", "finish_reason": "stop" });
                reply(
                    200,
                    json!({ "system_fingerprint": "fp_ollama", "choices": [choice] }),
                )
            }
            "/api/generate" if has_own_api => reply(
                200,
                json!({ "response": " raw", "done_reason": "stop", "eval_count": 2 }),
            ),
            _ => reply(404, ""),
        })
    };
    let server = ollama(true);
    complete(&server, "", "Hi")
        .exits(0)
        .says(r#""text":" raw""#)
        .says("2 completion tokens");
    let body = &server.seen()[1].body;
    assert_eq!(
        (&body["raw"], &body["prompt"]),
        (&json!(true), &json!("Hi"))
    );
    assert_eq!(
        (
            &body["options"]["num_predict"],
            &body["options"]["repeat_penalty"]
        ),
        (&json!(50), &json!(1))
    );

    complete(&ollama(false), "", "Hi")
        .exits(2)
        .says("set `api: chat`");
}

#[test]
fn content_may_be_a_list_of_parts() {
    let parts = json!([
        { "type": "thinking", "thinking": [{ "type": "text", "text": "69?" }] },
        { "type": "text", "text": "5" },
        { "type": "text", "text": " °C" },
    ]);
    let server = Server::start(move |_| chat_reply(parts.clone(), "stop"));
    complete(&server, "api: chat", "Hi")
        .exits(0)
        .says(r#""text":"5 °C","reasoning":"69?""#);

    let refusal =
        Server::start(|_| chat_reply(json!([{ "type": "refusal", "refusal": "No" }]), "stop"));
    complete(&refusal, "api: chat", "Hi")
        .exits(0)
        .says(r#""refused":true"#);
}

#[test]
fn only_known_good_finish_reasons_count_as_whole() {
    let ending_in = |reason: Value| {
        let choice = json!({ "message": { "content": "5" }, "finish_reason": reason });
        let server = Server::start(move |_| reply(200, json!({ "choices": [choice] })));
        complete(&server, "api: chat, retries: 0", "Hi")
    };
    for whole in ["stop", "eos_token", "STOP"] {
        ending_in(json!(whole)).exits(0).says(r#""text":"5"}"#);
    }
    ending_in(json!("content_filter: RECITATION"))
        .exits(0)
        .says(r#""text":"","refused":true"#);
    ending_in(json!("model_length"))
        .exits(0)
        .says(r#""cut_off":true"#);
    for failed in [
        json!("insufficient_system_resource"),
        json!("aborted"),
        json!("new"),
        Value::Null,
    ] {
        ending_in(failed).exits(2).says("did not finish");
    }
}

#[test]
fn a_served_galactica_gets_its_split_marker() {
    let prompt = "[START_SMILES]CO[END_SMILES]";
    let marked = "[START_SMILES]|C|O|[END_SMILES]".replace('|', "SPL1T-TH1S-Pl3A5E");
    for (model, expected) in [
        ("facebook/galactica-1.3b", &*marked),
        ("tuned, galactica: true", &marked),
        ("galactica, galactica: false", prompt),
        ("other", prompt),
    ] {
        let server = Server::start(|_| completion("5"));
        let sandbox = Sandbox::new();
        server.serve(&sandbox, "");
        sandbox.replace(MODEL_FILE, "model: mock", &format!("model: {model}"));
        let line = json!({ "prompt": prompt, "max_new_tokens": 5 }).to_string();
        finish(&mut sandbox.command("complete --model tiny"), &line).exits(0);
        assert_eq!(server.seen()[0].body["prompt"], expected);
    }
}

fn with_message(message: Value, more: Value) -> Server {
    Server::start(move |_| {
        let mut body = more.clone();
        body["choices"] = json!([{ "message": message, "finish_reason": "stop" }]);
        reply(200, body)
    })
}

#[test]
fn a_service_that_silently_departs_from_greedy_is_not_recorded_as_greedy() {
    let thinks = json!({ "content": "5", "reasoning_content": "Hm." });
    for more in [
        json!({ "model": "deepseek-reasoner" }),
        json!({ "system_fingerprint": "fp_ollama" }),
    ] {
        complete(&with_message(thinks.clone(), more), "api: chat", "Hi")
            .exits(0)
            .says("not greedy");
    }
    let on_vllm = with_message(thinks, json!({ "model": "deepseek-ai/DeepSeek-R1" }));
    complete(&on_vllm, "api: chat", "Hi")
        .exits(0)
        .never_says("not greedy");
}

#[test]
fn a_finished_reply_that_is_all_in_reasoning_is_the_answer() {
    let server = with_message(
        json!({ "content": null, "reasoning": "Final answer: 5" }),
        json!({}),
    );
    complete(&server, "api: chat", "Hi")
        .exits(0)
        .says(r#""text":"Final answer: 5""#);
}

#[test]
fn a_limit_above_a_minutes_tokens_is_left_out_or_named() {
    let too_large = || {
        reply(
            413,
            "Request too large on tokens per minute (TPM): Limit 6000",
        )
    };
    let groq = Server::start(move |seen| match seen.body.get("max_tokens") {
        Some(_) => too_large(),
        None => chat_reply("5", "stop"),
    });
    complete(&groq, "api: chat", "Hi").exits(0);
    complete(&Server::start(move |_| too_large()), "api: chat", "Hi")
        .exits(2)
        .says("lower `max_new_tokens`");
}

#[test]
fn azures_classic_address_gets_the_one_that_works() {
    let arguments =
        "init --model x --endpoint https://a.openai.azure.com/openai/deployments/x?api-version=1";
    Sandbox::empty().run(arguments).exits(2).says("/openai/v1");
}
