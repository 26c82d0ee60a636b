//! The families that run on candle-transformers, against transformers.

use crate::support::models::{
    Fixture, assert_close, complete, edit_tensor, install, reference, request,
};
use crate::support::{MODEL_FILE, SNAPSHOT, Sandbox};
use molrecall::internals::Request;
use molrecall::internals::engine::{Engine, Options, Tokenizer};
use serde_json::json;
use std::fs;

const CHECKPOINTS: [&str; 7] = [
    "mixtral",
    "qwen3-moe",
    "granite",
    "glm4",
    "falcon",
    "phi",
    "mamba",
];

fn next_logits(fixture: &Fixture, tokens: &[u32]) -> Vec<f32> {
    match Engine::load(&fixture.files(), &Options::default()).unwrap() {
        Engine::Fallback(model) => model.next_logits(tokens).unwrap(),
        _ => panic!("it is not on the fallback"),
    }
}

#[test]
fn logits_and_greedy_text_agree_with_transformers() {
    let prompts: Vec<String> = reference("prompts");
    let requests = Vec::from_iter(prompts.iter().map(|prompt| request(prompt, 24)));
    for name in CHECKPOINTS {
        let fixture = Fixture::new(name);
        // candle's Falcon has the tanh form of GELU, and transformers' the exact one.
        let tolerance = if name == "falcon" { 2e-3 } else { 1e-4 };
        let logits = next_logits(&fixture, &reference::<Vec<u32>>("tokens"));
        assert_close(&logits, &fixture.expected("logits"), tolerance, name);

        let expected = fs::read(fixture.0.path().join("texts.json")).unwrap();
        let expected: Vec<String> = serde_json::from_slice(&expected).unwrap();
        let completions = complete(&fixture.files(), &Options::default(), &requests);
        assert_eq!(
            Vec::from_iter(completions.into_iter().map(|one| one.text)),
            expected,
            "{name}"
        );
    }
}

/// The continuations part at each depth, so the sequence must go back to what it had read before.
#[test]
fn likelihoods_are_those_of_whole_passes() -> anyhow::Result<()> {
    let asked = Request {
        continuations: ["78.3", "78.5", "79.3", "8", "-12"]
            .map(String::from)
            .into(),
        ..request("It boils at ", 0)
    };
    for name in CHECKPOINTS {
        let fixture = Fixture::new(name);
        let tokenizer = Tokenizer::load(&fixture.files(), None)?;
        let prompt_length = tokenizer.encode_prompt(&asked)?.len();
        let mut expected = Vec::new();
        for continuation in &asked.continuations {
            let tokens = tokenizer.encode_with_answer(&asked, continuation)?;
            let log_probability = |position: usize| {
                let logits = next_logits(&fixture, &tokens[..position]);
                let total: f32 = logits.iter().map(|logit| logit.exp()).sum();
                logits[tokens[position] as usize] - total.ln()
            };
            expected.push((prompt_length..tokens.len()).map(log_probability).sum());
        }
        let ours = complete(
            &fixture.files(),
            &Options::default(),
            std::slice::from_ref(&asked),
        );
        assert_close(&ours[0].log_likelihoods, &expected, 1e-4, name);
    }
    Ok(())
}

#[test]
fn the_configs_of_transformers_4_give_the_same_logits() {
    let tokens: Vec<u32> = reference("tokens");
    for name in ["mixtral", "qwen3-moe", "granite", "glm4", "falcon", "phi"] {
        let fixture = Fixture::new(name);
        fixture.edit_json("config.json", |json| json["eos_token_id"] = json!([2, 3]));
        let before = next_logits(&fixture, &tokens);
        fixture.edit_json("config.json", |json| {
            let rope = json["rope_parameters"].take();
            json["rope_theta"] = rope["rope_theta"].clone();
            json["partial_rotary_factor"] = rope["partial_rotary_factor"].clone();
            json["rope_scaling"] = json!(null);
            if name == "qwen3-moe" && json["num_experts"].is_null() {
                json["num_experts"] = json["num_local_experts"].take();
            }
        });
        assert_eq!(next_logits(&fixture, &tokens), before, "{name}");
    }
}

#[test]
fn a_config_that_candle_would_run_as_another_model_is_refused() {
    for (name, key, value, cause) in [
        (
            "mixtral",
            "rope_scaling",
            json!({ "type": "yarn" }),
            "rope scaling of type \"yarn\"",
        ),
        (
            "qwen3-moe",
            "mlp_only_layers",
            json!([0]),
            "mlp_only_layers: [0]",
        ),
        (
            "granite",
            "attention_bias",
            json!(true),
            "attention_bias: true",
        ),
        (
            "granite",
            "tie_word_embeddings",
            json!(false),
            "a head that is not its embedding",
        ),
        ("falcon", "alibi", json!(true), "alibi: true"),
        (
            "falcon",
            "rope_parameters",
            json!({ "rope_theta": 500 }),
            "rope_theta: 500",
        ),
        ("mamba", "state_size", json!(8), "state_size: 8"),
        (
            "phi",
            "num_attention_heads",
            json!(0),
            "num_attention_heads is 0",
        ),
        ("phi", "num_hidden_layers", json!(3), "model.layers.2"),
        ("glm4", "head_dim", json!(6), "an even head size"),
    ] {
        let fixture = Fixture::new(name);
        fixture.edit_json("config.json", |json| json[key] = value);
        let error = Engine::load(&fixture.files(), &Options::default())
            .err()
            .unwrap();
        assert!(format!("{error:#}").contains(cause), "{error:#}");
    }
}

#[test]
fn a_change_within_chance_passes_unless_the_model_asks_for_the_exact_gate() {
    let sandbox = Sandbox::new();
    fs::remove_dir_all(sandbox.path("model")).unwrap();
    install("phi", &sandbox.path("model"));
    sandbox.replace(
        "cases/prompts/few_shot.yaml",
        "max_new_tokens: 24",
        "constrained: true\nmax_new_tokens: 24",
    );
    sandbox.run("run --accept few_shot").exits(0);
    let accepted = sandbox.read(SNAPSHOT);

    let weights = sandbox.path("model/model.safetensors");
    edit_tensor(&weights, "lm_head.bias", |bias| bias * 1.01);
    sandbox.run("run few_shot").exits(0);
    assert_ne!(sandbox.read(&format!("{SNAPSHOT}.new")), accepted);
    sandbox.write(MODEL_FILE, "folder: model\ngate: exact\n");
    sandbox.run("run few_shot").exits(1);
}
