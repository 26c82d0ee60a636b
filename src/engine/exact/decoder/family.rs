//! The kinds of model that the decoder runs, by their `model_type`.

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde_json::{Value as Json, json};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    Opt,
    Llama,
    Mistral,
    Qwen2,
    Qwen3,
    Gemma2,
    /// Plain `gemma3` also reads images. Its language model is the same.
    #[serde(alias = "gemma3_text")]
    Gemma3,
    Phi3,
    Olmo2,
}

impl Family {
    pub fn of(config: &Json) -> Result<Self> {
        Self::deserialize(&config["model_type"]).map_err(|_| {
            anyhow!(
                "unsupported architecture {}: molrecall runs opt, llama, mistral, qwen2, qwen3, \
                 gemma2, gemma3, gemma3_text, phi3, olmo2 and t5",
                config["model_type"]
            )
        })
    }

    pub fn is_gemma(self) -> bool {
        matches!(self, Self::Gemma2 | Self::Gemma3)
    }

    /// Gemma's and Phi-3's weights change form as they load, and could not be saved again.
    pub fn can_be_tuned(self) -> bool {
        !self.is_gemma() && self != Self::Phi3
    }

    /// The language model's settings, with transformers' defaults where they are not Llama's.
    pub fn settings(self, config: &Json) -> Json {
        let reads_images = config["model_type"] == "gemma3";
        let stated = if reads_images {
            &config["text_config"]
        } else {
            config
        };
        let mut settings = self.defaults();
        for (key, value) in stated.as_object().into_iter().flatten() {
            settings[key] = value.clone();
        }
        if reads_images {
            // transformers applies it only in the model for text alone.
            settings["final_logit_softcapping"] = Json::Null;
        }
        settings
    }

    fn defaults(self) -> Json {
        match self {
            Self::Llama | Self::Qwen2 => json!({}),
            Self::Mistral => json!({ "sliding_window": 4096 }),
            Self::Opt => json!({ "activation_function": "relu", "tie_word_embeddings": true }),
            Self::Qwen3 => json!({ "head_dim": 128 }),
            Self::Gemma2 => json!({
                "num_key_value_heads": 4,
                "head_dim": 256,
                "query_pre_attn_scalar": 256,
                "sliding_window": 4096,
                "attn_logit_softcapping": 50.0,
                "final_logit_softcapping": 30.0,
                "tie_word_embeddings": true,
            }),
            // A published `text_config` leaves out every key that has its default.
            Self::Gemma3 => json!({
                "vocab_size": 262_208,
                "hidden_size": 2304,
                "intermediate_size": 9216,
                "num_hidden_layers": 26,
                "num_attention_heads": 8,
                "num_key_value_heads": 4,
                "head_dim": 256,
                "max_position_embeddings": 131_072,
                "query_pre_attn_scalar": 256,
                "sliding_window": 4096,
                "tie_word_embeddings": true,
            }),
            Self::Phi3 => json!({ "rms_norm_eps": 1e-5, "original_max_position_embeddings": 4096 }),
            Self::Olmo2 => json!({ "rms_norm_eps": 1e-5 }),
        }
    }
}
