//! The kinds of model that the decoder runs, by their `model_type`.

use serde::Deserialize;
use serde_json::{Value as Json, json};

/// GPT-2's keys, and the usual ones that they stand for.
const GPT_2_KEYS: [(&str, &str); 6] = [
    ("n_embd", "hidden_size"),
    ("n_inner", "intermediate_size"),
    ("n_layer", "num_hidden_layers"),
    ("n_head", "num_attention_heads"),
    ("n_positions", "max_position_embeddings"),
    ("layer_norm_epsilon", "layer_norm_eps"),
];
const GPT_NEOX_KEYS: [(&str, &str); 2] = [
    ("rotary_pct", "partial_rotary_factor"),
    ("rotary_emb_base", "rope_theta"),
];

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    Opt,
    Gpt2,
    GptNeox,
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
    pub fn of(config: &Json) -> Option<Self> {
        Self::deserialize(&config["model_type"]).ok()
    }

    pub fn is_gemma(self) -> bool {
        matches!(self, Self::Gemma2 | Self::Gemma3)
    }

    /// The others have RMS norms.
    pub fn has_layer_norms(self) -> bool {
        matches!(self, Self::Opt | Self::Gpt2 | Self::GptNeox)
    }

    /// OPT's table of positions starts with two unused rows.
    pub fn first_position_row(self) -> usize {
        if self == Self::Opt { 2 } else { 0 }
    }

    /// The others' weights change form as they load, and could not be saved again.
    pub fn can_be_tuned(self) -> bool {
        matches!(
            self,
            Self::Opt | Self::Llama | Self::Mistral | Self::Qwen2 | Self::Qwen3 | Self::Olmo2
        )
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
        for &(own, usual) in self.own_keys() {
            if let Some(value) = stated.get(own) {
                settings[usual] = value.clone();
            }
        }
        if self == Self::Gpt2 && settings["intermediate_size"].is_null() {
            let hidden_size = settings["hidden_size"].as_u64();
            settings["intermediate_size"] = hidden_size.map(|size| size.saturating_mul(4)).into();
        }
        if reads_images {
            // transformers applies it only in the model for text alone.
            settings["final_logit_softcapping"] = Json::Null;
        }
        settings
    }

    fn own_keys(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Gpt2 => &GPT_2_KEYS,
            Self::GptNeox => &GPT_NEOX_KEYS,
            _ => &[],
        }
    }

    fn defaults(self) -> Json {
        match self {
            Self::Gpt2 => json!({
                "max_position_embeddings": 1024,
                "activation_function": "gelu_new",
                "tie_word_embeddings": true,
            }),
            Self::GptNeox => json!({ "hidden_act": "gelu", "partial_rotary_factor": 0.25 }),
            Self::Llama => json!({ "max_position_embeddings": 2048 }),
            Self::Qwen2 => json!({}),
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
