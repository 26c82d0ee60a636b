//! Products of activations and weights, in blocks that fit a cache.

use super::activations::Activations;
use super::columns::ColumnsMut;
use super::instructions::{Instructions, Kernel, Tiler, prefetch_line_to_write};
use super::lanes::{LANES, Lanes};
use super::math::add_to;
use super::packed::PackedMatrix;
use super::panels::Panels;
use super::tile::{NextWeights, Output, Product};
use rayon::prelude::*;
use std::cell::RefCell;
use std::ops::Range;

/// Inputs are summed in blocks of at most this many. Changing it changes the last bits.
const MAX_DEPTH: usize = 768;
/// The most panels that are used together. With `MAX_DEPTH`, they and the next fit a level 2 cache.
pub const MAX_BLOCK_PANELS: usize = 3;
/// So few rows use each weight too seldom to gain from converting a block to f32 first.
const MAX_ROWS_UNCONVERTED: usize = 24;

thread_local! {
    /// Room for one block's weights in f32.
    static SCRATCH: RefCell<Vec<Lanes>> =
        RefCell::new(vec![Lanes::default(); MAX_DEPTH * MAX_BLOCK_PANELS]);
}

/// `input` times the transposed matrix, plus `bias`, added to `residual` if that is given.
pub fn linear(
    instructions: Instructions,
    input: &Activations,
    matrix: &PackedMatrix,
    bias: Option<&[f32]>,
    residual: Option<Activations>,
) -> Activations {
    by_blocks(input, matrix, bias, residual, |matrix, panels, output| {
        SCRATCH.with_borrow_mut(|scratch| {
            instructions.run(BlockKernel {
                input,
                matrix,
                panels,
                output,
                scratch,
            });
        });
    })
}

/// Shares a product out among the threads. `multiply` fills the columns of a few panels.
pub fn by_blocks(
    input: &Activations,
    matrix: &PackedMatrix,
    bias: Option<&[f32]>,
    residual: Option<Activations>,
    multiply: impl Fn(&Panels, Range<usize>, BlockOutput) + Sync,
) -> Activations {
    let has_residual = residual.is_some();
    let mut output =
        residual.unwrap_or_else(|| Activations::recycled(input.row_count(), matrix.outputs));
    assert_eq!(input.width, matrix.inputs);
    assert_eq!(output.width, matrix.outputs);
    assert_eq!(output.row_count(), input.row_count());

    let mut unassigned = ColumnsMut::all(&mut output, matrix.outputs);
    let blocks: Vec<_> = split_panels(matrix.panel_count())
        .map(|panels| (unassigned.split_off_front(panels.len() * LANES), panels))
        .collect();
    blocks
        .into_par_iter()
        .with_max_len(1)
        .for_each(|(columns, panels)| {
            let output = BlockOutput {
                columns,
                bias: bias.map(|bias| &bias[panels.start * LANES..]),
                accumulates: has_residual,
            };
            matrix.with_panels(panels, |floats, place| multiply(floats, place, output));
        });
    output
}

/// Blocks of about equal size, of which each thread can get the same number.
fn split_panels(panel_count: usize) -> impl Iterator<Item = Range<usize>> {
    let block_count = panel_count
        .div_ceil(MAX_BLOCK_PANELS)
        .next_multiple_of(rayon::current_num_threads())
        .min(panel_count);
    let first_panel = move |block| block * panel_count / block_count;
    (0..block_count).map(move |block| first_panel(block)..first_panel(block + 1))
}

/// Every row of the input times a few panels.
struct BlockKernel<'a> {
    input: &'a Activations,
    matrix: &'a Panels,
    panels: Range<usize>,
    output: BlockOutput<'a>,
    scratch: &'a mut [Lanes],
}

impl Kernel for BlockKernel<'_> {
    #[inline(always)]
    fn run(self, tiler: impl Tiler) {
        let Self {
            input,
            matrix,
            panels,
            mut output,
            scratch,
        } = self;
        let passes = matrix.inputs.div_ceil(MAX_DEPTH);
        let depth = matrix.inputs.div_ceil(passes);
        for first in (0..matrix.inputs).step_by(depth) {
            let end = matrix.inputs.min(first + depth);
            let next_weights = matrix.address_after(&panels, end);
            let pass = Pass {
                input,
                inputs: first..end,
                panels: panels.len(),
                next_weights,
            };
            match matrix.as_bf16() {
                Some(lines) if input.row_count() <= MAX_ROWS_UNCONVERTED => {
                    let weights = &lines[panels.start * matrix.inputs + first..];
                    pass.product(weights, matrix.inputs).run(tiler, &mut output);
                }
                _ => {
                    let view = matrix.view(panels.clone(), first..end, scratch);
                    pass.product(view.weights, view.stride)
                        .run(tiler, &mut output);
                }
            }
            output.end_pass();
        }
    }
}

/// A block's work on one range of the inputs.
struct Pass<'a> {
    input: &'a Activations,
    inputs: Range<usize>,
    panels: usize,
    next_weights: NextWeights,
}

impl<'a> Pass<'a> {
    #[inline(always)]
    fn product<Weights>(self, weights: &'a [Weights], panel_stride: usize) -> Product<'a, Weights> {
        Product {
            inputs: &self.input[self.inputs.start..],
            rows: self.input.row_count(),
            row_stride: self.input.width,
            weights,
            panels: self.panels,
            panel_stride,
            depth: self.inputs.len(),
            next_weights: Some(self.next_weights),
        }
    }
}

pub struct BlockOutput<'a> {
    columns: ColumnsMut<'a>,
    /// From the block's first column on.
    bias: Option<&'a [f32]>,
    /// Sums are added to what the output holds, and do not replace it.
    accumulates: bool,
}

impl BlockOutput<'_> {
    /// Later passes add to the first, which has the bias.
    pub fn end_pass(&mut self) {
        self.accumulates = true;
        self.bias = None;
    }
}

impl Output for BlockOutput<'_> {
    #[inline(always)]
    fn prepare(&mut self, row: usize, panels: Range<usize>) {
        let slots = self.columns.row(row).as_ptr();
        for panel in panels {
            prefetch_line_to_write(slots.wrapping_add(panel * LANES).cast());
        }
    }

    #[inline(always)]
    fn put<const PANELS: usize>(&mut self, row: usize, first_panel: usize, sums: &[Lanes; PANELS]) {
        let accumulates = self.accumulates;
        let column = first_panel * LANES;
        let slots = &mut self.columns.row(row)[column..];
        let bias = self.bias.map(|bias| &bias[column..]);
        let sums: &[f32] = bytemuck::cast_slice(sums);
        match slots.get_mut(..PANELS * LANES) {
            Some(whole_panels) => store(whole_panels, sums, bias, accumulates),
            None => store_last_columns(slots, sums, bias, accumulates),
        }
    }
}

/// Compiled apart, so that whole panels are stored as whole vectors.
#[cold]
#[inline(never)]
fn store_last_columns(slots: &mut [f32], sums: &[f32], bias: Option<&[f32]>, accumulates: bool) {
    store(slots, sums, bias, accumulates);
}

#[inline(always)]
fn store(slots: &mut [f32], sums: &[f32], bias: Option<&[f32]>, accumulates: bool) {
    let count = slots.len();
    if accumulates {
        add_to(slots, &sums[..count]);
    } else {
        slots.copy_from_slice(&sums[..count]);
    }
    if let Some(bias) = bias {
        add_to(slots, &bias[..count]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use anyhow::Result;
    use candle_core::{DType, Device, Tensor};

    /// Small whole numbers sum without rounding, so any misplaced index shows.
    fn whole_numbers(count: usize, step: usize) -> Vec<f32> {
        (0..count)
            .map(|index| (index * step % 11) as f32 - 5.0)
            .collect()
    }

    #[test]
    fn products_are_right_at_ragged_sizes() -> Result<()> {
        for (rows, inputs, outputs) in [(1, 1, 1), (23, 1601, 53), (5, 768, 16), (14, 769, 97)] {
            let weights = whole_numbers(outputs * inputs, 7);
            let input = Activations::new(&whole_numbers(rows * inputs, 3), inputs);
            let bias = whole_numbers(outputs, 2);
            let mut expected = Vec::new();
            for row in input.chunks(inputs) {
                for (weight_row, bias) in weights.chunks(inputs).zip(&bias) {
                    let dot: f32 = row
                        .iter()
                        .zip(weight_row)
                        .map(|(x, weight)| x * weight)
                        .sum();
                    expected.push(dot + bias + 1.0);
                }
            }

            let tensor = Tensor::from_slice(&weights, (outputs, inputs), &Device::Cpu)?;
            for dtype in [DType::F32, DType::F16, DType::BF16] {
                let matrix = PackedMatrix::new(tensor.to_dtype(dtype)?)?;
                for instructions in Instructions::available() {
                    let ones = Activations::new(&vec![1.0; rows * outputs], outputs);
                    let output = linear(instructions, &input, &matrix, Some(&bias), Some(ones));
                    assert_eq!(*output, *expected);
                }
            }
        }
        Ok(())
    }
}
