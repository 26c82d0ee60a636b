//! Attention.

use super::instructions::{Kernel, Tiler};
use super::kv_cache::KvCache;
use super::lanes::{LANES, Lanes};
use super::math;
use super::rowwise::soft_cap;
use super::tile::{Output, Product};
use crate::engine::exact::decoder::AttentionConfig;
use std::ops::Range;

/// Attention for a few consecutive tokens of one sequence.
pub struct AttentionKernel<'a> {
    pub config: &'a AttentionConfig,
    pub kv_cache: &'a KvCache,
    pub layer: usize,
    pub first_position: usize,
    /// How many keys there are, up to the last that any of these tokens sees.
    pub key_count: usize,
    pub queries: &'a [f32],
    pub output: &'a mut [f32],
}

/// A matrix whose rows are padded to whole panels.
struct PaddedMatrix {
    cells: Vec<f32>,
    stride: usize,
}

impl PaddedMatrix {
    fn new(rows: usize, columns: usize) -> Self {
        let stride = columns.next_multiple_of(LANES);
        Self {
            cells: vec![0.0; rows * stride],
            stride,
        }
    }
}

impl Output for PaddedMatrix {
    #[inline(always)]
    fn put<const PANELS: usize>(&mut self, row: usize, first_panel: usize, sums: &[Lanes; PANELS]) {
        let slots = &mut self.cells[row * self.stride + first_panel * LANES..];
        slots[..PANELS * LANES].copy_from_slice(bytemuck::cast_slice(sums));
    }
}

impl Kernel for AttentionKernel<'_> {
    #[inline(always)]
    fn run(self, tiler: impl Tiler) {
        let head_dim = self.config.head_dim;
        let q_size = self.config.q_size();
        let token_count = self.queries.len() / q_size;
        let key_count = self.key_count;
        let scale = 1.0 / self.config.score_divisor as f32;
        // The query heads that share a key head run as neighbouring rows.
        let group = self.config.heads_per_kv_head();
        let rows = token_count * group;

        let mut scaled_queries = vec![0.0; rows * head_dim];
        let mut scores = PaddedMatrix::new(rows, key_count);
        let mut score_totals = vec![0.0; rows];
        let mut weighted_values = PaddedMatrix::new(rows, head_dim);

        for (kv_head, cache) in self.kv_cache.heads(self.layer).enumerate() {
            // Where a row's head starts, in the queries and in the output.
            let offset_of = |row: usize| {
                let token = row / group;
                let head = kv_head * group + row % group;
                token * q_size + head * head_dim
            };
            for (row, scaled) in scaled_queries.chunks_exact_mut(head_dim).enumerate() {
                for (slot, query) in scaled.iter_mut().zip(&self.queries[offset_of(row)..]) {
                    *slot = query * scale;
                }
            }

            let queries_times_keys = Product {
                inputs: &scaled_queries,
                rows,
                row_stride: head_dim,
                weights: cache.keys,
                panels: key_count.div_ceil(LANES),
                panel_stride: head_dim,
                depth: head_dim,
                next_weights: None,
            };
            queries_times_keys.run(tiler, &mut scores);
            for (row, scores) in scores.cells.chunks_exact_mut(scores.stride).enumerate() {
                let position = self.first_position + row / group;
                if let Some(bias) = &self.config.position_bias {
                    let head = kv_head * group + row % group;
                    for (key_position, score) in scores.iter_mut().enumerate() {
                        *score += bias.at(head, position, key_position);
                    }
                }
                if let Some(cap) = self.config.score_cap {
                    soft_cap(scores, cap);
                }
                let visible_keys = self.config.visible_keys(self.layer, position, key_count);
                score_totals[row] = softmax_numerators(scores, visible_keys);
            }

            let scores_times_values = Product {
                inputs: &scores.cells,
                rows,
                row_stride: scores.stride,
                weights: cache.values,
                panels: head_dim.div_ceil(LANES),
                panel_stride: cache.layout.capacity,
                depth: key_count,
                next_weights: None,
            };
            scores_times_values.run(tiler, &mut weighted_values);
            for (row, sums) in weighted_values
                .cells
                .chunks_exact(weighted_values.stride)
                .enumerate()
            {
                let reciprocal = 1.0 / score_totals[row];
                let output = &mut self.output[offset_of(row)..][..head_dim];
                for (slot, sum) in output.iter_mut().zip(sums) {
                    *slot = sum * reciprocal;
                }
            }
        }
    }
}

/// Softmax before its division, in place. Returns the total to divide by. Hidden positions become
/// exact zeros, which leave every sum as it would be without them.
#[inline(always)]
pub fn softmax_numerators(scores: &mut [f32], visible: Range<usize>) -> f32 {
    scores[..visible.start].fill(f32::NEG_INFINITY);
    scores[visible.end..].fill(f32::NEG_INFINITY);
    let mut lane_maxima = [f32::NEG_INFINITY; LANES];
    for chunk in scores.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            // `f32::max` would add a test for NaN to every step.
            lane_maxima[lane] = if chunk[lane] > lane_maxima[lane] {
                chunk[lane]
            } else {
                lane_maxima[lane]
            };
        }
    }
    let maximum = lane_maxima.into_iter().fold(f32::NEG_INFINITY, f32::max);
    for chunk in scores.as_chunks_mut::<LANES>().0 {
        for score in chunk {
            *score = math::exp(*score - maximum);
        }
    }
    math::sum(scores, |score| score)
}
