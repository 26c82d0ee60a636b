//! GGUF files: which of them candle-transformers runs rightly, and the settings that they hold.

mod tokenizer;

use super::candle_models::MAX_CONTEXT_LENGTH;
use super::decoder::check_sizes;
use super::input_limits::InputLimits;
use crate::support::static_regex;
use anyhow::{Context, Result, bail, ensure};
use candle_core::quantized::gguf_file::{Content, TensorInfo, Value};
use candle_transformers::models::quantized_llama;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

/// The `model_type` of the config that stands in for a GGUF file's own.
pub const MODEL_TYPE: &str = "gguf";
const SERVE_IT: &str = "Serve the file with llama.cpp, and test it as an endpoint";

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Architecture {
    Llama,
    Qwen2,
    Qwen3,
}

pub struct Gguf {
    pub content: Content,
    pub reader: BufReader<File>,
    pub architecture: Architecture,
    /// Its keys start with this.
    prefix: String,
}

impl Gguf {
    pub fn open(path: &Path) -> Result<Self> {
        let mut reader = BufReader::new(File::open(path)?);
        let content = Content::read(&mut reader).context(
            "not a model folder, and not a GGUF file whose weights are f32, f16, bf16, Q4_0 to \
             Q8_0 or K-quants",
        )?;
        let name = text_of(&content, "general.architecture").unwrap_or_default();
        let Ok(architecture) = Architecture::deserialize(json!(name)) else {
            bail!(
                "unsupported architecture {name:?}: molrecall runs llama, qwen2 and qwen3 from GGUF. {SERVE_IT}"
            );
        };
        let mut gguf = Self {
            prefix: format!("{name}."),
            content,
            reader,
            architecture,
        };
        gguf.check_settings()?;
        gguf.check_tensors()?;
        Ok(gguf)
    }

    fn size(&self, key: &str) -> Option<usize> {
        number_of(&self.content, &format!("{}{key}", self.prefix))
    }

    /// Also fills in the defaults that candle-transformers lacks.
    fn check_settings(&mut self) -> Result<()> {
        let heads = self.size("attention.head_count").unwrap_or(0);
        let hidden_size = self.size("embedding_length").unwrap_or(0);
        let kv_heads = self.size("attention.head_count_kv").unwrap_or(heads);
        let plain_head_dim = hidden_size / heads.max(1);
        let head_dim = self.size("attention.key_length").unwrap_or(plain_head_dim);
        check_sizes(&[
            ("attention.head_count", heads),
            ("attention.head_count_kv", kv_heads),
            ("attention.key_length", head_dim),
            ("embedding_length", hidden_size),
            ("block_count", self.size("block_count").unwrap_or(0)),
            ("context_length", self.size("context_length").unwrap_or(0)),
        ])?;
        let scaling = text_of(&self.content, &format!("{}rope.scaling.type", self.prefix));
        let has_factor = ["rope.scaling.factor", "rope.scale_linear"]
            .iter()
            .any(|key| {
                let factor = self.content.metadata.get(&format!("{}{key}", self.prefix));
                factor.is_some_and(|factor| !matches!(factor.to_f32(), Ok(0.0 | 1.0)))
            });
        let faults = [
            (has_factor && scaling != Some("none"), "rope scaling"),
            (
                self.size("rope.dimension_count").unwrap_or(head_dim) != head_dim,
                "partial rope",
            ),
            (
                head_dim != plain_head_dim && self.architecture != Architecture::Qwen3,
                "a head size of its own",
            ),
            (
                number_of(&self.content, "split.count") > Some(1),
                "several parts",
            ),
        ];
        if let Some((_, fault)) = faults.iter().find(|(is_present, _)| *is_present) {
            bail!("unsupported architecture: a GGUF file with {fault}. {SERVE_IT}");
        }

        let context_length = self.context_length();
        for (key, size) in [
            ("attention.head_count_kv", kv_heads),
            ("attention.key_length", head_dim),
            ("rope.dimension_count", head_dim),
            ("context_length", context_length),
        ] {
            let key = format!("{}{key}", self.prefix);
            self.content.metadata.insert(key, Value::U32(size as u32));
        }
        // Qwen3's table of angles would be f16 without this.
        self.content
            .metadata
            .insert("general.dtype".into(), Value::U32(0));
        Ok(())
    }

    /// candle-transformers would pass over a tensor that it does not know, such as Llama 3.1's
    /// `rope_freqs`, and give other answers than the model's.
    fn check_tensors(&self) -> Result<()> {
        let common = static_regex!(
            r"^(token_embd|output|output_norm|blk\.\d+\.(attn_(q|k|v|output|norm)|ffn_(gate|up|down|norm)))\.weight$"
        );
        let own_endings: &[&str] = match self.architecture {
            Architecture::Llama => &[],
            Architecture::Qwen2 => &["attn_q.bias", "attn_k.bias", "attn_v.bias"],
            Architecture::Qwen3 => &["attn_q_norm.weight", "attn_k_norm.weight"],
        };
        let is_unknown = |name: &&String| {
            !common.is_match(name) && !own_endings.iter().any(|end| name.ends_with(end))
        };
        if let Some(name) = self.content.tensor_infos.keys().filter(is_unknown).min() {
            bail!("unsupported architecture: a GGUF file with the tensor {name}. {SERVE_IT}");
        }

        let file_bytes = self.reader.get_ref().metadata()?.len();
        for info in self.content.tensor_infos.values() {
            let elements = info
                .shape
                .dims()
                .iter()
                .fold(1u64, |count, &size| count.saturating_mul(size as u64));
            let blocks = elements / info.ggml_dtype.block_size() as u64;
            let bytes = blocks.saturating_mul(info.ggml_dtype.type_size() as u64);
            let end = bytes
                .saturating_add(info.offset)
                .saturating_add(self.content.tensor_data_offset);
            ensure!(
                end <= file_bytes,
                "it is cut short: it has {file_bytes} bytes, and its header implies more"
            );
        }
        Ok(())
    }

    fn context_length(&self) -> usize {
        let limit = match self.architecture {
            Architecture::Llama => quantized_llama::MAX_SEQ_LEN,
            Architecture::Qwen2 | Architecture::Qwen3 => MAX_CONTEXT_LENGTH,
        };
        let own = ["context_length", "attention.sliding_window"]
            .into_iter()
            .filter_map(|key| self.size(key));
        own.filter(|&length| length > 0).fold(limit, usize::min)
    }

    /// The memory that its weights take. Those that are not quantized, and the embedding, are f32.
    pub fn loaded_bytes(&self) -> u64 {
        let of_tensor = |(name, info): (&String, &TensorInfo)| {
            let count = info.shape.elem_count();
            let dtype = info.ggml_dtype;
            if dtype.block_size() == 1 || name == "token_embd.weight" {
                count * size_of::<f32>()
            } else {
                // candle keeps a second copy, laid out for its kernels.
                2 * count / dtype.block_size() * dtype.type_size()
            }
        };
        self.content
            .tensor_infos
            .iter()
            .map(|entry| of_tensor(entry) as u64)
            .sum()
    }

    pub fn input_limits(&self) -> Result<InputLimits> {
        let embedding = self.content.tensor_infos.get("token_embd.weight");
        let (vocab_size, _) = embedding
            .context("it lacks token_embd.weight")?
            .shape
            .dims2()?;
        Ok(InputLimits {
            context_length: self.context_length(),
            vocab_size,
        })
    }

    pub fn config(&self) -> Result<Json> {
        Ok(json!({ "model_type": MODEL_TYPE, "eos_token_id": self.end_tokens()? }))
    }
}

fn text_of<'a>(content: &'a Content, key: &str) -> Option<&'a str> {
    Some(content.metadata.get(key)?.to_string().ok()?)
}

fn number_of(content: &Content, key: &str) -> Option<usize> {
    content.metadata.get(key)?.to_u64().ok()?.try_into().ok()
}
