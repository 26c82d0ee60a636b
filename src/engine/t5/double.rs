//! T5 in f64, which settles close calls. candle-transformers cannot: at any precision it sums its
//! norms in f32, in an order that depends on the CPU.

use anyhow::{Context, Result};
use candle_core::{D, DType, Device, Module, Tensor};
use candle_transformers::models::t5::Config;
use std::collections::HashMap;

pub struct Double {
    pub config: Config,
    pub embedding: &'static str,
    /// As candle-transformers is given them, with one row of position bias a distance.
    pub tensors: HashMap<String, Tensor>,
}

impl Double {
    /// Up to a constant factor, which no choice depends on.
    pub fn next_logits(&self, prompt: &[u32], decoded: &[u32]) -> Result<Vec<f64>> {
        let state = self
            .stack(decoded, Some(&self.stack(prompt, None)?))?
            .narrow(0, decoded.len() - 1, 1)?;
        let head = if self.config.tie_word_embeddings {
            self.embedding
        } else {
            "lm_head"
        };
        Ok(self.project(&state, head)?.flatten_all()?.to_vec1()?)
    }

    fn stored(&self, name: &str) -> Result<&Tensor> {
        self.tensors
            .get(&format!("{name}.weight"))
            .with_context(|| format!("the checkpoint lacks {name}"))
    }

    fn look_up(&self, name: &str, rows: &[u32]) -> Result<Tensor> {
        Ok(self
            .stored(name)?
            .index_select(&Tensor::new(rows, &Device::Cpu)?, 0)?
            .to_dtype(DType::F64)?)
    }

    fn project(&self, rows: &Tensor, name: &str) -> Result<Tensor> {
        Ok(rows.matmul(&self.stored(name)?.to_dtype(DType::F64)?.t()?)?)
    }

    fn normalise(&self, rows: &Tensor, name: &str) -> Result<Tensor> {
        let spread = (rows.sqr()?.mean_keepdim(1)? + self.config.layer_norm_epsilon)?.sqrt()?;
        Ok(rows
            .broadcast_div(&spread)?
            .broadcast_mul(&self.stored(name)?.to_dtype(DType::F64)?)?)
    }

    /// The decoder if it is given the encoder's output, or else the encoder.
    fn stack(&self, tokens: &[u32], encoded: Option<&Tensor>) -> Result<Tensor> {
        let Config {
            num_layers,
            num_decoder_layers,
            ..
        } = self.config;
        let (side, blocks) = match encoded {
            Some(_) => ("decoder", num_decoder_layers.unwrap_or(num_layers)),
            None => ("encoder", num_layers),
        };
        let bias = self.position_bias(side, tokens.len())?;
        let mut state = self.look_up(self.embedding, tokens)?;
        for block in 0..blocks {
            let layer = |index: usize| format!("{side}.block.{block}.layer.{index}");
            let normal = |state: &Tensor, index| {
                self.normalise(state, &format!("{}.layer_norm", layer(index)))
            };
            let own = normal(&state, 0)?;
            state = (state
                + self.attend(
                    &format!("{}.SelfAttention", layer(0)),
                    &own,
                    &own,
                    Some(&bias),
                )?)?;
            if let Some(encoded) = encoded {
                let mixed = self.attend(
                    &format!("{}.EncDecAttention", layer(1)),
                    &normal(&state, 1)?,
                    encoded,
                    None,
                )?;
                state = (state + mixed)?;
            }
            let last = 1 + usize::from(encoded.is_some());
            state = (self.feed_forward(
                &format!("{}.DenseReluDense", layer(last)),
                &normal(&state, last)?,
            )? + state)?;
        }
        self.normalise(&state, &format!("{side}.final_layer_norm"))
    }

    /// For each head, query and key. The decoder's also hides later keys.
    fn position_bias(&self, side: &str, length: usize) -> Result<Tensor> {
        let one_way = self.config.relative_attention_num_buckets / 2;
        let pairs = || (0..length).flat_map(|query| (0..length).map(move |key| (query, key)));
        let row = |(query, key): (usize, usize)| {
            usize::from(key > query) * one_way + query.abs_diff(key).min(one_way - 1)
        };
        let rows = Vec::from_iter(pairs().map(|pair| row(pair) as u32));
        let bias = self.look_up(
            &format!("{side}.block.0.layer.0.SelfAttention.relative_attention_bias"),
            &rows,
        )?;
        let mask = pairs().map(|(query, key)| {
            if side == "decoder" && key > query {
                f64::NEG_INFINITY
            } else {
                0.0
            }
        });
        Ok(bias
            .t()?
            .broadcast_add(&Tensor::from_iter(mask, &Device::Cpu)?)?
            .reshape(((), length, length))?)
    }

    fn attend(
        &self,
        path: &str,
        asking: &Tensor,
        asked: &Tensor,
        bias: Option<&Tensor>,
    ) -> Result<Tensor> {
        let by_head = |rows: &Tensor, part: &str| {
            let heads = self.project(rows, &format!("{path}.{part}"))?.reshape((
                rows.dim(0)?,
                (),
                self.config.d_kv,
            ))?;
            anyhow::Ok(heads.transpose(0, 1)?.contiguous()?)
        };
        let mut scores = by_head(asking, "q")?.matmul(&by_head(asked, "k")?.t()?)?;
        if let Some(bias) = bias {
            scores = (scores + bias)?;
        }
        let mixed = candle_nn::ops::softmax(&scores, D::Minus1)?.matmul(&by_head(asked, "v")?)?;
        self.project(
            &mixed.transpose(0, 1)?.flatten_from(1)?,
            &format!("{path}.o"),
        )
    }

    fn feed_forward(&self, path: &str, rows: &Tensor) -> Result<Tensor> {
        let (kind, wide) = (&self.config.feed_forward_proj, |part| {
            self.project(rows, &format!("{path}.{part}"))
        });
        let active = if kind.gated {
            (kind.activation.forward(&wide("wi_0")?)? * wide("wi_1")?)?
        } else {
            kind.activation.forward(&wide("wi")?)?
        };
        self.project(&active, &format!("{path}.wo"))
    }
}
