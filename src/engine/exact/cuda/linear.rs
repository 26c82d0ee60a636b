//! Products of activations and weights, with the CPU's order of sums.

use super::kernels::{Blocks, Fields, Float, Kernels, Offset};
use super::matrix::Matrix;
use super::rows::Rows;
use crate::engine::exact::cpu::matmul::pass_depth;
use crate::engine::exact::decoder::Linear;
use anyhow::Result;
use cudarc::driver::CudaSlice;

/// As in linear.cu.
const BLOCK_OUTPUTS: usize = 128;
/// With no more rows than this, smaller blocks keep more of the GPU busy.
const MAX_ROWS_IN_SMALL_BLOCKS: usize = 96;
const LARGE_BLOCK_ROWS: usize = 128;
const SMALL_BLOCK_ROWS: usize = 32;
/// The rows are taken in turns, so that the passes' sums need about this much.
const SUMS_BYTES: usize = 256 << 20;

/// Fills `output`, or adds to it if it holds a residual.
pub fn multiply<F: Float>(
    kernels: &Kernels,
    input: &Rows<F>,
    linear: &Linear<Matrix, CudaSlice<f32>>,
    output: &Rows<F>,
    has_residual: bool,
) -> Result<()> {
    let matrix = &linear.weight;
    let depth = pass_depth(matrix.inputs);
    let passes = matrix.inputs.div_ceil(depth);
    let output_blocks = matrix.outputs.div_ceil(BLOCK_OUTPUTS);
    let sums_per_row = passes * output_blocks * BLOCK_OUTPUTS;
    let rows_that_fit = SUMS_BYTES.div_ceil(sums_per_row * size_of::<F>());
    let rows_per_turn = rows_that_fit.next_multiple_of(LARGE_BLOCK_ROWS);
    let sums = kernels
        .gpu
        .allocate::<F>(rows_per_turn.min(input.count) * sums_per_row)?;

    for first_row in (0..input.count).step_by(rows_per_turn) {
        let rows = rows_per_turn.min(input.count - first_row);
        let product = Fields::of(&[
            &Offset(input.values()?, first_row * matrix.inputs),
            &matrix.bytes,
            &matrix.format,
            &rows,
            &matrix.inputs,
            &matrix.outputs,
            &depth,
            &sums,
        ]);
        let (kernel, block_rows) = match rows {
            ..=MAX_ROWS_IN_SMALL_BLOCKS => ("sum_32_rows", SMALL_BLOCK_ROWS),
            _ => ("sum_128_rows", LARGE_BLOCK_ROWS),
        };
        let blocks = Blocks::grid([output_blocks, rows.div_ceil(block_rows), passes]);
        kernels.launch(kernel, blocks, &[&product])?;

        let slots = Offset(output.values()?, first_row * matrix.outputs);
        kernels.for_each(
            "add_passes",
            rows * matrix.outputs,
            &[&product, &linear.bias.as_ref(), &has_residual, &slots],
        )?;
    }
    Ok(())
}
