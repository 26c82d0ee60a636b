//! The sizes and switches of a T5 model's `config.json`.

use crate::engine::exact::decoder::{Activation, AttentionConfig, PositionBias};
use crate::engine::loading::config::{check_sizes, unsupported};
use crate::engine::loading::files::ModelFiles;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value as Json, json};

const MAX_DISTANCE: usize = 1 << 16;

#[derive(Deserialize)]
#[serde(default)]
pub struct Config {
    pub vocab_size: usize,
    pub d_model: usize,
    d_kv: usize,
    pub d_ff: usize,
    pub num_heads: usize,
    pub num_layers: usize,
    num_decoder_layers: Option<usize>,
    pub relative_attention_num_buckets: usize,
    relative_attention_max_distance: usize,
    pub layer_norm_epsilon: f32,
    feed_forward_proj: String,
    pub tie_word_embeddings: bool,
    scale_decoder_outputs: Option<bool>,
    pad_token_id: u32,
    decoder_start_token_id: Option<u32>,
    pub n_positions: usize,
}

/// As in transformers.
impl Default for Config {
    fn default() -> Self {
        Self {
            vocab_size: 32_128,
            d_model: 512,
            d_kv: 64,
            d_ff: 2048,
            num_heads: 8,
            num_layers: 6,
            num_decoder_layers: None,
            relative_attention_num_buckets: 32,
            relative_attention_max_distance: 128,
            layer_norm_epsilon: 1e-6,
            feed_forward_proj: "relu".into(),
            tie_word_embeddings: true,
            scale_decoder_outputs: None,
            pad_token_id: 0,
            decoder_start_token_id: None,
            n_positions: 512,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stack {
    Encoder,
    Decoder,
}

impl Config {
    pub fn read(files: &ModelFiles) -> Result<Self> {
        Self::parse(&files.json("config.json")?).with_context(|| files.describe("config.json"))
    }

    fn parse(json: &Json) -> Result<Self> {
        let config = Self::deserialize(json)?;
        check_sizes(&[
            ("vocab_size", config.vocab_size),
            ("d_model", config.d_model),
            ("d_kv", config.d_kv),
            ("d_ff", config.d_ff),
            ("num_heads", config.num_heads),
            ("num_layers", config.num_layers),
            ("num_decoder_layers", config.layer_count(Stack::Decoder)),
        ])?;
        let buckets = config.relative_attention_num_buckets;
        ensure!(
            buckets >= 4
                && (buckets..MAX_DISTANCE).contains(&config.relative_attention_max_distance),
            "relative_attention_max_distance must be under {MAX_DISTANCE}, and no less than \
             relative_attention_num_buckets, which must be 4 or more"
        );
        config.activation()?;
        Ok(config)
    }

    pub fn layer_count(&self, stack: Stack) -> usize {
        match stack {
            Stack::Encoder => self.num_layers,
            Stack::Decoder => self.num_decoder_layers.unwrap_or(self.num_layers),
        }
    }

    pub fn is_gated(&self) -> bool {
        self.feed_forward_proj.starts_with("gated-")
    }

    pub fn activation(&self) -> Result<Activation> {
        let name = match self.feed_forward_proj.as_str() {
            "gated-gelu" => "gelu_new",
            other => other.trim_start_matches("gated-"),
        };
        Activation::deserialize(json!(name))
            .map_err(|_| unsupported(format!("T5 with the activation {name:?}")))
    }

    pub fn start_token(&self) -> u32 {
        self.decoder_start_token_id.unwrap_or(self.pad_token_id)
    }

    /// The first T5 scales its output, and later ones do not. transformers 5 has a key that says
    /// which, and earlier versions told by the tied head.
    pub fn output_scale(&self) -> f64 {
        if self
            .scale_decoder_outputs
            .unwrap_or(self.tie_word_embeddings)
        {
            1.0 / (self.d_model as f64).sqrt()
        } else {
            1.0
        }
    }

    /// The decoder's attention to the encoder's output.
    pub fn cross_attention(&self) -> AttentionConfig {
        AttentionConfig {
            num_layers: self.layer_count(Stack::Decoder),
            num_heads: self.num_heads,
            num_kv_heads: self.num_heads,
            head_dim: self.d_kv,
            is_causal: false,
            score_divisor: 1.0,
            score_cap: None,
            sliding_window: None,
            position_bias: None,
        }
    }

    /// `bias_table` has a row for each bucket, and a column for each head.
    pub fn self_attention(&self, stack: Stack, bias_table: &[Vec<f32>]) -> AttentionConfig {
        let max_distance = self.relative_attention_max_distance;
        let bucket_of =
            |index: usize| self.bucket(stack, index.abs_diff(max_distance), index > max_distance);
        let buckets: Vec<_> = (0..=2 * max_distance).map(bucket_of).collect();
        let of_head = |head: usize| {
            buckets
                .iter()
                .map(|&bucket| bias_table[bucket][head])
                .collect()
        };
        AttentionConfig {
            num_layers: self.layer_count(stack),
            is_causal: stack == Stack::Decoder,
            position_bias: Some(PositionBias {
                by_head: (0..self.num_heads).map(of_head).collect(),
                max_distance,
            }),
            ..self.cross_attention()
        }
    }

    /// In each direction, half of the buckets hold one short distance each. The rest grow
    /// logarithmically.
    fn bucket(&self, stack: Stack, distance: usize, is_forward: bool) -> usize {
        // The decoder never looks forward, so all its buckets are for backward distances.
        let (first, count) = match (stack, self.relative_attention_num_buckets) {
            (Stack::Encoder, all) => (usize::from(is_forward) * (all / 2), all / 2),
            (Stack::Decoder, all) => (0, all),
        };
        let exact = count / 2;
        if distance < exact {
            return first + distance;
        }
        let log_ratio = |distance: usize| libm::log(distance as f64 / exact as f64);
        let fraction = log_ratio(distance) / log_ratio(self.relative_attention_max_distance);
        // The small term keeps a distance on a boundary from falling into the bucket below.
        let coarse = (fraction * (count - exact) as f64 + 1e-9) as usize;
        first + (exact + coarse).min(count - 1)
    }
}
