//! AdamW, as PyTorch defines it, in one pass over each weight. candle's own makes a dozen passes,
//! and cannot save its moments.

use anyhow::{Context, Result, ensure};
use candle_core::backprop::GradStore;
use candle_core::{CpuStorage, InplaceOp2, Layout, Var};
use rayon::prelude::*;
use std::cell::RefCell;

const BETAS: [f32; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;
const WEIGHT_DECAY: f32 = 0.01;
const MAX_GRADIENT_NORM: f64 = 1.0;

pub struct AdamW {
    /// For each weight, its first and second moments side by side.
    pub moments: Vec<Vec<[f32; 2]>>,
    pub steps: usize,
}

impl AdamW {
    pub fn new(variables: &[(String, Var)]) -> Self {
        Self {
            moments: variables
                .iter()
                .map(|(_, variable)| vec![[0.0; 2]; variable.elem_count()])
                .collect(),
            steps: 0,
        }
    }

    pub fn step(
        &mut self,
        variables: &[(String, Var)],
        gradients: &GradStore,
        rate: f32,
    ) -> Result<()> {
        let gradient = |(name, variable): &(String, Var)| {
            Ok(gradients
                .get(variable)
                .with_context(|| format!("{name} has no gradient"))?
                .contiguous()?)
        };
        let gradients: Vec<_> = variables.iter().map(gradient).collect::<Result<_>>()?;
        let squares = gradients
            .par_iter()
            .map(|gradient| Ok(f64::from(gradient.sqr()?.sum_all()?.to_scalar::<f32>()?)));
        let norm = squares
            .collect::<Result<Vec<_>>>()?
            .iter()
            .sum::<f64>()
            .sqrt();
        ensure!(
            norm.is_finite(),
            "the gradient is not finite: try a lower --learning-rate"
        );
        self.steps += 1;
        let clip = (MAX_GRADIENT_NORM / (norm + 1e-6)).min(1.0) as f32;
        let corrections = BETAS.map(|beta| 1.0 - libm::powf(beta, self.steps as f32));
        for (((_, variable), gradient), moments) in
            variables.iter().zip(&gradients).zip(&mut self.moments)
        {
            variable.inplace_op2(
                gradient,
                &Update {
                    moments: RefCell::new(moments),
                    rate,
                    clip,
                    corrections,
                },
            )?;
        }
        Ok(())
    }
}

struct Update<'a> {
    moments: RefCell<&'a mut [[f32; 2]]>,
    rate: f32,
    clip: f32,
    corrections: [f32; 2],
}

impl InplaceOp2 for Update<'_> {
    fn name(&self) -> &'static str {
        "adamw"
    }

    fn cpu_fwd(
        &self,
        weights: &mut CpuStorage,
        _: &Layout,
        gradient: &CpuStorage,
        layout: &Layout,
    ) -> candle_core::Result<()> {
        const CHUNK: usize = 1 << 14;
        let CpuStorage::F32(weights) = weights else {
            candle_core::bail!("weights are trained in f32")
        };
        let gradient = &gradient.as_slice::<f32>()?[layout.start_offset()..];
        let Self {
            rate,
            clip,
            corrections,
            ..
        } = *self;
        let mut moments = self.moments.borrow_mut();
        let chunks = weights
            .par_chunks_mut(CHUNK)
            .zip(gradient.par_chunks(CHUNK))
            .zip(moments.par_chunks_mut(CHUNK));
        chunks.for_each(|((weights, gradient), moments)| {
            for ((weight, gradient), [first, second]) in
                weights.iter_mut().zip(gradient).zip(moments)
            {
                let gradient = gradient * clip;
                *first = BETAS[0] * *first + (1.0 - BETAS[0]) * gradient;
                *second = BETAS[1] * *second + (1.0 - BETAS[1]) * gradient * gradient;
                let change =
                    *first / corrections[0] / ((*second / corrections[1]).sqrt() + EPSILON);
                *weight = *weight * (1.0 - rate * WEIGHT_DECAY) - rate * change;
            }
        });
        Ok(())
    }
}
