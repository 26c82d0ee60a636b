//! The input of a product, smoothed and rounded.
//!
//! A few of a model's channels are far larger than the rest, and would take most of a group's
//! digits. As in SmoothQuant (Xiao and others, 2023), each channel is divided by the root of its
//! size, and its weights are multiplied by the same.

use super::group;
use super::instructions::DraftInstructions;
use crate::engine::exact::cpu::activations::{Activations, MIN_ROWS_PER_TASK};
use crate::engine::exact::cpu::instructions::{Kernel, Tiler};
use crate::engine::exact::cpu::math;
use rayon::prelude::*;
use std::ops::Range;

const SUMMED_ROWS_PER_TASK: usize = 64;

/// With more, a block's weights would not fit a level 2 cache beside the next block's.
pub const MAX_GROUPS_PER_PASS: usize = 32;

pub struct RoundedInput {
    pub passes: Vec<Pass>,
}

/// The rounded values of some of the channels.
pub struct Pass {
    pub channels: Range<usize>,
    pub words: Activations,
    /// For each channel, group after group.
    pub weight_factors: Vec<[f32; group::INPUTS]>,
}

impl RoundedInput {
    pub fn new(instructions: DraftInstructions, input: &Activations) -> Self {
        let squares = squares_by_channel(instructions, input);
        let group_count = input.width.div_ceil(group::INPUTS);
        let pass_count = group_count.div_ceil(MAX_GROUPS_PER_PASS);
        let pass_width = group_count.div_ceil(pass_count) * group::INPUTS;
        let pass_from = |first: usize| {
            let channels = first..input.width.min(first + pass_width);
            Pass::new(instructions, input, channels, &squares)
        };
        Self {
            passes: (0..input.width)
                .step_by(pass_width)
                .map(pass_from)
                .collect(),
        }
    }
}

impl Pass {
    fn new(
        instructions: DraftInstructions,
        input: &Activations,
        channels: Range<usize>,
        squares: &[f32],
    ) -> Self {
        let group_count = channels.len().div_ceil(group::INPUTS);
        let mut weight_factors = vec![[1.0; group::INPUTS]; group_count];
        let factors = weight_factors.as_flattened_mut().iter_mut();
        for (factor, squares) in factors.zip(&squares[channels.clone()]) {
            // A row that is not finite must not spoil the others.
            if squares.is_finite() {
                *factor = (squares + f32::MIN_POSITIVE).sqrt().sqrt();
            }
        }
        let inverse = |factors: &[f32; group::INPUTS]| factors.map(f32::recip);
        let input_factors: Vec<_> = weight_factors.iter().map(inverse).collect();

        let width = group_count * group::WORDS;
        let mut words = Activations::recycled(input.row_count(), width);
        words
            .par_chunks_mut(width)
            .zip(input.par_chunks(input.width))
            .with_min_len(MIN_ROWS_PER_TASK)
            .for_each(|(words, row)| {
                instructions.round_row(&row[channels.clone()], &input_factors, words)
            });
        Self {
            channels,
            words,
            weight_factors,
        }
    }
}

fn squares_by_channel(instructions: DraftInstructions, input: &Activations) -> Vec<f32> {
    let of_rows = |rows| {
        let mut sums = vec![0.0; input.width];
        instructions.run(SquaresKernel {
            rows,
            sums: &mut sums,
        });
        sums
    };
    let tasks = input.par_chunks(SUMMED_ROWS_PER_TASK * input.width);
    // Added in order, so that the threads do not change the draft.
    let mut total = vec![0.0; input.width];
    for sums in tasks.map(of_rows).collect::<Vec<_>>() {
        math::add_to(&mut total, &sums);
    }
    total
}

struct SquaresKernel<'a> {
    rows: &'a [f32],
    sums: &'a mut [f32],
}

impl Kernel for SquaresKernel<'_> {
    #[inline(always)]
    fn run(self, _: impl Tiler) {
        for row in self.rows.chunks(self.sums.len()) {
            for (sum, value) in self.sums.iter_mut().zip(row) {
                *sum = value.mul_add(*value, *sum);
            }
        }
    }
}
