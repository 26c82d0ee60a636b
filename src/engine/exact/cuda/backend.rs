//! The back end: in f32, as a draft of that, or in f64.

use super::attention::{Attention, Tile};
use super::gpu::Gpu;
use super::kernels::{Blocks, Float, Kernels};
use super::kv_pages::KvPages;
use super::linear;
use super::matrix::{Format, Matrix, QUAD};
use super::rows::{Halves, Rows, Split};
use super::tensor_cores::TensorCores;
use crate::engine::exact::decoder::{
    Activation, AttentionConfig, Backend, KeysAndValues, Linear, Norm, Rescaling, Segment,
};
use crate::engine::exact::kv_slots::KvCache;
use anyhow::Result;
use candle_core::{DType, Tensor};
use cudarc::driver::CudaSlice;
use std::collections::HashSet;
use std::sync::{Arc, Mutex};

/// It takes one step at a time.
pub struct CudaBackend<F> {
    kernels: Arc<Kernels>,
    /// A draft shares its KV caches with f32.
    attention: Arc<Mutex<Attention<F>>>,
    /// Of the matrices that it loaded.
    formats: HashSet<Format>,
    /// None unless it is a draft.
    tensor_cores: Option<TensorCores>,
}

impl CudaBackend<f32> {
    pub fn new(gpu: &Arc<Gpu>, config: &AttentionConfig) -> Result<Self> {
        Self::keeping(config.num_layers, gpu, config)
    }

    /// None unless all the matrices have one format that the tensor cores take.
    pub fn as_draft(&self, split: Split) -> Result<Option<Self>> {
        let [&format] = Vec::from_iter(&self.formats)[..] else {
            return Ok(None);
        };
        let tensor_cores = TensorCores::for_weights(self.gpu(), format, split)?;
        Ok(tensor_cores.map(|tensor_cores| Self {
            kernels: self.kernels.clone(),
            attention: self.attention.clone(),
            formats: self.formats.clone(),
            tensor_cores: Some(tensor_cores),
        }))
    }
}

impl CudaBackend<f64> {
    /// It keeps only the current layer's keys and values, so each step must be whole sequences.
    pub fn in_f64(gpu: &Arc<Gpu>, config: &AttentionConfig) -> Result<Self> {
        Self::keeping(1, gpu, config)
    }
}

impl<F: Float> CudaBackend<F> {
    fn keeping(layers: usize, gpu: &Arc<Gpu>, config: &AttentionConfig) -> Result<Self> {
        let tile = Tile::largest_that_fits::<F>(gpu, config.head_dim)?;
        let attention = Attention::new(tile, KvPages::new(config, layers));
        Ok(Self {
            kernels: Kernels::compile::<F>(gpu, config.head_dim, tile.size)?.into(),
            attention: Mutex::new(attention).into(),
            formats: HashSet::new(),
            tensor_cores: None,
        })
    }

    fn gpu(&self) -> &Gpu {
        &self.kernels.gpu
    }

    /// None unless this is a draft.
    fn halves_for(&self, rows: &Rows<F>) -> Result<Option<Halves>> {
        let allocate = |cores: &TensorCores| {
            Halves::allocate(self.gpu(), rows.length(), cores.format, cores.split)
        };
        self.tensor_cores.as_ref().map(allocate).transpose()
    }

    /// Room for as many values as `like` has, which only a product will read.
    fn product_input(&self, like: &Rows<F>) -> Result<Rows<F>> {
        match self.halves_for(like)? {
            None => Rows::allocate(self.gpu(), like.count, like.width),
            halves => Ok(Rows {
                values: None,
                halves,
                ..*like
            }),
        }
    }

    fn split(&self, input: &Rows<F>) -> Result<Rows<F>> {
        let output = self.product_input(input)?;
        let quads = input.length() / QUAD;
        self.kernels
            .for_each("split", quads, &[input.values()?, &output.as_output()])?;
        Ok(output)
    }
}

impl<F: Float> Backend for CudaBackend<F> {
    type Activations = Rows<F>;
    type Matrix = Matrix;
    type Vector = CudaSlice<f32>;
    type KvCache = KvCache;
    type Float = F;
    type Floats = Vec<F>;

    fn load_matrix(&mut self, name: &str, tensor: Tensor) -> Result<Matrix> {
        let matrix = Matrix::upload(self.gpu(), name, tensor)?;
        self.formats.insert(matrix.format);
        Ok(matrix)
    }

    fn load_vector(&mut self, _name: &str, tensor: Tensor) -> Result<CudaSlice<f32>> {
        self.gpu().upload(&tensor.to_dtype(DType::F32)?.to_vec1()?)
    }

    fn new_kv_cache(&self, _config: &AttentionConfig, capacity: usize) -> KvCache {
        Vec::with_capacity(capacity)
    }

    fn upload(&self, values: Vec<f64>, width: usize) -> Result<Rows<F>> {
        let values: Vec<_> = values.into_iter().map(F::nearest_to).collect();
        Ok(Rows::of(self.gpu().upload(&values)?, width))
    }

    fn download(&self, input: Rows<F>) -> Result<Vec<F>> {
        self.gpu().download(input.values()?)
    }

    fn embed(&self, table: &Matrix, ids: &[u32]) -> Result<Rows<F>> {
        let output = Rows::allocate(self.gpu(), ids.len(), table.inputs)?;
        let row_quads = table.inputs / QUAD;
        let ids = self.gpu().upload(ids)?;
        self.kernels.for_each(
            "embed",
            output.length() / QUAD,
            &[
                &table.bytes,
                &table.format,
                &row_quads,
                &ids,
                output.values()?,
            ],
        )?;
        Ok(output)
    }

    fn select_rows(&self, input: &Rows<F>, rows: &[u32]) -> Result<Rows<F>> {
        let output = Rows::allocate(self.gpu(), rows.len(), input.width)?;
        let rows = self.gpu().upload(rows)?;
        self.kernels.for_each(
            "select_rows",
            output.length(),
            &[input.values()?, &input.width, &rows, output.values()?],
        )?;
        Ok(output)
    }

    fn add(&self, input: Rows<F>, residual: Rows<F>) -> Result<Rows<F>> {
        self.kernels.for_each(
            "add",
            input.length(),
            &[input.values()?, residual.values()?],
        )?;
        Ok(residual.for_changing())
    }

    fn rescale(&self, input: Rows<F>, rescaling: Rescaling) -> Result<Rows<F>> {
        let (kernel, number) = match rescaling {
            Rescaling::Times(factor) => ("multiply", factor),
            Rescaling::SoftCap(cap) => ("cap", cap),
        };
        self.kernels
            .for_each(kernel, input.length(), &[input.values()?, &number])?;
        Ok(input.for_changing())
    }

    fn norm(&self, input: &Rows<F>, norm: &Norm<CudaSlice<f32>>) -> Result<Rows<F>> {
        let mut output = Rows::allocate(self.gpu(), input.count, input.width)?;
        output.halves = self.halves_for(input)?;
        let blocks = Blocks {
            grid: [input.length() / norm.size, 1, 1],
            shared_bytes: norm.size * size_of::<F>(),
        };
        self.kernels.launch(
            "norm_rows",
            blocks,
            &[
                input.values()?,
                &norm.size,
                &norm.weight.as_ref(),
                &norm.bias.as_ref(),
                &norm.subtracts_mean,
                &f64::from(norm.epsilon),
                &output.as_output(),
            ],
        )?;
        Ok(output)
    }

    fn linear(
        &self,
        input: &Rows<F>,
        linear: &Linear<Matrix, CudaSlice<f32>>,
        residual: Option<Rows<F>>,
    ) -> Result<Rows<F>> {
        let has_residual = residual.is_some();
        if self.tensor_cores.is_some() && input.halves.is_none() {
            return self.linear(&self.split(input)?, linear, residual);
        }
        let output = match residual {
            Some(residual) => residual.for_changing(),
            None => Rows::allocate(self.gpu(), input.count, linear.weight.outputs)?,
        };
        match self.tensor_cores.as_ref().zip(input.halves.as_ref()) {
            Some((cores, halves)) => {
                cores.multiply(halves, linear, output.values()?, has_residual)?
            }
            None => linear::multiply(&self.kernels, input, linear, &output, has_residual)?,
        }
        Ok(output)
    }

    fn activate(
        &self,
        input: Rows<F>,
        function: Activation,
        factor: Option<Rows<F>>,
    ) -> Result<Rows<F>> {
        let output = self.product_input(&input)?;
        let factor = factor.as_ref().map(Rows::values).transpose()?;
        self.kernels.for_each(
            "activate",
            input.length() / QUAD,
            &[
                input.values()?,
                &(function as usize),
                &factor,
                &output.as_output(),
            ],
        )?;
        Ok(output)
    }

    fn rope(&self, input: Rows<F>, head_dim: usize, cos_sin: &Rows<F>) -> Result<Rows<F>> {
        let heads_per_row = input.width / head_dim;
        let pairs_per_head = cos_sin.width / 2;
        self.kernels.for_each(
            "rope",
            input.count * heads_per_row * pairs_per_head,
            &[
                input.values()?,
                &heads_per_row,
                cos_sin.values()?,
                &pairs_per_head,
            ],
        )?;
        Ok(input.for_changing())
    }

    fn append_kv(
        &self,
        _config: &AttentionConfig,
        layer: usize,
        new: KeysAndValues<Rows<F>>,
        segments: &mut [Segment<KvCache>],
    ) -> Result<()> {
        let mut attention = self.attention.lock().expect("never poisoned");
        if layer == 0 {
            attention.begin_step(self.gpu(), segments)?;
        }
        attention.store(&self.kernels, layer, new)
    }

    fn attention(
        &self,
        config: &AttentionConfig,
        layer: usize,
        queries: &Rows<F>,
        segments: &[Segment<KvCache>],
        query_counts: &[usize],
    ) -> Result<Rows<F>> {
        let output = self.product_input(queries)?;
        let mut attention = self.attention.lock().expect("never poisoned");
        attention.plan(self.gpu(), config, segments, query_counts)?;
        attention.attend(&self.kernels, config, layer, queries, &output)?;
        Ok(output)
    }
}
