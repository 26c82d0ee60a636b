//! Products of activations and weights, in blocks that fit a cache.

use super::instructions::{Instructions, Kernel, Tiler};
use super::packed::Matrix;
use super::rows::Rows;
use super::tile::{LANES, Lanes, Output, Product};
use rayon::prelude::*;
use std::cell::RefCell;
use std::ops::Range;

/// Inputs are summed in blocks of at most this many. Changing it changes the last bits.
const MAX_DEPTH: usize = 768;
/// The most panels that are used together. With `MAX_DEPTH`, they and the next fit a level 2 cache.
const BLOCK_PANELS: usize = 3;

impl Matrix {
    /// `rows` times the transposed matrix, plus `bias`, added to `onto` if that is given.
    pub fn project(
        &self,
        set: Instructions,
        rows: &Rows,
        bias: Option<&[f32]>,
        onto: Option<Rows>,
    ) -> Rows {
        assert_eq!(rows.width, self.inputs);
        let adds = onto.is_some();
        let mut result = onto.unwrap_or_else(|| Rows::stale(rows.count(), self.outputs));
        assert_eq!((result.count(), result.width), (rows.count(), self.outputs));
        let target = Target(result.as_mut_ptr());
        let panels = self.outputs.div_ceil(LANES);
        let blocks = panels
            .div_ceil(BLOCK_PANELS)
            .next_multiple_of(rayon::current_num_threads())
            .min(panels);
        (0..blocks)
            .into_par_iter()
            .with_max_len(1)
            .for_each(|block| {
                let panels = block * panels / blocks..(block + 1) * panels / blocks;
                WIDE.with_borrow_mut(|wide| {
                    set.run(Block {
                        matrix: self,
                        rows,
                        bias,
                        adds,
                        panels,
                        target: &target,
                        wide,
                    });
                });
            });
        result
    }
}

thread_local! {
    static WIDE: RefCell<Vec<Lanes>> = RefCell::new(vec![Lanes::default(); MAX_DEPTH * BLOCK_PANELS]);
}

/// The result's buffer, shared by blocks that each write their own columns.
struct Target(*mut f32);

// SAFETY: blocks cover disjoint columns, and `project` holds the buffer until all have ended.
unsafe impl Sync for Target {}

struct Block<'a> {
    matrix: &'a Matrix,
    rows: &'a Rows,
    bias: Option<&'a [f32]>,
    adds: bool,
    panels: Range<usize>,
    target: &'a Target,
    wide: &'a mut [Lanes],
}

impl Kernel for Block<'_> {
    #[inline(always)]
    fn run(self, tiler: impl Tiler) {
        let Matrix {
            inputs, outputs, ..
        } = *self.matrix;
        let block_depth = inputs.div_ceil(inputs.div_ceil(MAX_DEPTH));
        for first in (0..inputs).step_by(block_depth) {
            let depth = block_depth.min(inputs - first);
            let (weights, panel_stride) =
                self.matrix
                    .as_f32(self.panels.clone(), first..first + depth, self.wide);
            let start = self.panels.start * inputs;
            let next = if first + depth < inputs {
                start + first + depth
            } else {
                self.panels.end * inputs
            };
            let product = Product {
                inputs: &self.rows[first..],
                rows: self.rows.count(),
                row_stride: inputs,
                weights,
                panels: self.panels.len(),
                panel_stride,
                depth,
                upcoming: Some(self.matrix.upcoming(next)),
            };
            product.run(
                tiler,
                &mut Columns {
                    target: self.target.0,
                    width: outputs,
                    first_panel: self.panels.start,
                    bias: self.bias.filter(|_| first == 0),
                    adds: self.adds || first > 0,
                },
            );
        }
    }
}

struct Columns<'a> {
    target: *mut f32,
    width: usize,
    first_panel: usize,
    bias: Option<&'a [f32]>,
    adds: bool,
}

impl Columns<'_> {
    #[inline(always)]
    fn store(&self, row: usize, column: usize, sums: &[f32]) {
        // SAFETY: the row is one of the result's, and the columns are this block's alone.
        let slots = unsafe {
            std::slice::from_raw_parts_mut(self.target.add(row * self.width + column), sums.len())
        };
        if self.adds {
            slots
                .iter_mut()
                .zip(sums)
                .for_each(|(slot, sum)| *slot += sum);
        } else {
            slots.copy_from_slice(sums);
        }
        if let Some(bias) = self.bias {
            slots
                .iter_mut()
                .zip(&bias[column..][..sums.len()])
                .for_each(|(slot, bias)| *slot += bias);
        }
    }
}

impl Output for Columns<'_> {
    #[inline(always)]
    fn put(&mut self, row: usize, panel: usize, sums: &[f32; LANES]) {
        let column = (self.first_panel + panel) * LANES;
        if column + LANES <= self.width {
            self.store(row, column, sums);
        } else {
            self.store(row, column, &sums[..self.width - column]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use anyhow::Result;
    use candle_core::{DType, Tensor};

    /// Small whole numbers sum without rounding, so any misplaced index shows.
    #[test]
    fn products_are_right_at_ragged_sizes() -> Result<()> {
        let ramp =
            |count: usize, step: usize| (0..count).map(move |i| (i * step % 11) as f32 - 5.0);
        for (count, inputs, outputs) in [(1, 1, 1), (23, 1601, 53), (5, 768, 16), (14, 769, 97)] {
            let weights: Vec<_> = ramp(outputs * inputs, 7).collect();
            let tensor =
                Tensor::from_slice(&weights, (outputs, inputs), &candle_core::Device::Cpu)?;
            let rows = Rows::new(ramp(count * inputs, 3).collect(), inputs);
            let bias: Vec<_> = ramp(outputs, 2).collect();
            let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
            let expected: Vec<_> = rows
                .chunks(inputs)
                .flat_map(|row| {
                    weights
                        .chunks(inputs)
                        .zip(&bias)
                        .map(move |(w, b)| dot(row, w) + b + 1.0)
                })
                .collect();
            for dtype in [DType::F32, DType::F16, DType::BF16] {
                let matrix = Matrix::new(tensor.to_dtype(dtype)?)?;
                for set in Instructions::available() {
                    let ones = Rows::new(vec![1.0; count * outputs], outputs);
                    assert_eq!(
                        *matrix.project(set, &rows, Some(&bias), Some(ones)),
                        *expected
                    );
                }
            }
        }
        Ok(())
    }
}
