//! The draft's sums, one number at a time. The vector code is held against these.

use super::group::{
    CORRECTION_WORD, INPUTS, MAX_INTEGER, MAX_LENGTH, MIN_SCALE, QUARTER, SCALE_WORD, WORDS,
};
use crate::engine::exact::cpu::instructions::Tiler;
use crate::engine::exact::cpu::lanes::{LANES, Lanes, Line, Operands};
use crate::engine::exact::cpu::math::ROUNDER;
use bytemuck::cast;
use std::array;

/// The two integers of a word.
type Pair = [i16; 2];

pub fn round_row(row: &[f32], factors: &[[f32; INPUTS]], words: &mut [f32]) {
    let (groups, _) = words.as_chunks_mut::<WORDS>();
    for ((words, values), factors) in groups.iter_mut().zip(row.chunks(INPUTS)).zip(factors) {
        let padded = |index| values.get(index).copied().unwrap_or(0.0);
        *words = round_group(array::from_fn(|index| padded(index) * factors[index]));
    }
}

pub fn round_weights(
    lines: &[impl Line; INPUTS],
    factors: &[f32; INPUTS],
    words: &mut [Lanes; WORDS],
) {
    let lines = lines.map(|line| line.to_f32());
    for lane in 0..LANES {
        let mut group = round_group(array::from_fn(|index| {
            lines[index].0[lane] * factors[index]
        }));
        // This undoes the growth by both Hadamard transforms.
        group[SCALE_WORD] *= 0.25;
        for (line, word) in words.iter_mut().zip(group) {
            line.0[lane] = word;
        }
    }
}

fn round_group(values: [f32; INPUTS]) -> [f32; WORDS] {
    let quads: [_; QUARTER] =
        array::from_fn(|index| mixed(array::from_fn(|quarter| values[quarter * QUARTER + index])));
    let scale = scale_for(&quads);
    let inverse_scale = 1.0 / scale;
    let integer = |value: f32| value.mul_add(inverse_scale, ROUNDER).to_bits() as i16;

    let mut words = [0.0; WORDS];
    let mut correction = 0_i32;
    for (index, quad) in quads.into_iter().enumerate() {
        let [first, second]: [Pair; 2] = cast(quad.map(integer));
        words[2 * index] = cast(first);
        words[2 * index + 1] = cast(second);
        correction = correction.wrapping_sub(dot(first, second));
    }
    words[SCALE_WORD] = scale;
    words[CORRECTION_WORD] = cast(correction);
    words
}

fn mixed([a, b, c, d]: [f32; 4]) -> [f32; 4] {
    let [a, b, c, d] = [a + b, a - b, c + d, c - d];
    [a + c, a - c, b + d, b - d]
}

/// It is not finite if a value is not.
fn scale_for(quads: &[[f32; 4]]) -> f32 {
    let squares_of = |quad: &[f32; 4]| quad.iter().fold(0.0, |sum, x| x.mul_add(*x, sum));
    let squares: f32 = quads.iter().map(squares_of).sum();
    let largest = quads
        .as_flattened()
        .iter()
        .fold(0.0, |most, x| x.abs().max(most));
    let at_least = MIN_SCALE.max(largest * (1.0 / MAX_INTEGER));
    let to_fit_sum = squares.sqrt() * (1.0 / MAX_LENGTH);
    if at_least > to_fit_sum {
        at_least
    } else {
        to_fit_sum
    }
}

fn dot(first: Pair, second: Pair) -> i32 {
    let product = |index: usize| i32::from(first[index]) * i32::from(second[index]);
    product(0).wrapping_add(product(1))
}

fn add(first: Pair, second: Pair) -> Pair {
    array::from_fn(|index| first[index].wrapping_add(second[index]))
}

#[derive(Clone, Copy)]
pub struct PlainTiler {
    pub uses_winograd: bool,
}

impl Tiler for PlainTiler {
    const MAX_SUMS: usize = 1;

    fn tile<Weights: Line, const ROWS: usize, const PANELS: usize>(
        self,
        operands: &Operands<Weights, ROWS, PANELS>,
    ) -> [[Lanes; PANELS]; ROWS] {
        let of_row = |row| operands.panels.map(|panel| self.products(row, panel));
        operands.rows.map(of_row)
    }
}

impl PlainTiler {
    fn products(self, row: &[f32], panel: &[impl Line]) -> Lanes {
        let mut totals = Lanes::default();
        for (inputs, weights) in row.as_chunks::<WORDS>().0.iter().zip(panel.as_chunks().0) {
            let sums = self.sums(inputs, weights);
            let weight_scales = weights[SCALE_WORD].to_f32().0;
            for ((total, sum), weight_scale) in totals.0.iter_mut().zip(sums).zip(weight_scales) {
                *total = (sum as f32).mul_add(inputs[SCALE_WORD] * weight_scale, *total);
            }
        }
        totals
    }

    /// A sum may wrap on its way to its true value.
    fn sums(self, inputs: &[f32; WORDS], weights: &[impl Line; WORDS]) -> [i32; LANES] {
        let mut sums = [0_i32; LANES];
        if self.uses_winograd {
            let of_weights: [i32; LANES] = cast(weights[CORRECTION_WORD].to_f32());
            sums = of_weights.map(|one| one.wrapping_add(cast(inputs[CORRECTION_WORD])));
        }
        for first in (0..SCALE_WORD).step_by(2) {
            let [x1, x2]: [Pair; 2] = cast([inputs[first], inputs[first + 1]]);
            let [w1, w2]: [[Pair; LANES]; 2] =
                cast([weights[first].to_f32(), weights[first + 1].to_f32()]);
            for ((sum, w1), w2) in sums.iter_mut().zip(w1).zip(w2) {
                *sum = sum.wrapping_add(match self.uses_winograd {
                    true => dot(add(x1, w2), add(x2, w1)),
                    false => dot(x1, w1).wrapping_add(dot(x2, w2)),
                });
            }
        }
        sums
    }
}
