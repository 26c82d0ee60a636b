//! Measurements of the local engine.

use anyhow::Result;
use molrecall::internals::Request;
use molrecall::internals::engine::{
    CandleBackend, Checkpoint, Config, CpuBackend, Decoder, DraftInstructions, Engine,
    Instructions, ModelFiles, Options, Tokenizer, Trainer, TrainingExample, gpu,
};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::time::Instant;

#[derive(clap::Args)]
pub struct Complete {
    folder: PathBuf,
    #[arg(long, default_value_t = Options::default().batch_tokens)]
    batch_tokens: usize,
    /// Which of this CPU's instruction sets to use: 0 is the baseline, and 1 is AVX2 or NEON
    #[arg(long)]
    instructions: Option<usize>,
    #[arg(long)]
    no_draft: bool,
    /// Draft on any CPU, slowly
    #[arg(long)]
    plain_draft: bool,
}

pub fn complete(arguments: &Complete, requests: Vec<Request>) -> Result<Value> {
    let instructions = match arguments.instructions {
        Some(index) => Instructions::available()[index],
        None => Instructions::widest(),
    };
    let faster_draft = DraftInstructions::faster_than(instructions).filter(|_| !arguments.no_draft);
    let options = Options {
        batch_tokens: arguments.batch_tokens,
        instructions,
        draft: arguments
            .plain_draft
            .then_some(DraftInstructions::PLAIN)
            .or(faster_draft),
        device: gpu()?,
    };
    let files = ModelFiles::in_folder(&arguments.folder)?;
    let tokenizer = Tokenizer::load(&files, None)?;
    let engine = Engine::load(&files, &options)?;

    let started = Instant::now();
    let mut texts = vec![String::new(); requests.len()];
    let mut log_likelihoods = vec![Vec::new(); requests.len()];
    engine.complete(&tokenizer, &requests, &mut |index, completion| {
        let completion = completion?;
        texts[index] = completion.text;
        log_likelihoods[index] = completion.log_likelihoods;
        Ok(())
    })?;
    let seconds = started.elapsed().as_secs_f64();
    Ok(json!({ "seconds": seconds, "texts": texts, "log_likelihoods": log_likelihoods }))
}

pub fn logits(folder: &Path, sequences: Vec<Vec<u32>>) -> Result<Value> {
    let files = ModelFiles::in_folder(folder)?;
    let backend = CpuBackend::new(Instructions::widest());
    let config = Config::read(&files)?;
    let checkpoint = Checkpoint::open(&files)?;
    let decoder = Decoder::load(backend, &config, &checkpoint)?;
    let load_on = |device| Decoder::load(CandleBackend::new(&device), &config, &checkpoint);
    let gpu_decoder = gpu()?.map(load_on).transpose()?;
    let fastest = DraftInstructions::faster_than(backend.instructions);
    let draft = backend.as_draft(fastest.unwrap_or(DraftInstructions::PLAIN));
    let in_each_precision = |tokens: &Vec<u32>| {
        let on_gpu = |decoder: &Decoder<_>| decoder.next_logits(&decoder.backend, tokens);
        Ok(json!({
            "gpu": gpu_decoder.as_ref().map(on_gpu).transpose()?,
            "draft": decoder.next_logits(&draft, tokens)?,
            "f32": decoder.next_logits(&decoder.backend, tokens)?,
            "f64": decoder.next_logits(&decoder.backend.in_f64(), tokens)?,
        }))
    };
    sequences.iter().map(in_each_precision).collect()
}

pub fn tokens(folder: &Path, requests: Vec<Request>) -> Result<Value> {
    let tokenizer = Tokenizer::load(&ModelFiles::in_folder(folder)?, None)?;
    let encode = |request| Ok(json!(tokenizer.encode_prompt(request)?));
    requests.iter().map(encode).collect()
}

pub fn train(folder: &Path, batches: Vec<Vec<TrainingExample>>) -> Result<Value> {
    let mut trainer = Trainer::load(&ModelFiles::in_folder(folder)?)?;
    let timed_step = |batch: &Vec<TrainingExample>| {
        let started = Instant::now();
        let loss = trainer.step(batch, 1e-4)?;
        Ok(json!({ "loss": loss, "seconds": started.elapsed().as_secs_f64() }))
    };
    batches.iter().map(timed_step).collect()
}
