//! GGUF files, against transformers on the same weights.

use crate::support::models::{Fixture, assert_close, gguf_path, next_logits, reference, request};
use crate::support::{MODEL_FILE, Sandbox};
use candle_core::quantized::gguf_file::{self, Content, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};
use molrecall::internals::Seed;
use molrecall::internals::engine::{ModelFiles, Tokenizer};
use std::fs::{self, File};
use std::path::Path;

fn logits(path: &Path) -> Vec<f32> {
    next_logits(
        &ModelFiles::in_folder(path).unwrap(),
        &reference::<Vec<u32>>("tokens"),
    )
}

#[test]
fn logits_agree_with_transformers() {
    for name in [
        "llama",
        "qwen2",
        "qwen3",
        "gemma3-plain",
        "phi3",
        "phi3-longrope",
    ] {
        let ours = logits(&gguf_path(name));
        let expected = Fixture::new(name).expected("logits");
        assert_close(&ours, &expected[expected.len() - ours.len()..], 1e-4, name);
    }
}

/// Writes a fixture again, as `edit` leaves its settings and its tensors.
fn rewritten(
    name: &str,
    path: &Path,
    edit: impl FnOnce(&mut Content, &mut Vec<(String, QTensor)>),
) -> anyhow::Result<()> {
    let mut file = File::open(gguf_path(name))?;
    let mut content = Content::read(&mut file)?;
    let mut tensors = Vec::new();
    for name in content.tensor_infos.keys() {
        tensors.push((name.clone(), content.tensor(&mut file, name, &Device::Cpu)?));
    }
    edit(&mut content, &mut tensors);
    let settings: Vec<_> = content
        .metadata
        .iter()
        .map(|(key, value)| (key.as_str(), value))
        .collect();
    let tensors: Vec<_> = tensors
        .iter()
        .map(|(name, tensor)| (name.as_str(), tensor))
        .collect();
    Ok(gguf_file::write(
        &mut File::create(path)?,
        &settings,
        &tensors,
    )?)
}

#[test]
fn each_kind_of_tokenizer_is_rebuilt_and_starts_a_text_as_llama_cpp_does() -> anyhow::Result<()> {
    let sandbox = Sandbox::empty();
    let path = sandbox.path("m.gguf");
    let decomposed = "Cafe\u{301} 123</s>";
    for (kind, expected) in [
        ("gpt-2", decomposed),
        ("smollm", decomposed),
        ("qwen2", "Café 123</s>"),
        ("llama-bpe", &format!("<s>{decomposed}")),
    ] {
        rewritten("llama", &path, |content, _| {
            let settings = &mut content.metadata;
            settings.insert("tokenizer.ggml.pre".into(), Value::String(kind.into()));
            settings.remove("tokenizer.ggml.add_bos_token");
        })?;
        let tokenizer = Tokenizer::load(&ModelFiles::in_folder(&path)?, Some(false))?;
        let tokens = tokenizer.encode_prompt(&request(decomposed, 1))?;
        assert_eq!(tokenizer.decode(&tokens)?, expected, "{kind}");
        assert_eq!(tokens.last(), tokenizer.eos_token_ids.first(), "{kind}");
    }
    Ok(())
}

#[test]
fn rope_factors_divide_the_frequencies() -> anyhow::Result<()> {
    let sandbox = Sandbox::empty();
    let path = sandbox.path("m.gguf");
    let factors = QTensor::quantize(&Tensor::new(&[4f32; 3], &Device::Cpu)?, GgmlDType::F32)?;
    rewritten("llama", &path, |_, tensors| {
        tensors.push(("rope_freqs.weight".into(), factors))
    })?;
    let by_factors = logits(&path);
    rewritten("llama", &path, |content, _| {
        content
            .metadata
            .insert("llama.rope.scaling.factor".into(), Value::F32(4.0));
    })?;
    assert_eq!(logits(&path), by_factors);
    assert_ne!(logits(&gguf_path("llama")), by_factors);
    Ok(())
}

#[test]
fn quantized_weights_give_the_bits_of_the_floats_that_they_stand_for() -> anyhow::Result<()> {
    use GgmlDType::*;
    const WIDTH: usize = 256;
    let sandbox = Sandbox::empty();
    let path = sandbox.path("m.gguf");
    let dtypes = [
        Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q2K, Q3K, Q4K, Q5K, Q6K, F16, BF16,
    ];
    // Phi-3's joined matrices are cut apart while they are quantized.
    for (family, dtype) in dtypes
        .map(|dtype| ("llama", dtype))
        .into_iter()
        .chain([("phi3", Q4K)])
    {
        let widened = |name: &str, shape: &[usize], is_expanded: bool| -> anyhow::Result<_> {
            let widen = |&size: &usize| match size {
                12 => WIDTH / 2,
                24 | 40 => WIDTH,
                48 | 80 => 2 * WIDTH,
                other => other,
            };
            let shape: Vec<_> = shape.iter().map(widen).collect();
            let mut rng = Seed(1).with_text(name).rng();
            let values =
                (0..shape.iter().product()).map(|_: usize| rng.below(2001) as f32 / 1e4 - 0.1);
            let tensor = Tensor::from_vec(values.collect(), &shape[..], &Device::Cpu)?;
            let stored = QTensor::quantize(&tensor, if shape.len() == 2 { dtype } else { F32 })?;
            if is_expanded {
                return Ok(QTensor::quantize(&stored.dequantize(&Device::Cpu)?, F32)?);
            }
            Ok(stored)
        };
        let logits_of = |is_expanded| -> anyhow::Result<_> {
            rewritten(family, &path, |content, tensors| {
                content
                    .metadata
                    .retain(|key, _| !key.ends_with("key_length"));
                for key in ["embedding_length", "feed_forward_length"] {
                    content
                        .metadata
                        .insert(format!("{family}.{key}"), Value::U32(WIDTH as u32));
                }
                for (name, tensor) in tensors {
                    *tensor = widened(name, tensor.shape().dims(), is_expanded).unwrap();
                }
            })?;
            Ok(logits(&path))
        };
        assert_eq!(logits_of(false)?, logits_of(true)?, "{dtype:?}");
    }
    Ok(())
}

#[test]
fn a_gguf_file_that_cannot_run_rightly_says_why() {
    let whole = fs::read(gguf_path("llama")).unwrap();
    let edited = |old: &str, new: &str| {
        let pattern = regex::bytes::Regex::new(&regex::escape(old)).unwrap();
        pattern.replace(&whole, new.as_bytes()).into_owned()
    };
    let sandbox = Sandbox::new();
    let run = |contents: &[u8]| {
        sandbox
            .write("m.gguf", contents)
            .run("run --accept zero_shot")
    };
    sandbox.write(MODEL_FILE, "folder: m.gguf\n");
    run(&whole[..whole.len() - 99])
        .exits(2)
        .says("m.gguf: it is cut short");
    run(b"<html>").exits(2).says("not a GGUF file");
    run(&edited("llama", "mamba"))
        .exits(2)
        .says("unsupported architecture: \"mamba\" as GGUF");
    run(&edited("token_embd", "token_norm"))
        .exits(2)
        .says("the tensor token_norm.weight");

    let other_tokenizer = edited("smollm", "falcon");
    run(&other_tokenizer)
        .exits(2)
        .says("put the model's tokenizer.json beside it");
    sandbox.write("tokenizer.json", sandbox.read("model/tokenizer.json"));
    run(&other_tokenizer).exits(0);
    sandbox.replace("tokenizer.json", "<pad>", "<gap>");
    run(&other_tokenizer).exits(2).says("is another model's");

    sandbox.write(MODEL_FILE, "folder: .\n");
    run(&whole)
        .exits(2)
        .says("A GGUF file is named by its own path");
}
