//! One model in training: its loss, its steps, and its state on disk.

mod adamw;

use super::candle::{CandleBackend, Parameter};
use super::checkpoint::Checkpoint;
use super::decoder::{Backend, Config, Decoder, Segment};
use super::files::ModelFiles;
use super::tokenizer::{Tokenizer, common_prefix_length};
use super::{Kind, memory};
use crate::completion::Request;
use adamw::AdamW;
use anyhow::{Context, Result, ensure};
use candle_core::{Device, Tensor};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

/// Weights, gradients, two moments, and the copies that a step and a save make.
const BYTES_PER_PARAMETER: u64 = 40;
/// candle walks the graph recursively, and a deep model has a deep graph.
const STACK_BYTES: usize = 256 << 20;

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
    decoder: Decoder<CandleBackend>,
    optimiser: AdamW,
}

impl Trainer {
    pub fn load(files: &ModelFiles) -> Result<Self> {
        ensure!(
            matches!(Kind::of(files)?, Kind::DecoderOnly),
            "{}: only opt, llama, mistral, qwen2 and qwen3 can be tuned, and not from GGUF",
            files.origin
        );
        let config = Config::read(files)?;
        let checkpoint = Checkpoint::open(files)?;
        memory::ensure_fits(checkpoint.parameter_count() * BYTES_PER_PARAMETER)?;
        let decoder = Decoder::load(CandleBackend::trainable(&Device::Cpu), &config, &checkpoint)?;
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

    /// The mean cross-entropy of the answers' tokens.
    pub fn loss(&self, batch: &[TrainingExample]) -> Result<Tensor> {
        let empty_cache = self
            .decoder
            .backend
            .new_kv_cache(&self.decoder.config.attention, 0);
        let mut kv_caches = vec![empty_cache; batch.len()];
        let mut segments = Vec::new();
        let mut targets = Vec::new();
        for (example, kv_cache) in batch.iter().zip(&mut kv_caches) {
            let length = example.tokens.len();
            // Each token is predicted from those before it, so the last one is no input.
            let inputs = &example.tokens[..length - 1];
            segments.push(Segment::whole(inputs, example.answer_length, kv_cache));
            targets.extend_from_slice(&example.tokens[length - example.answer_length..]);
        }
        let logits = self.decoder.forward(&mut segments)?;
        let targets = Tensor::new(targets, &Device::Cpu)?;
        Ok(candle_nn::loss::cross_entropy(&logits, &targets)?)
    }

    /// Takes one step, and returns the loss before it.
    pub fn step(&mut self, batch: &[TrainingExample], learning_rate: f32) -> Result<f32> {
        let pool = rayon::ThreadPoolBuilder::new()
            .stack_size(STACK_BYTES)
            .build()?;
        pool.install(|| {
            let loss = self.loss(batch)?;
            let parameters = &self.decoder.backend.parameters;
            self.optimiser
                .step(parameters, &loss.backward()?, learning_rate)?;
            Ok(loss.to_scalar()?)
        })
    }

    pub fn save_weights(&self, path: &Path) -> Result<()> {
        save(self.named_weights(), path)
    }

    /// Saves all that [`Self::restore_state`] needs to go on from this step.
    pub fn save_state(&self, path: &Path) -> Result<()> {
        let mut tensors = self.named_weights();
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
        let parameters = &self.decoder.backend.parameters;
        for (parameter, moments) in parameters.iter().zip(&mut self.optimiser.moments) {
            parameter.value.set(stored(&parameter.name)?)?;
            let moments: &mut [f32] = bytemuck::cast_slice_mut(moments);
            let stored_moments = stored(&moments_name(parameter))?.reshape(moments.len())?;
            moments.copy_from_slice(&stored_moments.to_vec1()?);
        }
        self.optimiser.steps = stored("steps")?.to_scalar::<i64>()?.try_into()?;
        Ok(())
    }

    fn named_weights(&self) -> Vec<(String, Tensor)> {
        let named =
            |Parameter { name, value }: &Parameter| (name.clone(), value.as_tensor().clone());
        self.parameters().iter().map(named).collect()
    }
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
        safetensors::serialize_to_file(tensors, Some(metadata), &draft)?;
        File::options().write(true).open(&draft)?.sync_all()?;
        Ok(fs::rename(&draft, path)?)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}
