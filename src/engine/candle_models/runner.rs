//! Runs jobs on a model that takes no padding, and gives only its last position's logits.

use super::CausalLm;
use crate::completion::{Completion, Sink};
use crate::engine::generation::Progress;
use crate::engine::job::Job;
use crate::engine::tie_bounds;
use anyhow::Result;
use candle_core::{Device, Tensor};

/// Past the shortest prompt, a batch reads one token a step. This many steps are worth sharing.
const MAX_LENGTH_SPREAD: usize = 8;
/// candle multiplies a few rows more slowly than it does each of them alone.
const MIN_BATCH: usize = 12;
const MAX_BATCH: usize = 32;
/// Bounds the memory of a batch's first step.
const MAX_BATCH_TOKENS: usize = 8192;

pub struct Runner {
    pub model: Box<dyn CausalLm>,
    pub vocab_size: usize,
    /// Past this many tokens, the model is right only one token at a time, and cannot be forked.
    pub window: usize,
}

impl Runner {
    pub fn run(&mut self, mut jobs: Vec<Job>, sink: &mut Sink) -> Result<()> {
        let with_likelihoods: Vec<_> = jobs.extract_if(.., |job| job.wants_likelihoods()).collect();
        for mut job in with_likelihoods {
            sink(job.request_index, self.likelihoods(&mut job))?;
        }
        jobs.sort_by_key(|job| job.prompt.len());
        while let Some(first) = jobs.first() {
            let max_length = first.prompt.len() + MAX_LENGTH_SPREAD;
            let alike = jobs
                .partition_point(|job| job.prompt.len() <= max_length)
                .min(MAX_BATCH)
                .min(MAX_BATCH_TOKENS.div_ceil(first.capacity));
            let size = if alike < MIN_BATCH { 1 } else { alike };
            // A batch changes the last bits, so a near tie is decided as the job alone decides it.
            for job in self.generate(jobs.drain(..size).collect(), sink)? {
                self.generate(vec![job], sink)?;
            }
        }
        Ok(())
    }

    /// The jobs move in step, the shortest first. Returns those that met a near tie.
    fn generate<'a>(&mut self, batch: Vec<Job<'a>>, sink: &mut Sink) -> Result<Vec<Job<'a>>> {
        let tie_bound = if batch.len() > 1 {
            tie_bounds::CANDLE
        } else {
            tie_bounds::NONE
        };
        let mut positions = 0..batch[0].prompt.len().min(self.window);
        let mut slots: Vec<_> = batch.into_iter().map(Some).collect();
        let mut at_near_ties = Vec::new();
        self.model.clear_kv_cache();
        while slots.iter().any(Option::is_some) {
            // A job that has ended keeps its row, since the KV cache cannot drop one.
            let known = |slot: &Option<Job>| {
                slot.as_ref()
                    .map_or(vec![0; positions.end], Job::tokens_so_far)
            };
            let rows: Vec<_> = slots.iter().map(known).collect();
            let inputs: Vec<_> = rows.iter().map(|row| &row[positions.clone()]).collect();
            let logits = self.read(&inputs, positions.start)?;

            for ((slot, row), logits) in slots
                .iter_mut()
                .zip(&rows)
                .zip(logits.chunks(self.vocab_size))
            {
                let Some(mut job) = slot.take_if(|_| row.len() == positions.end) else {
                    continue;
                };
                match job.advance(logits, self.vocab_size, tie_bound) {
                    Ok(Progress::Unfinished) => *slot = Some(job),
                    Ok(Progress::NearTie) => at_near_ties.push(job),
                    Ok(Progress::Finished(completion)) => sink(job.request_index, Ok(completion))?,
                    Err(error) => sink(job.request_index, Err(error))?,
                }
            }
            positions = positions.end..positions.end + 1;
        }
        Ok(at_near_ties)
    }

    fn likelihoods(&mut self, job: &mut Job) -> Result<Completion> {
        let can_fork = job.capacity <= self.window;
        let mut tokens = job.prompt.clone();
        let mut logits = self.read_from_start(&tokens)?;
        // The model as it was before each token of the continuation at hand.
        let mut earlier: Vec<Option<Box<dyn CausalLm>>> = Vec::new();
        loop {
            let next = job.next_tokens();
            tokens.truncate(job.prompt.len() + next.after);
            let branching_point = earlier.drain(next.after..).next();
            match branching_point {
                Some(Some(fork)) => self.model = fork,
                Some(None) => _ = self.read_from_start(&tokens)?,
                None => {}
            }
            for token in next.tokens {
                earlier.push(can_fork.then(|| self.model.fork()));
                logits.extend(self.read(&[&[token]], tokens.len())?);
                tokens.push(token);
            }
            if let Progress::Finished(completion) =
                job.advance(&logits, self.vocab_size, tie_bounds::NONE)?
            {
                return Ok(completion);
            }
            logits.clear();
        }
    }

    pub fn read_from_start(&mut self, tokens: &[u32]) -> Result<Vec<f32>> {
        self.model.clear_kv_cache();
        let at_once = tokens.len().min(self.window);
        let mut logits = self.read(&[&tokens[..at_once]], 0)?;
        for position in at_once..tokens.len() {
            logits = self.read(&[&tokens[position..=position]], position)?;
        }
        Ok(logits)
    }

    fn read(&mut self, rows: &[&[u32]], position: usize) -> Result<Vec<f32>> {
        let rows = Tensor::from_vec(rows.concat(), (rows.len(), ()), &Device::Cpu)?;
        Ok(self
            .model
            .forward(&rows, position)?
            .flatten_all()?
            .to_vec1()?)
    }
}
