//! Likelihoods from a server's log-probabilities. `scripts/check_served_likelihoods.py` asks a real one.

use crate::support::server::{Server, completion, reply};
use crate::support::{MODEL_FILE, Run, Sandbox, finish};
use serde_json::{Value, json};

/// Each character is a token. A digit's log-probability is minus itself, and any other's is -100.
fn lists(text: &str) -> Value {
    let tokens: Vec<_> = text.chars().map(String::from).collect();
    let of_token = |token: &String| json!(-token.parse::<f64>().unwrap_or(100.0));
    let mut log_probabilities: Vec<_> = tokens.iter().map(of_token).collect();
    log_probabilities[0] = Value::Null;
    json!({ "logprobs": { "tokens": tokens, "token_logprobs": log_probabilities } })
}

fn ask(server: &Server, settings: &str) -> Run {
    let sandbox = Sandbox::new();
    server.serve(&sandbox, settings);
    sandbox.write(MODEL_FILE, sandbox.read(MODEL_FILE) + "likelihoods: true\n");
    let request = json!({ "prompt": "C9 is at 9:", "continuations": ["11", "12", "3"] });
    finish(
        &mut sandbox.command("complete --model tiny"),
        &request.to_string(),
    )
}

#[test]
fn only_the_values_own_tokens_are_summed() {
    let forms: [fn(&str) -> Value; 3] = [
        // The generated token is like the value's last.
        |prompt| json!({ "choices": [lists(&format!("{prompt}1"))] }),
        |prompt| json!({ "choices": [lists(&prompt.replace(' ', "Ġ"))] }),
        |prompt| json!({ "prompt": [lists(prompt)], "choices": [lists("7")] }),
    ];
    for form in forms {
        let server =
            Server::start(move |seen| reply(200, form(seen.body["prompt"].as_str().unwrap())));
        ask(&server, "")
            .exits(0)
            .says(r#""log_likelihoods":[-102.0,-103.0,-103.0]"#);
        assert_eq!(server.seen()[2].body["prompt"], "C9 is at 9: 3");
    }
}

#[test]
fn log_probabilities_that_are_shifted_by_a_token_get_an_error() {
    let server = Server::start(|seen| {
        let prompt = seen.body["prompt"].as_str().unwrap();
        let mut choice = lists(prompt);
        choice["text"] = json!(format!("{prompt}."));
        reply(200, json!({ "choices": [choice] }))
    });
    ask(&server, "").exits(2).says("the model's start token");
}

#[test]
fn a_server_that_leaves_them_out_gets_an_error() {
    let only_generated = Server::start(|_| reply(200, json!({ "choices": [lists("1")] })));
    for server in [Server::start(|_| completion("1")), only_generated] {
        ask(&server, "")
            .exits(2)
            .says("gave no log-probabilities for the prompt");
        ask(&server, "api: chat")
            .exits(2)
            .says("needs `api: completions`");
    }
}
