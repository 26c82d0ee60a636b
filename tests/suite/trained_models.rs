//! Real weights, against the text that transformers gives.

use crate::support::Sandbox;
use crate::support::models::{assert_close, complete, edit_tensor, reference, request, tensors};
use candle_core::Tensor;
use molrecall::internals::engine::{Location, ModelFiles, Options, T5, Tokenizer, tie_bounds};
use serde_json::{Value, json};

fn download(repo: &str) -> ModelFiles {
    let trained = reference::<Value>("trained");
    let revision = trained[repo]["revision"].as_str().unwrap();
    ModelFiles::at(Location::Hub { repo, revision }).unwrap()
}

fn assert_same_text(repo: &str, files: &ModelFiles) {
    let requests = Vec::from_iter(
        reference::<Vec<String>>("prompts")
            .iter()
            .map(|prompt| request(prompt, 24)),
    );
    let completions = complete(files, &Options::default(), &requests);
    let texts: Value = completions
        .into_iter()
        .map(|completion| completion.text)
        .collect();
    assert_eq!(texts, reference::<Value>("trained")[repo]["texts"]);
}

#[test]
fn smollm2_agrees_with_transformers() {
    assert_same_text(
        "HuggingFaceTB/SmolLM2-135M",
        &download("HuggingFaceTB/SmolLM2-135M"),
    );
}

#[test]
#[ignore = "downloads 270 MB"]
fn a_chat_model_uses_its_template_and_end_token() {
    assert_same_text(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        &download("HuggingFaceTB/SmolLM2-135M-Instruct"),
    );
}

#[test]
#[ignore = "downloads 310 MB"]
fn t5_agrees_with_transformers() {
    assert_same_text("google/flan-t5-small", &download("google/flan-t5-small"));
}

/// The text is the true greedy text only while this error is under half of the bound.
#[test]
#[ignore = "downloads 310 MB"]
fn t5_errs_by_under_a_fifth_of_the_tie_bound() -> anyhow::Result<()> {
    let files = download("google/flan-t5-small");
    let tokenizer = Tokenizer::load(&files, None)?;
    let model = T5::load(&files, &Options::default())?;
    for prompt in reference::<Vec<String>>("prompts") {
        let prompt = tokenizer.encode_prompt(&request(&prompt.repeat(8), 1))?;
        let logits = model.next_logits(&model.backend, &prompt, &prompt[..3])?;
        let exact = model.next_logits(&model.backend.in_f64(), &prompt, &prompt[..3])?;
        let size = exact.iter().fold(0.0, |size, logit| logit.abs().max(size));
        assert_close(
            &exact,
            &logits,
            tie_bounds::CPU.safe_lead(size) / 5.0,
            "logits",
        );
    }
    Ok(())
}

#[test]
#[ignore = "downloads 550 MB"]
fn gpt2_agrees_with_transformers() {
    assert_same_text("openai-community/gpt2", &download("openai-community/gpt2"));
}

#[test]
#[ignore = "downloads 170 MB"]
fn pythia_agrees_with_transformers() {
    assert_same_text("EleutherAI/pythia-70m", &download("EleutherAI/pythia-70m"));
}

#[test]
#[ignore = "downloads 310 MB"]
fn t5_loses_the_backslash_of_a_double_bond() -> anyhow::Result<()> {
    let tokenizer = Tokenizer::load(&download("google/flan-t5-small"), None)?;
    let lost = |text| tokenizer.lost_characters(&request(text, 1));
    assert_eq!(lost(r"C/C=C\C at <5 °C")?, ['\\', '<'].into());
    assert_eq!(lost("C/C=C/C\n\n10² [nH] #")?, [].into());
    Ok(())
}

/// Phi-3 is Llama with some weights joined, so real weights can test its layout.
#[test]
#[ignore = "takes 1 GB of memory"]
fn smollm2_in_the_phi3_layout_agrees_with_transformers() -> anyhow::Result<()> {
    const REPO: &str = "HuggingFaceTB/SmolLM2-135M";
    let smollm2 = download(REPO);
    let mut all = tensors(&smollm2.weights[0]);
    for layer in 0..30 {
        for (block, joined, parts) in [
            ("self_attn", "qkv", &["q", "k", "v"][..]),
            ("mlp", "gate_up", &["gate", "up"]),
        ] {
            let name = |part| format!("model.layers.{layer}.{block}.{part}_proj.weight");
            let parts: Vec<_> = parts
                .iter()
                .flat_map(|part| all.remove(&name(*part)))
                .collect();
            all.insert(name(joined), Tensor::cat(&parts, 0)?);
        }
    }
    let sandbox = Sandbox::empty();
    candle_core::safetensors::save(&all, sandbox.path("model.safetensors"))?;
    let mut config = smollm2.json("config.json")?;
    config["model_type"] = json!("phi3");
    sandbox
        .write("config.json", config.to_string())
        .write("tokenizer.json", smollm2.text("tokenizer.json")?.unwrap());
    assert_same_text(REPO, &ModelFiles::in_folder(&sandbox.path(""))?);
    Ok(())
}

/// With `--accept` no snapshot can fail, so only the bundled thresholds can turn this red.
#[test]
fn a_damaged_model_turns_the_benchmark_red() {
    let sandbox = Sandbox::empty();
    let healthy = download("HuggingFaceTB/SmolLM2-135M");
    sandbox.run("init").exits(0);
    for path in healthy.settings.values().chain(&healthy.weights) {
        sandbox.write(
            &format!("damaged/{}", path.file_name().unwrap().display()),
            std::fs::read(path).unwrap(),
        );
    }
    let weights = sandbox.path("damaged/model.safetensors");
    edit_tensor(&weights, "model.layers.0.mlp.down_proj.weight", |weight| {
        weight.roll(1, 0)
    });
    sandbox.write("cases/models/smollm2-135m.yaml", "folder: damaged\n");
    let run = sandbox.run("run --accept --exact smollm2-135m::quick::boiling_point::few_shot");
    run.exits(1)
        .says(", but must be at ")
        .says("(cases/suites/quick.yaml:");
}
