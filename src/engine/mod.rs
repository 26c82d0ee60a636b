//! Inference and training on this machine. Nothing here knows chemistry or case files.
//!
//! A model's files are found by `fetching`, and read by `loading`. `decoding` turns requests into
//! jobs, and logits into text. The logits come from `exact`.

pub mod decoding;
pub mod exact;
pub mod fetching;
pub mod loading;
pub mod training;

use crate::completion::{Request, Sink};
use anyhow::Result;
use decoding::tokenizer::Tokenizer;
use exact::decoder::Config;
use exact::t5::{self, T5};
use exact::{DecoderOnly, Options};
use loading::files::ModelFiles;

/// Which code runs a model.
pub enum Architecture {
    DecoderOnly(Box<Config>),
    T5,
}

impl Architecture {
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
        Ok(match Architecture::of(files)? {
            Architecture::DecoderOnly(config) => {
                Self::DecoderOnly(Box::new(DecoderOnly::load(files, &config, options)?))
            }
            Architecture::T5 => Self::T5(Box::new(T5::load(files, options)?)),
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
