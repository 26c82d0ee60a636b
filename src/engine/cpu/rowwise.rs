//! Kernels that treat each row on its own.

use super::instructions::{Kernel, Tiler};
use super::math;
use crate::engine::decoder::{Activation, Norm};
use std::ops::{Add, Mul, Sub};

pub struct Normalise<'a> {
    pub input: &'a [f32],
    pub output: &'a mut [f32],
    pub norm: &'a Norm<Vec<f32>>,
}

impl Kernel for Normalise<'_> {
    #[inline(always)]
    fn run(self, _: impl Tiler) {
        let Self {
            input,
            output,
            norm,
        } = self;
        let width = input.len() as f32;
        let mean = if norm.centred {
            math::sum(input, |x| x) / width
        } else {
            0.0
        };
        let variance = math::sum(input, |x| (x - mean) * (x - mean)) / width;
        let scale = 1.0 / (variance + norm.epsilon).sqrt();
        output
            .iter_mut()
            .zip(input)
            .for_each(|(slot, x)| *slot = (x - mean) * scale);
        if let Some(weight) = &norm.weight {
            output
                .iter_mut()
                .zip(weight)
                .for_each(|(slot, weight)| *slot *= weight);
        }
        if let Some(bias) = &norm.bias {
            output
                .iter_mut()
                .zip(bias)
                .for_each(|(slot, bias)| *slot += bias);
        }
    }
}

pub struct Activate<'a> {
    pub row: &'a mut [f32],
    pub kind: Activation,
    pub times: Option<&'a [f32]>,
}

impl Kernel for Activate<'_> {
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
        match self.kind {
            Activation::Relu => apply!(math::relu),
            Activation::Gelu => apply!(math::gelu),
            Activation::GeluTanh => apply!(math::gelu_tanh),
            Activation::Silu => apply!(math::silu),
        }
        if let Some(times) = self.times {
            self.row
                .iter_mut()
                .zip(times)
                .for_each(|(x, factor)| *x *= factor);
        }
    }
}

pub struct Rotate<'a> {
    pub row: &'a mut [f32],
    pub angles: &'a [f32],
}

impl Kernel for Rotate<'_> {
    #[inline(always)]
    fn run(self, _: impl Tiler) {
        rotate(self.row, self.angles);
    }
}

#[inline(always)]
pub fn rotate<T: Copy + Add<Output = T> + Sub<Output = T> + Mul<Output = T>>(
    row: &mut [T],
    angles: &[T],
) {
    let (cosines, sines) = angles.split_at(angles.len() / 2);
    for head in row.chunks_exact_mut(angles.len()) {
        let (xs, ys) = head.split_at_mut(cosines.len());
        for ((x, y), (&cos, &sin)) in xs.iter_mut().zip(ys).zip(cosines.iter().zip(sines)) {
            (*x, *y) = (*x * cos - *y * sin, *y * cos + *x * sin);
        }
    }
}
