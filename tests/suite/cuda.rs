//! NVIDIA's GPUs against the CPU. These need one, and run with `--features cuda`.

use crate::engine::{CHECKPOINTS, GPT_CHECKPOINTS, MORE_CHECKPOINTS};
use crate::support::models::{Fixture, all_logits, complete, edit_tensor, gpu, reference, request};
use candle_core::{DType, Tensor};
use molrecall::internals::engine::{
    Config, CpuBackend, CudaBackend, Decoder, Gpu, Instructions, Options, Split, Tokenizer,
};
use molrecall::internals::{Request, Seed};
use serde_json::json;
use std::collections::{HashMap, HashSet};

const VOCAB_SIZE: usize = 270;

fn on_cpu(fixture: &Fixture) -> Decoder<CpuBackend> {
    fixture.decoder(CpuBackend::new(Instructions::widest()))
}

fn on_gpu(fixture: &Fixture) -> (Decoder<CudaBackend<f32>>, CudaBackend<f64>) {
    let gpu = Gpu::open().unwrap().into();
    let attention = Config::read(&fixture.files()).unwrap().attention;
    (
        fixture.decoder(CudaBackend::new(&gpu, &attention).unwrap()),
        CudaBackend::in_f64(&gpu, &attention).unwrap(),
    )
}

fn largest_gap<T: Copy + Into<f64>>(first: &[T], second: &[T]) -> f64 {
    assert_eq!(first.len(), second.len());
    let gaps = std::iter::zip(first, second).map(|(&a, &b)| (a.into() - b.into()).abs());
    gaps.max_by(f64::total_cmp).unwrap()
}

#[track_caller]
fn assert_agrees_with_the_cpu(fixture: &Fixture, tokens: &[u32], name: &str) {
    let cpu = on_cpu(fixture);
    let (gpu, f64_backend) = on_gpu(fixture);
    let gap = largest_gap(&all_logits(&gpu, tokens), &all_logits(&cpu, tokens));
    assert_eq!(gap, 0.0, "{name} in f32");
    let gap = largest_gap(
        &gpu.next_logits(&f64_backend, tokens).unwrap(),
        &cpu.next_logits(&cpu.backend.in_f64(), tokens).unwrap(),
    );
    assert!(gap < 1e-11, "{name} in f64: off by {gap}");
}

/// A Gemma 2 whose products take several ragged passes and blocks, and whose window ends within a
/// tile of keys.
fn wide_model(head_dim: usize, dtype: DType) -> Fixture {
    let (hidden, intermediate) = (804, 1604);
    let fixture = Fixture::new("gemma2");
    fixture.edit_json("config.json", |config| {
        config["hidden_size"] = json!(hidden);
        config["intermediate_size"] = json!(intermediate);
        config["head_dim"] = json!(head_dim);
        config["num_attention_heads"] = json!(6);
        config["sliding_window"] = json!(150);
        config["query_pre_attn_scalar"] = json!(head_dim);
        config["num_key_value_heads"] = json!(2);
        config["max_position_embeddings"] = json!(1024);
    });
    let mut rng = Seed(1).rng();
    let mut tensors = HashMap::new();
    let mut add = |name: &str, shape: &[usize]| {
        let (centre, spread) = match shape {
            [_, inputs] => (0.0, 4.0 / (*inputs as f64).sqrt()),
            _ => (0.0, 0.5),
        };
        let draw = |_| centre + spread * (rng.fraction() - 0.5);
        let values = (0..shape.iter().product()).map(draw).collect();
        let tensor = Tensor::from_vec(values, shape, &candle_core::Device::Cpu).unwrap();
        tensors.insert(format!("{name}.weight"), tensor.to_dtype(dtype).unwrap());
    };
    add("model.embed_tokens", &[VOCAB_SIZE, hidden]);
    add("lm_head", &[VOCAB_SIZE, hidden]);
    add("model.norm", &[hidden]);
    for layer in 0..2 {
        for (name, shape) in [
            ("input_layernorm", &[hidden][..]),
            ("post_attention_layernorm", &[hidden]),
            ("pre_feedforward_layernorm", &[hidden]),
            ("post_feedforward_layernorm", &[hidden]),
            ("self_attn.q_proj", &[6 * head_dim, hidden]),
            ("self_attn.k_proj", &[2 * head_dim, hidden]),
            ("self_attn.v_proj", &[2 * head_dim, hidden]),
            ("self_attn.o_proj", &[hidden, 6 * head_dim]),
            ("mlp.gate_proj", &[intermediate, hidden]),
            ("mlp.up_proj", &[intermediate, hidden]),
            ("mlp.down_proj", &[hidden, intermediate]),
        ] {
            add(&format!("model.layers.{layer}.{name}"), shape);
        }
    }
    candle_core::safetensors::save(&tensors, fixture.0.path().join("model.safetensors")).unwrap();
    fixture
}

fn long_sequence() -> Vec<u32> {
    let mut rng = Seed(2).rng();
    (0..301).map(|_| rng.below(VOCAB_SIZE) as u32).collect()
}

/// Long enough to be drafted. Those that begin alike share their keys and values.
fn requests(start: &str) -> Vec<Request> {
    let prompt = |index: usize| format!("{start}{}{index}", "CN".repeat(25 + index % 9 * 11));
    let asked = |index| request(&prompt(index), 1 + index % 7);
    (0..80).map(asked).collect()
}

fn gpu_options() -> Options {
    Options {
        device: gpu(),
        ..Options::default()
    }
}

#[test]
fn every_family_has_the_cpus_bits() {
    let tokens: Vec<u32> = reference("tokens");
    for name in [&CHECKPOINTS[..], &MORE_CHECKPOINTS, &GPT_CHECKPOINTS].concat() {
        assert_agrees_with_the_cpu(&Fixture::new(name), &tokens, name);
    }
}

#[test]
fn wide_layers_and_long_sequences_have_the_cpus_bits() {
    for (head_dim, dtype) in [
        (64, DType::F16),
        (80, DType::F32),
        (128, DType::BF16),
        (256, DType::F16),
    ] {
        let name = format!("heads of {head_dim} in {dtype:?}");
        assert_agrees_with_the_cpu(&wide_model(head_dim, dtype), &long_sequence(), &name);
    }
}

#[test]
fn the_tensor_cores_err_little_and_take_only_16_bit_weights() {
    let tokens = long_sequence();
    for (dtype, split, tolerance) in [
        (DType::F16, Split::BothHalves, 2e-4),
        (DType::BF16, Split::BothHalves, 2e-4),
        (DType::F16, Split::HighHalves, 1e-2),
    ] {
        let (gpu, _) = on_gpu(&wide_model(64, dtype));
        let draft = gpu.backend.as_draft(split).unwrap().unwrap();
        let drafted = gpu.last_logits(&draft, &tokens, tokens.len()).unwrap();
        let gap = largest_gap(&drafted, &all_logits(&gpu, &tokens));
        assert!(gap > 0.0 && gap < tolerance, "{dtype:?}: off by {gap}");
    }
    let (in_f32, _) = on_gpu(&wide_model(64, DType::F32));
    assert!(
        in_f32
            .backend
            .as_draft(Split::BothHalves)
            .unwrap()
            .is_none()
    );
}

#[test]
fn drafted_texts_long_replies_and_likelihoods_are_the_cpus() {
    let mut requests = requests("");
    for index in 0..6 {
        let prompt = requests[index].prompt.clone();
        requests.push(request(&prompt, 120));
        requests.push(Request {
            continuations: [" 12.5", " 12.75", " -3"].map(String::from).into(),
            ..request(&format!("{index}{prompt}"), 0)
        });
    }
    for dtype in [DType::F16, DType::BF16] {
        let fixture = wide_model(64, dtype);
        let expected = complete(&fixture.files(), &Options::default(), &requests);
        assert!(HashSet::<_>::from_iter(expected.iter().map(|one| &one.text)).len() > 20);
        assert_eq!(
            complete(&fixture.files(), &gpu_options(), &requests),
            expected
        );
    }
}

/// One channel of an MLP fires only at `Z`, and then passes the largest f16.
#[test]
fn a_prompt_that_overflows_16_bits_is_answered_in_f32() -> anyhow::Result<()> {
    let fixture = wide_model(64, DType::F16);
    let tokenizer = Tokenizer::load(&fixture.files(), None)?;
    let trigger = tokenizer.encode_plain("Z")?[0] as usize;
    let set = |name: &str, row: usize, value: f64| {
        let path = fixture.0.path().join("model.safetensors");
        edit_tensor(&path, &format!("model.{name}.weight"), |weight| {
            let cell = Tensor::new(&[[value]], weight.device())?.to_dtype(weight.dtype())?;
            weight.slice_assign(&[row..row + 1, 0..1], &cell)
        });
    };
    set("embed_tokens", trigger, 1000.0);
    set("layers.0.mlp.gate_proj", 0, 20.0);
    set("layers.0.mlp.up_proj", 0, 20.0);

    let (gpu, _) = on_gpu(&fixture);
    let draft = gpu.backend.as_draft(Split::BothHalves)?.unwrap();
    assert!(gpu.next_logits(&draft, &[trigger as u32])?[0].is_nan());
    let requests = [requests("A"), requests("Z")].concat();
    assert_eq!(
        complete(&fixture.files(), &gpu_options(), &requests),
        complete(&fixture.files(), &Options::default(), &requests)
    );
    Ok(())
}
