//! Encoder-decoder models of the T5 family, through candle-transformers.

mod double;

use super::checkpoint::Checkpoint;
use super::generation::{Generation, Referee};
use super::pattern::Patterns;
use super::tokenizer::Tokenizer;
use crate::engine::files::ModelFiles;
use crate::model::{Completion, Model, Request, Sink};
use anyhow::{Context, Result, ensure};
use candle_core::{DType, Device, Tensor};
use candle_nn::{Activation, VarBuilder};
use candle_transformers::models::t5::{Config, T5ForConditionalGeneration};
use double::Double;
use std::collections::HashMap;

pub struct T5 {
    network: T5ForConditionalGeneration,
    in_f64: Double,
    tokenizer: Tokenizer,
    start_token: u32,
    context: usize,
}

impl T5 {
    pub fn load(files: &ModelFiles, checkpoint: &Checkpoint, tokenizer: Tokenizer) -> Result<Self> {
        let json = files.json("config.json")?;
        let context = json["n_positions"].as_u64().unwrap_or(512) as usize;
        let invalid = || format!("{}: not a usable T5 model", files.origin);
        let mut config: Config = serde_json::from_value(json).with_context(invalid)?;
        config.use_cache = true;
        let (buckets, reach) = (
            config.relative_attention_num_buckets,
            config.relative_attention_max_distance,
        );
        ensure!(
            buckets >= 4 && (buckets..1 << 16).contains(&reach),
            "{}",
            invalid()
        );
        let activation = &config.feed_forward_proj;
        // candle-transformers would use ReLU all the same.
        let is_usual = activation.gated || activation.activation == Activation::Relu;
        ensure!(
            is_usual,
            "{}: unsupported architecture: T5 without a gate needs relu",
            files.origin
        );
        // The weights in f32, and room to widen some of them.
        super::ensure_fits(checkpoint.parameters() * 6)?;
        let is_shared = checkpoint.names().any(|name| name == "shared.weight");
        let embedding = if is_shared {
            "shared"
        } else {
            "decoder.embed_tokens"
        };
        config.tie_word_embeddings &= !checkpoint.has_own_head(embedding)?;
        let mut tensors = HashMap::new();
        for name in checkpoint.names() {
            let mut tensor = checkpoint.tensor(name)?.to_dtype(DType::F32)?;
            if name.ends_with("relative_attention_bias.weight") {
                let rows = bucket_of_each_distance(buckets, reach, name.starts_with("decoder"));
                tensor = tensor
                    .index_select(&Tensor::new(rows, &Device::Cpu)?, 0)
                    .with_context(invalid)?;
            }
            tensors.insert(name.to_string(), tensor);
        }
        (
            config.relative_attention_num_buckets,
            config.relative_attention_max_distance,
        ) = (4 * reach, 2 * reach);
        let weights = VarBuilder::from_tensors(tensors.clone(), DType::F32, &Device::Cpu);
        let network = T5ForConditionalGeneration::load(weights, &config).with_context(invalid)?;
        let start_token = config.decoder_start_token_id.unwrap_or(config.pad_token_id) as u32;
        Ok(Self {
            network,
            in_f64: Double {
                config,
                embedding,
                tensors,
            },
            tokenizer,
            start_token,
            context,
        })
    }

    /// The logits in f64 that follow a prompt and the tokens of its answer so far.
    pub fn next_logits(&self, prompt: &[u32], answer: &[u32]) -> Result<Vec<f64>> {
        self.in_f64
            .next_logits(prompt, &[&[self.start_token], answer].concat())
    }

    fn complete_one(&self, request: &Request, patterns: &mut Patterns) -> Result<Completion> {
        let prompt = self.tokenizer.encode_prompt(&request.prompt)?;
        let (length, context) = (prompt.len(), self.context);
        ensure!(
            length <= context,
            "a prompt of {length} tokens does not fit the context of {context}"
        );
        let batch_of = |ids: &[u32]| Tensor::new(ids, &Device::Cpu)?.unsqueeze(0);
        let mut network = self.network.clone();
        let encoded = network.encode(&batch_of(&prompt)?)?;
        let mut generation = Generation::new(request, &self.tokenizer, patterns.of(request)?, &[]);
        let referee = Referee {
            bound: super::CANDLE_BOUND,
            logits: &|answer| self.next_logits(&prompt, answer),
        };
        loop {
            let last = *generation.tokens.last().unwrap_or(&self.start_token);
            let logits = network
                .decode(&batch_of(&[last])?, &encoded)?
                .flatten_all()?;
            if let Some(completion) = generation.advance(&logits.to_vec1::<f32>()?, &referee)? {
                return Ok(completion);
            }
        }
    }
}

/// candle-transformers buckets the decoder's distances as it does the encoder's, which is wrong
/// from the ninth token on. So each table is spread out to one row a distance, backward distances
/// first, and candle is given so many buckets that it merges none within `reach`.
fn bucket_of_each_distance(buckets: usize, reach: usize, is_decoder: bool) -> Vec<u32> {
    let one_way = if is_decoder { buckets } else { buckets / 2 };
    let exact = one_way / 2;
    let bucket = move |distance: usize| {
        let share =
            libm::log(distance as f64 / exact as f64) / libm::log(reach as f64 / exact as f64);
        let coarse = exact + (share * (one_way - exact) as f64 + 1e-9) as usize;
        if distance < exact {
            distance
        } else {
            coarse.min(one_way - 1)
        }
    };
    let rows = [0, buckets - one_way]
        .map(|first| (0..2 * reach).map(move |distance| (first + bucket(distance)) as u32));
    rows.into_iter().flatten().collect()
}

impl Model for T5 {
    fn complete(&self, requests: &[Request], sink: &mut Sink) -> Result<()> {
        let mut patterns = Patterns::default();
        let mut numbered = requests.iter().enumerate();
        numbered.try_for_each(|(index, one)| sink(index, self.complete_one(one, &mut patterns)))
    }
}
