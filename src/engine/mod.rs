//! Inference and training on this machine. Nothing here knows chemistry or case files.

#[forbid(unsafe_code)]
pub mod candle;
#[forbid(unsafe_code)]
mod chat_template;
#[forbid(unsafe_code)]
pub mod checkpoint;
pub mod cpu;
#[forbid(unsafe_code)]
pub mod decoder;
#[forbid(unsafe_code)]
pub mod files;
#[forbid(unsafe_code)]
mod generation;
#[forbid(unsafe_code)]
mod hub;
#[forbid(unsafe_code)]
mod job;
#[forbid(unsafe_code)]
mod likelihood;
#[forbid(unsafe_code)]
mod memory;
#[forbid(unsafe_code)]
mod scheduler;
#[forbid(unsafe_code)]
pub mod t5;
#[forbid(unsafe_code)]
pub mod tokenizer;
#[forbid(unsafe_code)]
pub mod training;

use crate::completion::{Request, Sink};
use anyhow::{Context, Result};
use candle::CandleBackend;
use candle_core::Device;
use checkpoint::Checkpoint;
use cpu::{CpuBackend, Instructions};
use decoder::{Config, Decoder};
use files::ModelFiles;
use generation::{CPU_TIE_BOUND, TieBreaker};
use scheduler::{Limits, Scheduler};
use t5::T5;
use tokenizer::Tokenizer;

pub use chat_template::has_chat_template;
pub use generation::CANDLE_TIE_BOUND;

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
    if cfg!(feature = "cuda") {
        Device::new_cuda(0)
            .map(Some)
            .context("cannot open the CUDA device")
    } else if cfg!(feature = "metal") {
        Device::new_metal(0)
            .map(Some)
            .context("cannot open the Metal device")
    } else {
        Ok(None)
    }
}

/// Refuses a model for its config alone, before any time is spent on its weights.
pub fn check_config(files: &ModelFiles) -> Result<()> {
    if is_t5(files)? {
        t5::read_config(files).map(drop)
    } else {
        Config::read(files).map(drop)
    }
}

fn is_t5(files: &ModelFiles) -> Result<bool> {
    Ok(files.json("config.json")?["model_type"] == "t5")
}

/// A model's weights, loaded and ready to complete prompts.
pub enum Engine {
    DecoderOnly(Box<DecoderOnly>),
    T5(Box<T5>),
}

impl Engine {
    pub fn load(files: &ModelFiles, options: &Options) -> Result<Self> {
        let checkpoint = Checkpoint::open(&files.weights)?;
        Ok(if is_t5(files)? {
            Self::T5(Box::new(T5::load(files, &checkpoint)?))
        } else {
            Self::DecoderOnly(Box::new(DecoderOnly::load(files, &checkpoint, options)?))
        })
    }

    /// Hands each request's outcome to `sink` as soon as it is known, in any order.
    pub fn complete(
        &self,
        tokenizer: &Tokenizer,
        requests: &[Request],
        sink: &mut Sink,
    ) -> Result<()> {
        match self {
            Self::DecoderOnly(model) => model.complete(tokenizer, requests, sink),
            Self::T5(model) => model.complete(tokenizer, requests, sink),
        }
    }
}

pub struct DecoderOnly {
    /// Loaded even beside a GPU, since it breaks near-ties and gives likelihoods.
    on_cpu: Decoder<CpuBackend>,
    on_device: Option<Decoder<CandleBackend>>,
    limits: Limits,
}

impl DecoderOnly {
    fn load(files: &ModelFiles, checkpoint: &Checkpoint, options: &Options) -> Result<Self> {
        let config = Config::read(files)?;
        let limits = Limits::new(&config, checkpoint.parameter_count(), options.batch_tokens);
        memory::ensure_fits(checkpoint.total_bytes() + limits.kv_cache_bytes)?;
        let on_device = match &options.device {
            Some(device) => Some(Decoder::load(
                CandleBackend::new(device),
                &config,
                checkpoint,
            )?),
            None => None,
        };
        let on_cpu = Decoder::load(CpuBackend::new(options.instructions), &config, checkpoint)?;
        Ok(Self {
            on_cpu,
            on_device,
            limits,
        })
    }

    fn complete(&self, tokenizer: &Tokenizer, requests: &[Request], sink: &mut Sink) -> Result<()> {
        let f64_backend = self.on_cpu.backend.in_f64();
        let f64_logits = &|tokens: &[u32]| self.on_cpu.next_logits(&f64_backend, tokens);
        let scheduler = |bound| Scheduler {
            tokenizer,
            limits: self.limits,
            requests,
            tie_breaker: TieBreaker { bound, f64_logits },
        };
        let mut for_cpu: Vec<_> = (0..requests.len()).collect();
        if let Some(on_device) = &self.on_device {
            // A likelihood shows the last bits of the logits, so only the CPU's kernels will do.
            let for_device: Vec<_> = for_cpu
                .extract_if(.., |index| !requests[*index].wants_likelihoods())
                .collect();
            scheduler(CANDLE_TIE_BOUND).run(on_device, &for_device, sink)?;
        }
        scheduler(CPU_TIE_BOUND).run(&self.on_cpu, &for_cpu, sink)
    }
}
