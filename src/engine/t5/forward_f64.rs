//! T5 in f64, which breaks near-ties and gives likelihoods. candle-transformers cannot: at any
//! precision it sums its norms in f32, in an order that depends on the CPU.

use super::Stack;
use anyhow::{Context, Result};
use candle_core::{D, DType, Device, Module, Tensor};
use candle_transformers::models::t5::Config;
use std::collections::HashMap;

pub struct T5InF64 {
    pub config: Config,
    /// The name of the token embedding.
    pub embedding: &'static str,
    /// No greedy choice depends on it, but a likelihood does.
    pub logit_scale: f64,
    /// As candle-transformers is given them, with one row of position bias a distance.
    pub tensors: HashMap<String, Tensor>,
}

impl T5InF64 {
    /// The logits after one input of the decoder.
    pub fn next_logits(&self, prompt: &[u32], decoder_input: &[u32]) -> Result<Vec<f64>> {
        let prefixes: Vec<_> = (1..=decoder_input.len())
            .map(|length| decoder_input[..length].to_vec())
            .collect();
        let decoded = self.decode(&prefixes, &self.encode(prompt)?)?;
        self.logits(&decoded.narrow(0, prefixes.len() - 1, 1)?)
    }

    /// The logits after each input of the decoder, row after row. Every prefix of an input must be
    /// among them.
    pub fn logits_after_each(&self, prompt: &[u32], inputs: &[Vec<u32>]) -> Result<Vec<f64>> {
        self.logits(&self.decode(inputs, &self.encode(prompt)?)?)
    }

    fn logits(&self, decoded: &Tensor) -> Result<Vec<f64>> {
        let lm_head = if self.config.tie_word_embeddings {
            self.embedding
        } else {
            "lm_head"
        };
        let logits = (self.linear(lm_head, decoded)? * self.logit_scale)?;
        Ok(logits.flatten_all()?.to_vec1()?)
    }

    fn encode(&self, tokens: &[u32]) -> Result<Tensor> {
        let positions: Vec<_> = (0..tokens.len()).collect();
        let bias = self.position_bias(Stack::Encoder, &positions, |_, _| true)?;
        let mut hidden = self.embed(self.embedding, tokens)?;
        for block in 0..self.config.num_layers {
            let path = format!("encoder.block.{block}.layer");
            hidden = self.self_attention(&format!("{path}.0"), &hidden, &bias)?;
            hidden = self.feed_forward(&format!("{path}.1"), &hidden)?;
        }
        self.norm("encoder.final_layer_norm", &hidden)
    }

    /// One row for the last token of each input, which attends to the input's own prefixes.
    fn decode(&self, inputs: &[Vec<u32>], encoded: &Tensor) -> Result<Tensor> {
        let positions: Vec<_> = inputs.iter().map(|input| input.len() - 1).collect();
        let is_visible = |query: usize, key: usize| inputs[query].starts_with(&inputs[key]);
        let bias = self.position_bias(Stack::Decoder, &positions, is_visible)?;
        let last_tokens: Vec<_> = inputs.iter().map(|input| input[input.len() - 1]).collect();
        let mut hidden = self.embed(self.embedding, &last_tokens)?;
        for block in 0..self
            .config
            .num_decoder_layers
            .unwrap_or(self.config.num_layers)
        {
            let path = format!("decoder.block.{block}.layer");
            hidden = self.self_attention(&format!("{path}.0"), &hidden, &bias)?;
            hidden = self.cross_attention(&format!("{path}.1"), &hidden, encoded)?;
            hidden = self.feed_forward(&format!("{path}.2"), &hidden)?;
        }
        self.norm("decoder.final_layer_norm", &hidden)
    }

    fn self_attention(&self, layer: &str, hidden: &Tensor, bias: &Tensor) -> Result<Tensor> {
        let normed = self.norm(&format!("{layer}.layer_norm"), hidden)?;
        let path = format!("{layer}.SelfAttention");
        Ok((hidden + self.attention(&path, &normed, &normed, Some(bias))?)?)
    }

    fn cross_attention(&self, layer: &str, hidden: &Tensor, encoded: &Tensor) -> Result<Tensor> {
        let normed = self.norm(&format!("{layer}.layer_norm"), hidden)?;
        let path = format!("{layer}.EncDecAttention");
        Ok((hidden + self.attention(&path, &normed, encoded, None)?)?)
    }

    fn feed_forward(&self, layer: &str, hidden: &Tensor) -> Result<Tensor> {
        let normed = self.norm(&format!("{layer}.layer_norm"), hidden)?;
        let linear = |name, input| self.linear(&format!("{layer}.DenseReluDense.{name}"), input);
        let kind = &self.config.feed_forward_proj;
        let activated = if kind.gated {
            (kind.activation.forward(&linear("wi_0", &normed)?)? * linear("wi_1", &normed)?)?
        } else {
            kind.activation.forward(&linear("wi", &normed)?)?
        };
        Ok((hidden + linear("wo", &activated)?)?)
    }

    fn attention(
        &self,
        path: &str,
        query_input: &Tensor,
        kv_input: &Tensor,
        bias: Option<&Tensor>,
    ) -> Result<Tensor> {
        let heads = |name: &str, input: &Tensor| -> Result<Tensor> {
            let projected = self.linear(&format!("{path}.{name}"), input)?;
            let split = projected.reshape((input.dim(0)?, (), self.config.d_kv))?;
            Ok(split.transpose(0, 1)?.contiguous()?)
        };
        let mut scores = heads("q", query_input)?.matmul(&heads("k", kv_input)?.t()?)?;
        if let Some(bias) = bias {
            scores = (scores + bias)?;
        }
        let weights = candle_nn::ops::softmax(&scores, D::Minus1)?;
        let attended = weights.matmul(&heads("v", kv_input)?)?;
        self.linear(
            &format!("{path}.o"),
            &attended.transpose(0, 1)?.flatten_from(1)?,
        )
    }

    /// For each head, query and key. It also hides the keys that a query must not see.
    fn position_bias(
        &self,
        stack: Stack,
        positions: &[usize],
        is_visible: impl Fn(usize, usize) -> bool,
    ) -> Result<Tensor> {
        let length = positions.len();
        let per_direction = self.config.relative_attention_num_buckets / 2;
        let mut table_rows = Vec::new();
        let mut mask = Vec::new();
        for query in 0..length {
            for key in 0..length {
                let is_forward = positions[key] > positions[query];
                let distance = positions[query].abs_diff(positions[key]);
                let bucket = distance.min(per_direction - 1);
                table_rows.push((usize::from(is_forward) * per_direction + bucket) as u32);
                let is_hidden = !is_visible(query, key);
                mask.push(if is_hidden { f64::NEG_INFINITY } else { 0.0 });
            }
        }
        let stack_name = match stack {
            Stack::Encoder => "encoder",
            Stack::Decoder => "decoder",
        };
        let table = format!("{stack_name}.block.0.layer.0.SelfAttention.relative_attention_bias");
        let bias = self.embed(&table, &table_rows)?.t()?;
        let masked = bias.broadcast_add(&Tensor::new(mask, &Device::Cpu)?)?;
        Ok(masked.reshape(((), length, length))?)
    }

    fn embed(&self, name: &str, rows: &[u32]) -> Result<Tensor> {
        let selected = self
            .weight(name)?
            .index_select(&Tensor::new(rows, &Device::Cpu)?, 0)?;
        Ok(selected.to_dtype(DType::F64)?)
    }

    fn linear(&self, name: &str, input: &Tensor) -> Result<Tensor> {
        let weight = self.weight(name)?.to_dtype(DType::F64)?;
        Ok(input.matmul(&weight.t()?)?)
    }

    /// RMS norm.
    fn norm(&self, name: &str, input: &Tensor) -> Result<Tensor> {
        let weight = self.weight(name)?.to_dtype(DType::F64)?;
        let mean_square = input.sqr()?.mean_keepdim(1)?;
        let rms = (mean_square + self.config.layer_norm_epsilon)?.sqrt()?;
        Ok(input.broadcast_div(&rms)?.broadcast_mul(&weight)?)
    }

    fn weight(&self, name: &str) -> Result<&Tensor> {
        let tensor = self.tensors.get(&format!("{name}.weight"));
        tensor.with_context(|| format!("the checkpoint lacks {name}"))
    }
}
