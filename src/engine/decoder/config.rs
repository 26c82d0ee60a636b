//! The sizes and switches of `config.json`, for OPT and the Llama family.

use super::rotary::Rotary;
use crate::engine::files::ModelFiles;
use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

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
pub enum Family {
    /// Learned positions, layer norm and a plain feed-forward block.
    Opt { affine_norms: bool },
    /// Rotary positions, RMS norm and a gated feed-forward block.
    Llama(Rotary),
}

#[derive(Clone, Debug)]
pub struct Config {
    pub family: Family,
    pub vocabulary: usize,
    pub hidden: usize,
    pub feed_forward: usize,
    pub layers: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_width: usize,
    pub context: usize,
    pub norm_epsilon: f32,
    pub activation: Activation,
    pub qkv_bias: bool,
    pub output_bias: bool,
    pub feed_forward_bias: bool,
    pub tied_head: bool,
}

#[derive(Deserialize)]
struct Json {
    model_type: String,
    vocab_size: usize,
    hidden_size: usize,
    #[serde(alias = "ffn_dim")]
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    max_position_embeddings: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    #[serde(alias = "activation_function")]
    hidden_act: Option<Activation>,
    rms_norm_eps: Option<f32>,
    sliding_window: Option<usize>,
    word_embed_proj_dim: Option<usize>,
}

impl Config {
    pub fn read(files: &ModelFiles) -> Result<Self> {
        let path = files.path("config.json")?;
        Self::parse(&files.json("config.json")?).with_context(|| path.display().to_string())
    }

    fn parse(raw: &Value) -> Result<Self> {
        let kind = raw["model_type"].as_str().unwrap_or_default();
        if !["opt", "llama", "mistral", "qwen2"].contains(&kind) {
            bail!(
                "unsupported architecture {kind:?}: molrecall runs opt, llama, mistral, qwen2 and t5"
            );
        }
        ensure!(
            raw["quantization_config"].is_null(),
            "quantized weights are not supported"
        );
        let json = Json::deserialize(raw)?;
        let switch = |name: &str, default| raw[name].as_bool().unwrap_or(default);
        let heads = json.num_attention_heads;
        let kv_heads = json.num_key_value_heads.unwrap_or(heads);
        let head_width = json.head_dim.unwrap_or(json.hidden_size / heads.max(1));
        let sizes = [
            json.vocab_size,
            json.hidden_size,
            json.intermediate_size,
            json.num_hidden_layers,
        ];
        let plausible = |size: &usize| (1..1 << 24).contains(size);
        ensure!(
            sizes
                .iter()
                .chain(&[heads, kv_heads, head_width])
                .all(plausible),
            "a size is out of range"
        );
        ensure!(
            heads % kv_heads == 0,
            "num_key_value_heads does not divide num_attention_heads"
        );

        let is_opt = json.model_type == "opt";
        let family = if is_opt {
            let usual = switch("do_layer_norm_before", true)
                && !switch("_remove_final_layer_norm", false)
                && json
                    .word_embed_proj_dim
                    .is_none_or(|width| width == json.hidden_size);
            ensure!(
                usual,
                "unsupported architecture: OPT with late norms or projected embeddings"
            );
            Family::Opt {
                affine_norms: switch("layer_norm_elementwise_affine", true),
            }
        } else {
            Family::Llama(Rotary::parse(raw, head_width)?)
        };
        let bias = |name| {
            if is_opt {
                switch("enable_bias", true)
            } else {
                kind == "llama" && switch(name, false)
            }
        };
        // Within its window, windowed attention is ordinary attention.
        let windowed = kind == "mistral" || switch("use_sliding_window", false);
        let window = json
            .sliding_window
            .filter(|_| windowed)
            .unwrap_or(usize::MAX);
        Ok(Self {
            family,
            vocabulary: json.vocab_size,
            hidden: json.hidden_size,
            feed_forward: json.intermediate_size,
            layers: json.num_hidden_layers,
            heads,
            kv_heads,
            head_width,
            context: json.max_position_embeddings.min(window),
            norm_epsilon: if is_opt {
                1e-5
            } else {
                json.rms_norm_eps.unwrap_or(1e-6)
            },
            activation: json.hidden_act.unwrap_or(if is_opt {
                Activation::Relu
            } else {
                Activation::Silu
            }),
            qkv_bias: kind == "qwen2" || bias("attention_bias"),
            output_bias: bias("attention_bias"),
            feed_forward_bias: bias("mlp_bias"),
            tied_head: switch("tie_word_embeddings", is_opt),
        })
    }

    pub fn query_width(&self) -> usize {
        self.heads * self.head_width
    }

    pub fn kv_width(&self) -> usize {
        self.kv_heads * self.head_width
    }

    pub fn is_opt(&self) -> bool {
        matches!(self.family, Family::Opt { .. })
    }

    /// Refuses a prompt that the model cannot take whole.
    pub fn admit(&self, prompt: &[u32], new_tokens: usize) -> Result<()> {
        let (length, context) = (prompt.len(), self.context);
        ensure!(
            length.saturating_add(new_tokens) <= context,
            "a prompt of {length} tokens and {new_tokens} new tokens do not fit the context of {context}"
        );
        let known = prompt.iter().all(|&id| (id as usize) < self.vocabulary);
        ensure!(known, "the tokenizer has tokens that the model lacks");
        Ok(())
    }
}
