//! Inference on this machine. The source of this folder is part of every cache key.

pub mod checkpoint;
pub mod cpu;
pub mod decoder;
pub mod files;
mod generation;
mod memory;
mod pattern;
mod scheduler;
pub mod stop;
pub mod t5;
pub mod tensors;
pub mod tokenizer;

pub use memory::ensure_fits;

use crate::model::{Model, Request, Sink};
use anyhow::{Context, Result};
use candle_core::Device;
use checkpoint::Checkpoint;
use cpu::{Cpu, Instructions};
use decoder::{Config, Decoder};
use files::ModelFiles;
use generation::Referee;
use scheduler::{Limits, Scheduler};
use tensors::Tensors;
use tokenizer::Tokenizer;

/// The bounds under which a choice is settled in f64, for our kernels and for candle's.
/// docs/performance.md gives the errors that they are set against.
const CPU_BOUND: f64 = 2e-5;
pub const CANDLE_BOUND: f64 = 2e-4;

/// How the work is done. None of it changes a completion.
#[derive(Clone, Debug)]
pub struct Options {
    /// The tokens that one step aims to hold.
    pub batch_tokens: usize,
    pub instructions: Instructions,
    /// A candle device to decode on, in place of the CPU kernels.
    pub device: Option<Device>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            batch_tokens: 1024,
            instructions: Instructions::widest(),
            device: None,
        }
    }
}

/// The GPU that this build was made for, if any. A missing one is an error, not a fallback.
pub fn gpu() -> Result<Option<Device>> {
    Ok(if cfg!(feature = "cuda") {
        Some(Device::new_cuda(0).context("cannot open the CUDA device")?)
    } else if cfg!(feature = "metal") {
        Some(Device::new_metal(0).context("cannot open the Metal device")?)
    } else {
        None
    })
}

/// Loads a model. `chat` says whether to use its chat template; by default, if it has one.
pub fn load(files: &ModelFiles, chat: Option<bool>, options: &Options) -> Result<Box<dyn Model>> {
    let tokenizer = Tokenizer::load(files, chat)?;
    let checkpoint = Checkpoint::open(files.weights())?;
    if files.json("config.json")?["model_type"] == "t5" {
        return Ok(Box::new(t5::T5::load(files, &checkpoint, tokenizer)?));
    }
    let config = Config::read(files)?;
    let limits = Limits::new(&config, checkpoint.parameters(), options.batch_tokens);
    ensure_fits(checkpoint.bytes() + limits.past_bytes)?;
    let load_on = |device: &Device| Decoder::load(Tensors::new(device), &config, &checkpoint);
    let on_device = options.device.as_ref().map(load_on).transpose()?;
    let on_cpu = Decoder::load(Cpu::new(options.instructions), &config, &checkpoint)?;
    Ok(Box::new(Local {
        tokenizer,
        on_cpu,
        on_device,
        limits,
    }))
}

struct Local {
    tokenizer: Tokenizer,
    on_cpu: Decoder<Cpu>,
    on_device: Option<Decoder<Tensors>>,
    limits: Limits,
}

impl Model for Local {
    fn complete(&self, requests: &[Request], sink: &mut Sink) -> Result<()> {
        let scheduler = Scheduler {
            tokenizer: &self.tokenizer,
            limits: self.limits,
            requests,
        };
        let logits = &|tokens: &[u32]| {
            self.on_cpu
                .next_logits(&self.on_cpu.backend.in_f64(), tokens)
        };
        match &self.on_device {
            Some(decoder) => scheduler.run(
                decoder,
                &Referee {
                    bound: CANDLE_BOUND,
                    logits,
                },
                sink,
            ),
            None => scheduler.run(
                &self.on_cpu,
                &Referee {
                    bound: CPU_BOUND,
                    logits,
                },
                sink,
            ),
        }
    }
}
