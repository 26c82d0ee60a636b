//! Inference and training on this machine. Nothing here knows chemistry or case files.

#[forbid(unsafe_code)]
mod batch_limits;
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
mod decoder_only;
#[forbid(unsafe_code)]
mod drafting;
#[forbid(unsafe_code)]
mod file_store;
#[forbid(unsafe_code)]
pub mod files;
#[forbid(unsafe_code)]
mod generation;
#[forbid(unsafe_code)]
mod gguf;
#[forbid(unsafe_code)]
mod hub;
#[forbid(unsafe_code)]
mod input_limits;
#[forbid(unsafe_code)]
mod job;
#[forbid(unsafe_code)]
mod likelihood;
#[forbid(unsafe_code)]
mod lora;
#[forbid(unsafe_code)]
mod memory;
#[forbid(unsafe_code)]
mod network;
#[forbid(unsafe_code)]
mod quantized;
#[forbid(unsafe_code)]
mod scheduler;
#[forbid(unsafe_code)]
mod stored_tensor;
#[forbid(unsafe_code)]
pub mod t5;
#[forbid(unsafe_code)]
pub mod tie_bounds;
#[forbid(unsafe_code)]
pub mod tokenizer;
#[forbid(unsafe_code)]
pub mod training;

use crate::completion::{Request, Sink};
use anyhow::{Context, Result};
use candle_core::Device;
use cpu::Instructions;
use decoder::Config;
use decoder_only::DecoderOnly;
use files::ModelFiles;
use t5::T5;
use tokenizer::Tokenizer;

pub use chat_template::has_chat_template;

/// How the work is done. None of it changes a completion.
#[derive(Clone, Debug)]
pub struct Options {
    /// The tokens that one step aims to hold.
    pub batch_tokens: usize,
    pub instructions: Instructions,
    /// Whether to try 16-bit arithmetic first, where the CPU gains from it.
    pub drafts: bool,
    /// A candle device to decode on, in place of the CPU kernels.
    pub device: Option<Device>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            batch_tokens: 1024,
            instructions: Instructions::widest(),
            drafts: true,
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

/// Which code runs a model.
pub enum Kind {
    DecoderOnly(Box<Config>),
    T5,
}

impl Kind {
    /// Refuses a model for its config alone, before any time is spent on its weights.
    pub fn of(files: &ModelFiles) -> Result<Self> {
        if files.json("config.json")?["model_type"] == "t5" {
            t5::Config::read(files).map(|_| Self::T5)
        } else {
            Ok(Self::DecoderOnly(Box::new(Config::read(files)?)))
        }
    }
}

/// A model's weights, loaded and ready to complete prompts.
pub enum Engine {
    DecoderOnly(Box<DecoderOnly>),
    T5(Box<T5>),
}

impl Engine {
    pub fn load(files: &ModelFiles, options: &Options) -> Result<Self> {
        Ok(match Kind::of(files)? {
            Kind::DecoderOnly(config) => {
                Self::DecoderOnly(Box::new(DecoderOnly::load(files, &config, options)?))
            }
            Kind::T5 => Self::T5(Box::new(T5::load(files, options)?)),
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
