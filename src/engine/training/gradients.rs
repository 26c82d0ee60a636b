//! The gradients of the back end's operations, for training. Their sums have a fixed order too.

use crate::engine::exact::cpu::activations::for_each_row;
use crate::engine::exact::cpu::instructions::{Kernel, Tiler};
use crate::engine::exact::cpu::rowwise::{normalise, subtracted_mean};
use crate::engine::exact::cpu::{Activations, CpuBackend, PackedMatrix, math, matmul};
use crate::engine::exact::decoder::{Activation, Norm};

pub struct NormGradients {
    pub input: Activations,
    pub weight: Vec<f32>,
    pub bias: Vec<f32>,
}

impl CpuBackend {
    /// `left` times `right`, added to `total` if that is given.
    pub fn product(
        &self,
        left: &Activations,
        right: &Activations,
        total: Option<Activations>,
    ) -> Activations {
        let right = PackedMatrix::from_columns(right);
        matmul::linear(self.instructions, left, &right, None, total)
    }

    /// `gradient` times the function's slope at `input`, and times `factor` if that is given.
    pub fn activation_gradient(
        &self,
        input: &Activations,
        function: Activation,
        factor: Option<&Activations>,
        mut gradient: Activations,
    ) -> Activations {
        for_each_row(&mut gradient, &|index, gradient| {
            self.instructions.run(SlopeKernel {
                input: input.row(index),
                function,
                factor: factor.map(|factor| factor.row(index)),
                gradient,
            });
        });
        gradient
    }

    pub fn norm_gradients(
        &self,
        input: &Activations,
        norm: &Norm<Vec<f32>>,
        gradient: Activations,
    ) -> NormGradients {
        let mut gradients = NormGradients {
            input: gradient,
            weight: vec![0.0; norm.size],
            bias: vec![0.0; norm.size],
        };
        self.instructions.run(NormGradientKernel {
            input,
            norm,
            gradients: &mut gradients,
        });
        gradients
    }
}

struct SlopeKernel<'a> {
    input: &'a [f32],
    function: Activation,
    factor: Option<&'a [f32]>,
    gradient: &'a mut [f32],
}

impl Kernel for SlopeKernel<'_> {
    #[inline(always)]
    fn run(self, _: impl Tiler) {
        // Plain loops: a closure might not be inlined, and would lose the instruction set.
        macro_rules! apply {
            ($slope:path) => {
                for (gradient, &x) in self.gradient.iter_mut().zip(self.input) {
                    *gradient *= $slope(x);
                }
            };
        }
        match self.function {
            Activation::Relu => apply!(math::relu_slope),
            Activation::Gelu => apply!(math::gelu_slope),
            Activation::GeluTanh => apply!(math::gelu_tanh_slope),
            Activation::Silu => apply!(math::silu_slope),
        }
        if let Some(factor) = self.factor {
            math::multiply_by(self.gradient, factor);
        }
    }
}

/// `gradients.input` starts as the gradient of the norm's output.
struct NormGradientKernel<'a> {
    input: &'a Activations,
    norm: &'a Norm<Vec<f32>>,
    gradients: &'a mut NormGradients,
}

impl Kernel for NormGradientKernel<'_> {
    #[inline(always)]
    fn run(self, _: impl Tiler) {
        let Self {
            input,
            norm,
            gradients,
        } = self;
        let mut normed = vec![0.0; norm.size];
        for (input, gradient) in input
            .chunks(norm.size)
            .zip(gradients.input.chunks_mut(norm.size))
        {
            let scale = normalise(input, norm, &mut normed);
            math::add_to(&mut gradients.bias, gradient);
            for ((total, gradient), normed) in
                gradients.weight.iter_mut().zip(&*gradient).zip(&normed)
            {
                *total += gradient * normed;
            }
            if let Some(weight) = &norm.weight {
                math::multiply_by(gradient, weight);
            }
            // The norm undoes any shift of its input, and any stretch.
            let shift = subtracted_mean(gradient, norm);
            let stretch = math::dot(gradient, &normed) / norm.size as f32;
            for (gradient, normed) in gradient.iter_mut().zip(&normed) {
                *gradient = (*gradient - shift - normed * stretch) * scale;
            }
        }
    }
}
