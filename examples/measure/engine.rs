use anyhow::Result;
use candle_core::{Device, Tensor};
use molrecall::engine::checkpoint::Checkpoint;
use molrecall::engine::cpu::{Cpu, Instructions};
use molrecall::engine::decoder::{Backend, Config, Decoder, Linear};
use molrecall::engine::files::ModelFiles;
use molrecall::engine::{self as local, Options};
use molrecall::model::Request;
use molrecall::tune::{Lesson, Trainer};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::time::Instant;

#[derive(clap::Args)]
pub struct Complete {
    folder: PathBuf,
    #[arg(long, default_value_t = Options::default().batch_tokens)]
    batch_tokens: usize,
    /// Use no instruction set beyond the platform's baseline
    #[arg(long)]
    baseline: bool,
}

pub fn complete(arguments: &Complete, requests: Vec<Request>) -> Result<Value> {
    let instructions = if arguments.baseline {
        Instructions::available()[0]
    } else {
        Instructions::widest()
    };
    let options = Options {
        batch_tokens: arguments.batch_tokens,
        instructions,
        device: local::gpu()?,
    };
    let model = local::load(&ModelFiles::in_folder(&arguments.folder)?, None, &options)?;
    let started = Instant::now();
    let texts: Vec<_> = model
        .complete_all(&requests)?
        .into_iter()
        .map(|completion| completion.text)
        .collect();
    Ok(json!({ "seconds": started.elapsed().as_secs_f64(), "texts": texts }))
}

pub fn logits(folder: &Path, sequences: Vec<Vec<u32>>) -> Result<Value> {
    let files = ModelFiles::in_folder(folder)?;
    let config = Config::read(&files)?;
    let decoder = Decoder::load(
        Cpu::new(Instructions::widest()),
        &config,
        &Checkpoint::open(files.weights())?,
    )?;
    let both = |tokens: &Vec<u32>| {
        let (single, double) = (&decoder.backend, &decoder.backend.in_f64());
        Ok(
            json!({ "f32": decoder.next_logits(single, tokens)?, "f64": decoder.next_logits(double, tokens)? }),
        )
    };
    sequences.iter().map(both).collect()
}

pub fn matrix_rate() -> Result<Value> {
    let (rows, inputs, outputs) = (1536, 768, 3072);
    let mut cpu = Cpu::new(Instructions::widest());
    let weight = cpu.matrix(
        "",
        Tensor::randn(0f32, 1.0, (outputs, inputs), &Device::Cpu)?,
    )?;
    let values = cpu.write(
        Tensor::randn(0f64, 1.0, rows * inputs, &Device::Cpu)?.to_vec1()?,
        inputs,
    )?;
    let (linear, mut fastest) = (Linear { weight, bias: None }, f64::MAX);
    for _ in 0..30 {
        let started = Instant::now();
        cpu.project(&values, &linear, None)?;
        fastest = fastest.min(started.elapsed().as_secs_f64());
    }
    Ok(json!((2 * rows * inputs * outputs) as f64 / fastest))
}

pub fn train(folder: &Path, batches: Vec<Vec<Lesson>>) -> Result<Value> {
    let mut trainer = Trainer::load(&ModelFiles::in_folder(folder)?)?;
    let timed = |batch: &Vec<Lesson>| {
        let started = Instant::now();
        Ok(
            json!({ "loss": trainer.step(batch, 1e-4)?, "seconds": started.elapsed().as_secs_f64() }),
        )
    };
    batches.iter().map(timed).collect()
}
