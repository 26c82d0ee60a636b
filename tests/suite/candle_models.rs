//! Gemma, Phi-3 and OLMo 2, which run on candle-transformers' own models.

use crate::support::models::{
    Fixture, assert_close, complete, install, next_logits, reference, request,
};
use crate::support::{MODEL_FILE, SNAPSHOT, Sandbox};
use molrecall::internals::Request;
use molrecall::internals::engine::{Engine, ModelFiles, Options, Tokenizer};
use serde_json::json;

const FAMILIES: [&str; 6] = [
    "gemma2",
    "gemma3",
    "gemma3-two-heads",
    "phi3",
    "phi3-longrope",
    "olmo2",
];
const VOCAB_SIZE: usize = 270;

/// Gemma 3's window is 9 tokens, so these lengths lie on both sides of it.
#[test]
fn logits_agree_with_transformers() {
    let tokens: Vec<u32> = reference("tokens");
    let check = |name, files: &ModelFiles| {
        let expected = Fixture::new(name).expected("logits");
        for length in [1, 8, 9, 10, 21] {
            let row = &expected[(length - 1) * VOCAB_SIZE..][..VOCAB_SIZE];
            assert_close(&next_logits(files, &tokens[..length]), row, 1e-4, name);
        }
    };
    for name in FAMILIES {
        check(name, &Fixture::new(name).files());
    }
}

#[test]
fn the_configs_of_transformers_4_give_the_same_logits() {
    let tokens: Vec<u32> = reference("tokens");
    for name in FAMILIES {
        let fixture = Fixture::new(name);
        let before = next_logits(&fixture.files(), &tokens);
        fixture.edit_json("config.json", |json| {
            let mut rope = json["rope_parameters"].take();
            json["rope_theta"] = rope["rope_theta"].take();
            if name.starts_with("gemma3") {
                json["layer_types"].take();
                json["sliding_window_pattern"] = json!(3);
                json["rope_theta"] = rope["full_attention"]["rope_theta"].take();
                json["rope_local_base_freq"] = rope["sliding_attention"]["rope_theta"].take();
            } else if name == "phi3-longrope" {
                json["partial_rotary_factor"] = json!(0.7);
                json["rope_scaling"] =
                    json!({ "type": "longrope", "short_factor": rope["short_factor"] });
            }
        });
        assert_eq!(next_logits(&fixture.files(), &tokens), before, "{name}");
    }
}

#[test]
fn text_and_likelihoods_are_those_of_each_sequence_read_from_its_start() {
    let fixtures = FAMILIES.map(Fixture::new);
    for files in fixtures.iter().map(Fixture::files) {
        let tokenizer = Tokenizer::load(&files, None).unwrap();
        let Ok(Engine::Candle(mut model)) = Engine::load(&files, &Options::default()) else {
            panic!("{}", files.origin);
        };
        for prompt in ["N", "CCO boils at"] {
            let continuations = ["78.3", "78.4", "71", "78", "-5", "1234567890.5"];
            let continuations = &continuations[..if prompt == "N" { 5 } else { 6 }];
            let likelihoods = Request {
                continuations: continuations.iter().map(ToString::to_string).collect(),
                ..request(prompt, 0)
            };
            let requests = [likelihoods, request(prompt, 1), request("Another", 3)];
            let ours = complete(&files, &Options::default(), &requests);

            let context = tokenizer.encode_prompt(&requests[0]).unwrap();
            let mut expected = Vec::new();
            for continuation in continuations {
                let tokens = tokenizer
                    .encode_with_answer(&requests[0], continuation)
                    .unwrap();
                let of_token = |position: usize| {
                    let logits = model.next_logits(&tokens[..position]).unwrap();
                    let total: f32 = logits.iter().map(|logit| logit.exp()).sum();
                    logits[tokens[position] as usize] - total.ln()
                };
                expected.push((context.len()..tokens.len()).map(of_token).sum());
            }
            assert_close(&ours[0].log_likelihoods, &expected, 1e-3, &files.origin);

            let logits = model.next_logits(&context).unwrap();
            let best = (0..VOCAB_SIZE).max_by(|&a, &b| logits[a].total_cmp(&logits[b]));
            let text = tokenizer.decode_after(&context, &[best.unwrap() as u32]);
            assert_eq!(ours[1].text, text.unwrap());
        }
    }
}

#[test]
fn their_tests_use_the_significance_gate_unless_the_case_file_says_otherwise() {
    let sandbox = Sandbox::new();
    install("olmo2", &sandbox.path("model"));
    sandbox.run("run --accept few_shot").exits(0);
    sandbox.replace(SNAPSHOT, "answer: \"", "answer: \" ");
    sandbox.run("run few_shot").exits(0);
    sandbox.write(MODEL_FILE, "folder: model\ngate: exact\n");
    sandbox
        .run("run few_shot")
        .exits(1)
        .says("the answers alone changed");
}

#[test]
fn what_candle_transformers_would_get_wrong_is_refused() {
    let linear = json!({ "rope_type": "linear", "factor": 8.0 });
    for (name, key, value) in [
        ("gemma3", "rope_scaling", linear.clone()),
        (
            "gemma3",
            "rope_parameters",
            json!({ "full_attention": linear }),
        ),
        ("gemma3", "model_type", json!("gemma3")),
        (
            "gemma3",
            "layer_types",
            json!(["sliding_attention", "full_attention", "full_attention"]),
        ),
        ("gemma2", "tie_word_embeddings", json!(false)),
        ("olmo2", "rope_scaling", json!({ "type": "yarn" })),
    ] {
        let fixture = Fixture::new(name);
        fixture.edit_json("config.json", |json| json[key] = value);
        let error = Engine::load(&fixture.files(), &Options::default())
            .err()
            .unwrap();
        assert!(
            format!("{error:#}").contains("unsupported architecture"),
            "{error:#}"
        );
    }
}
