//! AdamW, as PyTorch defines it, in one pass over each weight. candle's own makes a dozen passes,
//! and cannot save its moments.

use crate::engine::candle::Parameter;
use anyhow::{Context, Result, ensure};
use candle_core::backprop::GradStore;
use candle_core::{CpuStorage, InplaceOp2, Layout, Tensor};
use rayon::prelude::*;
use std::cell::RefCell;

const BETA_1: f32 = 0.9;
const BETA_2: f32 = 0.999;
const EPSILON: f32 = 1e-8;
const WEIGHT_DECAY: f32 = 0.01;
const MAX_GRADIENT_NORM: f64 = 1.0;
const WEIGHTS_PER_TASK: usize = 1 << 14;

/// The running means of one weight's gradient, and of its square.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Moments {
    first: f32,
    second: f32,
}

pub struct AdamW {
    /// For each parameter, the moments of each of its weights.
    pub moments: Vec<Vec<Moments>>,
    pub steps: usize,
}

impl AdamW {
    pub fn new(parameters: &[Parameter]) -> Self {
        let zeros = |parameter: &Parameter| vec![Moments::default(); parameter.value.elem_count()];
        Self {
            moments: parameters.iter().map(zeros).collect(),
            steps: 0,
        }
    }

    pub fn step(
        &mut self,
        parameters: &[Parameter],
        store: &GradStore,
        learning_rate: f32,
    ) -> Result<()> {
        let mut gradients = Vec::new();
        for Parameter { name, value } in parameters {
            let gradient = store
                .get(value)
                .with_context(|| format!("{name} has no gradient"))?;
            gradients.push(gradient.contiguous()?);
        }
        let norm = l2_norm(&gradients)?;
        ensure!(
            norm.is_finite(),
            "the gradient is not finite: try a lower --learning-rate"
        );

        self.steps += 1;
        let step = Step {
            learning_rate,
            gradient_scale: (MAX_GRADIENT_NORM / (norm + 1e-6)).min(1.0) as f32,
            bias_correction_1: 1.0 - libm::powf(BETA_1, self.steps as f32),
            bias_correction_2: 1.0 - libm::powf(BETA_2, self.steps as f32),
        };
        for (index, parameter) in parameters.iter().enumerate() {
            let moments = RefCell::new(&mut self.moments[index][..]);
            parameter
                .value
                .inplace_op2(&gradients[index], &UpdateOp { step, moments })?;
        }
        Ok(())
    }
}

fn l2_norm(tensors: &[Tensor]) -> Result<f64> {
    let sum_of_squares = |tensor: &Tensor| tensor.sqr()?.sum_all()?.to_scalar::<f32>();
    let sums: Vec<_> = tensors
        .par_iter()
        .map(sum_of_squares)
        .collect::<Result<_, _>>()?;
    Ok(sums.into_iter().map(f64::from).sum::<f64>().sqrt())
}

/// The numbers that all weights share in one step.
#[derive(Clone, Copy)]
struct Step {
    learning_rate: f32,
    /// Clips the norm of the gradient.
    gradient_scale: f32,
    bias_correction_1: f32,
    bias_correction_2: f32,
}

impl Step {
    fn update(self, weights: &mut [f32], gradients: &[f32], moments: &mut [Moments]) {
        let decay = 1.0 - self.learning_rate * WEIGHT_DECAY;
        for ((weight, gradient), moments) in weights.iter_mut().zip(gradients).zip(moments) {
            let gradient = gradient * self.gradient_scale;
            moments.first = BETA_1 * moments.first + (1.0 - BETA_1) * gradient;
            moments.second = BETA_2 * moments.second + (1.0 - BETA_2) * gradient * gradient;
            let mean = moments.first / self.bias_correction_1;
            let root_mean_square = (moments.second / self.bias_correction_2).sqrt();
            *weight = *weight * decay - self.learning_rate * (mean / (root_mean_square + EPSILON));
        }
    }
}

struct UpdateOp<'a> {
    step: Step,
    moments: RefCell<&'a mut [Moments]>,
}

impl InplaceOp2 for UpdateOp<'_> {
    fn name(&self) -> &'static str {
        "adamw"
    }

    fn cpu_fwd(
        &self,
        weights: &mut CpuStorage,
        _weights_layout: &Layout,
        gradients: &CpuStorage,
        gradients_layout: &Layout,
    ) -> candle_core::Result<()> {
        let CpuStorage::F32(weights) = weights else {
            candle_core::bail!("weights are trained in f32");
        };
        let gradients = &gradients.as_slice::<f32>()?[gradients_layout.start_offset()..];
        let step = self.step;
        weights
            .par_chunks_mut(WEIGHTS_PER_TASK)
            .zip(gradients.par_chunks(WEIGHTS_PER_TASK))
            .zip(self.moments.borrow_mut().par_chunks_mut(WEIGHTS_PER_TASK))
            .for_each(|((weights, gradients), moments)| step.update(weights, gradients, moments));
        Ok(())
    }
}
