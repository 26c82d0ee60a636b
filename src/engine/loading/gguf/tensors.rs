//! The tensors of a GGUF file, under the names and in the order that transformers has.

use super::{Gguf, ROPE_TENSORS};
use crate::engine::loading::config::{SERVE_IT, unsupported};
use crate::engine::loading::quantized::QuantizedMatrix;
use crate::engine::loading::read::read_part;
use anyhow::{Context, Result, ensure};
use candle_core::quantized::GgmlDType;
use candle_core::quantized::gguf_file::TensorInfo;
use candle_core::{DType, Device, Tensor};
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Clone)]
pub struct GgufTensor {
    pub shape: Vec<usize>,
    pub byte_count: usize,
    dtype: GgmlDType,
    offset: u64,
    /// For Llama's queries and keys, the number of heads whose rows llama.cpp interleaves.
    interleaved_heads: Option<usize>,
}

impl Gguf {
    /// A tensor that the decoder would pass over is refused, since the model needs it.
    pub fn tensors(&self) -> Result<BTreeMap<String, GgufTensor>> {
        let mut tensors = BTreeMap::new();
        for (name, info) in BTreeMap::from_iter(&self.content.tensor_infos) {
            if ROPE_TENSORS.contains(&name.as_str()) {
                continue;
            }
            let usual_name = self
                .usual_name(name)
                .ok_or_else(|| unsupported(format!("a GGUF file with the tensor {name}")))?;
            let query_heads = self.size("attention.head_count");
            let heads = match self.architecture.as_str() {
                "llama" if name.contains(".attn_q.") => query_heads,
                "llama" if name.contains(".attn_k.") => {
                    self.size("attention.head_count_kv").or(query_heads)
                }
                _ => None,
            };
            tensors.insert(
                usual_name,
                self.tensor(info, heads.map(|count| count as usize))?,
            );
        }
        Ok(tensors)
    }

    fn usual_name(&self, name: &str) -> Option<String> {
        let Some((layer, part)) = name
            .strip_prefix("blk.")
            .and_then(|rest| rest.split_once('.'))
        else {
            return match name {
                "token_embd.weight" => Some("model.embed_tokens.weight".into()),
                "output_norm.weight" => Some("model.norm.weight".into()),
                "output.weight" => Some("lm_head.weight".into()),
                _ => None,
            };
        };
        let (module, kind) = part.split_once('.')?;
        let module = match (module, kind, self.architecture.as_str()) {
            ("attn_q", "weight", _) | ("attn_q", "bias", "qwen2") => "self_attn.q_proj",
            ("attn_k", "weight", _) | ("attn_k", "bias", "qwen2") => "self_attn.k_proj",
            ("attn_v", "weight", _) | ("attn_v", "bias", "qwen2") => "self_attn.v_proj",
            ("attn_qkv", "weight", "phi3") => "self_attn.qkv_proj",
            ("attn_output", "weight", _) => "self_attn.o_proj",
            ("attn_q_norm", "weight", "qwen3" | "gemma3") => "self_attn.q_norm",
            ("attn_k_norm", "weight", "qwen3" | "gemma3") => "self_attn.k_norm",
            ("attn_norm", "weight", _) => "input_layernorm",
            ("post_attention_norm", "weight", "gemma3") => "post_attention_layernorm",
            ("ffn_norm", "weight", "gemma3") => "pre_feedforward_layernorm",
            ("post_ffw_norm", "weight", "gemma3") => "post_feedforward_layernorm",
            ("ffn_norm", "weight", _) => "post_attention_layernorm",
            ("ffn_gate", "weight", _) => "mlp.gate_proj",
            ("ffn_up", "weight", "phi3") => "mlp.gate_up_proj",
            ("ffn_up", "weight", _) => "mlp.up_proj",
            ("ffn_down", "weight", _) => "mlp.down_proj",
            _ => return None,
        };
        Some(format!("model.layers.{layer}.{module}.{kind}"))
    }

    pub(super) fn tensor(
        &self,
        info: &TensorInfo,
        interleaved_heads: Option<usize>,
    ) -> Result<GgufTensor> {
        let shape = info.shape.dims().to_vec();
        let dtype = info.ggml_dtype;
        let elements = shape
            .iter()
            .fold(1, |count: usize, &size| count.saturating_mul(size));
        let has_whole_blocks = shape
            .last()
            .is_some_and(|size| size.is_multiple_of(dtype.block_size()));
        let has_whole_heads = |heads: usize| shape[0].is_multiple_of(heads.saturating_mul(2));
        ensure!(
            elements > 0 && has_whole_blocks && interleaved_heads.is_none_or(has_whole_heads),
            "a tensor has the impossible shape {shape:?}"
        );
        // These two formats are for activations, and candle cannot expand them as weights.
        ensure!(
            !matches!(dtype, GgmlDType::Q8_1 | GgmlDType::Q8K),
            "{dtype:?} weights are not supported. {SERVE_IT}"
        );
        let byte_count = (elements / dtype.block_size()).saturating_mul(dtype.type_size());
        let offset = info.offset.saturating_add(self.content.tensor_data_offset);
        let file_bytes = self.path.metadata()?.len();
        ensure!(
            offset.saturating_add(byte_count as u64) <= file_bytes,
            "it is cut short: it has {file_bytes} bytes, and its header implies more"
        );
        Ok(GgufTensor {
            shape,
            byte_count,
            dtype,
            offset,
            interleaved_heads,
        })
    }
}

impl GgufTensor {
    pub fn is_quantized(&self) -> bool {
        self.dtype.block_size() > 1
    }

    pub fn float_dtype(&self) -> DType {
        match self.dtype {
            GgmlDType::F16 => DType::F16,
            GgmlDType::BF16 => DType::BF16,
            _ => DType::F32,
        }
    }

    pub fn read(&self, path: &Path) -> Result<Tensor> {
        if self.is_quantized() {
            return Ok(self
                .read_quantized(path)?
                .expand()?
                .reshape(&self.shape[..])?);
        }
        let bytes = self.read_bytes(path)?;
        Ok(Tensor::from_raw_buffer(
            &bytes,
            self.float_dtype(),
            &self.shape,
            &Device::Cpu,
        )?)
    }

    pub fn read_quantized(&self, path: &Path) -> Result<QuantizedMatrix> {
        let (&columns, outer) = self.shape.split_last().context("it has no shape")?;
        Ok(QuantizedMatrix {
            dtype: self.dtype,
            rows: outer.iter().product(),
            columns,
            bytes: self.read_bytes(path)?,
        })
    }

    fn read_bytes(&self, path: &Path) -> Result<Vec<u8>> {
        let bytes = read_part(path, self.offset, self.byte_count)?;
        let (Some(heads), &[rows, _]) = (self.interleaved_heads, &self.shape[..]) else {
            return Ok(bytes);
        };
        // llama.cpp rotates neighbouring dimensions, and we rotate a head's two halves.
        let mut reordered = Vec::with_capacity(bytes.len());
        for head in bytes.chunks(self.byte_count / heads) {
            let rows = head.chunks(self.byte_count / rows);
            for row in rows.clone().step_by(2).chain(rows.skip(1).step_by(2)) {
                reordered.extend_from_slice(row);
            }
        }
        Ok(reordered)
    }
}
