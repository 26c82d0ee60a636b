//! Attention. All the sequences of a step are shared out among the blocks of one kernel.

use super::gpu::Gpu;
use super::kernels::{Blocks, Fields, Float, Kernels};
use super::kv_pages::KvPages;
use super::matrix::QUAD;
use super::rows::Rows;
use crate::engine::exact::cpu::lanes::LANES;
use crate::engine::exact::decoder::{AttentionConfig, KeysAndValues, Segment};
use crate::engine::exact::kv_slots::KvCache;
use anyhow::{Context, Result, ensure};
use cudarc::driver::CudaSlice;

const TILE_SIZES: [usize; 3] = [64, 32, 16];

/// How many queries and keys a block takes at a time.
#[derive(Clone, Copy)]
pub struct Tile {
    pub size: usize,
    /// Of `Shared` in attention.cu.
    shared_bytes: usize,
}

impl Tile {
    pub fn largest_that_fits<F>(gpu: &Gpu, head_dim: usize) -> Result<Self> {
        let padded_head = head_dim.next_multiple_of(QUAD * LANES) + QUAD;
        let tiles = TILE_SIZES.map(|size| Self {
            size,
            shared_bytes: size * (2 * padded_head + size + QUAD) * size_of::<F>(),
        });
        let room = gpu.shared_bytes_per_block()?;
        let fitting = tiles.into_iter().find(|tile| tile.shared_bytes < room);
        fitting.with_context(|| format!("heads of {head_dim} values are too large for this GPU"))
    }
}

/// As in attention.cu. A row is one head of one query, among the heads that share a key head.
#[derive(Clone, Copy, bytemuck::NoUninit)]
#[repr(C)]
struct Task {
    /// Where its sequence's queries start among those of the step, and its keys among the slots.
    first_query: u32,
    first_slot: u32,
    /// Of its sequence's first query.
    first_position: u32,
    first_row: u32,
    row_count: u32,
}

/// It takes one step at a time.
pub struct Attention<F> {
    tile: Tile,
    pages: KvPages<F>,
    step: Option<Step>,
}

/// What the layers of a step share.
struct Step {
    /// The addresses for the step's own tokens.
    new_slots: CudaSlice<u64>,
    /// Those for every position, sequence after sequence.
    all_slots: CudaSlice<u64>,
    /// For the last layer that attended, with each segment's count of queries.
    tasks: Option<(Vec<usize>, CudaSlice<u8>)>,
}

impl<F: Float> Attention<F> {
    pub fn new(tile: Tile, pages: KvPages<F>) -> Self {
        Self {
            tile,
            pages,
            step: None,
        }
    }

    pub fn begin_step(&mut self, gpu: &Gpu, segments: &mut [Segment<KvCache>]) -> Result<()> {
        let new_slots = self.pages.assign(gpu, segments)?;
        let all_slots = segments.iter().flat_map(|one| one.kv_cache.iter());
        let all_slots = self.pages.addresses(all_slots.map(|slot| slot.row));
        self.step = Some(Step {
            new_slots: gpu.upload(&new_slots)?,
            all_slots: gpu.upload(&all_slots)?,
            tasks: None,
        });
        Ok(())
    }

    pub fn store(
        &self,
        kernels: &Kernels,
        layer: usize,
        new: KeysAndValues<Rows<F>>,
    ) -> Result<()> {
        let step = self.step.as_ref().context("no step has begun")?;
        let offsets = self.pages.offsets(layer);
        kernels.launch(
            "store_keys_and_values",
            Blocks::grid([new.keys.count, 1, 1]),
            &[
                new.keys.values()?,
                new.values.values()?,
                &new.keys.width,
                &step.new_slots,
                &offsets.keys,
                &offsets.values,
            ],
        )
    }

    /// Shares the queries out, unless the last layer had the same.
    pub fn plan(
        &mut self,
        gpu: &Gpu,
        config: &AttentionConfig,
        segments: &[Segment<KvCache>],
        query_counts: &[usize],
    ) -> Result<()> {
        let step = self.step.as_mut().context("no step has begun")?;
        if matches!(&step.tasks, Some((counts, _)) if counts == query_counts) {
            return Ok(());
        }
        let mut tasks = Vec::new();
        let mut first_query = 0;
        let mut first_slot = 0;
        for (segment, &query_count) in segments.iter().zip(query_counts) {
            let rows = query_count * config.heads_per_kv_head();
            tasks.extend((0..rows).step_by(self.tile.size).map(|first_row| Task {
                first_query,
                first_slot,
                first_position: segment.start_of_last(query_count) as u32,
                first_row: first_row as u32,
                row_count: self.tile.size.min(rows - first_row) as u32,
            }));
            first_query += query_count as u32;
            first_slot += segment.kv_cache.len() as u32;
        }
        step.tasks = Some((
            query_counts.into(),
            gpu.upload(bytemuck::cast_slice(&tasks))?,
        ));
        Ok(())
    }

    /// Into `output`. Only a draft's has halves, and it need not keep the CPU's order.
    pub fn attend(
        &self,
        kernels: &Kernels,
        config: &AttentionConfig,
        layer: usize,
        queries: &Rows<F>,
        output: &Rows<F>,
    ) -> Result<()> {
        ensure!(
            config.is_causal && config.position_bias.is_none(),
            "this back end has only causal attention"
        );
        let step = self.step.as_ref().context("no step has begun")?;
        let (_, tasks) = step.tasks.as_ref().context("the step has no plan")?;
        let offsets = self.pages.offsets(layer);
        let window = config.window(layer).unwrap_or(usize::MAX);
        let attention = Fields::of(&[
            queries.values()?,
            tasks,
            &step.all_slots,
            &offsets.keys,
            &offsets.values,
            &config.heads_per_kv_head(),
            &window.min(step.all_slots.len()),
            &config.score_divisor,
            &config.score_cap.unwrap_or(0.0),
            &output.halves.is_none(),
        ]);
        let blocks = Blocks {
            grid: [config.num_kv_heads, tasks.len() / size_of::<Task>(), 1],
            shared_bytes: self.tile.shared_bytes,
        };
        kernels.launch("attend", blocks, &[&attention, &output.as_output()])
    }
}
