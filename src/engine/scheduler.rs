//! Continuous batching, which turns many short requests into large steps.
//!
//! Prompts run in sorted order, so each shares its longest possible prefix with the one before it,
//! and copies that part of its KV cache. A step holds the next few tokens of each running sequence,
//! and as many new prompts as fit. A reply that outgrows its KV cache waits for a larger one.

use super::decoder::{Backend, Config, Decoder, Segment};
use super::generation::TieBreaker;
use super::job::Job;
use super::memory;
use super::tokenizer::{Tokenizer, common_prefix_length};
use crate::completion::constraint::Constraints;
use crate::completion::{Completion, Request, Sink};
use anyhow::Result;
use rayon::prelude::*;
use std::collections::VecDeque;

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

struct Sequence<'a, B: Backend> {
    job: Job<'a>,
    kv_cache: B::KvCache,
    /// The tokens of the prompt that are in the KV cache, or that the next step copies there.
    cached_prompt: usize,
    /// The running sequence from which the next step copies them.
    prefix_source: Option<usize>,
    is_finished: bool,
}

pub struct Scheduler<'a> {
    pub tokenizer: &'a Tokenizer,
    pub limits: Limits,
    pub requests: &'a [Request],
    pub tie_breaker: TieBreaker<'a>,
}

impl<'a> Scheduler<'a> {
    /// Runs the requests that have these indices.
    pub fn run<B: Backend>(
        &self,
        decoder: &Decoder<B>,
        request_indices: &[usize],
        sink: &mut Sink,
    ) -> Result<()> {
        let mut jobs = self.prepare(&decoder.config, request_indices, sink)?;
        jobs.sort_by(|a, b| a.prompt.cmp(&b.prompt));
        let mut waiting = VecDeque::from(jobs);
        let mut running = Vec::new();
        loop {
            self.refill(decoder, &mut running, &mut waiting);
            if running.iter().all(|sequence| sequence.is_finished) {
                return Ok(());
            }
            // Inside the pool, the many short parallel loops of a step need no thread wake-ups.
            let ended = rayon::scope(|_| step(decoder, &self.tie_breaker, &mut running))?;
            for (request_index, outcome) in ended {
                sink(request_index, outcome)?;
            }
        }
    }

    /// Tokenizes the requests, and reports those that cannot run.
    fn prepare(
        &self,
        config: &Config,
        request_indices: &[usize],
        sink: &mut Sink,
    ) -> Result<Vec<Job<'a>>> {
        let constraints = Constraints::default();
        let job_of = |&index: &usize| {
            let request = &self.requests[index];
            let constraint = constraints.of(request)?;
            let job = Job::new(index, request, constraint, self.tokenizer, config)?;
            // A sequence that is larger than the budget runs alone, if the machine has room.
            if job.max_capacity() > self.limits.kv_cache_tokens() {
                let per_token = self.limits.kv_bytes_per_token;
                memory::ensure_fits(per_token.saturating_mul(job.max_capacity() as u64))?;
            }
            Ok(job)
        };
        let prepared: Vec<_> = request_indices.par_iter().map(job_of).collect();

        let mut jobs = Vec::new();
        for (&request_index, job) in request_indices.iter().zip(prepared) {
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
        waiting: &mut VecDeque<Job<'a>>,
    ) {
        let is_outgrown =
            |sequence: &mut Sequence<B>| !sequence.is_finished && sequence.job.is_full();
        for Sequence { mut job, .. } in running.extract_if(.., is_outgrown) {
            job.grow();
            waiting.push_back(job);
        }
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

            running.push(Sequence {
                kv_cache: decoder.backend.new_kv_cache(&decoder.config, job.capacity),
                cached_prompt: shared_tokens,
                prefix_source: (shared_tokens > 0).then(|| running.len() - 1),
                is_finished: false,
                job,
            });
        }
    }
}

impl<B: Backend> Sequence<'_, B> {
    /// This sequence's part of the next step. A finished one has no tokens, and only lends.
    fn next_segment(&mut self) -> Segment<'_, B::KvCache> {
        let prompt = &self.job.prompt;
        let mut segment = Segment {
            tokens: prompt[self.cached_prompt..].to_vec(),
            start: self.cached_prompt,
            logit_count: 0,
            kv_cache: &mut self.kv_cache,
            prefix_source: self.prefix_source.take(),
        };
        self.cached_prompt = prompt.len();
        if !self.is_finished {
            let next = self.job.next_tokens();
            segment.start += next.after;
            segment.logit_count = next.tokens.len() + usize::from(!segment.tokens.is_empty());
            segment.tokens.extend(next.tokens);
        }
        segment
    }
}

/// Advances every sequence. Returns the request index and outcome of each that ends.
fn step<B: Backend>(
    decoder: &Decoder<B>,
    tie_breaker: &TieBreaker,
    running: &mut [Sequence<B>],
) -> Result<Vec<(usize, Result<Completion>)>> {
    let mut segments: Vec<_> = running.iter_mut().map(Sequence::next_segment).collect();
    let logits = decoder.backend.download(decoder.forward(&mut segments)?)?;

    let vocab_size = decoder.config.vocab_size;
    let mut unclaimed = &logits[..];
    let mut logits_by_sequence = Vec::new();
    for segment in segments {
        let (own, rest) = unclaimed.split_at(segment.logit_count * vocab_size);
        logits_by_sequence.push(own);
        unclaimed = rest;
    }
    let ended = running
        .par_iter_mut()
        .zip(logits_by_sequence)
        .filter(|(sequence, _)| !sequence.is_finished)
        .filter_map(|(sequence, logits)| {
            let job = &mut sequence.job;
            let outcome = job.advance(logits, vocab_size, tie_breaker).transpose()?;
            sequence.is_finished = true;
            Some((job.request_index, outcome))
        });
    Ok(ended.collect())
}
