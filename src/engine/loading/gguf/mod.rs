//! Reads a GGUF file as the checkpoint that it was made from: config, tokenizer and tensors.

mod tensors;
mod tokenizer;

pub use tensors::GgufTensor;

use anyhow::{Context, Result, ensure};
use candle_core::quantized::gguf_file::{Content, Value};
use serde_json::{Value as Json, json};
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

/// Each is also the `model_type` of its config.
const ARCHITECTURES: [&str; 3] = ["llama", "qwen2", "qwen3"];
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
const SERVE_IT: &str = "Serve the file with llama.cpp, and test it as an endpoint";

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
            "unsupported architecture {architecture:?}: molrecall runs llama, qwen2 and qwen3 \
             from GGUF. {SERVE_IT}"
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
            "use_sliding_window": true,
            "tie_word_embeddings": !tensors.contains_key("output.weight"),
            "eos_token_id": self.end_tokens()?,
        });
        for (key, own_key) in SIZE_KEYS {
            config[key] = self.size(own_key).into();
        }
        let plain_head_dim = || {
            self.size("embedding_length")?
                .checked_div(self.size("attention.head_count")?)
        };
        let head_dim = self.size("attention.key_length").or_else(plain_head_dim);
        config["head_dim"] = head_dim.into();
        ensure!(
            self.size("rope.dimension_count").or(head_dim) == head_dim,
            "unsupported architecture: partial rope. {SERVE_IT}"
        );
        Ok(config)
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
        let Some(by_pair) = self.content.tensor_infos.get(ROPE_FACTORS) else {
            return Ok(factor
                .map(|factor| json!({ "rope_type": kind, "factor": factor }))
                .into());
        };
        ensure!(
            factor.is_none(),
            "unsupported architecture: two kinds of rope scaling"
        );
        let factors = self
            .tensor(by_pair, None)?
            .read(&self.path)?
            .to_vec1::<f32>()?;
        Ok(json!({ "rope_type": "rope_freqs", "factors": factors }))
    }
}

fn text_of<'a>(content: &'a Content, key: &str) -> Option<&'a str> {
    Some(content.metadata.get(key)?.to_string().ok()?)
}

fn number_of(content: &Content, key: &str) -> Option<usize> {
    content.metadata.get(key)?.to_u64().ok()?.try_into().ok()
}
