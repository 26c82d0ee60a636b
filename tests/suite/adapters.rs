//! LoRA adapters, against PEFT.

use crate::support::models::{
    Fixture, assert_close, edit_tensor, install, next_logits, reference, tensors,
};
use crate::support::{MODEL_FILE, SNAPSHOT, Sandbox};
use molrecall::internals::engine::{FoundModel, Location};
use std::fs;

const CONFIG: &str = "adapter/adapter_config.json";
const WEIGHTS: &str = "adapter/adapter_model.safetensors";

#[test]
fn logits_agree_with_peft() -> anyhow::Result<()> {
    let tokens: Vec<u32> = reference("tokens");
    for name in [
        "lora",
        "lora-patterns",
        "lora-embedding",
        "lora-opt",
        "lora-gemma",
        "lora-images",
        "lora-phi3",
        "lora-gpt2",
    ] {
        let adapter = Fixture::new(name);
        let config: serde_json::Value =
            serde_json::from_slice(&fs::read(adapter.0.path().join("adapter_config.json"))?)?;
        let base = Fixture::new(config["base_model_name_or_path"].as_str().unwrap());
        let folder = |fixture: &Fixture| Location::Folder(fixture.0.path().into());
        let files = FoundModel::at(folder(&adapter), Some(folder(&base)))?.fetch_weights()?;
        assert_close(
            &next_logits(&files, &tokens),
            &adapter.expected("logits"),
            1e-4,
            name,
        );
    }
    Ok(())
}

/// The sandbox's model is an adapter, whose config names the folder `llama`.
fn with_adapter() -> Sandbox {
    let sandbox = Sandbox::new();
    install("lora", &sandbox.path("adapter"));
    fs::remove_file(sandbox.path("adapter/tokenizer.json")).unwrap();
    fs::rename(sandbox.path("model"), sandbox.path("llama")).unwrap();
    sandbox.write(MODEL_FILE, "folder: adapter\n");
    sandbox
}

#[test]
fn the_digest_covers_the_adapter_and_its_base_and_not_their_places() {
    let sandbox = with_adapter();
    sandbox.run("run --accept few_shot").exits(0);
    let first = sandbox.read(SNAPSHOT);

    fs::rename(sandbox.path("llama"), sandbox.path("moved")).unwrap();
    sandbox
        .run("run few_shot")
        .exits(2)
        .says("Say where it is with `base`");
    sandbox.write(MODEL_FILE, "folder: adapter\nbase: { folder: moved }\n");
    sandbox.replace(CONFIG, "\"llama\"", "\"elsewhere\"");
    sandbox.run("run --accept few_shot").exits(0);
    assert_eq!(sandbox.read(SNAPSHOT), first);

    let assert_changed = || {
        sandbox
            .run("run few_shot")
            .exits(1)
            .says("the weights changed;");
        sandbox.run("run --accept few_shot").exits(0);
    };
    sandbox.replace(CONFIG, "\"lora_alpha\": 5", "\"lora_alpha\": 50");
    assert_changed();
    let factor = "base_model.model.model.layers.0.self_attn.v_proj.lora_B.weight";
    edit_tensor(&sandbox.path(WEIGHTS), factor, |weight| weight.neg());
    assert_changed();
    edit_tensor(
        &sandbox.path("moved/model.safetensors"),
        "model.norm.weight",
        |weight| weight.neg(),
    );
    assert_changed();
}

#[test]
fn an_adapter_that_cannot_be_applied_whole_is_refused() {
    for (old, new) in [
        ("\"use_dora\": false", "\"use_dora\": true"),
        ("\"LORA\"", "\"IA3\""),
        (
            "\"init_lora_weights\": true",
            "\"init_lora_weights\": \"pissa\"",
        ),
    ] {
        let sandbox = with_adapter();
        sandbox
            .replace(CONFIG, old, new)
            .run("run few_shot")
            .exits(2)
            .says("only plain LoRA");
    }
    for (old, new, message) in [
        ("layers.1.", "layers.7.", "which the base model lacks"),
        (
            "1.self_attn.q_proj.lora_B",
            "1.self_attn.o_proj.lora_B",
            "both of its factors",
        ),
        ("v_proj", "o_proj", "its factors have shapes"),
    ] {
        let sandbox = with_adapter();
        let path = sandbox.path(WEIGHTS);
        let renamed = tensors(&path)
            .into_iter()
            .map(|(name, tensor)| (name.replace(old, new), tensor));
        candle_core::safetensors::save(&renamed.collect(), &path).unwrap();
        sandbox.run("run few_shot").exits(2).says(message);
    }
    let sandbox = Sandbox::new();
    sandbox.write(MODEL_FILE, "folder: model\nbase: { folder: model }\n");
    sandbox
        .run("run")
        .exits(2)
        .says("there is no adapter_config.json");
}

#[test]
fn an_adapter_is_tuned_into_a_whole_model() {
    let sandbox = with_adapter();
    sandbox
        .run("tune --model tiny --suite small --property boiling_point --out tuned --epochs 1")
        .exits(0);
    assert!(!sandbox.path("tuned/adapter_config.json").exists());
    sandbox
        .write(MODEL_FILE, "folder: tuned\n")
        .run("run --accept zero_shot")
        .exits(0);
}
