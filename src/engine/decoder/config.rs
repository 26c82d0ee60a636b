//! The sizes and switches of `config.json`, for OPT and the Llama family.

use super::AttentionConfig;
use super::rope::Rope;
use crate::engine::files::ModelFiles;
use crate::engine::input_limits::InputLimits;
use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::Value as Json;

/// Far above any real model's sizes, and low enough that a product of two cannot overflow.
const MAX_SIZE: usize = 1 << 24;
const QWEN3_HEAD_DIM: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    Relu,
    Gelu,
    #[serde(alias = "gelu_new", alias = "gelu_pytorch_tanh")]
    GeluTanh,
    #[serde(alias = "swish")]
    Silu,
}

#[derive(Clone, Debug)]
pub enum Architecture {
    /// Learned positions, layer norm and a plain MLP.
    Opt { affine_norms: bool },
    /// Rotary positions, RMS norm and a gated MLP.
    Llama(Rope),
}

#[derive(Clone, Debug)]
pub struct Config {
    pub architecture: Architecture,
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub attention: AttentionConfig,
    pub context_length: usize,
    pub norm_epsilon: f32,
    pub activation: Activation,
    /// Each head's queries and keys get a norm of their own.
    pub qk_norm: bool,
    pub qkv_bias: bool,
    pub o_proj_bias: bool,
    pub mlp_bias: bool,
    pub tie_word_embeddings: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ModelType {
    Opt,
    Llama,
    Mistral,
    Qwen2,
    Qwen3,
}

/// The file's own keys.
#[derive(Deserialize)]
struct RawConfig {
    vocab_size: usize,
    hidden_size: usize,
    #[serde(alias = "ffn_dim")]
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    max_position_embeddings: usize,
    #[serde(alias = "activation_function")]
    hidden_act: Option<Activation>,
    tie_word_embeddings: Option<bool>,

    // The Llama family.
    rms_norm_eps: Option<f32>,
    attention_bias: Option<bool>,
    mlp_bias: Option<bool>,
    sliding_window: Option<usize>,
    use_sliding_window: Option<bool>,

    // OPT.
    enable_bias: Option<bool>,
    layer_norm_elementwise_affine: Option<bool>,
    do_layer_norm_before: Option<bool>,
    #[serde(rename = "_remove_final_layer_norm")]
    remove_final_layer_norm: Option<bool>,
    word_embed_proj_dim: Option<usize>,
}

/// Refuses a size, named by its key, that no real model has.
pub fn check_sizes(sizes: &[(&str, usize)]) -> Result<()> {
    for &(key, size) in sizes {
        ensure!(
            (1..=MAX_SIZE).contains(&size),
            "a size is out of range: {key} is {size}, and the limits are 1 and {MAX_SIZE}"
        );
    }
    Ok(())
}

impl Config {
    pub fn read(files: &ModelFiles) -> Result<Self> {
        Self::parse(&files.json("config.json")?).with_context(|| files.describe("config.json"))
    }

    fn parse(json: &Json) -> Result<Self> {
        let model_type = ModelType::deserialize(&json["model_type"]).map_err(|_| {
            anyhow!(
                "unsupported architecture {}: molrecall runs opt, llama, mistral, qwen2, qwen3, \
                 t5, gemma2, gemma3_text, phi3 and olmo2",
                json["model_type"]
            )
        })?;
        ensure!(
            json["quantization_config"].is_null(),
            "quantized weights are not supported, except as GGUF"
        );
        let raw = RawConfig::deserialize(json)?;

        let num_heads = raw.num_attention_heads;
        let num_kv_heads = raw.num_key_value_heads.unwrap_or(num_heads);
        let head_dim = raw.head_dim.unwrap_or(match model_type {
            ModelType::Qwen3 => QWEN3_HEAD_DIM,
            _ => raw.hidden_size / num_heads.max(1),
        });
        check_sizes(&[
            ("vocab_size", raw.vocab_size),
            ("hidden_size", raw.hidden_size),
            ("intermediate_size", raw.intermediate_size),
            ("num_hidden_layers", raw.num_hidden_layers),
            ("num_attention_heads", num_heads),
            ("num_key_value_heads", num_kv_heads),
            ("head_dim", head_dim),
            ("max_position_embeddings", raw.max_position_embeddings),
        ])?;
        ensure!(
            num_heads.is_multiple_of(num_kv_heads),
            "num_key_value_heads does not divide num_attention_heads"
        );

        let is_opt = model_type == ModelType::Opt;
        let bias = |llama_switch: Option<bool>| match model_type {
            ModelType::Opt => raw.enable_bias.unwrap_or(true),
            ModelType::Llama | ModelType::Qwen3 => llama_switch.unwrap_or(false),
            ModelType::Mistral | ModelType::Qwen2 => false,
        };
        // Within its window, windowed attention is ordinary attention.
        let is_windowed = model_type == ModelType::Mistral || raw.use_sliding_window == Some(true);
        let window = raw
            .sliding_window
            .filter(|_| is_windowed)
            .unwrap_or(usize::MAX);
        let default_activation = if is_opt {
            Activation::Relu
        } else {
            Activation::Silu
        };
        Ok(Self {
            architecture: if is_opt {
                raw.opt_architecture()?
            } else {
                Architecture::Llama(Rope::parse(json, head_dim)?)
            },
            vocab_size: raw.vocab_size,
            hidden_size: raw.hidden_size,
            intermediate_size: raw.intermediate_size,
            attention: AttentionConfig {
                num_layers: raw.num_hidden_layers,
                num_heads,
                num_kv_heads,
                head_dim,
                is_causal: true,
                is_scaled: true,
                position_bias: None,
            },
            context_length: raw.max_position_embeddings.min(window),
            norm_epsilon: if is_opt {
                1e-5
            } else {
                raw.rms_norm_eps.unwrap_or(1e-6)
            },
            activation: raw.hidden_act.unwrap_or(default_activation),
            qk_norm: model_type == ModelType::Qwen3,
            qkv_bias: model_type == ModelType::Qwen2 || bias(raw.attention_bias),
            o_proj_bias: bias(raw.attention_bias),
            mlp_bias: model_type != ModelType::Qwen3 && bias(raw.mlp_bias),
            tie_word_embeddings: raw.tie_word_embeddings.unwrap_or(is_opt),
        })
    }

    pub fn input_limits(&self) -> InputLimits {
        InputLimits {
            context_length: self.context_length,
            vocab_size: self.vocab_size,
        }
    }
}

impl RawConfig {
    fn opt_architecture(&self) -> Result<Architecture> {
        let has_late_norms =
            self.do_layer_norm_before == Some(false) || self.remove_final_layer_norm == Some(true);
        let projects_embeddings = self
            .word_embed_proj_dim
            .is_some_and(|size| size != self.hidden_size);
        ensure!(
            !has_late_norms && !projects_embeddings,
            "unsupported architecture: OPT with late norms or projected embeddings"
        );
        let affine_norms = self.layer_norm_elementwise_affine.unwrap_or(true);
        Ok(Architecture::Opt { affine_norms })
    }
}
