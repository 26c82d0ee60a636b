//! Inference and training on this machine. Nothing here knows chemistry or case files.
//!
//! A model's files are found by `fetching`, and read by `loading`. `decoding` turns requests into
//! jobs, and logits into text. The logits come from `exact`, or from `fallback` for a family
//! that it lacks.

pub mod decoding;
pub mod exact;
pub mod fallback;
pub mod fetching;
pub mod loading;
pub mod training;

use crate::completion::{Request, Sink};
use anyhow::Result;
use decoding::tokenizer::Tokenizer;
use exact::decoder::{Config, Family};
use exact::t5::{self, T5};
use exact::{DecoderOnly, Options};
use fallback::Fallback;
use loading::config::unsupported;
use loading::files::ModelFiles;

const MODEL_TYPES: &str = "opt, gpt2, gpt_neox, llama, mistral, qwen2, qwen3, gemma2, gemma3, \
                           gemma3_text, phi3, olmo2, t5, mixtral, qwen3_moe, granite, glm4, \
                           falcon, phi and mamba";

/// Which code runs a model.
pub enum Architecture {
    DecoderOnly(Box<Config>),
    T5,
    Fallback(fallback::Config),
}

impl Architecture {
    /// Refuses a model for its config alone, before any time is spent on its weights.
    pub fn of(files: &ModelFiles) -> Result<Self> {
        let config = files.json("config.json")?;
        let model_type = &config["model_type"];
        if model_type == "t5" {
            t5::Config::read(files).map(|_| Self::T5)
        } else if Family::of(&config).is_some() {
            Ok(Self::DecoderOnly(Box::new(Config::read(files)?)))
        } else if let Some(family) = fallback::Family::of(&config) {
            Ok(Self::Fallback(fallback::Config::read(files, family)?))
        } else {
            let refusal = unsupported(format!("{model_type}. molrecall runs {MODEL_TYPES}"));
            Err(refusal.context(files.describe("config.json")))
        }
    }

    /// Whether it gives the same text on every machine.
    pub fn is_exact(&self) -> bool {
        !matches!(self, Self::Fallback(_))
    }
}

/// A model's weights, loaded and ready to complete prompts.
pub enum Engine {
    DecoderOnly(Box<DecoderOnly>),
    T5(Box<T5>),
    Fallback(Fallback),
}

impl Engine {
    pub fn load(files: &ModelFiles, options: &Options) -> Result<Self> {
        Ok(match Architecture::of(files)? {
            Architecture::DecoderOnly(config) => {
                Self::DecoderOnly(Box::new(DecoderOnly::load(files, &config, options)?))
            }
            Architecture::T5 => Self::T5(Box::new(T5::load(files, options)?)),
            Architecture::Fallback(config) => Self::Fallback(Fallback::load(files, &config)?),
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
            Self::Fallback(model) => model.complete(tokenizer, requests, sink),
        }
    }
}
