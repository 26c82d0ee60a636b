//! Kernels that treat each row on its own.

use super::instructions::{Kernel, Tiler};
use super::math;
use crate::engine::exact::decoder::{Activation, Norm, Rescaling};
use std::iter::zip;
use std::ops::{Add, Mul, Sub};

pub struct NormKernel<'a> {
    pub input: &'a [f32],
    pub output: &'a mut [f32],
    pub norm: &'a Norm<Vec<f32>>,
}

impl Kernel for NormKernel<'_> {
    #[inline(always)]
    fn run(self, _: impl Tiler) {
        let Self {
            input,
            output,
            norm,
        } = self;
        normalise(input, norm, output);
        if let Some(weight) = &norm.weight {
            math::multiply_by(output, weight);
        }
        if let Some(bias) = &norm.bias {
            math::add_to(output, bias);
        }
    }
}

/// A norm without its weight and bias. Returns the factor by which it scaled the row.
#[inline(always)]
pub fn normalise(input: &[f32], norm: &Norm<Vec<f32>>, output: &mut [f32]) -> f32 {
    let mean = subtracted_mean(input, norm);
    let variance = math::sum(input, |x| (x - mean) * (x - mean)) / input.len() as f32;
    let scale = 1.0 / (variance + norm.epsilon).sqrt();
    for (slot, x) in output.iter_mut().zip(input) {
        *slot = (x - mean) * scale;
    }
    scale
}

/// Zero for an RMS norm.
#[inline(always)]
pub fn subtracted_mean(row: &[f32], norm: &Norm<Vec<f32>>) -> f32 {
    if norm.subtracts_mean {
        math::sum(row, |x| x) / row.len() as f32
    } else {
        0.0
    }
}

pub struct ActivationKernel<'a> {
    pub row: &'a mut [f32],
    pub function: Activation,
    pub factor: Option<&'a [f32]>,
}

impl Kernel for ActivationKernel<'_> {
    #[inline(always)]
    fn run(self, _: impl Tiler) {
        // Plain loops: a closure might not be inlined, and would lose the instruction set.
        macro_rules! apply {
            ($function:path) => {
                for x in self.row.iter_mut() {
                    *x = $function(*x);
                }
            };
        }
        match self.function {
            Activation::Relu => apply!(math::relu),
            Activation::Gelu => apply!(math::gelu),
            Activation::GeluTanh => apply!(math::gelu_tanh),
            Activation::Silu => apply!(math::silu),
        }
        if let Some(factor) = self.factor {
            math::multiply_by(self.row, factor);
        }
    }
}

pub struct RescalingKernel<'a> {
    pub row: &'a mut [f32],
    pub rescaling: Rescaling,
}

impl Kernel for RescalingKernel<'_> {
    #[inline(always)]
    fn run(self, _: impl Tiler) {
        match self.rescaling {
            Rescaling::Times(factor) => {
                for x in self.row {
                    *x *= factor as f32;
                }
            }
            Rescaling::SoftCap(cap) => soft_cap(self.row, cap),
        }
    }
}

#[inline(always)]
pub fn soft_cap(values: &mut [f32], cap: f64) {
    for x in values {
        *x = math::soft_cap(*x, cap as f32);
    }
}

pub struct RopeKernel<'a> {
    pub row: &'a mut [f32],
    pub head_dim: usize,
    pub cos_sin: &'a [f32],
}

impl Kernel for RopeKernel<'_> {
    #[inline(always)]
    fn run(self, _: impl Tiler) {
        apply_rope(self.row, self.head_dim, self.cos_sin);
    }
}

/// In the rotated part of a head, each element of the first half turns together with its partner in
/// the second half.
#[inline(always)]
pub fn apply_rope<Float>(row: &mut [Float], head_dim: usize, cos_sin: &[Float])
where
    Float: Copy + Add<Output = Float> + Sub<Output = Float> + Mul<Output = Float>,
{
    let (cosines, sines) = cos_sin.split_at(cos_sin.len() / 2);
    for head in row.chunks_exact_mut(head_dim) {
        let (xs, ys) = head.split_at_mut(cosines.len());
        for ((x, y), (&cos, &sin)) in zip(zip(xs, ys), zip(cosines, sines)) {
            let rotated_x = *x * cos - *y * sin;
            *y = *y * cos + *x * sin;
            *x = rotated_x;
        }
    }
}
