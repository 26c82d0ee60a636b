//! Encoder-decoder models of the T5 family, through candle-transformers.

mod forward_f64;
mod position_buckets;

use super::checkpoint::Checkpoint;
use super::decoder::{check_sizes, check_vocabulary};
use super::files::ModelFiles;
use super::generation::{CANDLE_TIE_BOUND, Generation, TieBreaker};
use super::likelihood::Likelihoods;
use super::memory;
use super::tokenizer::Tokenizer;
use crate::completion::constraint::{Constraint, Constraints};
use crate::completion::{Completion, Request, Sink};
use crate::support::workers;
use anyhow::{Context, Result, ensure};
use candle_core::{DType, Device, Tensor};
use candle_nn::{Activation, VarBuilder};
use candle_transformers::models::t5::{Config, T5ForConditionalGeneration};
use forward_f64::T5InF64;
use position_buckets::PositionBuckets;
use serde::Deserialize;
use serde_json::Value as Json;
use std::collections::HashMap;
use std::sync::Arc;

const DEFAULT_CONTEXT_LENGTH: u64 = 512;
/// The weights in f32, and room to convert some of them to f64.
const BYTES_PER_PARAMETER: u64 = 6;
/// One prompt leaves cores idle between its matrix products, and a second fills those gaps.
const MAX_PARALLEL_PROMPTS: usize = 2;

#[derive(Clone, Copy, PartialEq)]
enum Stack {
    Encoder,
    Decoder,
}

pub struct T5 {
    network: T5ForConditionalGeneration,
    in_f64: T5InF64,
    start_token: u32,
    context_length: usize,
}

impl T5 {
    pub fn load(files: &ModelFiles, checkpoint: &Checkpoint) -> Result<Self> {
        let json = files.json("config.json")?;
        let in_config = || files.describe("config.json");
        let mut config = read_config(files)?;
        let buckets = PositionBuckets::of(&config).with_context(in_config)?;
        memory::ensure_fits(checkpoint.parameter_count() * BYTES_PER_PARAMETER)?;

        let has_shared_embedding = checkpoint.names().any(|name| name == "shared.weight");
        let embedding = if has_shared_embedding {
            "shared"
        } else {
            "decoder.embed_tokens"
        };
        config.tie_word_embeddings &= !checkpoint.has_untied_lm_head(embedding)?;

        let unusable = || format!("{}: not a usable T5 model", files.origin);
        let mut tensors = HashMap::new();
        for name in checkpoint.names() {
            let mut tensor = checkpoint.tensor(name)?.to_dtype(DType::F32)?;
            if name.ends_with("relative_attention_bias.weight") {
                let stack = if name.starts_with("decoder") {
                    Stack::Decoder
                } else {
                    Stack::Encoder
                };
                tensor = buckets
                    .expand_table(&tensor, stack)
                    .with_context(unusable)?;
            }
            tensors.insert(name.to_string(), tensor);
        }
        buckets.expand_config(&mut config);

        let weights = VarBuilder::from_tensors(tensors.clone(), DType::F32, &Device::Cpu);
        Ok(Self {
            network: T5ForConditionalGeneration::load(weights, &config).with_context(unusable)?,
            start_token: config.decoder_start_token_id.unwrap_or(config.pad_token_id) as u32,
            context_length: json["n_positions"]
                .as_u64()
                .unwrap_or(DEFAULT_CONTEXT_LENGTH) as usize,
            in_f64: T5InF64 {
                logit_scale: logit_scale(&json, config.d_model),
                config,
                embedding,
                tensors,
            },
        })
    }

    /// The logits in f64 that follow a prompt and the tokens of its answer so far.
    pub fn next_logits(&self, prompt: &[u32], answer: &[u32]) -> Result<Vec<f64>> {
        let decoder_input = [&[self.start_token], answer].concat();
        self.in_f64.next_logits(prompt, &decoder_input)
    }

    pub fn complete(
        &self,
        tokenizer: &Tokenizer,
        requests: &[Request],
        sink: &mut Sink,
    ) -> Result<()> {
        let constraints = Constraints::default();
        let complete = |request: &Request| {
            let constraint = constraints.of(request)?;
            self.complete_one(tokenizer, request, constraint)
        };
        let thread_count = rayon::current_num_threads().min(MAX_PARALLEL_PROMPTS);
        workers::run(requests, thread_count, complete, |_| false, sink)
    }

    fn likelihoods(
        &self,
        tokenizer: &Tokenizer,
        prompt: &[u32],
        continuations: &[String],
    ) -> Result<Completion> {
        let encode = |text: &String| tokenizer.encode_plain(text);
        let continuations: Vec<_> = continuations.iter().map(encode).collect::<Result<_>>()?;
        let vocab_size = self.in_f64.config.vocab_size;
        check_vocabulary(&continuations.concat(), vocab_size)?;
        let mut likelihoods = Likelihoods::new(continuations)?;

        let with_start = |prefix: &Vec<u32>| [&[self.start_token], &prefix[..]].concat();
        let inputs: Vec<_> = likelihoods.prefixes().iter().map(with_start).collect();
        ensure!(
            inputs.len() <= self.context_length,
            "the continuations have {} distinct prefixes, which do not fit the context of {}",
            inputs.len(),
            self.context_length
        );
        let logits = self.in_f64.logits_after_each(prompt, &inputs)?;
        let completion = likelihoods.advance(&logits, vocab_size)?;
        Ok(completion.expect("every prefix has its logits"))
    }

    fn complete_one(
        &self,
        tokenizer: &Tokenizer,
        request: &Request,
        constraint: Option<Arc<Constraint>>,
    ) -> Result<Completion> {
        let prompt = tokenizer.encode_prompt(request)?;
        ensure!(
            prompt.len() <= self.context_length,
            "a prompt of {} tokens does not fit the context of {}",
            prompt.len(),
            self.context_length
        );
        if request.wants_likelihoods() {
            return self.likelihoods(tokenizer, &prompt, &request.continuations);
        }
        let batch_of_one = |ids: &[u32]| Tensor::new(ids, &Device::Cpu)?.unsqueeze(0);
        // A clone shares the weights, and has an empty KV cache of its own.
        let mut network = self.network.clone();
        let encoded = network.encode(&batch_of_one(&prompt)?)?;

        let limit = request.max_new_tokens;
        let mut generation = Generation::new(request, tokenizer, constraint, &[], limit)?;
        let tie_breaker = TieBreaker {
            bound: CANDLE_TIE_BOUND,
            f64_logits: &|answer| self.next_logits(&prompt, answer),
        };
        loop {
            let last_token = *generation.tokens.last().unwrap_or(&self.start_token);
            let logits = network.decode(&batch_of_one(&[last_token])?, &encoded)?;
            let logits = logits.flatten_all()?.to_vec1::<f32>()?;
            if let Some(mut completion) = generation.advance(&logits, &tie_breaker)? {
                completion.usage.prompt = prompt.len() as u64;
                return Ok(completion);
            }
        }
    }
}

/// The first T5 scales its output, and later ones do not. transformers 5 has a key that says which,
/// and earlier versions told by the tied head.
fn logit_scale(json: &Json, d_model: usize) -> f64 {
    let is_tied = json["tie_word_embeddings"] != false;
    if json["scale_decoder_outputs"].as_bool().unwrap_or(is_tied) {
        1.0 / (d_model as f64).sqrt()
    } else {
        1.0
    }
}

pub fn read_config(files: &ModelFiles) -> Result<Config> {
    parse_config(&files.json("config.json")?).with_context(|| files.describe("config.json"))
}

fn parse_config(json: &Json) -> Result<Config> {
    let mut config = Config::deserialize(json)?;
    config.use_cache = true;
    check_sizes(&[
        ("vocab_size", config.vocab_size),
        ("d_model", config.d_model),
        ("d_kv", config.d_kv),
        ("d_ff", config.d_ff),
        ("num_heads", config.num_heads),
        ("num_layers", config.num_layers),
        (
            "num_decoder_layers",
            config.num_decoder_layers.unwrap_or(config.num_layers),
        ),
    ])?;
    // candle-transformers would use ReLU all the same.
    let feed_forward = &config.feed_forward_proj;
    ensure!(
        feed_forward.gated || feed_forward.activation == Activation::Relu,
        "unsupported architecture: T5 without a gate needs relu"
    );
    Ok(config)
}
