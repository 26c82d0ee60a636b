//! One model in training: its loss, its steps, and its state on disk.

mod adamw;
mod attention_gradients;
mod backward;
mod gradients;
mod tape;

use crate::completion::Request;
use crate::completion::probability::log_sum_exp;
use crate::engine::decoding::tokenizer::{Tokenizer, common_prefix_length};
use crate::engine::exact::cpu::{CpuBackend, Instructions};
use crate::engine::exact::decoder::{Backend, Config, Decoder, Family, Segment};
use crate::engine::loading::checkpoint::Checkpoint;
use crate::engine::loading::files::ModelFiles;
use crate::engine::loading::memory;
use crate::support::parallel;
use adamw::AdamW;
use anyhow::{Context, Result, ensure};
use candle_core::{Device, Tensor};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use tape::{Parameter, TapeBackend};

/// Weights, gradients, two moments, and the copies that a step and a save make.
const BYTES_PER_PARAMETER: u64 = 32;
const MIN_LOG_PROBABILITY: f64 = -50.0;

/// A prompt and its answer. The loss is over the last `answer_length` tokens.
#[derive(Clone, Serialize, Deserialize)]
pub struct TrainingExample {
    pub tokens: Vec<u32>,
    pub answer_length: usize,
}

impl TrainingExample {
    pub fn new(tokenizer: &Tokenizer, request: &Request, answer: &str) -> Result<Self> {
        let mut tokens = tokenizer.encode_with_answer(request, answer)?;
        tokens.extend(tokenizer.eos_token_ids.first());
        let prompt_length = common_prefix_length(&tokenizer.encode_prompt(request)?, &tokens);
        ensure!(
            (1..tokens.len()).contains(&prompt_length),
            "the tokens of the prompt and of its answer cannot be told apart"
        );
        Ok(Self {
            answer_length: tokens.len() - prompt_length,
            tokens,
        })
    }
}

pub struct Trainer {
    decoder: Decoder<TapeBackend>,
    optimiser: AdamW,
}

impl Trainer {
    pub fn load(files: &ModelFiles) -> Result<Self> {
        let family = Family::of(&files.json("config.json")?);
        ensure!(
            family.is_some_and(Family::can_be_tuned) && !files.is_gguf(),
            "{}: only opt, llama, mistral, qwen2, qwen3 and olmo2 can be tuned, and not from GGUF. \
             Tune this one with transformers, and name the result in a model's file",
            files.origin
        );
        let config = Config::read(files)?;
        let checkpoint = Checkpoint::open(files)?;
        memory::ensure_fits(checkpoint.parameter_count() * BYTES_PER_PARAMETER)?;
        let backend = TapeBackend::new(CpuBackend::new(Instructions::widest()));
        let decoder = Decoder::load(backend, &config, &checkpoint)?;
        let optimiser = AdamW::new(&decoder.backend.parameters);
        Ok(Self { decoder, optimiser })
    }

    pub fn parameters(&self) -> &[Parameter] {
        &self.decoder.backend.parameters
    }

    pub fn steps(&self) -> usize {
        self.optimiser.steps
    }

    /// Refuses an example that the model cannot take whole.
    pub fn check(&self, example: &TrainingExample) -> Result<()> {
        self.decoder
            .config
            .input_limits()
            .check_prompt(&example.tokens, 0)
    }

    /// Returns the mean cross-entropy of the answers' tokens, and adds to each weight's gradient.
    pub fn backward(&mut self, batch: &[TrainingExample]) -> Result<f32> {
        let Decoder {
            backend, config, ..
        } = &self.decoder;
        let kv_cache_for = |example: &TrainingExample| {
            backend.new_kv_cache(&config.attention, example.tokens.len())
        };
        let mut kv_caches: Vec<_> = batch.iter().map(kv_cache_for).collect();
        let mut segments = Vec::new();
        let mut targets = Vec::new();
        for (example, kv_cache) in batch.iter().zip(&mut kv_caches) {
            let length = example.tokens.len();
            // Each token is predicted from those before it, so the last one is no input.
            let inputs = &example.tokens[..length - 1];
            segments.push(Segment::whole(inputs, example.answer_length, kv_cache));
            targets.extend_from_slice(&example.tokens[length - example.answer_length..]);
        }
        let mut logits = backend.download(self.decoder.forward(&mut segments)?)?;

        let target_count = targets.len() as f64;
        let rows = logits.chunks_mut(config.vocab_size).zip(targets);
        let losses = parallel::map(rows, |(row, target)| {
            into_gradient(row, target as usize, target_count)
        });
        backward::run(&mut self.decoder.backend, logits)?;
        Ok((losses.iter().sum::<f64>() / target_count) as f32)
    }

    /// Takes one step, and returns the loss before it.
    pub fn step(&mut self, batch: &[TrainingExample], learning_rate: f32) -> Result<f32> {
        // Inside the pool, the many short parallel loops of a step need no thread wake-ups.
        rayon::scope(|_| {
            let loss = self.backward(batch)?;
            self.optimiser
                .step(&mut self.decoder.backend.parameters, learning_rate)?;
            Ok(loss)
        })
    }

    pub fn save_weights(&self, path: &Path) -> Result<()> {
        save(self.named_weights()?, path)
    }

    /// Saves all that [`Self::restore_state`] needs to go on from this step.
    pub fn save_state(&self, path: &Path) -> Result<()> {
        let mut tensors = self.named_weights()?;
        for (parameter, moments) in self.parameters().iter().zip(&self.optimiser.moments) {
            let moments: &[f32] = bytemuck::cast_slice(moments);
            tensors.push((moments_name(parameter), Tensor::new(moments, &Device::Cpu)?));
        }
        tensors.push((
            "steps".into(),
            Tensor::new(self.steps() as i64, &Device::Cpu)?,
        ));
        save(tensors, path)
    }

    pub fn restore_state(&mut self, path: &Path) -> Result<()> {
        let tensors = candle_core::safetensors::load(path, &Device::Cpu)?;
        let stored = |name: &str| {
            tensors
                .get(name)
                .with_context(|| format!("it lacks {name}"))
        };
        let parameters = &mut self.decoder.backend.parameters;
        for (parameter, moments) in parameters.iter_mut().zip(&mut self.optimiser.moments) {
            let stored_value = stored(&parameter.name)?.reshape(parameter.value.len())?;
            parameter.value.copy_from_slice(&stored_value.to_vec1()?);
            let moments: &mut [f32] = bytemuck::cast_slice_mut(moments);
            let stored_moments = stored(&moments_name(parameter))?.reshape(moments.len())?;
            moments.copy_from_slice(&stored_moments.to_vec1()?);
        }
        self.optimiser.steps = stored("steps")?.to_scalar::<i64>()?.try_into()?;
        Ok(())
    }

    fn named_weights(&self) -> Result<Vec<(String, Tensor)>> {
        let named = |parameter: &Parameter| {
            let tensor = Tensor::from_slice(&parameter.value, &parameter.shape[..], &Device::Cpu)?;
            Ok((parameter.name.clone(), tensor))
        };
        self.parameters().iter().map(named).collect()
    }
}

/// Returns one token's cross-entropy, and replaces its logits with their gradient in the mean.
fn into_gradient(logits: &mut [f32], target: usize, target_count: f64) -> f64 {
    let log_total = log_sum_exp(logits);
    let loss = log_total - f64::from(logits[target]);
    for (token, logit) in logits.iter_mut().enumerate() {
        // A smaller probability would put slow subnormal numbers into the products.
        let probability = libm::exp((f64::from(*logit) - log_total).max(MIN_LOG_PROBABILITY));
        *logit = ((probability - f64::from(token == target)) / target_count) as f32;
    }
    loss
}

fn moments_name(parameter: &Parameter) -> String {
    format!("moments.{}", parameter.name)
}

/// Where a file is until it is whole. The name is fixed, so that interruptions leave only one.
pub fn draft_path(path: &Path) -> PathBuf {
    path.with_extension("unfinished")
}

/// The file is renamed into place, so that an interruption leaves the earlier one whole.
fn save(tensors: Vec<(String, Tensor)>, path: &Path) -> Result<()> {
    let draft = draft_path(path);
    let attempt = || -> Result<()> {
        // transformers refuses a file without this.
        let metadata = HashMap::from([("format".into(), "pt".into())]);
        // safetensors would leave a file that only its owner can read.
        let usual_permissions = File::create(&draft)?.metadata()?.permissions();
        safetensors::serialize_to_file(tensors, Some(metadata), &draft)?;
        fs::set_permissions(&draft, usual_permissions)?;
        File::options().write(true).open(&draft)?.sync_all()?;
        Ok(fs::rename(&draft, path)?)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}
