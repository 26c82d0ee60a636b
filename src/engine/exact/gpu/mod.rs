//! The back end on candle's tensors, in f32, for GPUs.

mod attention;
mod kv_pool;

use crate::engine::exact::decoder::{
    Activation, AttentionConfig, Backend, KeysAndValues, Linear, Norm, Rescaling, Segment,
};
use anyhow::{Context, Result, ensure};
use attention::{Batching, soft_cap};
use candle_core::{DType, Device, Tensor};
use kv_pool::{KvCache, KvPool};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Mutex;

/// It takes one step at a time.
pub struct CandleBackend {
    device: Device,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    pool: KvPool,
    step: Option<Step>,
}

/// What the layers of a step share.
struct Step {
    /// For each element of the step's keys or values, its row in the pool.
    pool_rows: Tensor,
    /// By the window, and by each segment's count of queries.
    batchings: HashMap<(Option<usize>, Vec<usize>), Batching>,
}

impl CandleBackend {
    pub fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
            state: Mutex::default(),
        }
    }
}

/// The GPU that this build was made for, if any. A missing one is an error, not a fallback.
pub fn gpu() -> Result<Option<Device>> {
    if cfg!(feature = "cuda") {
        Device::new_cuda(0)
            .map(Some)
            .context("cannot open the CUDA device")
    } else if cfg!(feature = "metal") {
        Device::new_metal(0)
            .map(Some)
            .context("cannot open the Metal device")
    } else {
        Ok(None)
    }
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

    fn new_kv_cache(&self, _config: &AttentionConfig, capacity: usize) -> KvCache {
        Vec::with_capacity(capacity)
    }

    fn upload(&self, values: Vec<f64>, width: usize) -> Result<Tensor> {
        let values = values.into_iter().map(|value| value as f32).collect();
        Ok(Tensor::from_vec(values, ((), width), &self.device)?)
    }

    fn download(&self, input: Tensor) -> Result<Vec<f32>> {
        Ok(input.flatten_all()?.to_vec1()?)
    }

    fn embed(&self, table: &Tensor, ids: &[u32]) -> Result<Tensor> {
        self.select_rows(table, ids)
    }

    fn select_rows(&self, input: &Tensor, rows: &[u32]) -> Result<Tensor> {
        Ok(input.index_select(&Tensor::new(rows, &self.device)?, 0)?)
    }

    fn add(&self, input: Tensor, residual: Tensor) -> Result<Tensor> {
        Ok((residual + input)?)
    }

    fn rescale(&self, input: Tensor, rescaling: Rescaling) -> Result<Tensor> {
        match rescaling {
            Rescaling::Times(factor) => Ok((input * factor)?),
            Rescaling::SoftCap(cap) => soft_cap(input, cap),
        }
    }

    fn norm(&self, input: &Tensor, norm: &Norm<Tensor>) -> Result<Tensor> {
        let mut output = input.reshape(((), norm.size))?;
        if norm.subtracts_mean {
            output = output.broadcast_sub(&output.mean_keepdim(1)?)?;
        }
        let weight = match &norm.weight {
            Some(weight) => weight.clone(),
            None => Tensor::ones(norm.size, DType::F32, &self.device)?,
        };
        output = candle_nn::ops::rms_norm(&output, &weight, norm.epsilon)?;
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
        match residual {
            Some(residual) => self.add(output, residual),
            None => Ok(output),
        }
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
        let cos = cos_sin.narrow(1, 0, half)?.contiguous()?;
        let sin = cos_sin.narrow(1, half, half)?.contiguous()?;
        // The step's rows count as one sequence.
        let heads = input.reshape((1, rows, (), head_dim))?;
        let rotated_part = heads.narrow(3, 0, rotated_dims)?.contiguous()?;
        let mut output = candle_nn::rotary_emb::rope_thd(&rotated_part, &cos, &sin)?;
        if rotated_dims < head_dim {
            let rest = heads.narrow(3, rotated_dims, head_dim - rotated_dims)?;
            output = Tensor::cat(&[output, rest], 3)?;
        }
        Ok(output.reshape(input.shape())?)
    }

    fn append_kv(
        &self,
        config: &AttentionConfig,
        layer: usize,
        new: KeysAndValues<Tensor>,
        segments: &mut [Segment<KvCache>],
    ) -> Result<()> {
        let State { pool, step } = &mut *self.state.lock().expect("never poisoned");
        if layer == 0 {
            let rows = pool.assign(config, &self.device, segments)?;
            let rows = Tensor::new(rows, &self.device)?.unsqueeze(1)?;
            *step = Some(Step {
                pool_rows: rows.broadcast_as(new.keys.shape())?.contiguous()?,
                batchings: HashMap::new(),
            });
        }
        let rows = &step.as_ref().context("no step has begun")?.pool_rows;
        let tables = &pool.tables[layer];
        tables.keys.scatter_set(rows, &new.keys, 0)?;
        Ok(tables.values.scatter_set(rows, &new.values, 0)?)
    }

    fn attention(
        &self,
        config: &AttentionConfig,
        layer: usize,
        queries: &Tensor,
        segments: &[Segment<KvCache>],
        query_counts: &[usize],
    ) -> Result<Tensor> {
        ensure!(
            config.is_causal && config.position_bias.is_none(),
            "this back end has only causal attention"
        );
        let State { pool, step } = &mut *self.state.lock().expect("never poisoned");
        let batchings = &mut step.as_mut().context("no step has begun")?.batchings;
        let batching = match batchings.entry((config.window(layer), query_counts.into())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(entry) => entry.insert(Batching::new(
                config,
                layer,
                segments,
                query_counts,
                &self.device,
            )?),
        };
        batching.attend(config, queries, &pool.tables[layer])
    }
}
