//! Reads a decoder's `config.json`.

use super::rope::Rope;
use super::{Activation, AttentionConfig, Config, Family, gemma};
use crate::engine::loading::config::{check_not_quantized, check_sizes, rotated_dims, unsupported};
use crate::engine::loading::files::ModelFiles;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value as Json;

const LAYER_NORM_EPSILON: f32 = 1e-5;
const RMS_NORM_EPSILON: f32 = 1e-6;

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

    // Llama and its kin.
    rms_norm_eps: Option<f32>,
    attention_bias: Option<bool>,
    mlp_bias: Option<bool>,
    sliding_window: Option<usize>,
    use_sliding_window: Option<bool>,

    // GPT-2 and GPT-NeoX.
    layer_norm_eps: Option<f32>,
    scale_attn_weights: Option<bool>,
    scale_attn_by_inverse_layer_idx: Option<bool>,
    use_parallel_residual: Option<bool>,

    // OPT.
    enable_bias: Option<bool>,
    layer_norm_elementwise_affine: Option<bool>,
    do_layer_norm_before: Option<bool>,
    #[serde(rename = "_remove_final_layer_norm")]
    remove_final_layer_norm: Option<bool>,
    word_embed_proj_dim: Option<usize>,
}

impl Config {
    pub fn read(files: &ModelFiles) -> Result<Self> {
        Self::parse(&files.json("config.json")?).with_context(|| files.describe("config.json"))
    }

    fn parse(json: &Json) -> Result<Self> {
        let family = Family::of(json).ok_or_else(|| unsupported(&json["model_type"]))?;
        check_not_quantized(json)?;
        let settings = family.settings(json);
        let config = RawConfig::deserialize(&settings)?.into_config(family, &settings)?;
        if family.is_gemma() {
            gemma::complete(config, &settings)
        } else {
            Ok(config)
        }
    }
}

impl RawConfig {
    fn into_config(self, family: Family, settings: &Json) -> Result<Config> {
        let attention = self.attention()?;
        let is_opt = family == Family::Opt;
        let rope = match family {
            Family::Opt => self.check_opt_layout().map(|()| None)?,
            Family::Gpt2 => self.check_gpt_2_scores().map(|()| None)?,
            Family::Phi3 | Family::GptNeox => Some(Rope::parse(
                settings,
                rotated_dims(settings, attention.head_dim)?,
            )?),
            _ => Some(Rope::parse(settings, attention.head_dim)?),
        };
        let window = self.window_as_context(family).unwrap_or(usize::MAX);
        let (attention_bias, mlp_bias) = self.biases(family);
        Ok(Config {
            family,
            vocab_size: self.vocab_size,
            hidden_size: self.hidden_size,
            intermediate_size: self.intermediate_size,
            attention,
            context_length: self.max_position_embeddings.min(window),
            rope,
            sliding_rope: None,
            embedding_scale: None,
            logit_cap: None,
            norm_epsilon: match family {
                Family::Opt => LAYER_NORM_EPSILON,
                Family::Gpt2 | Family::GptNeox => self.layer_norm_eps.unwrap_or(LAYER_NORM_EPSILON),
                _ => self.rms_norm_eps.unwrap_or(RMS_NORM_EPSILON),
            },
            affine_norms: !is_opt || self.layer_norm_elementwise_affine.unwrap_or(true),
            activation: self.hidden_act.unwrap_or(Activation::Silu),
            has_parallel_blocks: family == Family::GptNeox
                && self.use_parallel_residual.unwrap_or(true),
            qkv_bias: attention_bias || family == Family::Qwen2,
            o_proj_bias: attention_bias,
            mlp_bias,
            tie_word_embeddings: self.tie_word_embeddings.unwrap_or(false),
        })
    }

    fn attention(&self) -> Result<AttentionConfig> {
        let num_heads = self.num_attention_heads;
        let num_kv_heads = self.num_key_value_heads.unwrap_or(num_heads);
        let head_dim = self.head_dim.unwrap_or(self.hidden_size / num_heads.max(1));
        check_sizes(&[
            ("vocab_size", self.vocab_size),
            ("hidden_size", self.hidden_size),
            ("intermediate_size", self.intermediate_size),
            ("num_hidden_layers", self.num_hidden_layers),
            ("num_attention_heads", num_heads),
            ("num_key_value_heads", num_kv_heads),
            ("head_dim", head_dim),
            ("max_position_embeddings", self.max_position_embeddings),
        ])?;
        ensure!(
            num_heads.is_multiple_of(num_kv_heads),
            "num_key_value_heads does not divide num_attention_heads"
        );
        Ok(AttentionConfig {
            num_layers: self.num_hidden_layers,
            num_heads,
            num_kv_heads,
            head_dim,
            is_causal: true,
            score_divisor: (head_dim as f64).sqrt(),
            score_cap: None,
            position_bias: None,
            sliding_window: None,
        })
    }

    /// Whether attention has biases, and whether the MLP has.
    fn biases(&self, family: Family) -> (bool, bool) {
        let attention = self.attention_bias.unwrap_or(false);
        match family {
            Family::Opt => {
                let both = self.enable_bias.unwrap_or(true);
                (both, both)
            }
            Family::Gpt2 => (true, true),
            Family::GptNeox => (self.attention_bias.unwrap_or(true), true),
            Family::Llama => (attention, self.mlp_bias.unwrap_or(false)),
            Family::Qwen3 | Family::Gemma2 | Family::Gemma3 | Family::Olmo2 => (attention, false),
            Family::Mistral | Family::Qwen2 | Family::Phi3 => (false, false),
        }
    }

    /// Within its window, windowed attention is ordinary attention. Only Gemma's windows are too
    /// short to stay within.
    fn window_as_context(&self, family: Family) -> Option<usize> {
        let is_windowed = matches!(family, Family::Mistral | Family::Phi3)
            || self.use_sliding_window == Some(true);
        self.sliding_window.filter(|_| is_windowed)
    }

    fn check_gpt_2_scores(&self) -> Result<()> {
        ensure!(
            self.scale_attn_weights != Some(false)
                && self.scale_attn_by_inverse_layer_idx != Some(true),
            unsupported("GPT-2 with another scale for its attention scores")
        );
        Ok(())
    }

    fn check_opt_layout(&self) -> Result<()> {
        let has_late_norms =
            self.do_layer_norm_before == Some(false) || self.remove_final_layer_norm == Some(true);
        let projects_embeddings = self
            .word_embed_proj_dim
            .is_some_and(|size| size != self.hidden_size);
        ensure!(
            !has_late_norms && !projects_embeddings,
            unsupported("OPT with late norms or projected embeddings")
        );
        Ok(())
    }
}
