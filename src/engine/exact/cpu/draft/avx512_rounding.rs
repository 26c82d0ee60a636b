//! The rounding of groups, with AVX-512.

use super::group::{
    CORRECTION_WORD, INPUTS, MAX_INTEGER, MAX_LENGTH, MIN_SCALE, QUARTER, Quads, SCALE_WORD, WORDS,
};
use crate::engine::exact::cpu::lanes::{Lanes, Line};
use crate::engine::exact::cpu::math::ROUNDER;
use bytemuck::cast;
use std::arch::x86_64::*;

/// In each lane, one value from each quarter of a group.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
struct Quad([__m512; 4]);

impl Quad {
    /// Multiplies each value by its factor, and mixes the four.
    #[target_feature(enable = "avx512f")]
    #[inline]
    fn mixed(values: [__m512; 4], factors: [__m512; 4]) -> Self {
        let scaled = |quarter: usize| _mm512_mul_ps(values[quarter], factors[quarter]);
        let butterfly = |x, y| [_mm512_add_ps(x, y), _mm512_sub_ps(x, y)];
        let [a, b] = butterfly(scaled(0), scaled(1));
        let [c, d] = butterfly(scaled(2), scaled(3));
        Self(cast([butterfly(a, c), butterfly(b, d)]))
    }

    #[target_feature(enable = "avx512f")]
    #[inline]
    fn squares(self) -> __m512 {
        let Self([a, b, c, d]) = self;
        let add_square = |sum, x| _mm512_fmadd_ps(x, x, sum);
        add_square(add_square(add_square(_mm512_mul_ps(a, a), b), c), d)
    }

    #[target_feature(enable = "avx512f,avx512dq")]
    #[inline]
    fn largest(self) -> __m512 {
        const LARGER_MAGNITUDE: i32 = 0b1011;
        let Self([a, b, c, d]) = self;
        let larger = |x, y| _mm512_range_ps::<LARGER_MAGNITUDE>(x, y);
        larger(larger(a, b), larger(c, d))
    }

    /// Two neighbouring words.
    #[target_feature(enable = "avx512f,avx512bw")]
    #[inline]
    fn round(self, inverse_scale: __m512) -> [__m512i; 2] {
        let Self([a, b, c, d]) = self;
        let rounder = _mm512_set1_ps(ROUNDER);
        let integer = |value| _mm512_castps_si512(_mm512_fmadd_ps(value, inverse_scale, rounder));
        let word = |low, high| {
            let shifted = _mm512_slli_epi32::<16>(high);
            _mm512_mask_blend_epi16(0xaaaa_aaaa, low, shifted)
        };
        [word(integer(a), integer(b)), word(integer(c), integer(d))]
    }
}

/// It is not finite if a value is not, since `max` keeps a second operand that is NaN.
#[target_feature(enable = "avx512f")]
#[inline]
fn scale_for(squares: __m512, largest: __m512) -> __m512 {
    let to_fit_integers = _mm512_mul_ps(largest, _mm512_set1_ps(1.0 / MAX_INTEGER));
    let to_fit_sum = _mm512_mul_ps(_mm512_sqrt_ps(squares), _mm512_set1_ps(1.0 / MAX_LENGTH));
    let at_least = _mm512_max_ps(_mm512_set1_ps(MIN_SCALE), to_fit_integers);
    _mm512_max_ps(at_least, to_fit_sum)
}

#[target_feature(enable = "avx512f")]
#[inline]
fn interleave(first: __m512i, second: __m512i) -> [__m512i; 2] {
    let low = cast([0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23_i32]);
    let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
    [
        _mm512_permutex2var_epi32(first, low, second),
        _mm512_permutex2var_epi32(first, high, second),
    ]
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq")]
pub fn round_row(row: &[f32], factors: &[[f32; INPUTS]], words: &mut [f32]) {
    let (whole, rest) = row.as_chunks::<INPUTS>();
    let mut padded = [0.0; INPUTS];
    padded[..rest.len()].copy_from_slice(rest);
    let quad_at = |index: usize| {
        let values = whole.get(index).unwrap_or(&padded);
        Quad::mixed(cast(*values), cast(factors[index]))
    };
    let (groups, _) = words.as_chunks_mut::<WORDS>();
    // In a loop of their own, the scales' long chains of operations overlap.
    for (index, words) in groups.iter_mut().enumerate() {
        let quad = quad_at(index);
        let squares = _mm512_set1_ps(_mm512_reduce_add_ps(quad.squares()));
        let largest = _mm512_set1_ps(_mm512_reduce_max_ps(quad.largest()));
        words[SCALE_WORD] = _mm512_cvtss_f32(scale_for(squares, largest));
    }
    for (index, words) in groups.iter_mut().enumerate() {
        let [first, second] = quad_at(index).round(_mm512_set1_ps(1.0 / words[SCALE_WORD]));
        words[..SCALE_WORD].copy_from_slice(bytemuck::cast_slice(&interleave(first, second)));
        let excess = _mm512_reduce_add_epi32(_mm512_madd_epi16(first, second));
        words[CORRECTION_WORD] = cast(excess.wrapping_neg());
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq")]
pub fn round_weights(
    lines: &[impl Line; INPUTS],
    factors: &[f32; INPUTS],
    quads: &mut Quads,
    words: &mut [Lanes; WORDS],
) {
    let quads: &mut [Quad; QUARTER] = bytemuck::cast_mut(quads);
    let mut squares = _mm512_setzero_ps();
    let mut largest = _mm512_setzero_ps();
    for (index, quad) in quads.iter_mut().enumerate() {
        let line = |quarter: usize| cast(lines[quarter * QUARTER + index].to_f32());
        let factor = |quarter: usize| _mm512_set1_ps(factors[quarter * QUARTER + index]);
        *quad = Quad::mixed(
            [line(0), line(1), line(2), line(3)],
            [factor(0), factor(1), factor(2), factor(3)],
        );
        squares = _mm512_add_ps(squares, quad.squares());
        largest = _mm512_max_ps(largest, quad.largest());
    }
    let scale = scale_for(squares, largest);
    let inverse_scale = _mm512_div_ps(_mm512_set1_ps(1.0), scale);
    let mut correction = _mm512_setzero_si512();
    for (index, quad) in quads.iter().enumerate() {
        let [first, second] = quad.round(inverse_scale);
        words[2 * index] = cast(first);
        words[2 * index + 1] = cast(second);
        correction = _mm512_sub_epi32(correction, _mm512_madd_epi16(first, second));
    }
    // This undoes the growth by both Hadamard transforms.
    words[SCALE_WORD] = cast(_mm512_mul_ps(scale, _mm512_set1_ps(0.25)));
    words[CORRECTION_WORD] = cast(correction);
}
