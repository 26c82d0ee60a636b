//! The sizes and switches of a decoder, whatever its family calls them.

use super::rope::Rope;
use super::{AttentionConfig, Family};
use crate::engine::decoding::input_limits::InputLimits;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    Relu,
    Gelu,
    #[serde(alias = "gelu_new", alias = "gelu_fast", alias = "gelu_pytorch_tanh")]
    GeluTanh,
    #[serde(alias = "swish")]
    Silu,
}

#[derive(Clone, Debug)]
pub struct Config {
    pub family: Family,
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub attention: AttentionConfig,
    pub context_length: usize,
    /// None for OPT and GPT-2, which have learned positions.
    pub rope: Option<Rope>,
    /// For the layers that have a sliding window, if theirs is another than `rope`.
    pub sliding_rope: Option<Rope>,
    pub embedding_scale: Option<f64>,
    /// The soft cap on the logits.
    pub logit_cap: Option<f64>,
    pub norm_epsilon: f32,
    /// Whether its norms have weights.
    pub affine_norms: bool,
    pub activation: Activation,
    /// Whether the MLP reads the layer's input, beside the attention, and not the attention's output.
    pub has_parallel_blocks: bool,
    pub qkv_bias: bool,
    pub o_proj_bias: bool,
    pub mlp_bias: bool,
    pub tie_word_embeddings: bool,
}

impl Config {
    pub fn input_limits(&self) -> InputLimits {
        let ropes = self.rope.iter().chain(&self.sliding_rope);
        let rope_limits = ropes.filter_map(|rope| rope.max_positions);
        InputLimits {
            context_length: rope_limits.fold(self.context_length, usize::min),
            vocab_size: self.vocab_size,
        }
    }
}
