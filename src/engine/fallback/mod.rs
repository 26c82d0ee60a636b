//! The families that our own decoder lacks, on candle-transformers. Its sums have no fixed order,
//! so a near tie may fall either way on another CPU.

mod config;
mod models;

pub use config::{Config, Family};

use super::decoding::generation::JobProgress;
use super::decoding::input_limits::InputLimits;
use super::decoding::job::{Job, JobMaker};
use super::decoding::tie_bounds;
use super::decoding::tokenizer::Tokenizer;
use super::loading::checkpoint::Checkpoint;
use super::loading::files::ModelFiles;
use crate::completion::{Completion, Request, Sink};
use crate::support::parallel;
use anyhow::{Context, Result};
use candle_core::{Device, Tensor};
use models::Sequence;

/// candle's models take no padding, so each job runs alone. Only its matrix products use several
/// threads, and a few jobs at once keep the cores busy between those.
const JOBS_AT_ONCE: usize = 4;

pub struct Fallback {
    /// It has read nothing. Each job runs on a fork of it.
    blank: Box<dyn Sequence>,
    limits: InputLimits,
}

impl Fallback {
    pub fn load(files: &ModelFiles, config: &Config) -> Result<Self> {
        let checkpoint = Checkpoint::open(files)?;
        Ok(Self {
            blank: models::load(config, &checkpoint).with_context(|| files.origin.clone())?,
            limits: config.limits,
        })
    }

    pub fn complete(
        &self,
        tokenizer: &Tokenizer,
        requests: &[Request],
        sink: &mut Sink,
    ) -> Result<()> {
        let job_maker = JobMaker {
            tokenizer,
            limits: self.limits,
            decoder_start: None,
        };
        let mut jobs = job_maker.jobs(requests, |_| Ok(()), sink)?;
        // Jobs of one length end together.
        jobs.sort_by_key(|job| job.prompt.len());
        for together in jobs.chunks_mut(JOBS_AT_ONCE) {
            let run = |job: &mut Job| (job.request_index, self.run(job));
            for (request_index, outcome) in parallel::map(together, run) {
                sink(request_index, outcome)?;
            }
        }
        Ok(())
    }

    /// The logits after the last of these tokens.
    pub fn next_logits(&self, tokens: &[u32]) -> Result<Vec<f32>> {
        read(&mut *self.blank.fork(), tokens, 0)
    }

    fn run(&self, job: &mut Job) -> Result<Completion> {
        let mut sequence = self.blank.fork();
        let mut logits = read(&mut *sequence, &job.prompt, 0)?;
        // The sequence as it was before each token of a continuation, to go back to for the next.
        let mut earlier = Vec::new();
        loop {
            let progress = job.advance(&logits, self.limits.vocab_size, tie_bounds::NONE)?;
            if let JobProgress::Finished(completion) = progress {
                return Ok(completion);
            }
            let next = job.next_tokens();
            if job.wants_likelihoods() {
                earlier.push(sequence);
                earlier.truncate(next.after + 1);
                sequence = earlier[next.after].fork();
            }
            logits = read(
                &mut *sequence,
                &next.tokens[..1],
                job.prompt.len() + next.after,
            )?;
        }
    }
}

/// Past the prompt, tokens must come one at a time: some of candle's masks allow nothing else.
fn read(sequence: &mut dyn Sequence, tokens: &[u32], position: usize) -> Result<Vec<f32>> {
    let tokens = Tensor::new(tokens, &Device::Cpu)?.unsqueeze(0)?;
    Ok(sequence
        .forward(&tokens, position)?
        .flatten_all()?
        .to_vec1()?)
}
