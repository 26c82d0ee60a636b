//! Which jobs are first tried in 16-bit arithmetic, and for how long that is trusted.
//!
//! A job that meets a near tie goes on in f32, which measures the draft's error. Jobs run in rounds,
//! and a round's answers are held back until its own measurements have passed.

use super::decoder::{Backend, Decoder};
use super::draft_record::DraftRecord;
use super::scheduler::{Draft, Scheduler};
use crate::completion::{Completion, Sink};
use crate::engine::decoding::job::Job;
use crate::engine::decoding::tie_bounds::TieBound;
use crate::engine::decoding::tokenizer::common_prefix_length;
use anyhow::Result;
use std::collections::HashSet;

/// No draft takes a longer answer.
pub const MAX_ANSWER_TOKENS: usize = 48;
/// Less work than this would not repay the check of the draft's error.
const MIN_PROMPT_TOKENS: usize = 1000;
const CHECKED_TOKENS: usize = 48;
const CHECKED_LOGIT_ROWS: usize = 32;
/// The draft's bound is so many times its typical error on the model at hand.
const BOUND_PER_ERROR: f64 = 20.0;
/// With a wider bound, too many jobs would be done twice.
const MAX_BOUND: f64 = 0.04;
/// Only some choices are checked, so the others may have erred by more.
const MAX_ERROR_PER_BOUND: f64 = 0.5;

type Outcomes = Vec<(usize, Result<Completion>)>;

/// A back end that reads a decoder's weights in a coarser arithmetic, and how it is best used.
pub struct DraftBackend<B> {
    pub backend: B,
    pub least_bound: TieBound,
    /// A longer answer would probably meet a near tie, and have its prompt read twice.
    pub max_answer_tokens: usize,
    /// Or else its last tokens share their steps with the first exact jobs, in f32.
    pub runs_to_end: bool,
}

impl<B> DraftBackend<B> {
    fn takes(&self, job: &Job) -> bool {
        job.max_answer_length() <= self.max_answer_tokens
    }
}

/// A draft, with its bound on the model at hand.
struct Stage<'a, B> {
    draft: &'a DraftBackend<B>,
    tie_bound: TieBound,
}

pub struct Drafter<'a, B: Backend> {
    pub scheduler: &'a Scheduler<'a>,
    pub decoder: &'a Decoder<B>,
}

impl<B: Backend<Float = f32>> Drafter<'_, B> {
    /// The coarsest of `drafts` comes first, and takes the shortest answers.
    pub fn run(
        &self,
        drafts: &[DraftBackend<B>],
        mut exact: Vec<Job>,
        sink: &mut Sink,
    ) -> Result<()> {
        let mut drafted = take_worth_drafting(&mut exact);
        drafted.sort_by(|a, b| a.prompt.cmp(&b.prompt));
        let mut stages = Vec::new();
        for draft in drafts {
            let bound = self.bound_for(draft, &drafted)?;
            stages.extend(bound.map(|tie_bound| Stage { draft, tie_bound }));
        }
        // After too large an error, all is done again without the coarsest.
        for coarsest in 0..stages.len() {
            if let Some(done) = self.run_rounds(&stages[coarsest..], &drafted, &mut exact, sink)? {
                drafted.drain(..done);
                break;
            }
        }
        self.run_exactly([exact, drafted], sink)
    }

    /// Returns how many of `drafted` are done. After too large an error none counts, since the
    /// earlier rounds may only have been lucky. The last round takes `exact` along.
    fn run_rounds<'j>(
        &self,
        stages: &[Stage<B>],
        drafted: &[Job<'j>],
        exact: &mut Vec<Job<'j>>,
        sink: &mut Sink,
    ) -> Result<Option<usize>> {
        let mut done = 0;
        for round in drafted.chunks(self.scheduler.limits.round_jobs) {
            let is_last = done + round.len() == drafted.len();
            let exact_too = if is_last {
                std::mem::take(exact)
            } else {
                Vec::new()
            };
            let (outcomes, record) = self.run_round(round, stages, exact_too, sink)?;
            if record.largest_error_per_bound > MAX_ERROR_PER_BOUND {
                return Ok(None);
            }
            for (request_index, outcome) in outcomes {
                sink(request_index, outcome)?;
            }
            done += round.len();
            if record.was_given_up {
                break;
            }
        }
        Ok(Some(done))
    }

    fn run_exactly(&self, jobs: [Vec<Job>; 2], sink: &mut Sink) -> Result<()> {
        let network = self.decoder.on(&self.decoder.backend);
        self.scheduler.run(&network, jobs.concat(), sink)
    }

    /// Returns the outcomes of `round`. Those of `exact` go to `sink`.
    fn run_round<'j>(
        &self,
        round: &[Job<'j>],
        stages: &[Stage<B>],
        mut exact: Vec<Job<'j>>,
        sink: &mut Sink,
    ) -> Result<(Outcomes, DraftRecord)> {
        let in_round: HashSet<_> = round.iter().map(|job| job.request_index).collect();
        let mut held = Vec::new();
        let mut hold_drafts = |request_index, outcome| {
            if !in_round.contains(&request_index) {
                return sink(request_index, outcome);
            }
            held.push((request_index, outcome));
            Ok(())
        };
        let mut untaken = round.to_vec();
        let draft_of = |&Stage { draft, tie_bound }| Draft {
            network: self.decoder.on(&draft.backend),
            jobs: untaken.extract_if(.., |job| draft.takes(job)).collect(),
            tie_bound,
            runs_to_end: draft.runs_to_end,
        };
        let drafts = stages.iter().map(draft_of).collect();
        exact.extend(untaken);
        let network = self.decoder.on(&self.decoder.backend);
        let record = self
            .scheduler
            .run_after_drafts(drafts, &network, exact, &mut hold_drafts)?;
        Ok((held, record))
    }

    /// None if the draft would take too little of these jobs, or errs too much on a sample of them.
    fn bound_for(&self, draft: &DraftBackend<B>, jobs: &[Job]) -> Result<Option<TieBound>> {
        let mut jobs = jobs.iter().filter(|job| draft.takes(job));
        let token_count: usize = jobs.clone().map(|job| job.prompt.len()).sum();
        let sample = jobs.find_map(|job| job.prompt.get(..CHECKED_TOKENS));
        let Some(sample) = sample.filter(|_| token_count >= MIN_PROMPT_TOKENS) else {
            return Ok(None);
        };
        let bound = self.typical_error(&draft.backend, sample)? * BOUND_PER_ERROR;
        Ok((bound <= MAX_BOUND).then_some(TieBound {
            logits: bound.max(draft.least_bound.logits),
            ..draft.least_bound
        }))
    }

    /// The root mean square of the draft's errors in the logits.
    fn typical_error(&self, draft: &B, tokens: &[u32]) -> Result<f64> {
        let decoder = self.decoder;
        let exact = decoder.last_logits(&decoder.backend, tokens, CHECKED_LOGIT_ROWS)?;
        let drafted = decoder.last_logits(draft, tokens, CHECKED_LOGIT_ROWS)?;
        let errors: Vec<_> = exact
            .iter()
            .zip(drafted)
            .map(|(a, b)| f64::from(a - b))
            .collect();

        let mut squares = 0.0;
        for row in errors.chunks(decoder.config.vocab_size) {
            // An error that all the logits share turns no choice.
            let shared = row.iter().sum::<f64>() / row.len() as f64;
            squares += row
                .iter()
                .map(|error| (error - shared).powi(2))
                .sum::<f64>();
        }
        Ok((squares / errors.len() as f64).sqrt())
    }
}

fn take_worth_drafting<'j>(jobs: &mut Vec<Job<'j>>) -> Vec<Job<'j>> {
    // Likelihoods show the last bits of the logits, so their prompts are read in f32 in any case.
    let with_likelihoods = jobs.iter().filter(|job| job.wants_likelihoods());
    let mut exact_prompts: Vec<_> = with_likelihoods.map(|job| job.prompt.clone()).collect();
    exact_prompts.sort_unstable();
    let is_worth_drafting = |job: &mut Job| {
        !job.wants_likelihoods()
            && job.max_answer_length() <= MAX_ANSWER_TOKENS
            && 2 * longest_shared_prefix(&job.prompt, &exact_prompts) < job.prompt.len()
    };
    jobs.extract_if(.., is_worth_drafting).collect()
}

fn longest_shared_prefix(prompt: &Vec<u32>, sorted: &[Vec<u32>]) -> usize {
    let place = sorted.partition_point(|other| other < prompt);
    let neighbours = sorted.iter().skip(place.saturating_sub(1)).take(2);
    neighbours
        .map(|other| common_prefix_length(prompt, other))
        .fold(0, usize::max)
}
