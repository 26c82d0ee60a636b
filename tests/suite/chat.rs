//! Chat models, served and local, under the bundled prompts.

use crate::support::models::{Fixture, complete, request};
use crate::support::server::{Server, chat_reply};
use crate::support::{FEW_SHOT, MODEL_FILE, SNAPSHOT, Sandbox};
use molrecall::internals::engine::{CpuBackend, Instructions, Options, Tokenizer};
use molrecall::internals::{Completion, Finish, Request};
use serde_json::{Value, json};

const TEMPLATE: &str = "{% for message in messages %}{{ message.role }}: {{ message.content }}\n\
                        {% endfor %}reply:";

fn serve_chat(server: &Server) -> Sandbox {
    let sandbox = Sandbox::new();
    server.serve(&sandbox, "api: chat");
    sandbox
}

fn append(sandbox: &Sandbox, path: &str, text: &str) {
    sandbox.write(path, sandbox.read(path) + text);
}

#[test]
fn a_model_that_is_always_right_is_scored_so_in_any_style() {
    for style in [
        "VALUE",
        "Sure!\n\nHexane boils at 69 °C.\n\nFinal answer: VALUE °C",
        "<think>\nAbout 69 °C?\n</think>\n\nThe boiling point is **VALUE °C**.",
        "About 69 °C?\n</think>\nVALUE °C",
        "### 1. Structure\nAn alcohol.\n\n### 2. Estimate\n$\\boxed{VALUE}$",
        "```json\n{\"confidence\": 0.9, \"value\": VALUE}\n```",
    ] {
        let server = Server::start(move |seen| {
            chat_reply(style.replace("VALUE", &seen.truth().to_string()), "stop")
        });
        let sandbox = serve_chat(&server);
        sandbox.run("run --accept").exits(0);
        for snapshot in [SNAPSHOT, &SNAPSHOT.replace("few_shot", "zero_shot")] {
            let snapshot = sandbox.read(snapshot);
            assert!(
                snapshot.contains("  answered: 1\n") && snapshot.contains("  rmse: 0\n"),
                "{style}"
            );
        }
        let body = &server.seen()[0].body;
        assert_eq!(body["max_tokens"], 8192);
        assert!(
            body["messages"][0]["content"]
                .to_string()
                .contains("Final answer: NUMBER °C")
        );
    }
}

#[test]
fn a_prompt_sets_a_system_message_and_a_model_its_limit_marks_and_pattern() {
    let server = Server::start(|seen| {
        chat_reply(
            format!("T={} Final answer: 2 [[T=1]]", seen.truth()),
            "stop",
        )
    });
    let sandbox = serve_chat(&server);
    append(
        &sandbox,
        "cases/prompts/few_shot.yaml",
        "system: You know {{ label }}s.\n",
    );
    let settings = "max_new_tokens: 77\nreasoning: { start: '[[', end: ']]' }\n\
        answer: { pattern: 'T=(\\S+)' }\n";
    append(&sandbox, MODEL_FILE, settings);
    sandbox
        .run(&format!("run --accept --exact {FEW_SHOT}"))
        .exits(0);

    assert!(sandbox.read(SNAPSHOT).contains("  rmse: 0\n"));
    let body = &server.seen()[0].body;
    assert_eq!(
        body["messages"][0],
        json!({ "role": "system", "content": "You know Boiling Points." })
    );
    assert_eq!(body["max_tokens"], 77);

    for (bad, message) in [
        ("answer: { pattern: '(' }", "unclosed group"),
        ("answer: {}", "exactly one of `pattern`"),
        ("reasoning: { end: '' }", "must not be empty"),
        ("max_new_tokens: 0", "must be 1 to"),
    ] {
        sandbox.write(MODEL_FILE, format!("folder: model\n{bad}\n"));
        sandbox
            .run("run")
            .exits(2)
            .says("tiny.yaml:2: ")
            .says(message);
    }
}

#[test]
fn more_than_a_few_cut_off_replies_stop_the_test_and_loops_do_not() {
    let cut_off = |count: usize, text: String| {
        Server::start(move |seen| match seen.index < count {
            true => chat_reply(text.clone(), "length"),
            false => chat_reply("Final answer: 5", "stop"),
        })
    };
    let zero_shot = SNAPSHOT.replace("few_shot", "zero_shot");
    let working = "This molecule boils at 69 °C, but";

    let few = cut_off(2, working.into());
    let sandbox = serve_chat(&few);
    sandbox.run("run --accept zero_shot").exits(0);
    assert_eq!(
        sandbox
            .read(&zero_shot)
            .matches(r#"prediction: null, unanswered: "cut off""#)
            .count(),
        2
    );

    let many = cut_off(3, working.into());
    let sandbox = serve_chat(&many);
    sandbox
        .run("run --accept zero_shot")
        .exits(2)
        .says("3 of the 12 replies in tiny::small::boiling_point::zero_shot were cut off")
        .says("Raise `max_new_tokens` in cases/models/tiny.yaml");
    assert!(!sandbox.path(&zero_shot).exists());

    let all = cut_off(usize::MAX, working.into());
    all.serve(
        &sandbox,
        "api: chat, parameters: { max_completion_tokens: 9 }",
    );
    sandbox
        .run("run zero_shot")
        .exits(2)
        .says("Raise `max_completion_tokens` under `parameters`");
    assert_eq!(all.seen()[0].body.get("max_tokens"), None);

    let looping = cut_off(6, "It is 69 °C. ".repeat(100));
    let sandbox = serve_chat(&looping);
    sandbox
        .run("run --accept zero_shot")
        .exits(0)
        .says("6 answers ran into a loop");
    assert!(sandbox.read(&zero_shot).contains("  answered: 0.5\n"));
}

#[test]
fn a_snapshot_keeps_an_excerpt_and_the_whole_reply_is_shown_on_request() {
    let with_opening = |opening: &'static str| {
        Server::start(move |seen| {
            let filler = "The chain is long, and é is two bytes. ".repeat(200);
            let reply = format!(
                "{opening} {filler}\nFinal answer: {} °C\n{filler}",
                seen.truth()
            );
            chat_reply(reply, "stop")
        })
    };
    let server = with_opening("Opening\u{1b}");
    let sandbox = serve_chat(&server);
    sandbox
        .run(&format!("show {FEW_SHOT} --query all"))
        .exits(2)
        .says("has no replies");
    sandbox.run("run --accept").exits(0);

    let snapshot = sandbox.read(SNAPSHOT);
    let line = snapshot.lines().last().unwrap();
    assert!(line.len() < 800 && line.contains("Final answer: ") && line.contains("reply_digest"));
    let smiles = line.split('"').nth(1).unwrap();
    let shown = sandbox
        .run(&format!("show {FEW_SHOT} --query {smiles}"))
        .exits(0)
        .out;
    assert!(shown.starts_with(&format!("== query 12: {smiles}, ")));
    assert_eq!(shown.matches("Opening\\u001b").count(), 2);

    let changed = with_opening("Another");
    changed.serve(&sandbox, "api: chat");
    sandbox
        .run("run few_shot")
        .exits(1)
        .never_says("answers did not change");
}

#[test]
fn a_local_model_with_a_chat_template_gets_the_chat_wording_and_needs_no_weights_to_show_it() {
    let sandbox = Sandbox::new();
    std::fs::remove_file(sandbox.path("model/model.safetensors")).unwrap();
    let first_request = || -> Value {
        let lines = sandbox
            .run(&format!("prompts --exact {FEW_SHOT}"))
            .exits(0)
            .out;
        serde_json::from_str(lines.lines().next().unwrap()).unwrap()
    };
    let as_base = first_request();
    assert_eq!(
        (&as_base["max_new_tokens"], &as_base["stop"]),
        (&json!(24), &json!(["\n"]))
    );

    sandbox.write("model/chat_template.jinja", TEMPLATE);
    let as_chat = first_request();
    assert_eq!(
        (&as_chat["max_new_tokens"], &as_chat["stop"]),
        (&json!(8192), &json!([]))
    );

    append(&sandbox, MODEL_FILE, "chat: false\n");
    assert_eq!(first_request(), as_base);
}

fn chat_fixture(template: &str) -> Fixture {
    let fixture = Fixture::new("llama");
    std::fs::write(fixture.0.path().join("chat_template.jinja"), template).unwrap();
    fixture
}

#[test]
fn the_chat_template_gets_the_system_message() {
    let tokenizer = Tokenizer::load(&chat_fixture(TEMPLATE).files(), None).unwrap();
    let request = Request {
        system: Some("Be brief".into()),
        ..request("Hi", 1)
    };
    let text = tokenizer.decode(&tokenizer.encode_prompt(&request).unwrap());
    assert_eq!(text.unwrap(), "system: Be brief\nuser: Hi\nreply:");
}

#[test]
fn reasoning_that_the_template_opens_is_neither_stopped_in_nor_given_as_text() {
    let fixture = chat_fixture(&format!("{TEMPLATE}<think>"));
    let run = |request| complete(&fixture.files(), &Options::default(), &[request]).remove(0);
    let free = run(request("Hi", 20));
    let reasoning = free.reasoning.clone().unwrap();
    assert_eq!((&*free.text, free.finish), ("", Finish::Length));

    let stop = vec![reasoning.trim().chars().last().unwrap().to_string()];
    assert_eq!(
        run(Request {
            stop,
            ..request("Hi", 20)
        }),
        free
    );

    let constrained = Request {
        pattern: Some("[0-9]{2}".into()),
        ..request("Hi", 20)
    };
    let tokenizer = Tokenizer::load(&fixture.files(), None).unwrap();
    let prompt = tokenizer.decode(&tokenizer.encode_prompt(&constrained).unwrap());
    assert!(prompt.unwrap().ends_with("<think></think>\n\n"));
    assert_eq!(run(constrained).text.len(), 2);
}

#[test]
fn a_reply_that_outgrows_its_kv_cache_is_still_the_greedy_text_up_to_the_context() {
    const CONTEXT: usize = 450;
    let fixture = chat_fixture(TEMPLATE);
    fixture.edit_json("config.json", |config| {
        config["max_position_embeddings"] = json!(CONTEXT);
        config["eos_token_id"] = Value::Null;
    });
    let tokenizer = Tokenizer::load(&fixture.files(), None).unwrap();
    let decoder = fixture.decoder(CpuBackend::new(Instructions::widest()));
    let requests = ["CCO", "CCN", "Hi"].map(|prompt| request(prompt, 8192));
    let completions = complete(&fixture.files(), &Options::default(), &requests);

    for (request, completion) in requests.iter().zip(&completions) {
        let prompt = tokenizer.encode_prompt(request).unwrap();
        let mut tokens = prompt.clone();
        for _ in 0..completion.usage.completion {
            let logits = decoder.next_logits(&decoder.backend, &tokens).unwrap();
            let best = (0..logits.len()).max_by(|&a, &b| logits[a].total_cmp(&logits[b]));
            tokens.push(best.unwrap() as u32);
        }
        let expected = tokenizer.decode_after(&prompt, &tokens[prompt.len()..]);
        assert_eq!(completion.text, expected.unwrap());
        assert_eq!(completion.usage.prompt, prompt.len() as u64);
    }
    let fills_context = |completion: &&Completion| {
        completion.usage.prompt + completion.usage.completion == CONTEXT as u64
    };
    assert_eq!(
        completions.iter().find(fills_context).unwrap().finish,
        Finish::Length
    );
}
