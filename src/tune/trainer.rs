//! One model in training: its loss, its steps, and its state on disk.

use super::optimiser::AdamW;
use crate::engine::checkpoint::Checkpoint;
use crate::engine::decoder::{Backend, Config, Decoder, Segment};
use crate::engine::files::ModelFiles;
use crate::engine::{ensure_fits, tensors::Tensors};
use anyhow::{Context, Result};
use candle_core::{Device, Tensor, Var};
use std::collections::HashMap;
use std::path::Path;

/// Weights, gradients, two moments, and the copies that a step and a save make, in bytes a weight.
const BYTES_A_PARAMETER: u64 = 40;

/// A prompt and its answer. The loss is over the last `answer_length` tokens.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Lesson {
    pub tokens: Vec<u32>,
    pub answer_length: usize,
}

pub struct Trainer {
    pub decoder: Decoder<Tensors>,
    pub variables: Vec<(String, Var)>,
    optimiser: AdamW,
}

impl Trainer {
    pub fn load(files: &ModelFiles) -> Result<Self> {
        let (config, checkpoint) = (Config::read(files)?, Checkpoint::open(files.weights())?);
        ensure_fits(checkpoint.parameters() * BYTES_A_PARAMETER)?;
        let mut decoder = Decoder::load(Tensors::trainable(&Device::Cpu), &config, &checkpoint)?;
        let variables = decoder.backend.variables.take().unwrap_or_default();
        Ok(Self {
            optimiser: AdamW::new(&variables),
            decoder,
            variables,
        })
    }

    pub fn steps(&self) -> usize {
        self.optimiser.steps
    }

    /// The mean cross-entropy of the answers' tokens.
    pub fn loss(&self, lessons: &[Lesson]) -> Result<Tensor> {
        let mut pasts: Vec<_> = lessons
            .iter()
            .map(|_| self.decoder.backend.past(&self.decoder.config, 0))
            .collect();
        let (mut segments, mut targets) = (Vec::new(), Vec::<u32>::new());
        for (
            Lesson {
                tokens,
                answer_length,
            },
            past,
        ) in lessons.iter().zip(&mut pasts)
        {
            targets.extend(&tokens[tokens.len() - answer_length..]);
            let tokens = tokens[..tokens.len() - 1].to_vec();
            segments.push(Segment {
                tokens,
                start: 0,
                outputs: *answer_length,
                past,
                shared: None,
            });
        }
        let logits = self.decoder.forward(&mut segments)?;
        Ok(candle_nn::loss::cross_entropy(
            &logits,
            &Tensor::new(targets, &Device::Cpu)?,
        )?)
    }

    /// Takes one step, and returns the loss before it.
    pub fn step(&mut self, lessons: &[Lesson], rate: f32) -> Result<f32> {
        // candle walks the graph recursively, which a deep model needs a deep stack for.
        let pool = rayon::ThreadPoolBuilder::new()
            .stack_size(256 << 20)
            .build()?;
        pool.install(|| {
            let loss = self.loss(lessons)?;
            self.optimiser
                .step(&self.variables, &loss.backward()?, rate)?;
            Ok(loss.to_scalar()?)
        })
    }

    fn weights(&self) -> impl Iterator<Item = (String, Tensor)> {
        self.variables
            .iter()
            .map(|(name, variable)| (name.clone(), variable.as_tensor().clone()))
    }

    pub fn save_weights(&self, path: &Path) -> Result<()> {
        save(self.weights().collect(), path)
    }

    pub fn save_state(&self, path: &Path) -> Result<()> {
        let mut tensors: Vec<_> = self.weights().collect();
        for ((name, _), moments) in self.variables.iter().zip(&self.optimiser.moments) {
            tensors.push((
                format!("moments.{name}"),
                Tensor::new(moments.as_flattened(), &Device::Cpu)?,
            ));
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
        for ((name, variable), moments) in self.variables.iter().zip(&mut self.optimiser.moments) {
            variable.set(stored(name)?)?;
            let flat = stored(&format!("moments.{name}"))?.reshape(moments.len() * 2)?;
            moments.as_flattened_mut().copy_from_slice(&flat.to_vec1()?);
        }
        self.optimiser.steps = stored("steps")?.to_scalar::<i64>()? as usize;
        Ok(())
    }
}

/// Renamed into place, so that an interruption leaves the earlier file whole.
fn save(tensors: Vec<(String, Tensor)>, path: &Path) -> Result<()> {
    let (unfinished, metadata) = (
        path.with_extension("unfinished"),
        HashMap::from([("format".into(), "pt".into())]),
    );
    let written = safetensors::serialize_to_file(tensors, Some(metadata), &unfinished);
    written.with_context(|| format!("cannot write {}", unfinished.display()))?;
    Ok(std::fs::rename(unfinished, path)?)
}
