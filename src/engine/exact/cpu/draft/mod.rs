//! Matrix products in 16-bit integers, which a CPU multiplies about twice as fast as f32.

#[cfg(target_arch = "x86_64")]
mod avx512_rounding;
#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code)]
mod avx512_sums;
mod group;
mod input;
#[cfg_attr(target_arch = "x86_64", expect(unsafe_code))]
mod instructions;
mod plain;

pub use instructions::DraftInstructions;

use super::activations::Activations;
use super::instructions::{Kernel, Tiler};
use super::lanes::Lanes;
use super::matmul::{BlockOutput, MAX_BLOCK_PANELS, by_blocks};
use super::packed::PackedMatrix;
use super::panels::Panels;
use super::tile::{NextWeights, Product};
use input::{MAX_GROUPS_PER_PASS, Pass, RoundedInput};
use std::cell::RefCell;
use std::ops::Range;

thread_local! {
    /// Room for one block's rounded weights.
    static SCRATCH: RefCell<Vec<Lanes>> =
        RefCell::new(vec![Lanes::default(); MAX_GROUPS_PER_PASS * group::WORDS * MAX_BLOCK_PANELS]);
}

/// As [`super::matmul::linear`], to about four digits.
pub fn linear(
    instructions: DraftInstructions,
    input: &Activations,
    matrix: &PackedMatrix,
    bias: Option<&[f32]>,
    residual: Option<Activations>,
) -> Activations {
    let rounded = input.derived(|| RoundedInput::new(instructions, input));
    by_blocks(input, matrix, bias, residual, |matrix, panels, output| {
        SCRATCH.with_borrow_mut(|scratch| {
            instructions.run(BlockKernel {
                instructions,
                input: rounded,
                matrix,
                panels,
                output,
                scratch,
            });
        });
    })
}

/// Every row of the input times a few panels.
struct BlockKernel<'a> {
    instructions: DraftInstructions,
    input: &'a RoundedInput,
    matrix: &'a Panels,
    panels: Range<usize>,
    output: BlockOutput<'a>,
    scratch: &'a mut [Lanes],
}

impl Kernel for BlockKernel<'_> {
    #[inline(always)]
    fn run(mut self, tiler: impl Tiler) {
        for pass in &self.input.passes {
            self.round_block(pass);
            let next = self.matrix.address_after(&self.panels, pass.channels.end);
            let product = Product {
                inputs: &pass.words,
                rows: pass.words.row_count(),
                row_stride: pass.words.width,
                weights: self.scratch,
                panels: self.panels.len(),
                panel_stride: pass.words.width,
                depth: pass.words.width,
                next_weights: Some(NextWeights {
                    bytes_per_input: 2 * next.bytes_per_input,
                    ..next
                }),
            };
            product.run(tiler, &mut self.output);
            self.output.end_pass();
        }
    }
}

impl BlockKernel<'_> {
    /// Fills the scratch, panel after panel.
    #[inline(always)]
    fn round_block(&mut self, pass: &Pass) {
        let mut slots = self.scratch.as_chunks_mut().0.iter_mut();
        let mut quads: group::Quads = bytemuck::Zeroable::zeroed();
        let mut converted = [Lanes::default(); group::INPUTS];
        for panel in self.panels.clone() {
            let firsts = pass.channels.clone().step_by(group::INPUTS);
            for ((first, factors), words) in firsts.zip(&pass.weight_factors).zip(&mut slots) {
                let inputs = first..pass.channels.end.min(first + group::INPUTS);
                let count = inputs.len();
                // Most checkpoints are in bf16, which needs no pass of its own to convert.
                if let Some(lines) = self.matrix.as_bf16()
                    && let Some(whole) =
                        lines[panel * self.matrix.inputs..][inputs.clone()].first_chunk()
                {
                    self.instructions
                        .round_weights(whole, factors, &mut quads, words);
                    continue;
                }
                let view = self.matrix.view(panel..panel + 1, inputs, &mut converted);
                if let Some(whole) = view.weights[..count].first_chunk() {
                    self.instructions
                        .round_weights(whole, factors, &mut quads, words);
                } else {
                    let mut padded = [Lanes::default(); group::INPUTS];
                    padded[..count].copy_from_slice(&view.weights[..count]);
                    self.instructions
                        .round_weights(&padded, factors, &mut quads, words);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests;
