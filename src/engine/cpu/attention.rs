//! Causal attention.

use super::instructions::{Kernel, Tiler};
use super::math;
use super::past::Past;
use super::tile::{LANES, Output, Product};
use crate::engine::decoder::Config;

/// Attention for a few consecutive tokens of one sequence.
pub struct Attend<'a> {
    pub config: &'a Config,
    pub past: &'a Past,
    pub layer: usize,
    pub first_position: usize,
    pub queries: &'a [f32],
    pub output: &'a mut [f32],
}

struct Grid {
    cells: Vec<f32>,
    stride: usize,
}

impl Grid {
    fn new(rows: usize, columns: usize) -> Self {
        let stride = columns.next_multiple_of(LANES);
        Self {
            cells: vec![0.0; rows * stride],
            stride,
        }
    }
}

impl Output for Grid {
    #[inline(always)]
    fn put(&mut self, row: usize, panel: usize, sums: &[f32; LANES]) {
        self.cells[row * self.stride + panel * LANES..][..LANES].copy_from_slice(sums);
    }
}

impl Kernel for Attend<'_> {
    #[inline(always)]
    fn run(self, tiler: impl Tiler) {
        let (width, token_width) = (self.config.head_width, self.config.query_width());
        // The query heads that share a key head run as neighbouring rows.
        let group = self.config.heads / self.config.kv_heads;
        let tokens = self.queries.len() / token_width;
        let (rows, length) = (tokens * group, self.first_position + tokens);
        let scale = 1.0 / (width as f32).sqrt();
        let (mut gathered, mut totals) = (vec![0.0; rows * width], vec![0.0; rows]);
        let (mut scores, mut mixed) = (Grid::new(rows, length), Grid::new(rows, width));

        for (index, head) in self.past.heads(self.layer).enumerate() {
            let place =
                |row: usize| row / group * token_width + (index * group + row % group) * width;
            for (row, query) in gathered.chunks_exact_mut(width).enumerate() {
                query
                    .iter_mut()
                    .zip(&self.queries[place(row)..])
                    .for_each(|(slot, x)| *slot = x * scale);
            }
            Product {
                inputs: &gathered,
                rows,
                row_stride: width,
                weights: head.keys,
                panels: length.div_ceil(LANES),
                panel_stride: width,
                depth: width,
                upcoming: None,
            }
            .run(tiler, &mut scores);
            for (row, scores) in scores.cells.chunks_exact_mut(scores.stride).enumerate() {
                totals[row] = exponentiate(scores, self.first_position + row / group + 1);
            }
            Product {
                inputs: &scores.cells,
                rows,
                row_stride: scores.stride,
                weights: head.values,
                panels: width.div_ceil(LANES),
                panel_stride: head.capacity,
                depth: length,
                upcoming: None,
            }
            .run(tiler, &mut mixed);
            for (row, sums) in mixed.cells.chunks_exact(mixed.stride).enumerate() {
                let (slots, share) = (&mut self.output[place(row)..][..width], 1.0 / totals[row]);
                slots
                    .iter_mut()
                    .zip(sums)
                    .for_each(|(slot, sum)| *slot = sum * share);
            }
        }
    }
}

/// Softmax before its division, and its total. Hidden positions become exact zeros, which leave
/// every sum as it would be without them.
#[inline(always)]
fn exponentiate(scores: &mut [f32], visible: usize) -> f32 {
    scores[visible..].fill(f32::NEG_INFINITY);
    let mut peaks = [f32::NEG_INFINITY; LANES];
    for chunk in scores.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            peaks[lane] = if chunk[lane] > peaks[lane] {
                chunk[lane]
            } else {
                peaks[lane]
            };
        }
    }
    let peak = peaks.into_iter().fold(f32::NEG_INFINITY, f32::max);
    for chunk in scores.as_chunks_mut::<LANES>().0 {
        for score in chunk {
            *score = math::exp(*score - peak);
        }
    }
    math::sum(scores, |x| x)
}
