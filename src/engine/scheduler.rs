//! Continuous batching, which turns many short requests into large steps.
//!
//! Prompts run in sorted order, so each shares its longest possible prefix with the one before it,
//! and copies that part of its KV cache. A step holds one token of each running sequence, and as
//! many new prompts as fit.

use super::decoder::{Backend, Config, Decoder, Segment};
use super::generation::{Generation, TieBreaker};
use super::memory;
use super::tokenizer::Tokenizer;
use crate::completion::constraint::{Constraint, Constraints};
use crate::completion::{Completion, Request, Sink};
use anyhow::Result;
use rayon::prelude::*;
use std::collections::VecDeque;
use std::sync::Arc;

const MIN_KV_CACHE_BYTES: u64 = 600 << 20;

#[derive(Clone, Copy)]
pub struct Limits {
    batch_tokens: usize,
    /// The memory that the running sequences' KV caches may take together.
    pub kv_cache_bytes: u64,
    kv_bytes_per_token: u64,
}

impl Limits {
    pub fn new(config: &Config, parameter_count: u64, batch_tokens: usize) -> Self {
        let f32_bytes = size_of::<f32>() as u64;
        let keys_and_values =
            (config.kv_size() as u64).saturating_mul(2 * config.num_layers as u64);
        Self {
            batch_tokens,
            kv_cache_bytes: (parameter_count * f32_bytes / 5).max(MIN_KV_CACHE_BYTES),
            kv_bytes_per_token: keys_and_values.saturating_mul(f32_bytes),
        }
    }

    fn kv_cache_tokens(&self) -> usize {
        (self.kv_cache_bytes / self.kv_bytes_per_token) as usize
    }
}

/// A request that is ready to run.
struct Job {
    request_index: usize,
    prompt: Vec<u32>,
    /// The most tokens that its KV cache will hold.
    capacity: usize,
    constraint: Option<Arc<Constraint>>,
}

struct Sequence<'a, B: Backend> {
    job: Job,
    generation: Generation<'a>,
    kv_cache: B::KvCache,
    /// The tokens that are in the KV cache, or that the next step copies there.
    cached_tokens: usize,
    /// The running sequence from which the next step copies them.
    prefix_source: Option<usize>,
    is_finished: bool,
}

pub struct Scheduler<'a> {
    pub tokenizer: &'a Tokenizer,
    pub limits: Limits,
    pub requests: &'a [Request],
}

impl<'a> Scheduler<'a> {
    pub fn run<B: Backend>(
        &self,
        decoder: &Decoder<B>,
        tie_breaker: &TieBreaker,
        sink: &mut Sink,
    ) -> Result<()> {
        let mut jobs = self.prepare(&decoder.config, sink)?;
        jobs.sort_by(|a, b| a.prompt.cmp(&b.prompt));
        let mut waiting = VecDeque::from(jobs);
        let mut running = Vec::new();
        loop {
            self.refill(decoder, &mut running, &mut waiting);
            if running.iter().all(|sequence| sequence.is_finished) {
                return Ok(());
            }
            // Inside the pool, the many short parallel loops of a step need no thread wake-ups.
            let ended = rayon::scope(|_| step(decoder, tie_breaker, &mut running))?;
            for (request_index, outcome) in ended {
                sink(request_index, outcome)?;
            }
        }
    }

    /// Tokenizes the requests, and reports those that cannot run.
    fn prepare(&self, config: &Config, sink: &mut Sink) -> Result<Vec<Job>> {
        let prompts: Vec<_> = self
            .requests
            .par_iter()
            .map(|request| self.tokenizer.encode_prompt(&request.prompt))
            .collect();
        let mut constraints = Constraints::default();
        let mut jobs = Vec::new();
        for (request_index, prompt) in prompts.into_iter().enumerate() {
            let request = &self.requests[request_index];
            let job = prompt.and_then(|prompt| {
                config.check_prompt(&prompt, request.max_new_tokens)?;
                let capacity = prompt.len() + request.max_new_tokens;
                // A sequence that is larger than the budget runs alone, if the machine has room.
                if capacity > self.limits.kv_cache_tokens() {
                    memory::ensure_fits(
                        self.limits
                            .kv_bytes_per_token
                            .saturating_mul(capacity as u64),
                    )?;
                }
                Ok(Job {
                    request_index,
                    prompt,
                    capacity,
                    constraint: constraints.of(request)?,
                })
            });
            match job {
                Ok(job) => jobs.push(job),
                Err(error) => sink(request_index, Err(error))?,
            }
        }
        Ok(jobs)
    }

    /// Drops finished sequences, and starts waiting ones while the step and the KV budget have
    /// room.
    fn refill<B: Backend>(
        &self,
        decoder: &Decoder<B>,
        running: &mut Vec<Sequence<'a, B>>,
        waiting: &mut VecDeque<Job>,
    ) {
        // The newest sequence stays, finished or not, to lend its prefix to the next.
        let newest = running.pop();
        running.retain(|sequence| !sequence.is_finished);
        running.extend(newest);

        let mut step_tokens = running
            .iter()
            .filter(|sequence| !sequence.is_finished)
            .count();
        let mut reserved_tokens: usize = running.iter().map(|sequence| sequence.job.capacity).sum();
        while let Some(job) = waiting.pop_front_if(|job| {
            let fits_step = step_tokens < self.limits.batch_tokens;
            let fits_budget = reserved_tokens + job.capacity <= self.limits.kv_cache_tokens();
            step_tokens == 0 || (fits_step && fits_budget)
        }) {
            // The prompt's last token is always computed, since its logits are needed.
            let shareable = &job.prompt[..job.prompt.len() - 1];
            let previous_prompt = running
                .last()
                .map_or(&[][..], |previous| &previous.job.prompt);
            let shared_tokens = common_prefix_length(previous_prompt, shareable);
            step_tokens += job.prompt.len() - shared_tokens;
            reserved_tokens += job.capacity;

            let request = &self.requests[job.request_index];
            running.push(Sequence {
                generation: Generation::new(
                    request,
                    self.tokenizer,
                    job.constraint.clone(),
                    &job.prompt,
                ),
                kv_cache: decoder.backend.new_kv_cache(&decoder.config, job.capacity),
                cached_tokens: shared_tokens,
                prefix_source: (shared_tokens > 0).then(|| running.len() - 1),
                is_finished: false,
                job,
            });
        }
    }
}

pub fn common_prefix_length(first: &[u32], second: &[u32]) -> usize {
    std::iter::zip(first, second)
        .take_while(|(a, b)| a == b)
        .count()
}

impl<B: Backend> Sequence<'_, B> {
    /// This sequence's part of the next step. A finished one has no tokens, and only lends.
    fn next_segment(&mut self) -> Segment<'_, B::KvCache> {
        let start = self.cached_tokens;
        let mut tokens = Vec::new();
        if !self.is_finished {
            tokens.extend(
                self.job
                    .prompt
                    .iter()
                    .chain(&self.generation.tokens)
                    .skip(start),
            );
        }
        self.cached_tokens += tokens.len();
        Segment {
            tokens,
            start,
            logit_count: usize::from(!self.is_finished),
            kv_cache: &mut self.kv_cache,
            prefix_source: self.prefix_source.take(),
        }
    }
}

/// Advances every sequence by one token. Returns the request index and outcome of each that ends.
fn step<B: Backend>(
    decoder: &Decoder<B>,
    tie_breaker: &TieBreaker,
    running: &mut [Sequence<B>],
) -> Result<Vec<(usize, Result<Completion>)>> {
    let mut segments: Vec<_> = running.iter_mut().map(Sequence::next_segment).collect();
    let logits = decoder.backend.download(decoder.forward(&mut segments)?)?;

    let active: Vec<_> = running
        .iter_mut()
        .filter(|sequence| !sequence.is_finished)
        .collect();
    let logit_rows = logits.par_chunks(decoder.config.vocab_size);
    let ended = active
        .into_par_iter()
        .zip(logit_rows)
        .filter_map(|(sequence, logits)| {
            let outcome = sequence
                .generation
                .advance(logits, tie_breaker)
                .transpose()?;
            sequence.is_finished = true;
            Some((sequence.job.request_index, outcome))
        });
    Ok(ended.collect())
}
