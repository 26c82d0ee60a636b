//! Continuous batching, which turns many short requests into large steps.
//!
//! Prompts run in sorted order, so each shares its longest possible prefix with the one before it,
//! and copies that part of its KV cache. A step holds the next few tokens of each running sequence,
//! and as many new prompts as fit. A reply that outgrows its KV cache waits for a larger one.
//!
//! Drafts run first. Their last tokens share their steps with the first exact jobs. A draft that
//! meets a near tie starts again as an exact job, whose first logits show how far the draft erred.

use super::batch_limits::Limits;
use super::decoder::Segment;
use super::leaders::Leaders;
use super::network::Network;
use crate::completion::{Completion, Sink};
use crate::engine::decoding::generation::JobProgress;
use crate::engine::decoding::job::Job;
use crate::engine::decoding::tie_bounds::{self, TieBound};
use crate::engine::decoding::tokenizer::common_prefix_length;
use anyhow::Result;
use rayon::prelude::*;
use std::collections::{HashMap, VecDeque};

/// A drafted job that meets a near tie is done twice. Past one in so many, drafting is a loss.
const MAX_REDONE_ONE_IN: usize = 3;
/// Fewer could be chance.
const MIN_REDONE_TO_GIVE_UP: usize = 10;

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
    /// Tried in order. The last must settle any tie.
    pub tie_breakers: &'a [TieBreaker<'a>],
}

/// Jobs that are first tried in a coarser arithmetic. One that meets a near tie starts again.
pub struct Draft<'a, N> {
    pub network: N,
    pub jobs: Vec<Job<'a>>,
    pub tie_bound: TieBound,
}

/// What a run showed of its draft.
#[derive(Default)]
pub struct DraftRecord {
    /// By request, for each job that met a near tie and has not yet had its exact logits.
    unchecked: HashMap<usize, Leaders>,
    /// The largest error of a lead.
    pub largest_error: f64,
    /// It met too many near ties to be worth its time.
    pub was_given_up: bool,
}

/// Jobs that wait to start.
struct Queue<'a> {
    jobs: VecDeque<Job<'a>>,
    /// None for exact jobs.
    draft_bound: Option<TieBound>,
}

impl<'a> Queue<'a> {
    fn sorted(mut jobs: Vec<Job<'a>>, draft_bound: Option<TieBound>) -> Self {
        jobs.sort_by(|a, b| a.prompt.cmp(&b.prompt));
        Self {
            jobs: jobs.into(),
            draft_bound,
        }
    }
}

struct Sequence<'a, KvCache> {
    job: Job<'a>,
    kv_cache: KvCache,
    /// The tokens of the prompt that are in the KV cache, or that the next step copies there.
    cached_prompt: usize,
    /// The running sequence from which the next step copies them.
    prefix_source: Option<usize>,
    /// For a KV cache that a draft began. It holds even once the steps are exact.
    draft_bound: Option<TieBound>,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Running,
    AtNearTie,
    Finished,
}

impl Scheduler<'_> {
    pub fn run<N: Network>(&self, network: &N, jobs: Vec<Job>, sink: &mut Sink) -> Result<()> {
        self.run_to_end(network, jobs, Vec::new(), &mut DraftRecord::default(), sink)
    }

    pub fn run_after_draft<'a, N: Network>(
        &self,
        draft: Draft<'a, N>,
        network: &N,
        mut jobs: Vec<Job<'a>>,
        sink: &mut Sink,
    ) -> Result<DraftRecord> {
        let mut running = Vec::new();
        let mut record = DraftRecord::default();
        jobs.extend(self.start_drafts(draft, &mut running, &mut record, sink)?);
        self.run_to_end(network, jobs, running, &mut record, sink)?;
        Ok(record)
    }

    fn run_to_end<'a, N: Network>(
        &self,
        network: &N,
        jobs: Vec<Job<'a>>,
        mut running: Vec<Sequence<'a, N::KvCache>>,
        record: &mut DraftRecord,
        sink: &mut Sink,
    ) -> Result<()> {
        let mut waiting = Queue::sorted(jobs, None);
        loop {
            self.refill(network, &mut running, &mut waiting);
            if !running.iter().any(Sequence::is_running) {
                return Ok(());
            }
            waiting
                .jobs
                .extend(self.step(network, &mut running, record, sink)?);
        }
    }

    /// Runs until the last job has started, and returns those that met a near tie. If they are too
    /// many, it also returns the jobs that it had not started.
    fn start_drafts<'a, N: Network>(
        &self,
        draft: Draft<'a, N>,
        running: &mut Vec<Sequence<'a, N::KvCache>>,
        record: &mut DraftRecord,
        sink: &mut Sink,
    ) -> Result<Vec<Job<'a>>> {
        let job_count = draft.jobs.len();
        let mut waiting = Queue::sorted(draft.jobs, Some(draft.tie_bound));
        let mut to_redo = Vec::new();
        while !waiting.jobs.is_empty() {
            self.refill(&draft.network, running, &mut waiting);
            // A draft that meets no near tie must still be checked once.
            if waiting.jobs.is_empty()
                && to_redo.is_empty()
                && let Some(last) = running.last_mut()
            {
                last.draft_bound = Some(tie_bounds::ANY_LEAD);
            }
            to_redo.extend(self.step(&draft.network, running, record, sink)?);
            let started = job_count - waiting.jobs.len();
            if to_redo.len() > (started / MAX_REDONE_ONE_IN).max(MIN_REDONE_TO_GIVE_UP) {
                to_redo.extend(waiting.jobs.drain(..));
                record.was_given_up = true;
            }
        }
        Ok(to_redo)
    }

    /// Drops finished sequences, and starts waiting ones while the step and the KV budget have
    /// room.
    fn refill<'a, N: Network>(
        &self,
        network: &N,
        running: &mut Vec<Sequence<'a, N::KvCache>>,
        waiting: &mut Queue<'a>,
    ) {
        // The newest sequence stays, finished or not, to lend its prefix to the next.
        let newest = running.pop();
        running.retain(Sequence::is_running);
        running.extend(newest);

        let kv_tokens = |job: &Job| job.encoder_input.len() + job.capacity;
        let mut step_tokens = running.iter().filter(|one| one.is_running()).count();
        let mut reserved_tokens: usize = running.iter().map(|one| kv_tokens(&one.job)).sum();
        while let Some(job) = waiting.jobs.pop_front_if(|job| {
            let fits_step = step_tokens < self.limits.batch_tokens;
            let fits_budget = reserved_tokens + kv_tokens(job) <= self.limits.kv_cache_tokens();
            step_tokens == 0 || (fits_step && fits_budget)
        }) {
            let shared_tokens = running
                .last()
                // An exact job must not copy a draft's errors.
                .filter(|last| last.draft_bound.is_some() == waiting.draft_bound.is_some())
                .map_or(0, |last| shared_length(&last.job, &job));
            step_tokens += job.encoder_input.len() + job.prompt.len() - shared_tokens;
            reserved_tokens += kv_tokens(&job);

            running.push(Sequence {
                kv_cache: network.new_kv_cache(&job),
                cached_prompt: shared_tokens,
                prefix_source: (shared_tokens > 0).then(|| running.len() - 1),
                draft_bound: waiting.draft_bound,
                state: State::Running,
                job,
            });
        }
    }

    /// Gives `sink` the sequences that end, and returns the jobs of those that must start again.
    fn step<'a, N: Network>(
        &self,
        network: &N,
        running: &mut Vec<Sequence<'a, N::KvCache>>,
        record: &mut DraftRecord,
        sink: &mut Sink,
    ) -> Result<Vec<Job<'a>>> {
        // Inside the pool, the many short parallel loops of a step need no thread wake-ups.
        for (request_index, outcome) in
            rayon::scope(|_| self.advance_all(network, running, record))?
        {
            sink(request_index, outcome)?;
        }
        let stopped = running.extract_if(.., |sequence| sequence.must_restart());
        Ok(stopped.map(|sequence| sequence.job.restarted()).collect())
    }

    /// Returns the request index and outcome of each sequence that ends.
    fn advance_all<N: Network>(
        &self,
        network: &N,
        running: &mut [Sequence<N::KvCache>],
        record: &mut DraftRecord,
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
            .zip(&logits_by_sequence)
            .filter(|(sequence, _)| sequence.is_running())
            .filter_map(|(sequence, logits)| {
                let progress = match sequence.draft_bound {
                    Some(bound) => sequence.job.advance(logits, vocab_size, bound),
                    None => self.advance(&mut sequence.job, logits, vocab_size),
                };
                Some((sequence.job.request_index, sequence.outcome_of(progress)?))
            });
        let ended = ended.collect();
        for (sequence, logits) in running.iter().zip(logits_by_sequence) {
            record.observe(sequence, logits);
        }
        Ok(ended)
    }

    fn advance<Float: Copy + Into<f64>>(
        &self,
        job: &mut Job,
        logits: &[Float],
        vocab_size: usize,
    ) -> Result<JobProgress> {
        let mut progress = job.advance(logits, vocab_size, self.tie_bound)?;
        for finer in self.tie_breakers {
            if matches!(progress, JobProgress::NearTie) {
                let logits = (finer.next_logits)(job)?;
                progress = job.advance(&logits, vocab_size, finer.tie_bound)?;
            }
        }
        Ok(progress)
    }
}

impl DraftRecord {
    /// Takes the logits that a sequence has just been given.
    fn observe<KvCache, Float: Copy + Into<f64>>(
        &mut self,
        sequence: &Sequence<KvCache>,
        logits: &[Float],
    ) {
        let request_index = sequence.job.request_index;
        if sequence.state == State::AtNearTie {
            self.unchecked.insert(request_index, Leaders::of(logits));
        } else if let Some(drafted) = self.unchecked.remove(&request_index) {
            self.largest_error = self.largest_error.max(drafted.error_of_lead(logits));
        }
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
    fn outcome_of(&mut self, progress: Result<JobProgress>) -> Option<Result<Completion>> {
        let (state, outcome) = match progress {
            Ok(JobProgress::Unfinished) => (State::Running, None),
            Ok(JobProgress::NearTie) => (State::AtNearTie, None),
            Ok(JobProgress::Finished(completion)) => (State::Finished, Some(Ok(completion))),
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
