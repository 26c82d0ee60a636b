//! One set of weights, and the arithmetics that read it: fast drafts, f32, and f64 for near ties.

use super::batch_limits::Limits;
use super::decoder::{Backend, Decoder};
use super::drafting::{DraftBackend, Drafter};
use super::scheduler::{Scheduler, TieBreaker};
use crate::completion::Sink;
use crate::engine::decoding::job::Job;
use crate::engine::decoding::tie_bounds;
use anyhow::Result;

pub struct Precisions<F32: Backend, F64> {
    pub decoder: Decoder<F32>,
    /// The coarsest comes first.
    pub drafts: Vec<DraftBackend<F32>>,
    pub f64_backend: F64,
    pub limits: Limits,
}

impl<F32, F64> Precisions<F32, F64>
where
    F32: Backend<Float = f32>,
    F64: Backend<Float = f64, Matrix = F32::Matrix, Vector = F32::Vector>,
{
    pub fn run(&self, jobs: Vec<Job>, sink: &mut Sink) -> Result<()> {
        let f64_logits = |job: &Job| self.f64_logits(job);
        let scheduler = Scheduler {
            limits: self.limits,
            tie_bound: tie_bounds::F32,
            tie_breakers: &[TieBreaker::last(&f64_logits)],
        };
        let drafter = Drafter {
            scheduler: &scheduler,
            decoder: &self.decoder,
        };
        drafter.run(&self.drafts, jobs, sink)
    }

    pub fn f32_logits(&self, job: &Job) -> Result<Vec<f64>> {
        let decoder = &self.decoder;
        let logits = decoder.next_logits(&decoder.backend, &job.tokens_so_far())?;
        Ok(logits.into_iter().map(f64::from).collect())
    }

    pub fn f64_logits(&self, job: &Job) -> Result<Vec<f64>> {
        let tokens = job.tokens_so_far();
        self.decoder.next_logits(&self.f64_backend, &tokens)
    }
}
