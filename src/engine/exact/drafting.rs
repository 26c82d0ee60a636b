//! Which jobs are first tried in 16-bit arithmetic, and for how long that is trusted.
//!
//! A job that meets a near tie goes on in f32, which measures the draft's error. Jobs run in rounds,
//! and a round's answers are held back until its own measurements have passed.

use super::cpu::CpuBackend;
use super::decoder::Decoder;
use super::scheduler::{Draft, DraftRecord, Scheduler};
use crate::completion::{Completion, Sink};
use crate::engine::decoding::job::Job;
use crate::engine::decoding::tie_bounds::{self, TieBound};
use crate::engine::decoding::tokenizer::common_prefix_length;
use anyhow::Result;
use std::collections::HashSet;

/// A longer answer would probably meet a near tie, and have its prompt read twice.
const MAX_ANSWER_TOKENS: usize = 48;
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
/// A killed run loses at most so many answers.
const ROUND_JOBS: usize = 256;

type Outcomes = Vec<(usize, Result<Completion>)>;

pub struct Drafter<'a> {
    pub scheduler: &'a Scheduler<'a>,
    pub decoder: &'a Decoder<CpuBackend>,
    pub backend: &'a CpuBackend,
}

impl Drafter<'_> {
    pub fn run(&self, mut exact: Vec<Job>, sink: &mut Sink) -> Result<()> {
        let mut drafted = take_worth_drafting(&mut exact);
        let Some(tie_bound) = self.bound_for(&drafted)? else {
            return self.run_exactly([exact, drafted], sink);
        };

        drafted.sort_by(|a, b| a.prompt.cmp(&b.prompt));
        let mut done = 0;
        for round in drafted.chunks(ROUND_JOBS) {
            let is_last = done + round.len() == drafted.len();
            let exact_too = if is_last {
                std::mem::take(&mut exact)
            } else {
                Vec::new()
            };
            let (outcomes, record) = self.run_round(round, tie_bound, exact_too, sink)?;
            if record.largest_error > tie_bound.logits * MAX_ERROR_PER_BOUND {
                // The earlier rounds may only have been lucky.
                done = 0;
                break;
            }
            for (request_index, outcome) in outcomes {
                sink(request_index, outcome)?;
            }
            done += round.len();
            if record.was_given_up {
                break;
            }
        }
        self.run_exactly([exact, drafted.split_off(done)], sink)
    }

    fn run_exactly(&self, jobs: [Vec<Job>; 2], sink: &mut Sink) -> Result<()> {
        let network = self.decoder.on(&self.decoder.backend);
        self.scheduler.run(&network, jobs.concat(), sink)
    }

    /// Returns the outcomes of `round`. Those of `exact` go to `sink`.
    fn run_round<'j>(
        &self,
        round: &[Job<'j>],
        tie_bound: TieBound,
        exact: Vec<Job<'j>>,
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
        let draft = Draft {
            network: self.decoder.on(self.backend),
            jobs: round.to_vec(),
            tie_bound,
        };
        let network = self.decoder.on(&self.decoder.backend);
        let record = self
            .scheduler
            .run_after_draft(draft, &network, exact, &mut hold_drafts)?;
        Ok((held, record))
    }

    /// None if these jobs are too little work, or the draft errs too much on a sample of them.
    fn bound_for(&self, jobs: &[Job]) -> Result<Option<TieBound>> {
        let token_count: usize = jobs.iter().map(|job| job.prompt.len()).sum();
        let sample = jobs.iter().find_map(|job| job.prompt.get(..CHECKED_TOKENS));
        let Some(sample) = sample.filter(|_| token_count >= MIN_PROMPT_TOKENS) else {
            return Ok(None);
        };
        let bound = self.typical_error(sample)? * BOUND_PER_ERROR;
        Ok((bound <= MAX_BOUND).then_some(TieBound {
            logits: bound.max(tie_bounds::DRAFT.logits),
            ..tie_bounds::DRAFT
        }))
    }

    /// The root mean square of the draft's errors in the logits.
    fn typical_error(&self, tokens: &[u32]) -> Result<f64> {
        let decoder = self.decoder;
        let exact = decoder.last_logits(&decoder.backend, tokens, CHECKED_LOGIT_ROWS)?;
        let drafted = decoder.last_logits(self.backend, tokens, CHECKED_LOGIT_ROWS)?;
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
