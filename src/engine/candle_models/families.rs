//! Gemma 2 and 3, Phi-3 and OLMo 2, as candle-transformers needs them.
//!
//! Its models read older configs, and leave out some of what transformers computes. What can be
//! made up for in the settings or the weights is, and the rest is refused.

use super::{CausalLm, MAX_CONTEXT_LENGTH};
use crate::engine::checkpoint::Checkpoint;
use crate::engine::decoder::check_sizes;
use crate::engine::decoder::rope::{DEFAULT_THETA, rope_parameters, rope_theta, rope_type};
use crate::engine::input_limits::InputLimits;
use anyhow::{Context, Result, bail, ensure};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::{gemma2, gemma3, olmo2, phi3};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use std::collections::HashMap;

const SIZE_KEYS: [&str; 8] = [
    "vocab_size",
    "hidden_size",
    "intermediate_size",
    "num_hidden_layers",
    "num_attention_heads",
    "num_key_value_heads",
    "head_dim",
    "max_position_embeddings",
];

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    Gemma2,
    Gemma3Text,
    /// With images. All its sizes scale their rope.
    Gemma3,
    Phi3,
    Olmo2,
}

pub struct Config {
    family: Family,
    /// In the keys that candle-transformers reads.
    json: Json,
    /// What transformers multiplies Phi-3's sines and cosines by.
    rope_factor: f64,
}

impl Config {
    pub fn parse(family: Family, original: &Json) -> Result<Self> {
        ensure!(
            family != Family::Gemma3,
            "unsupported architecture: Gemma 3 of 4B and up, which scales its rope"
        );
        ensure!(
            original["quantization_config"].is_null(),
            "quantized weights are not supported"
        );
        let mut config = Self {
            family,
            json: original.clone(),
            rope_factor: 1.0,
        };
        let heads = config.size("num_attention_heads");
        config.default_to("num_key_value_heads", heads);
        config.default_to("head_dim", config.size("hidden_size") / heads.max(1));
        config.default_to("attention_bias", false);
        config.default_to("tie_word_embeddings", config.is_gemma());
        check_sizes(&SIZE_KEYS.map(|key| (key, config.size(key))))?;
        config.json["eos_token_id"] = Json::Null;
        config.json["rope_scaling"] = Json::Null;
        config.json["rope_theta"] = rope_theta(original).unwrap_or(DEFAULT_THETA).into();
        config.limit_context(MAX_CONTEXT_LENGTH);

        match (family, rope_type(rope_parameters(original))) {
            (Family::Gemma3Text, "default") => config.read_gemma_3_layers(original)?,
            (Family::Phi3, "longrope" | "su") => config.read_long_rope(original)?,
            (_, "default") => {}
            (_, other) => bail!("unsupported architecture: rope scaling of type {other:?}"),
        }
        if family == Family::Phi3 {
            config.default_to(
                "partial_rotary_factor",
                rope_parameters(original)["partial_rotary_factor"].clone(),
            );
        }
        // Within its window, windowed attention is ordinary attention.
        if family != Family::Gemma3Text && config.size("sliding_window") > 0 {
            config.limit_context(config.size("sliding_window"));
        }
        Ok(config)
    }

    fn is_gemma(&self) -> bool {
        matches!(self.family, Family::Gemma2 | Family::Gemma3Text)
    }

    /// Zero if it is absent.
    fn size(&self, key: &str) -> usize {
        self.json[key].as_u64().unwrap_or(0) as usize
    }

    fn default_to(&mut self, key: &str, value: impl Into<Json>) {
        if self.json[key].is_null() {
            self.json[key] = value.into();
        }
    }

    fn limit_context(&mut self, length: usize) {
        self.json["max_position_embeddings"] =
            self.size("max_position_embeddings").min(length).into();
    }

    pub fn input_limits(&self) -> InputLimits {
        InputLimits {
            context_length: self.size("max_position_embeddings"),
            vocab_size: self.size("vocab_size"),
        }
    }

    /// The most tokens that it reads rightly in one step.
    pub fn window(&self) -> usize {
        match (self.family, self.size("num_key_value_heads")) {
            // Past its window, the mask is one token too wide.
            (Family::Gemma3Text, 1) => self.size("sliding_window"),
            // Its KV cache refuses several tokens of several heads.
            (Family::Gemma3Text, _) => 1,
            _ => usize::MAX,
        }
    }

    fn read_gemma_3_layers(&mut self, original: &Json) -> Result<()> {
        let global = &original["rope_parameters"]["full_attention"];
        let local = &original["rope_parameters"]["sliding_attention"];
        ensure!(
            [global, local].map(rope_type) == ["default"; 2]
                && original["use_bidirectional_attention"] != true,
            "unsupported architecture: Gemma 3 with rope scaling or bidirectional attention"
        );
        self.json["rope_theta"] = global["rope_theta"]
            .as_f64()
            .or(rope_theta(original))
            .unwrap_or(1e6)
            .into();
        self.default_to(
            "rope_local_base_freq",
            local["rope_theta"].as_f64().unwrap_or(10_000.0),
        );
        // transformers reads this key, and never applies it.
        self.json["attn_logit_softcapping"] = Json::Null;

        self.default_to("sliding_window_pattern", 6);
        if let Some(types) = original["layer_types"].as_array() {
            let is_global = |kind: &Json| kind == "full_attention";
            let period = types.iter().position(is_global).unwrap_or(types.len()) + 1;
            ensure!(
                (1..)
                    .zip(types)
                    .all(|(number, kind)| is_global(kind) == (number % period == 0)),
                "unsupported architecture: layer_types that do not repeat"
            );
            self.json["sliding_window_pattern"] = period.into();
        }
        check_sizes(&["sliding_window", "sliding_window_pattern"].map(|key| (key, self.size(key))))
    }

    /// Up to the original context, only the short factors apply.
    fn read_long_rope(&mut self, original: &Json) -> Result<()> {
        const KEY: &str = "original_max_position_embeddings";
        let parameters = rope_parameters(original);
        let short_context = original[KEY]
            .as_f64()
            .or(parameters[KEY].as_f64())
            .context("longrope needs its original context")?;
        let long_context = original["max_position_embeddings"]
            .as_f64()
            .unwrap_or(short_context);
        let stretch = parameters["factor"]
            .as_f64()
            .unwrap_or(long_context / short_context);
        let by_stretch = (1.0 + stretch.max(1.0).ln() / short_context.ln()).sqrt();
        self.rope_factor = parameters["attention_factor"]
            .as_f64()
            .unwrap_or(by_stretch);

        // candle-transformers multiplies by the factors that transformers divides by.
        let factors =
            Vec::<f64>::deserialize(&parameters["short_factor"]).context("short_factor")?;
        let inverses: Vec<_> = factors.into_iter().map(f64::recip).collect();
        self.json["rope_scaling"] =
            json!({ "type": "longrope", "short_factor": inverses, "long_factor": [] });
        self.json[KEY] = Json::Null;
        self.limit_context(short_context as usize);
        Ok(())
    }

    pub fn load(&self, checkpoint: &Checkpoint) -> Result<Box<dyn CausalLm>> {
        let mut json = self.json.clone();
        let is_tied = json["tie_word_embeddings"] == true
            && !checkpoint.has_untied_lm_head("model.embed_tokens")?;
        ensure!(
            is_tied || !self.is_gemma(),
            "unsupported architecture: Gemma with an output head of its own"
        );
        json["tie_word_embeddings"] = is_tied.into();

        let mut tensors = HashMap::new();
        for name in checkpoint
            .names()
            .filter(|name| !(is_tied && *name == "lm_head.weight"))
        {
            let tensor = checkpoint.tensor(name)?.to_dtype(DType::F32)?;
            tensors.insert(name.to_string(), self.with_scales(name, tensor)?);
        }
        let weights = VarBuilder::from_tensors(tensors, DType::F32, &Device::Cpu);
        let uses_flash_attention = false;
        Ok(match self.family {
            Family::Gemma2 => Box::new(gemma2::Model::new(
                uses_flash_attention,
                &Deserialize::deserialize(json)?,
                weights,
            )?),
            Family::Gemma3Text | Family::Gemma3 => Box::new(gemma3::Model::new(
                uses_flash_attention,
                &Deserialize::deserialize(json)?,
                weights,
            )?),
            Family::Phi3 => Box::new(phi3::Model::new(&Deserialize::deserialize(json)?, weights)?),
            Family::Olmo2 => Box::new(olmo2::Model::new(
                &Deserialize::deserialize(json)?,
                weights,
            )?),
        })
    }

    /// Moves the scales of attention that candle-transformers ignores into the weights.
    fn with_scales(&self, name: &str, tensor: Tensor) -> Result<Tensor> {
        let head_dim = self.size("head_dim");
        let query_scale = (head_dim as f64 / self.size("query_pre_attn_scalar") as f64).sqrt();
        Ok(match self.family {
            Family::Gemma2 if name.contains(".q_proj.") => (tensor * query_scale)?,
            // Gemma's norms multiply by one more than their weight.
            Family::Gemma3Text if name.contains(".q_norm.") => {
                tensor.affine(query_scale, query_scale - 1.0)?
            }
            Family::Phi3 if name.contains(".qkv_proj.") => {
                let rotated_share = self.json["partial_rotary_factor"].as_f64().unwrap_or(1.0);
                let rotated_dims = (head_dim as f64 * rotated_share) as usize;
                let rotated_heads =
                    self.size("num_attention_heads") + self.size("num_key_value_heads");
                let factor = |row: usize| {
                    let is_rotated =
                        row / head_dim < rotated_heads && row % head_dim < rotated_dims;
                    if is_rotated {
                        self.rope_factor as f32
                    } else {
                        1.0
                    }
                };
                let factors = Tensor::from_iter((0..tensor.dim(0)?).map(factor), &Device::Cpu)?;
                tensor.broadcast_mul(&factors.unsqueeze(1)?)?
            }
            _ => tensor,
        })
    }
}
