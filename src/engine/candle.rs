//! The back end on candle's tensors, in f32, for GPUs.

use super::decoder::{
    Activation, AttentionConfig, Backend, KeysAndValues, Linear, Norm, Rescaling, Segment,
};
use anyhow::{Result, ensure};
use candle_core::{D, DType, Device, Tensor};

/// Added to the score of a key that a query may not see.
const MASKED: f32 = -1e30;

pub struct CandleBackend {
    device: Device,
}

/// For each layer, the keys and values so far.
type KvCache = Vec<Option<KeysAndValues<Tensor>>>;

impl CandleBackend {
    pub fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
        }
    }

    /// All sequences' keys stand side by side. A query may see the earlier ones of its own
    /// sequence.
    fn causal_mask(
        &self,
        config: &AttentionConfig,
        layer: usize,
        attending: &[(&Segment<KvCache>, usize)],
    ) -> Result<Tensor> {
        let key_count: usize = attending.iter().map(|(segment, _)| segment.end()).sum();
        let mut mask = Vec::new();
        let mut first_key = 0;
        for (segment, query_count) in attending {
            for position in segment.end() - query_count..segment.end() {
                let own = config.visible_keys(layer, position, segment.end());
                let visible = first_key + own.start..first_key + own.end;
                mask.extend(
                    (0..key_count).map(|key| if visible.contains(&key) { 0.0 } else { MASKED }),
                );
            }
            first_key += segment.end();
        }
        Ok(Tensor::from_vec(mask, ((), key_count), &self.device)?)
    }
}

fn add_residual(output: Tensor, residual: Option<Tensor>) -> Result<Tensor> {
    Ok(match residual {
        Some(residual) => (residual + output)?,
        None => output,
    })
}

impl Backend for CandleBackend {
    type Activations = Tensor;
    type Matrix = Tensor;
    type Vector = Tensor;
    type KvCache = KvCache;
    type Float = f32;
    type Floats = Vec<f32>;

    fn load_matrix(&mut self, _name: &str, tensor: Tensor) -> Result<Tensor> {
        Ok(tensor.to_device(&self.device)?.to_dtype(DType::F32)?)
    }

    fn load_vector(&mut self, name: &str, tensor: Tensor) -> Result<Tensor> {
        self.load_matrix(name, tensor)
    }

    fn new_kv_cache(&self, config: &AttentionConfig, _capacity: usize) -> KvCache {
        vec![None; config.num_layers]
    }

    fn upload(&self, values: Vec<f64>, width: usize) -> Result<Tensor> {
        let values = values.into_iter().map(|value| value as f32).collect();
        Ok(Tensor::from_vec(values, ((), width), &self.device)?)
    }

    fn download(&self, input: Tensor) -> Result<Vec<f32>> {
        Ok(input.flatten_all()?.to_vec1()?)
    }

    fn embed(&self, table: &Tensor, ids: &[u32], residual: Option<Tensor>) -> Result<Tensor> {
        add_residual(self.select_rows(table, ids)?, residual)
    }

    fn select_rows(&self, input: &Tensor, rows: &[u32]) -> Result<Tensor> {
        Ok(input.index_select(&Tensor::new(rows, &self.device)?, 0)?)
    }

    fn add(&self, input: Tensor, residual: Tensor) -> Result<Tensor> {
        Ok((residual + input)?)
    }

    fn rescale(&self, input: Tensor, rescaling: Rescaling) -> Result<Tensor> {
        Ok(match rescaling {
            Rescaling::Times(factor) => (input * factor)?,
            Rescaling::SoftCap(cap) => ((input / cap)?.tanh()? * cap)?,
        })
    }

    fn norm(&self, input: &Tensor, norm: &Norm<Tensor>) -> Result<Tensor> {
        let mut output = input.reshape(((), norm.size))?;
        if norm.subtracts_mean {
            output = output.broadcast_sub(&output.mean_keepdim(1)?)?;
        }
        let variance = output.sqr()?.mean_keepdim(1)?;
        let scale = (variance + f64::from(norm.epsilon))?.sqrt()?.recip()?;
        output = output.broadcast_mul(&scale)?;
        if let Some(weight) = &norm.weight {
            output = output.broadcast_mul(weight)?;
        }
        if let Some(bias) = &norm.bias {
            output = output.broadcast_add(bias)?;
        }
        Ok(output.reshape(input.shape())?)
    }

    fn linear(
        &self,
        input: &Tensor,
        linear: &Linear<Tensor, Tensor>,
        residual: Option<Tensor>,
    ) -> Result<Tensor> {
        let mut output = input.matmul(&linear.weight.t()?)?;
        if let Some(bias) = &linear.bias {
            output = output.broadcast_add(bias)?;
        }
        add_residual(output, residual)
    }

    fn activate(
        &self,
        input: Tensor,
        function: Activation,
        factor: Option<Tensor>,
    ) -> Result<Tensor> {
        let output = match function {
            Activation::Relu => input.relu()?,
            Activation::Gelu => input.gelu_erf()?,
            Activation::GeluTanh => input.gelu()?,
            Activation::Silu => input.silu()?,
        };
        Ok(match factor {
            Some(factor) => (output * factor)?,
            None => output,
        })
    }

    fn rope(&self, input: Tensor, head_dim: usize, cos_sin: &Tensor) -> Result<Tensor> {
        let (rows, rotated_dims) = cos_sin.dims2()?;
        let half = rotated_dims / 2;
        let heads = input.reshape((rows, (), head_dim))?;
        let x = heads.narrow(2, 0, half)?;
        let y = heads.narrow(2, half, half)?;
        let cos = cos_sin.unsqueeze(1)?.narrow(2, 0, half)?;
        let sin = cos_sin.unsqueeze(1)?.narrow(2, half, half)?;
        let rotated_x = (x.broadcast_mul(&cos)? - y.broadcast_mul(&sin)?)?;
        let rotated_y = (y.broadcast_mul(&cos)? + x.broadcast_mul(&sin)?)?;
        let rest = heads.narrow(2, rotated_dims, head_dim - rotated_dims)?;
        Ok(Tensor::cat(&[rotated_x, rotated_y, rest], 2)?.reshape(input.shape())?)
    }

    fn append_kv(
        &self,
        _config: &AttentionConfig,
        layer: usize,
        new: KeysAndValues<Tensor>,
        segments: &mut [Segment<KvCache>],
    ) -> Result<()> {
        let mut first_row = 0;
        for index in 0..segments.len() {
            let segment = &segments[index];
            let row_count = segment.tokens.len();
            if row_count == 0 {
                continue;
            }
            let mut keys = new.keys.narrow(0, first_row, row_count)?;
            let mut values = new.values.narrow(0, first_row, row_count)?;
            let source = &segments[segment.prefix_source.unwrap_or(index)];
            if let Some(earlier) = &source.kv_cache[layer] {
                keys = Tensor::cat(&[earlier.keys.narrow(0, 0, segment.start)?, keys], 0)?;
                values = Tensor::cat(&[earlier.values.narrow(0, 0, segment.start)?, values], 0)?;
            }
            segments[index].kv_cache[layer] = Some(KeysAndValues { keys, values });
            first_row += row_count;
        }
        Ok(())
    }

    fn attention(
        &self,
        config: &AttentionConfig,
        layer: usize,
        queries: &Tensor,
        segments: &[Segment<KvCache>],
        query_counts: &[usize],
    ) -> Result<Tensor> {
        let AttentionConfig {
            num_heads,
            num_kv_heads,
            head_dim,
            ..
        } = *config;
        ensure!(
            config.is_causal && config.position_bias.is_none(),
            "this back end has only causal attention"
        );
        let rows = queries.dim(0)?;
        // From (token, head × dimension) to (head, token, dimension).
        let by_head = |tensor: Tensor| {
            let split = tensor.reshape((tensor.dim(0)?, (), head_dim))?;
            split.transpose(0, 1)?.contiguous()
        };

        let mut attending: Vec<_> = segments.iter().zip(query_counts.iter().copied()).collect();
        attending.retain(|&(_, query_count)| query_count > 0);
        let (keys, values): (Vec<_>, Vec<_>) = attending
            .iter()
            .flat_map(|(segment, _)| &segment.kv_cache[layer])
            .map(|cached| (&cached.keys, &cached.values))
            .unzip();
        let keys = by_head(Tensor::cat(&keys, 0)?)?;
        let values = by_head(Tensor::cat(&values, 0)?)?;

        // The query heads that share a key head run as one matrix.
        let scaled_queries = by_head((queries / config.score_divisor)?)?;
        let mut scores = scaled_queries
            .reshape((num_kv_heads, (), head_dim))?
            .matmul(&keys.t()?)?
            .reshape((num_heads, rows, ()))?;
        if let Some(cap) = config.score_cap {
            scores = self.rescale(scores, Rescaling::SoftCap(cap))?;
        }
        let scores = scores.broadcast_add(&self.causal_mask(config, layer, &attending)?)?;
        let maxima = scores.max_keepdim(D::Minus1)?;
        let numerators = scores.broadcast_sub(&maxima)?.exp()?;
        let output = numerators
            .reshape((num_kv_heads, config.heads_per_kv_head() * rows, ()))?
            .matmul(&values)?
            .reshape((num_heads, rows, head_dim))?
            .broadcast_div(&numerators.sum_keepdim(D::Minus1)?)?;
        Ok(output.transpose(0, 1)?.reshape(queries.shape())?)
    }
}
