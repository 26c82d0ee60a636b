//! AdamW, as PyTorch defines it, in one pass over each weight.

use super::tape::Parameter;
use crate::engine::exact::cpu::math;
use crate::support::parallel;
use anyhow::{Result, ensure};
use rayon::prelude::*;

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
        let zeros = |parameter: &Parameter| vec![Moments::default(); parameter.value.len()];
        Self {
            moments: parameters.iter().map(zeros).collect(),
            steps: 0,
        }
    }

    /// Leaves the gradients at zero.
    pub fn step(&mut self, parameters: &mut [Parameter], learning_rate: f32) -> Result<()> {
        let norm = gradient_norm(parameters);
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
        for (parameter, moments) in parameters.iter_mut().zip(&mut self.moments) {
            let weights = parameter.value.par_chunks_mut(WEIGHTS_PER_TASK);
            weights
                .zip(parameter.gradient.par_chunks_mut(WEIGHTS_PER_TASK))
                .zip(moments.par_chunks_mut(WEIGHTS_PER_TASK))
                .for_each(|((weights, gradients), moments)| {
                    step.update(weights, gradients, moments);
                    gradients.fill(0.0);
                });
        }
        Ok(())
    }
}

/// It is summed in one order, whatever the threads do.
fn gradient_norm(parameters: &[Parameter]) -> f64 {
    let parts = parameters
        .iter()
        .flat_map(|parameter| parameter.gradient.chunks(WEIGHTS_PER_TASK));
    let sums = parallel::map(parts, |part| math::dot(part, part));
    sums.into_iter().map(f64::from).sum::<f64>().sqrt()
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
