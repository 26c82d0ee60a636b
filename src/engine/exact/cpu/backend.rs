//! The back end in f32.

use super::activations::{Activations, for_each_row};
use super::attention::AttentionKernel;
use super::draft::{self, DraftInstructions};
use super::rowwise::{ActivationKernel, NormKernel, RescalingKernel, RopeKernel};
use super::{Instructions, KvCache, PackedMatrix, math, matmul};
use crate::engine::exact::decoder::{
    Activation, AttentionConfig, Backend, KeysAndValues, Linear, Norm, Rescaling, Segment,
};
use crate::engine::loading::quantized::QuantizedMatrix;
use anyhow::Result;
use candle_core::{DType, Tensor};
use rayon::prelude::*;

const ATTENTION_TOKENS_PER_TASK: usize = 24;
/// With fewer rows, rounding the weights costs more than it saves.
const MIN_DRAFT_ROWS: usize = 32;

#[derive(Clone, Copy)]
pub struct CpuBackend {
    pub instructions: Instructions,
    draft: Option<DraftInstructions>,
}

impl CpuBackend {
    pub fn new(instructions: Instructions) -> Self {
        Self {
            instructions,
            draft: None,
        }
    }

    /// A back end that reads the same weights, and multiplies in 16-bit integers.
    pub fn as_draft(&self, draft: DraftInstructions) -> Self {
        Self {
            instructions: self.instructions,
            draft: Some(draft),
        }
    }
}

impl Backend for CpuBackend {
    type Activations = Activations;
    type Matrix = PackedMatrix;
    type Vector = Vec<f32>;
    type KvCache = KvCache;
    type Float = f32;
    type Floats = Activations;

    fn load_matrix(&mut self, _name: &str, tensor: Tensor) -> Result<PackedMatrix> {
        PackedMatrix::new(tensor)
    }

    fn load_quantized(&mut self, _name: &str, matrix: QuantizedMatrix) -> Result<PackedMatrix> {
        PackedMatrix::quantized(&matrix)
    }

    fn load_vector(&mut self, _name: &str, tensor: Tensor) -> Result<Vec<f32>> {
        Ok(tensor.to_dtype(DType::F32)?.to_vec1()?)
    }

    fn new_kv_cache(&self, config: &AttentionConfig, capacity: usize) -> KvCache {
        KvCache::new(config, capacity)
    }

    fn upload(&self, values: Vec<f64>, width: usize) -> Result<Activations> {
        let values: Vec<_> = values.into_iter().map(|value| value as f32).collect();
        Ok(Activations::new(&values, width))
    }

    fn download(&self, input: Activations) -> Result<Activations> {
        Ok(input)
    }

    fn embed(&self, table: &PackedMatrix, ids: &[u32]) -> Result<Activations> {
        let mut output = Activations::recycled(ids.len(), table.inputs);
        for_each_row(&mut output, &|index, row| {
            row.copy_from_slice(&table.row(ids[index] as usize));
        });
        Ok(output)
    }

    fn select_rows(&self, input: &Activations, rows: &[u32]) -> Result<Activations> {
        let mut output = Activations::recycled(rows.len(), input.width);
        for_each_row(&mut output, &|index, row| {
            row.copy_from_slice(input.row(rows[index] as usize));
        });
        Ok(output)
    }

    fn add(&self, input: Activations, mut residual: Activations) -> Result<Activations> {
        for_each_row(&mut residual, &|index, row| {
            math::add_to(row, input.row(index));
        });
        Ok(residual)
    }

    fn rescale(&self, mut input: Activations, rescaling: Rescaling) -> Result<Activations> {
        for_each_row(&mut input, &|_, row| {
            self.instructions.run(RescalingKernel { row, rescaling });
        });
        Ok(input)
    }

    fn norm(&self, input: &Activations, norm: &Norm<Vec<f32>>) -> Result<Activations> {
        let mut output = Activations::recycled(input.row_count(), input.width);
        for_each_row(&mut output, &|index, output| {
            let inputs = input.row(index).chunks(norm.size);
            for (input, output) in inputs.zip(output.chunks_mut(norm.size)) {
                self.instructions.run(NormKernel {
                    input,
                    output,
                    norm,
                });
            }
        });
        Ok(output)
    }

    fn linear(
        &self,
        input: &Activations,
        linear: &Linear<PackedMatrix, Vec<f32>>,
        residual: Option<Activations>,
    ) -> Result<Activations> {
        let bias = linear.bias.as_deref();
        let matrix = &linear.weight;
        Ok(match self.draft {
            Some(instructions) if input.row_count() >= MIN_DRAFT_ROWS => {
                draft::linear(instructions, input, matrix, bias, residual)
            }
            _ => matmul::linear(self.instructions, input, matrix, bias, residual),
        })
    }

    fn activate(
        &self,
        mut input: Activations,
        function: Activation,
        factor: Option<Activations>,
    ) -> Result<Activations> {
        for_each_row(&mut input, &|index, row| {
            let factor = factor.as_ref().map(|factor| factor.row(index));
            self.instructions.run(ActivationKernel {
                row,
                function,
                factor,
            });
        });
        Ok(input)
    }

    fn rope(
        &self,
        mut input: Activations,
        head_dim: usize,
        cos_sin: &Activations,
    ) -> Result<Activations> {
        for_each_row(&mut input, &|index, row| {
            let cos_sin = cos_sin.row(index);
            self.instructions.run(RopeKernel {
                row,
                head_dim,
                cos_sin,
            });
        });
        Ok(input)
    }

    fn append_kv(
        &self,
        config: &AttentionConfig,
        layer: usize,
        new: KeysAndValues<Activations>,
        segments: &mut [Segment<KvCache>],
    ) -> Result<()> {
        let spans: Vec<_> = segments
            .iter()
            .map(|segment| (segment.positions(), segment.prefix_source))
            .collect();
        // A prefix is copied from an earlier segment, so only the heads can run in parallel.
        let mut caches_by_head: Vec<_> = (0..config.num_kv_heads).map(|_| Vec::new()).collect();
        for segment in segments {
            for (caches, cache) in caches_by_head
                .iter_mut()
                .zip(segment.kv_cache.heads_mut(layer))
            {
                caches.push(cache);
            }
        }
        caches_by_head
            .into_par_iter()
            .enumerate()
            .for_each(|(head, mut caches)| {
                let columns = head * config.head_dim..(head + 1) * config.head_dim;
                let mut rows = 0..;
                for (segment, (positions, prefix_source)) in spans.iter().enumerate() {
                    let (earlier, rest) = caches.split_at_mut(segment);
                    let cache = &mut rest[0];
                    if let Some(source) = *prefix_source {
                        cache.copy_prefix(&earlier[source], positions.start);
                    }
                    for (position, row) in positions.clone().zip(&mut rows) {
                        let key = &new.keys.row(row)[columns.clone()];
                        let value = &new.values.row(row)[columns.clone()];
                        cache.store(position, key, value);
                    }
                }
            });
        Ok(())
    }

    fn attention(
        &self,
        config: &AttentionConfig,
        layer: usize,
        queries: &Activations,
        segments: &[Segment<KvCache>],
        query_counts: &[usize],
    ) -> Result<Activations> {
        let mut output = Activations::recycled(queries.row_count(), queries.width);
        let mut unread = &queries[..];
        let mut unwritten = &mut output[..];
        let mut tasks = Vec::new();
        for (segment, query_count) in segments.iter().zip(query_counts) {
            let start = segment.start_of_last(*query_count);
            let end = start + query_count;
            for first_position in (start..end).step_by(ATTENTION_TOKENS_PER_TASK) {
                let tokens = ATTENTION_TOKENS_PER_TASK.min(end - first_position);
                let length = tokens * queries.width;
                let last_position = first_position + tokens - 1;
                tasks.push(AttentionKernel {
                    config,
                    kv_cache: segment.kv_cache,
                    layer,
                    first_position,
                    key_count: config.visible_keys(layer, last_position, segment.end()).end,
                    queries: unread.split_off(..length).expect("one row a query"),
                    output: unwritten.split_off_mut(..length).expect("one row a query"),
                });
            }
        }
        tasks
            .into_par_iter()
            .with_max_len(1)
            .for_each(|task| self.instructions.run(task));
        Ok(output)
    }
}
