//! Functions built from correctly rounded operations alone, so every platform agrees on them.

use super::lanes::LANES;
use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LOG2_E};

/// Adding this rounds to a whole number, which lands in the low bits.
pub const ROUNDER: f32 = 12_582_912.0;
const GELU_SCALE: f32 = 1.595_769_2;
const GELU_CUBIC: f32 = 0.044_715;

#[inline(always)]
fn polynomial<const N: usize>(x: f32, highest_first: [f32; N]) -> f32 {
    let mut value = highest_first[0];
    for &coefficient in &highest_first[1..] {
        value = value.mul_add(x, coefficient);
    }
    value
}

/// Flushes to zero below e^-60, which keeps slow subnormal numbers out of later products.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // ln 2 in two parts, so that the product with the first is exact.
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = -2.121_944_4e-4;
    let bounded = x.clamp(-60.0, 60.0);
    // e^x is 2^whole times e^rest, where rest is small.
    let shifted = bounded.mul_add(LOG2_E, ROUNDER);
    let whole = shifted - ROUNDER;
    let rest = whole.mul_add(-LN_2_LOW, whole.mul_add(-LN_2_HIGH, bounded));
    let taylor = [
        1.0 / 5040.0,
        1.0 / 720.0,
        1.0 / 120.0,
        1.0 / 24.0,
        1.0 / 6.0,
        0.5,
        1.0,
        1.0,
    ];
    let power_of_two = f32::from_bits((shifted.to_bits() << 23).wrapping_add(127 << 23));
    if x < -60.0 {
        0.0
    } else {
        polynomial(rest, taylor) * power_of_two
    }
}

/// `cap * tanh(x / cap)`
#[inline(always)]
pub fn soft_cap(x: f32, cap: f32) -> f32 {
    cap * tanh(x / cap)
}

#[inline(always)]
fn tanh(x: f32) -> f32 {
    // Near zero, the form with `exp` would lose its digits.
    const SERIES_LIMIT: f32 = 0.4;
    let taylor = [
        21_844.0 / 6_081_075.0,
        -1382.0 / 155_925.0,
        62.0 / 2835.0,
        -17.0 / 315.0,
        2.0 / 15.0,
        -1.0 / 3.0,
        1.0,
    ];
    if x.abs() < SERIES_LIMIT {
        x * polynomial(x * x, taylor)
    } else {
        (1.0 - 2.0 / (exp(2.0 * x.abs()) + 1.0)).copysign(x)
    }
}

#[inline(always)]
pub fn relu(x: f32) -> f32 {
    if x < 0.0 { 0.0 } else { x }
}

#[inline(always)]
pub fn silu(x: f32) -> f32 {
    x / (1.0 + exp(-x))
}

#[inline(always)]
pub fn gelu_tanh(x: f32) -> f32 {
    x / (1.0 + exp(-twice_tanh_argument(x)))
}

#[inline(always)]
fn twice_tanh_argument(x: f32) -> f32 {
    GELU_SCALE * x * (x * x).mul_add(GELU_CUBIC, 1.0)
}

#[inline(always)]
pub fn gelu(x: f32) -> f32 {
    x * normal_cdf(x)
}

/// Uses formula 7.1.26 of Abramowitz and Stegun for erfc, which is within 1.5e-7.
#[inline(always)]
fn normal_cdf(x: f32) -> f32 {
    let z = x.abs() * FRAC_1_SQRT_2;
    let t = 1.0 / z.mul_add(0.327_591_1, 1.0);
    let series = polynomial(
        t,
        [
            1.061_405_4,
            -1.453_152_1,
            1.421_413_8,
            -0.284_496_72,
            0.254_829_6,
        ],
    );
    let tail = 0.5 * t * series * exp(-z * z);
    if x < 0.0 { tail } else { 1.0 - tail }
}

#[inline(always)]
pub fn relu_slope(x: f32) -> f32 {
    f32::from(x > 0.0)
}

#[inline(always)]
pub fn silu_slope(x: f32) -> f32 {
    let gate = 1.0 / (1.0 + exp(-x));
    gate + x * gate * (1.0 - gate)
}

#[inline(always)]
pub fn gelu_tanh_slope(x: f32) -> f32 {
    let gate = 1.0 / (1.0 + exp(-twice_tanh_argument(x)));
    let argument_slope = GELU_SCALE * (x * x).mul_add(3.0 * GELU_CUBIC, 1.0);
    gate + x * gate * (1.0 - gate) * argument_slope
}

#[inline(always)]
pub fn gelu_slope(x: f32) -> f32 {
    let density = exp(-0.5 * x * x) * (0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2);
    normal_cdf(x) + x * density
}

/// Sums `term` of each value in sixteen interleaved chains, then the chains in order.
#[inline(always)]
pub fn sum(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    let mut chains = [0.0; LANES];
    let (whole, rest) = values.as_chunks::<LANES>();
    for chunk in whole {
        for lane in 0..LANES {
            chains[lane] += term(chunk[lane]);
        }
    }
    for (chain, &value) in chains.iter_mut().zip(rest) {
        *chain += term(value);
    }
    chains.iter().sum()
}

/// In the same order as [`sum`].
#[inline(always)]
pub fn dot(first: &[f32], second: &[f32]) -> f32 {
    let mut chains = [0.0; LANES];
    let (whole, rest) = first.as_chunks::<LANES>();
    let (second_whole, second_rest) = second[..first.len()].as_chunks::<LANES>();
    for (chunk, second_chunk) in whole.iter().zip(second_whole) {
        for lane in 0..LANES {
            chains[lane] += chunk[lane] * second_chunk[lane];
        }
    }
    for (chain, (value, second)) in chains.iter_mut().zip(rest.iter().zip(second_rest)) {
        *chain += value * second;
    }
    chains.iter().sum()
}

#[inline(always)]
pub fn add_to(slots: &mut [f32], terms: &[f32]) {
    for (slot, term) in slots.iter_mut().zip(terms) {
        *slot += term;
    }
}

#[inline(always)]
pub fn multiply_by(slots: &mut [f32], factors: &[f32]) {
    for (slot, factor) in slots.iter_mut().zip(factors) {
        *slot *= factor;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slopes_agree_with_differences() {
        const STEP: f32 = 1.0 / 128.0;
        type Function = fn(f32) -> f32;
        let pairs: [(Function, Function); 4] = [
            (relu, relu_slope),
            (silu, silu_slope),
            (gelu, gelu_slope),
            (gelu_tanh, gelu_tanh_slope),
        ];
        for (function, slope) in pairs {
            for x in (-40..40).map(|step| step as f32 / 4.0 + 0.125) {
                let difference = (function(x + STEP) - function(x - STEP)) / (2.0 * STEP);
                assert!((slope(x) - difference).abs() < 3e-4, "at {x}");
            }
        }
    }

    #[test]
    fn functions_agree_with_double_precision() {
        for x in (-50_000..50_000).map(|step| step as f32 / 1000.0) {
            let x64 = f64::from(x);
            assert!(
                (f64::from(exp(x)) / x64.exp() - 1.0).abs() < 2e-7,
                "exp({x})"
            );
            let tanh_error = (f64::from(tanh(x)) - x64.tanh()).abs();
            assert!(tanh_error <= 4e-7 * x64.tanh().abs(), "tanh({x})");
            let inner = (2.0 / std::f64::consts::PI).sqrt() * (x64 + 0.044715 * x64.powi(3));
            for (ours, exact) in [
                (gelu(x), 0.5 * x64 * libm::erfc(-x64 / 2f64.sqrt())),
                (gelu_tanh(x), 0.5 * x64 * (1.0 + inner.tanh())),
                (silu(x), x64 / (1.0 + (-x64).exp())),
            ] {
                assert!(
                    (f64::from(ours) - exact).abs() < 4e-7 * x64.abs().max(1.0),
                    "at {x}"
                );
            }
        }
    }
}
