//! Where T5 keeps its weights in a checkpoint.

use super::config::{Config, Stack};
use super::network::{Attention, Block, Blocks, Linear, Mlp, Norm, T5Network};
use crate::engine::exact::cpu::PackedMatrix;
use crate::engine::exact::decoder::BlockNorms;
use crate::engine::loading::checkpoint::Checkpoint;
use anyhow::Result;
use candle_core::{DType, Tensor};

pub struct Loader<'a> {
    pub config: &'a Config,
    pub checkpoint: &'a Checkpoint,
}

impl Loader<'_> {
    pub fn network(&self) -> Result<T5Network> {
        let config = self.config;
        let embedding = if self.checkpoint.contains("shared.weight") {
            "shared"
        } else {
            "decoder.embed_tokens"
        };
        let has_lm_head =
            !config.tie_word_embeddings || self.checkpoint.has_untied_lm_head(embedding)?;
        let table = |path| self.linear(path, [config.vocab_size, config.d_model]);
        let mut decoder = self.blocks(Stack::Decoder)?;
        // No greedy choice depends on this scale, but a likelihood does.
        for weight in decoder.final_norm.weight.iter_mut().flatten() {
            *weight = (f64::from(*weight) * config.output_scale()) as f32;
        }
        Ok(T5Network {
            embedding: table(embedding)?,
            encoder: self.blocks(Stack::Encoder)?,
            decoder,
            cross_attention: config.cross_attention(),
            lm_head: has_lm_head.then(|| table("lm_head")).transpose()?,
        })
    }

    fn blocks(&self, stack: Stack) -> Result<Blocks> {
        let config = self.config;
        let root = match stack {
            Stack::Encoder => "encoder",
            Stack::Decoder => "decoder",
        };
        let block = |index| {
            let path = |part: u8| format!("{root}.block.{index}.layer.{part}");
            let is_decoder = stack == Stack::Decoder;
            let cross_attention = || self.attention(&path(1), "EncDecAttention");
            Ok(Block {
                self_attention: self.attention(&path(0), "SelfAttention")?,
                cross_attention: is_decoder.then(cross_attention).transpose()?,
                mlp: self.mlp(&path(if is_decoder { 2 } else { 1 }))?,
            })
        };
        let bias_table = self.floats(
            &format!("{root}.block.0.layer.0.SelfAttention.relative_attention_bias"),
            &[config.relative_attention_num_buckets, config.num_heads],
        )?;
        Ok(Blocks {
            attention: config.self_attention(stack, &bias_table.to_vec2()?),
            blocks: (0..config.layer_count(stack))
                .map(block)
                .collect::<Result<_>>()?,
            final_norm: self.norm(&format!("{root}.final_layer_norm"))?,
        })
    }

    fn attention(&self, layer: &str, name: &str) -> Result<Attention> {
        let d_model = self.config.d_model;
        let inner = self.config.cross_attention().q_size();
        let linear = |part: &str, shape| self.linear(&format!("{layer}.{name}.{part}"), shape);
        Ok(Attention {
            norm: self.norm(&format!("{layer}.layer_norm"))?,
            q: linear("q", [inner, d_model])?,
            k: linear("k", [inner, d_model])?,
            v: linear("v", [inner, d_model])?,
            o: linear("o", [d_model, inner])?,
        })
    }

    fn mlp(&self, layer: &str) -> Result<Mlp> {
        let Config { d_model, d_ff, .. } = *self.config;
        let is_gated = self.config.is_gated();
        let linear =
            |part: &str, shape| self.linear(&format!("{layer}.DenseReluDense.{part}"), shape);
        Ok(Mlp {
            norms: BlockNorms {
                before: Some(self.norm(&format!("{layer}.layer_norm"))?),
                after: None,
            },
            gate_proj: is_gated
                .then(|| linear("wi_0", [d_ff, d_model]))
                .transpose()?,
            up_proj: linear(if is_gated { "wi_1" } else { "wi" }, [d_ff, d_model])?,
            down_proj: linear("wo", [d_model, d_ff])?,
            activation: self.config.activation()?,
        })
    }

    fn linear(&self, path: &str, shape: [usize; 2]) -> Result<Linear> {
        let tensor = self
            .checkpoint
            .tensor_of_shape(&format!("{path}.weight"), &shape)?;
        Ok(Linear {
            weight: PackedMatrix::new(tensor)?,
            bias: None,
        })
    }

    fn norm(&self, path: &str) -> Result<Norm> {
        let size = self.config.d_model;
        Ok(Norm {
            size,
            weight: Some(self.floats(path, &[size])?.to_vec1()?),
            bias: None,
            subtracts_mean: false,
            epsilon: self.config.layer_norm_epsilon,
        })
    }

    fn floats(&self, path: &str, shape: &[usize]) -> Result<Tensor> {
        let tensor = self
            .checkpoint
            .tensor_of_shape(&format!("{path}.weight"), shape)?;
        Ok(tensor.to_dtype(DType::F32)?)
    }
}
