//! A `config.json`, in the form that candle-transformers reads.
//!
//! Its models pass over keys that they do not know. So a config that departs from what they assume
//! is refused, and never run as another model.

use crate::engine::decoding::input_limits::InputLimits;
use crate::engine::loading::config::{
    check_not_quantized, check_sizes, rope_number, rope_parameters, rope_type, rotated_dims,
    unsupported,
};
use crate::engine::loading::files::ModelFiles;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json, json};

/// As pinned in Cargo.toml. Here it is also part of the completion cache's key.
const RELEASE: &str = "candle-transformers 0.11.1";
/// candle holds all of a prompt's attention scores at once, which grow with its square.
const MAX_CONTEXT: usize = 4096;
const SIZE_KEYS: [&str; 11] = [
    "vocab_size",
    "hidden_size",
    "intermediate_size",
    "moe_intermediate_size",
    "num_hidden_layers",
    "num_attention_heads",
    "num_key_value_heads",
    "num_experts",
    "num_local_experts",
    "num_experts_per_tok",
    "head_dim",
];

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    Mixtral,
    Qwen3Moe,
    Granite,
    Glm4,
    Falcon,
    /// Phi-1, Phi-1.5 and Phi-2.
    Phi,
    Mamba,
}

pub struct Config {
    pub family: Family,
    pub limits: InputLimits,
    pub ties_head: bool,
    settings: Json,
}

impl Family {
    pub fn of(config: &Json) -> Option<Self> {
        Self::deserialize(&config["model_type"]).ok()
    }

    /// transformers' values for the keys that a config may leave out, and those only candle has.
    fn defaults(self) -> Json {
        match self {
            Self::Mixtral => json!({ "rope_theta": 1e6, "use_flash_attn": false }),
            Self::Qwen3Moe => json!({
                "attention_bias": false,
                "decoder_sparse_step": 1,
                "norm_topk_prob": false,
                "max_window_layers": 0,
            }),
            Self::Granite => json!({}),
            Self::Glm4 => {
                json!({ "head_dim": 128, "partial_rotary_factor": 0.5, "attention_bias": true })
            }
            Self::Falcon => json!({
                "max_position_embeddings": 2048,
                "layer_norm_epsilon": 1e-5,
                "tie_word_embeddings": true,
                "initializer_range": 0.0,
                "hidden_dropout": 0.0,
                "attention_dropout": 0.0,
            }),
            Self::Phi => json!({ "partial_rotary_factor": 0.5 }),
            Self::Mamba => json!({ "tie_word_embeddings": true }),
        }
    }

    /// What candle's code takes for granted. Each is also transformers' default.
    fn assumptions(self) -> Json {
        match self {
            Self::Mixtral | Self::Glm4 => json!({}),
            Self::Qwen3Moe => json!({ "mlp_only_layers": [], "use_sliding_window": false }),
            Self::Granite => {
                json!({ "hidden_act": "silu", "attention_bias": false, "mlp_bias": false })
            }
            Self::Falcon => json!({
                "activation": "gelu",
                "alibi": false,
                "bias": false,
                "multi_query": true,
                "new_decoder_architecture": false,
                "parallel_attn": true,
                "rope_theta": 10_000.0,
            }),
            Self::Phi => json!({ "qk_layernorm": false }),
            Self::Mamba => json!({
                "conv_kernel": 4,
                "expand": 2,
                "state_size": 16,
                "hidden_act": "silu",
                "layer_norm_epsilon": 1e-5,
                "use_bias": false,
                "use_conv_bias": true,
            }),
        }
    }
}

impl Config {
    pub fn read(files: &ModelFiles, family: Family) -> Result<Self> {
        Self::parse(&files.json("config.json")?, family)
            .with_context(|| files.describe("config.json"))
    }

    fn parse(json: &Json, family: Family) -> Result<Self> {
        check_not_quantized(json)?;
        let mut settings = merged([
            &json!({ "rope_theta": 10_000.0, "tie_word_embeddings": false }),
            &family.defaults(),
            &family.assumptions(),
            json,
            &json!({
                // transformers 5's name for Qwen3's count.
                "num_experts": json["num_local_experts"],
                "rope_theta": rope_number(json, "rope_theta"),
                "partial_rotary_factor": rope_number(json, "partial_rotary_factor"),
            }),
        ]);
        check_assumptions(&settings, family)?;

        let size = |key: &str| settings[key].as_u64().map(|size| size as usize);
        let stated = SIZE_KEYS
            .into_iter()
            .filter_map(|key| Some((key, size(key)?)));
        check_sizes(&Vec::from_iter(stated))?;
        let vocab_size = size("vocab_size").context("it lacks vocab_size")?;
        // Within its window, windowed attention is ordinary attention.
        let window = size("sliding_window").filter(|_| family == Family::Mixtral);
        let contexts = [size("max_position_embeddings"), window];
        let context_length = contexts.into_iter().flatten().fold(MAX_CONTEXT, usize::min);
        if let (Some(width), Some(heads)) = (size("hidden_size"), size("num_attention_heads")) {
            let head_dim = size("head_dim").unwrap_or(width / heads);
            rotated_dims(&settings, head_dim)?;
            settings["head_dim"] = head_dim.into();
        }

        let ties_head = settings["tie_word_embeddings"] == true;
        let for_candle = json!({
            "max_position_embeddings": context_length,
            "sliding_window": context_length,
            "use_cache": true,
            // We hand it a head in either case, and end each text ourselves.
            "tie_word_embeddings": false,
            "bos_token_id": 0,
            "eos_token_id": 0,
        });
        settings = merged([&settings, &for_candle]);
        settings["rope_scaling"] = Json::Null;
        Ok(Self {
            family,
            limits: InputLimits {
                context_length,
                vocab_size,
            },
            ties_head,
            settings,
        })
    }

    /// As one of candle's own types.
    pub fn to<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.settings).context("config.json")
    }
}

/// Later objects overrule earlier ones, except with a null.
fn merged<const N: usize>(objects: [&Json; N]) -> Json {
    let entries = objects
        .into_iter()
        .filter_map(Json::as_object)
        .flat_map(Map::clone);
    entries.filter(|(_, value)| !value.is_null()).collect()
}

fn check_assumptions(settings: &Json, family: Family) -> Result<()> {
    let refusal = |setting: String| {
        unsupported(format!(
            "{RELEASE} cannot run {} with {setting}",
            settings["model_type"]
        ))
    };
    let scaling = rope_type(rope_parameters(settings));
    ensure!(
        scaling == "default",
        refusal(format!("rope scaling of type {scaling:?}"))
    );
    for (key, assumed) in family.assumptions().as_object().into_iter().flatten() {
        let stated = &settings[key];
        ensure!(stated == assumed, refusal(format!("{key}: {stated}")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::RELEASE;

    #[test]
    fn the_release_is_the_pinned_one() {
        let (name, version) = RELEASE.split_once(' ').unwrap();
        let pin = format!("{name} = {{ version = \"={version}\"");
        assert!(include_str!("../../../Cargo.toml").contains(&pin));
    }
}
