//! Reads a GGUF file as the checkpoint that it was made from: config, tokenizer and tensors.

mod tensors;
mod tokenizer;

pub use tensors::GgufTensor;

use super::config::unsupported;
use anyhow::{Context, Result, ensure};
use candle_core::quantized::gguf_file::{Content, Value};
use serde_json::{Value as Json, json};
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

const ARCHITECTURES: [&str; 5] = ["llama", "qwen2", "qwen3", "gemma3", "phi3"];
/// A config's key, and GGUF's for the same size.
const SIZE_KEYS: [(&str, &str); 7] = [
    ("hidden_size", "embedding_length"),
    ("intermediate_size", "feed_forward_length"),
    ("num_hidden_layers", "block_count"),
    ("num_attention_heads", "attention.head_count"),
    ("num_key_value_heads", "attention.head_count_kv"),
    ("head_dim", "attention.key_length"),
    ("max_position_embeddings", "context_length"),
];
const ROPE_FACTORS: &str = "rope_freqs.weight";
const SHORT_ROPE_FACTORS: &str = "rope_factors_short.weight";
/// These tensors are settings. The long factors hold only past the context that we allow.
const ROPE_TENSORS: [&str; 3] = [ROPE_FACTORS, SHORT_ROPE_FACTORS, "rope_factors_long.weight"];
/// The file does not say that the largest Gemma 3 scales its scores in its own way. llama.cpp too
/// knows it by its depth.
const GEMMA_3_27B_LAYERS: u64 = 62;

pub struct Gguf {
    path: PathBuf,
    content: Content,
    architecture: String,
}

impl Gguf {
    pub fn open(path: &Path) -> Result<Self> {
        let content = Content::read(&mut BufReader::new(File::open(path)?)).context(
            "not a model folder, and not a GGUF file whose weights are f32, f16, bf16, Q4_0 to \
             Q8_0 or K-quants",
        )?;
        let architecture = text_of(&content, "general.architecture").unwrap_or_default();
        ensure!(
            ARCHITECTURES.contains(&architecture),
            unsupported(format!(
                "{architecture:?} as GGUF, which may be {}",
                ARCHITECTURES.join(", ")
            ))
        );
        ensure!(
            number_of(&content, "split.count") <= Some(1),
            "it is one of several parts: join them with `llama-gguf-split --merge`"
        );
        Ok(Self {
            path: path.into(),
            architecture: architecture.into(),
            content,
        })
    }

    fn setting(&self, key: &str) -> Option<&Value> {
        self.content
            .metadata
            .get(&format!("{}.{key}", self.architecture))
    }

    fn size(&self, key: &str) -> Option<u64> {
        self.setting(key)?.to_u64().ok()
    }

    fn float(&self, key: &str) -> Option<f32> {
        self.setting(key)?.to_f32().ok()
    }

    /// In the keys of `config.json`.
    pub fn config(&self) -> Result<Json> {
        let tensors = &self.content.tensor_infos;
        let embedding = tensors
            .get("token_embd.weight")
            .context("it lacks token_embd.weight")?;
        let mut config = json!({
            "model_type": self.architecture,
            "vocab_size": embedding.shape.dims().first(),
            "rms_norm_eps": self.float("attention.layer_norm_rms_epsilon"),
            "rope_theta": self.float("rope.freq_base"),
            "rope_scaling": self.rope_scaling()?,
            "sliding_window": self.size("attention.sliding_window").filter(|&size| size > 0),
            "use_sliding_window": self.architecture != "gemma3",
            "tie_word_embeddings": !tensors.contains_key("output.weight"),
            "eos_token_id": self.end_tokens()?,
        });
        for (key, own_key) in SIZE_KEYS {
            config[key] = self.size(own_key).into();
        }
        let head_dim = self.size("attention.key_length").or(self.width_per_head());
        config["head_dim"] = head_dim.into();
        let head_dim = head_dim.context("it lacks the size of its heads")?;
        let rotated_dims = self.size("rope.dimension_count").unwrap_or(head_dim);
        ensure!(
            rotated_dims == head_dim || self.architecture == "phi3",
            unsupported("partial rope")
        );
        config["partial_rotary_factor"] = json!(rotated_dims as f64 / head_dim as f64);
        match self.architecture.as_str() {
            "gemma3" => self.add_gemma_settings(&mut config, head_dim),
            "phi3" => self.add_long_rope(&mut config)?,
            _ => {}
        }
        Ok(config)
    }

    fn add_gemma_settings(&self, config: &mut Json, head_dim: u64) {
        config["model_type"] = json!("gemma3_text");
        config["rope_local_base_freq"] = self.float("rope.freq_base_swa").into();
        config["sliding_window_pattern"] = self.size("attention.sliding_window_pattern").into();
        config["final_logit_softcapping"] = self
            .float("final_logit_softcapping")
            .filter(|&cap| cap > 0.0)
            .into();
        config["query_pre_attn_scalar"] = match self.size("block_count") {
            Some(GEMMA_3_27B_LAYERS) => self.width_per_head().into(),
            _ => head_dim.into(),
        };
    }

    fn add_long_rope(&self, config: &mut Json) -> Result<()> {
        if let Some(short_factors) = self.factors(SHORT_ROPE_FACTORS)? {
            config["original_max_position_embeddings"] =
                self.size("rope.scaling.original_context_length").into();
            config["rope_scaling"] = json!({
                "rope_type": "longrope",
                "short_factor": short_factors,
                "attention_factor": self.float("rope.scaling.attn_factor").unwrap_or(1.0),
            });
        }
        Ok(())
    }

    fn width_per_head(&self) -> Option<u64> {
        self.size("embedding_length")?
            .checked_div(self.size("attention.head_count")?)
    }

    fn factors(&self, name: &str) -> Result<Option<Vec<f32>>> {
        let read = |info| Ok(self.tensor(info, None)?.read(&self.path)?.to_vec1()?);
        self.content.tensor_infos.get(name).map(read).transpose()
    }

    fn rope_scaling(&self) -> Result<Json> {
        let kind = self
            .setting("rope.scaling.type")
            .and_then(|kind| kind.to_string().ok());
        let kind = kind.map_or("linear", String::as_str);
        let factor = self
            .float("rope.scaling.factor")
            .or(self.float("rope.scale_linear"));
        let factor = factor.filter(|&factor| factor != 0.0 && factor != 1.0 && kind != "none");
        let Some(factors) = self.factors(ROPE_FACTORS)? else {
            return Ok(factor
                .map(|factor| json!({ "rope_type": kind, "factor": factor }))
                .into());
        };
        ensure!(factor.is_none(), unsupported("two kinds of rope scaling"));
        Ok(json!({ "rope_type": "rope_freqs", "factors": factors }))
    }
}

fn text_of<'a>(content: &'a Content, key: &str) -> Option<&'a str> {
    Some(content.metadata.get(key)?.to_string().ok()?)
}

fn number_of(content: &Content, key: &str) -> Option<usize> {
    content.metadata.get(key)?.to_u64().ok()?.try_into().ok()
}
