//! Matrix products in 16-bit integers, which a CPU multiplies twice as fast as f32.
//!
//! Inputs are cut into groups. Each group of a row, and of an output's weights, is scaled to the
//! same length and rounded. By Cauchy and Schwarz, the sum of their products then fits in 32 bits.
//!
//! A group is stored as words that each hold two of its integers, and then one word for its scale.
//! The words are kept as the bits of an f32, so that the exact product's tiling serves here too.

use super::MIN_ROWS_PER_TASK;
use super::activations::Activations;
use super::draft_instructions::DraftInstructions;
use super::instructions::{Kernel, Tiler};
use super::math::ROUNDER;
use super::matmul::{BlockOutput, MAX_BLOCK_PANELS, by_blocks};
use super::packed::PackedMatrix;
use super::panels::Panels;
use super::tile::{LANES, Lanes, NextWeights, Product};
use rayon::prelude::*;
use std::cell::RefCell;
use std::hint::black_box;
use std::ops::Range;

/// With fewer rows, rounding the weights costs more than it saves.
pub const MIN_ROWS: usize = 32;
/// Smaller groups round more finely, and are scaled more often.
const GROUP_INPUTS: usize = 64;
pub const GROUP_PAIRS: usize = GROUP_INPUTS / 2;
pub const GROUP_WORDS: usize = GROUP_PAIRS + 1;
/// Rounding adds at most 4 to a group's length, and 46,340 is the root of 2^31.
const GROUP_LENGTH: f32 = 46_300.0;
const MAX_GROUPS_PER_PASS: usize = 32;

thread_local! {
    /// Room for one block's rounded weights.
    static SCRATCH: RefCell<Vec<Lanes>> =
        RefCell::new(vec![Lanes::default(); MAX_GROUPS_PER_PASS * GROUP_WORDS * MAX_BLOCK_PANELS]);
}

/// As [`super::matmul::linear`], to about four digits.
pub fn linear(
    instructions: DraftInstructions,
    input: &Activations,
    matrix: &PackedMatrix,
    bias: Option<&[f32]>,
    residual: Option<Activations>,
) -> Activations {
    let width = input.width.div_ceil(GROUP_INPUTS) * GROUP_WORDS;
    let mut rounded = Activations::recycled(input.row_count(), width);
    rounded
        .par_chunks_mut(width)
        .zip(input.par_chunks(input.width))
        .with_min_len(MIN_ROWS_PER_TASK)
        .for_each(|(words, row)| instructions.run(RoundingKernel { row, words }));

    by_blocks(input, matrix, bias, residual, |matrix, panels, output| {
        SCRATCH.with_borrow_mut(|scratch| {
            instructions.run(BlockKernel {
                rounded: &rounded,
                matrix,
                panels,
                output,
                scratch,
            });
        });
    })
}

/// What the scale of a group depends on, for each of sixteen lanes.
#[derive(Clone, Copy, Default)]
struct Sizes {
    squares: [f32; LANES],
    largest: [f32; LANES],
}

impl Sizes {
    #[inline(always)]
    fn add(&mut self, values: &[f32; LANES]) {
        for (lane, &value) in values.iter().enumerate() {
            self.squares[lane] = value.mul_add(value, self.squares[lane]);
            self.largest[lane] = larger(self.largest[lane], value.abs());
        }
    }

    /// The scale of all the lanes as one group. Halving is quicker than a sum in order.
    #[inline(always)]
    fn common_scale(mut self) -> f32 {
        for half in [8, 4, 2, 1] {
            for lane in 0..half {
                self.squares[lane] += self.squares[lane + half];
                self.largest[lane] = larger(self.largest[lane], self.largest[lane + half]);
            }
        }
        self.scale(0)
    }

    /// It is not finite if a value is not.
    #[inline(always)]
    fn scale(&self, lane: usize) -> f32 {
        let to_fit_16_bits = self.largest[lane] * (1.0 / f32::from(i16::MAX));
        let to_fit_sum = self.squares[lane].sqrt() * (1.0 / GROUP_LENGTH);
        // Below this, squares would vanish.
        larger(larger(1e-18, to_fit_16_bits), to_fit_sum)
    }
}

/// `f32::max` would add a test for NaN, and drop it. This keeps a `second` that is NaN.
#[inline(always)]
fn larger(first: f32, second: f32) -> f32 {
    if first > second { first } else { second }
}

/// Both values, rounded to integers, as the halves of one word.
#[inline(always)]
fn pair(low: f32, high: f32, inverse_scale: f32) -> f32 {
    let low = low.mul_add(inverse_scale, ROUNDER).to_bits();
    let high = high.mul_add(inverse_scale, ROUNDER).to_bits();
    f32::from_bits((low & 0xffff) | (high << 16))
}

struct RoundingKernel<'a> {
    row: &'a [f32],
    words: &'a mut [f32],
}

impl Kernel for RoundingKernel<'_> {
    #[inline(always)]
    fn run(self, _: impl Tiler) {
        let (whole, rest) = self.row.as_chunks::<GROUP_INPUTS>();
        let mut padded = [0.0; GROUP_INPUTS];
        padded[..rest.len()].copy_from_slice(rest);
        let group_at = |index| whole.get(index).unwrap_or(&padded);
        let (groups, _) = self.words.as_chunks_mut::<GROUP_WORDS>();
        // In a loop of their own, the scales' long chains of operations overlap.
        for (index, words) in groups.iter_mut().enumerate() {
            let mut sizes = Sizes::default();
            for values in group_at(index).as_chunks().0 {
                sizes.add(values);
            }
            // Hidden from the optimiser, which would work on two lanes at a time throughout.
            words[GROUP_PAIRS] = black_box(sizes).common_scale();
        }
        for (index, words) in groups.iter_mut().enumerate() {
            let group = *group_at(index);
            let inverse_scale = 1.0 / words[GROUP_PAIRS];
            for low in 0..GROUP_PAIRS {
                words[low] = pair(group[low], group[low + GROUP_PAIRS], inverse_scale);
            }
        }
    }
}

/// Rounds one group of a panel. Each lane is an output, with a scale of its own.
#[inline(always)]
fn round_weights(group: &[Lanes; GROUP_INPUTS], words: &mut [Lanes; GROUP_WORDS]) {
    // Two chains of sums hide each other's delay.
    let mut sizes = Sizes::default();
    let mut of_high = Sizes::default();
    for low in 0..GROUP_PAIRS {
        sizes.add(&group[low].0);
        of_high.add(&group[low + GROUP_PAIRS].0);
    }
    let mut inverse_scales = [0.0; LANES];
    for (lane, inverse_scale) in inverse_scales.iter_mut().enumerate() {
        sizes.squares[lane] += of_high.squares[lane];
        sizes.largest[lane] = larger(sizes.largest[lane], of_high.largest[lane]);
        words[GROUP_PAIRS].0[lane] = sizes.scale(lane);
        *inverse_scale = 1.0 / sizes.scale(lane);
    }
    for low in 0..GROUP_PAIRS {
        let Lanes(lows) = group[low];
        let Lanes(highs) = group[low + GROUP_PAIRS];
        let mut pairs = Lanes::default();
        for lane in 0..LANES {
            pairs.0[lane] = pair(lows[lane], highs[lane], inverse_scales[lane]);
        }
        // Hidden from the optimiser, which would vectorise across lines and not along them.
        *black_box(&mut words[low]) = pairs;
    }
}

/// Every row of the input times a few panels.
struct BlockKernel<'a> {
    rounded: &'a Activations,
    matrix: &'a Panels,
    panels: Range<usize>,
    output: BlockOutput<'a>,
    scratch: &'a mut [Lanes],
}

impl Kernel for BlockKernel<'_> {
    #[inline(always)]
    fn run(mut self, tiler: impl Tiler) {
        let group_count = self.matrix.inputs.div_ceil(GROUP_INPUTS);
        let groups_per_pass = group_count.div_ceil(group_count.div_ceil(MAX_GROUPS_PER_PASS));
        for first in (0..group_count).step_by(groups_per_pass) {
            let groups = first..group_count.min(first + groups_per_pass);
            self.round_block(groups.clone());
            let next = self
                .matrix
                .address_after(&self.panels, groups.end * GROUP_INPUTS);
            let product = Product {
                inputs: &self.rounded[first * GROUP_WORDS..],
                rows: self.rounded.row_count(),
                row_stride: self.rounded.width,
                weights: self.scratch,
                panels: self.panels.len(),
                panel_stride: groups.len() * GROUP_WORDS,
                depth: groups.len() * GROUP_WORDS,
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
    fn round_block(&mut self, groups: Range<usize>) {
        let mut slots = self.scratch.as_chunks_mut().0.iter_mut();
        let mut converted = [Lanes::default(); GROUP_INPUTS];
        for panel in self.panels.clone() {
            for (group, words) in groups.clone().zip(&mut slots) {
                let first = group * GROUP_INPUTS;
                let inputs = first..self.matrix.inputs.min(first + GROUP_INPUTS);
                let count = inputs.len();
                let view = self.matrix.view(panel..panel + 1, inputs, &mut converted);
                if let Ok(whole) = view.weights[..count].try_into() {
                    round_weights(whole, words);
                } else {
                    let mut padded = [Lanes::default(); GROUP_INPUTS];
                    padded[..count].copy_from_slice(&view.weights[..count]);
                    round_weights(&padded, words);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Instructions, matmul};
    use super::*;
    use candle_core::{Device, Tensor};

    /// Equal values give the largest sum that a group can have, and a lone one the largest integer.
    #[test]
    fn products_have_four_digits_at_ragged_sizes_and_never_overflow() -> anyhow::Result<()> {
        let shapes: [fn(usize) -> f32; 4] = [
            |index| libm::sinf(index as f32 * 0.7),
            |_| -3.0,
            |index| f32::from(index % GROUP_INPUTS == 5) * 1e6,
            |_| 0.0,
        ];
        for (rows, inputs, outputs) in [(1, 1, 1), (23, 4100, 53), (9, 64, 48)] {
            for shape in shapes {
                let values = |count| (0..count).map(shape).collect::<Vec<_>>();
                let input = Activations::new(&values(rows * inputs), inputs);
                let weights =
                    Tensor::from_vec(values(outputs * inputs), (outputs, inputs), &Device::Cpu)?;
                let matrix = PackedMatrix::new(weights)?;
                let bias = Some(&values(outputs)[..]);
                let exact = matmul::linear(Instructions::widest(), &input, &matrix, bias, None);
                let size = exact.iter().fold(0.0, |size, value| value.abs().max(size));
                for instructions in Instructions::available()
                    .into_iter()
                    .filter_map(DraftInstructions::beside)
                {
                    let draft = linear(instructions, &input, &matrix, bias, None);
                    for (draft, exact) in draft.iter().zip(exact.iter()) {
                        assert!((draft - exact).abs() <= 2e-4 * size, "{draft} for {exact}");
                    }
                }
            }
        }
        Ok(())
    }
}
