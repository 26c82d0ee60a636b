//! Continuous batching, which turns many short requests into large steps.
//!
//! Prompts run in sorted order, so each shares its longest possible prefix with the one before it,
//! and copies that part of its KV cache. A step holds the next few tokens of each running sequence,
//! and as many new prompts as fit. A reply that outgrows its KV cache waits for a larger one.

use super::checkpoint::Checkpoint;
use super::decoder::{AttentionConfig, Segment};
use super::generation::Progress;
use super::job::Job;
use super::memory;
use super::tie_bounds::{self, TieBound};
use super::tokenizer::common_prefix_length;
use crate::completion::{Completion, Sink};
use anyhow::Result;
use rayon::prelude::*;
use std::collections::VecDeque;
use std::ops::Deref;

const MIN_KV_CACHE_BYTES: u64 = 600 << 20;
/// A job that is handed back is done twice. Past one in so many, a faster first try is a loss.
const MAX_HANDED_BACK_ONE_IN: usize = 3;
/// Fewer could be chance.
const MIN_HANDED_BACK_TO_GIVE_UP: usize = 10;

#[derive(Clone, Copy)]
pub struct Limits {
    batch_tokens: usize,
    /// The memory that the running sequences' KV caches may take together.
    kv_cache_bytes: u64,
    kv_bytes_per_token: u64,
}

impl Limits {
    /// Refuses a model whose weights and KV caches do not fit in memory.
    pub fn for_model(
        checkpoint: &Checkpoint,
        attention: &AttentionConfig,
        batch_tokens: usize,
    ) -> Result<Self> {
        let f32_bytes = checkpoint.parameter_count() * size_of::<f32>() as u64;
        let kv_cache_bytes = (f32_bytes / 5).max(MIN_KV_CACHE_BYTES);
        memory::ensure_fits(checkpoint.total_bytes() + kv_cache_bytes)?;
        Ok(Self {
            batch_tokens,
            kv_cache_bytes,
            kv_bytes_per_token: attention.kv_bytes_per_token(),
        })
    }

    fn kv_cache_tokens(&self) -> usize {
        (self.kv_cache_bytes / self.kv_bytes_per_token) as usize
    }

    /// A sequence that is larger than the budget runs alone, if the machine has room.
    pub fn check(&self, job: &Job) -> Result<()> {
        let tokens = job.encoder_input.len() + job.prompt.len() + job.max_answer_length();
        if tokens > self.kv_cache_tokens() {
            memory::ensure_fits(self.kv_bytes_per_token.saturating_mul(tokens as u64))?;
        }
        Ok(())
    }
}

/// A model on one back end.
pub trait Network: Sync {
    type KvCache: Send;
    type Float: Copy + Into<f64> + Sync;
    type Logits: Deref<Target = [Self::Float]>;

    fn vocab_size(&self) -> usize;
    fn new_kv_cache(&self, job: &Job) -> Self::KvCache;
    /// One row of logits for each token that its segment asks them for.
    fn logits(&self, segments: &mut [Segment<Self::KvCache>]) -> Result<Self::Logits>;
}

/// A finer arithmetic, in which a job at a near tie chooses its token again.
#[derive(Clone, Copy)]
pub struct TieBreaker<'a> {
    pub next_logits: &'a (dyn Fn(&Job) -> Result<Vec<f64>> + Sync),
    pub tie_bound: TieBound,
}

impl<'a> TieBreaker<'a> {
    /// For f64, which has the last word.
    pub fn last(next_logits: &'a (dyn Fn(&Job) -> Result<Vec<f64>> + Sync)) -> Self {
        Self {
            next_logits,
            tie_bound: tie_bounds::NONE,
        }
    }
}

pub struct Scheduler<'a> {
    pub limits: Limits,
    pub tie_bound: TieBound,
    /// Tried in order. A job that is still at a near tie is handed back.
    pub tie_breakers: &'a [TieBreaker<'a>],
}

struct Sequence<'a, KvCache> {
    job: Job<'a>,
    kv_cache: KvCache,
    /// The tokens of the prompt that are in the KV cache, or that the next step copies there.
    cached_prompt: usize,
    /// The running sequence from which the next step copies them.
    prefix_source: Option<usize>,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Running,
    AtNearTie,
    Finished,
}

impl Scheduler<'_> {
    /// Returns the jobs that it left at a near tie, ready to go on. If those are too many, it also
    /// returns the jobs that it had not started.
    pub fn run<'a>(
        &self,
        network: &impl Network,
        mut jobs: Vec<Job<'a>>,
        sink: &mut Sink,
    ) -> Result<Vec<Job<'a>>> {
        jobs.sort_by(|a, b| a.prompt.cmp(&b.prompt));
        let job_count = jobs.len();
        let mut waiting = VecDeque::from(jobs);
        let mut running = Vec::new();
        let mut handed_back = Vec::new();
        loop {
            self.refill(network, &mut running, &mut waiting);
            if !running.iter().any(Sequence::is_running) {
                return Ok(handed_back);
            }
            // Inside the pool, the many short parallel loops of a step need no thread wake-ups.
            let ended = rayon::scope(|_| self.step(network, &mut running))?;
            for (request_index, outcome) in ended {
                sink(request_index, outcome)?;
            }
            for Sequence { mut job, state, .. } in running.extract_if(.., |one| one.must_restart())
            {
                job.restart();
                match state {
                    State::AtNearTie => handed_back.push(job),
                    _ => waiting.push_back(job),
                }
            }
            let started = job_count - waiting.len();
            let most = (started / MAX_HANDED_BACK_ONE_IN).max(MIN_HANDED_BACK_TO_GIVE_UP);
            if handed_back.len() > most {
                handed_back.extend(waiting.drain(..));
            }
        }
    }

    /// Drops finished sequences, and starts waiting ones while the step and the KV budget have
    /// room.
    fn refill<'a, N: Network>(
        &self,
        network: &N,
        running: &mut Vec<Sequence<'a, N::KvCache>>,
        waiting: &mut VecDeque<Job<'a>>,
    ) {
        // The newest sequence stays, finished or not, to lend its prefix to the next.
        let newest = running.pop();
        running.retain(Sequence::is_running);
        running.extend(newest);

        let kv_tokens = |job: &Job| job.encoder_input.len() + job.capacity;
        let mut step_tokens = running.iter().filter(|one| one.is_running()).count();
        let mut reserved_tokens: usize = running.iter().map(|one| kv_tokens(&one.job)).sum();
        while let Some(job) = waiting.pop_front_if(|job| {
            let fits_step = step_tokens < self.limits.batch_tokens;
            let fits_budget = reserved_tokens + kv_tokens(job) <= self.limits.kv_cache_tokens();
            step_tokens == 0 || (fits_step && fits_budget)
        }) {
            let shared_tokens = running
                .last()
                .map_or(0, |last| shared_length(&last.job, &job));
            step_tokens += job.encoder_input.len() + job.prompt.len() - shared_tokens;
            reserved_tokens += kv_tokens(&job);

            running.push(Sequence {
                kv_cache: network.new_kv_cache(&job),
                cached_prompt: shared_tokens,
                prefix_source: (shared_tokens > 0).then(|| running.len() - 1),
                state: State::Running,
                job,
            });
        }
    }

    /// Advances every sequence. Returns the request index and outcome of each that ends.
    fn step<N: Network>(
        &self,
        network: &N,
        running: &mut [Sequence<N::KvCache>],
    ) -> Result<Vec<(usize, Result<Completion>)>> {
        let mut segments: Vec<_> = running.iter_mut().map(Sequence::next_segment).collect();
        let logits = network.logits(&mut segments)?;

        let vocab_size = network.vocab_size();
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
            .filter(|(sequence, _)| sequence.is_running())
            .filter_map(|(sequence, logits)| {
                let progress = self.advance(&mut sequence.job, logits, vocab_size);
                Some((sequence.job.request_index, sequence.outcome_of(progress)?))
            });
        Ok(ended.collect())
    }

    fn advance<Float: Copy + Into<f64>>(
        &self,
        job: &mut Job,
        logits: &[Float],
        vocab_size: usize,
    ) -> Result<Progress> {
        let mut progress = job.advance(logits, vocab_size, self.tie_bound)?;
        for finer in self.tie_breakers {
            if matches!(progress, Progress::NearTie) {
                let logits = (finer.next_logits)(job)?;
                progress = job.advance(&logits, vocab_size, finer.tie_bound)?;
            }
        }
        Ok(progress)
    }
}

/// How much of one job's KV cache the next can copy.
fn shared_length(previous: &Job, next: &Job) -> usize {
    if !next.encoder_input.is_empty() {
        return 0;
    }
    // The prompt's last token is always computed, since its logits are needed.
    common_prefix_length(&previous.prompt, &next.prompt[..next.prompt.len() - 1])
}

impl<KvCache> Sequence<'_, KvCache> {
    fn is_running(&self) -> bool {
        self.state == State::Running
    }

    fn must_restart(&self) -> bool {
        self.state == State::AtNearTie || (self.is_running() && self.job.is_full())
    }

    /// None unless the job has ended.
    fn outcome_of(&mut self, progress: Result<Progress>) -> Option<Result<Completion>> {
        let (state, outcome) = match progress {
            Ok(Progress::Unfinished) => (State::Running, None),
            Ok(Progress::NearTie) => (State::AtNearTie, None),
            Ok(Progress::Finished(completion)) => (State::Finished, Some(Ok(completion))),
            Err(error) => (State::Finished, Some(Err(error))),
        };
        self.state = state;
        outcome
    }

    /// This sequence's part of the next step. A finished one has no tokens, and only lends.
    fn next_segment(&mut self) -> Segment<'_, KvCache> {
        let is_running = self.is_running();
        let prompt = &self.job.prompt;
        let mut segment = Segment {
            tokens: prompt[self.cached_prompt..].to_vec(),
            start: self.cached_prompt,
            logit_count: 0,
            kv_cache: &mut self.kv_cache,
            prefix_source: self.prefix_source.take(),
        };
        self.cached_prompt = prompt.len();
        if is_running {
            let next = self.job.next_tokens();
            segment.start += next.after;
            segment.logit_count = next.tokens.len() + usize::from(!segment.tokens.is_empty());
            segment.tokens.extend(next.tokens);
        }
        segment
    }
}
