//! Which jobs are first tried in 16-bit arithmetic. One that meets a near tie goes on in f32.

use super::cpu::CpuBackend;
use super::decoder::Decoder;
use super::network::DecoderOn;
use super::scheduler::Draft;
use crate::engine::decoding::job::Job;
use crate::engine::decoding::tie_bounds::{self, TieBound};
use crate::engine::decoding::tokenizer::common_prefix_length;
use crate::support::stats;
use anyhow::Result;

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

/// Takes out the jobs that are worth drafting, if any are.
pub fn plan<'a>(
    jobs: &mut Vec<Job<'a>>,
    decoder: &'a Decoder<CpuBackend>,
    backend: &'a CpuBackend,
) -> Result<Option<Draft<'a, DecoderOn<'a, CpuBackend>>>> {
    // Likelihoods show the last bits of the logits, so their prompts are read in f32 in any case.
    let with_likelihoods = jobs.iter().filter(|job| job.wants_likelihoods());
    let mut exact_prompts: Vec<_> = with_likelihoods.map(|job| job.prompt.clone()).collect();
    exact_prompts.sort_unstable();
    let is_worth_drafting = |job: &Job| {
        !job.wants_likelihoods()
            && job.max_answer_length() <= MAX_ANSWER_TOKENS
            && 2 * longest_shared_prefix(&job.prompt, &exact_prompts) < job.prompt.len()
    };
    let worthwhile = jobs.iter().filter(|job| is_worth_drafting(job));
    let prompts: Vec<_> = worthwhile.map(|job| &job.prompt[..]).collect();
    let token_count: usize = prompts.iter().map(|prompt| prompt.len()).sum();
    let sample = prompts.iter().find(|prompt| prompt.len() >= CHECKED_TOKENS);
    let Some(sample) = sample.filter(|_| token_count >= MIN_PROMPT_TOKENS) else {
        return Ok(None);
    };

    let bound = typical_error(decoder, backend, &sample[..CHECKED_TOKENS])? * BOUND_PER_ERROR;
    Ok((bound <= MAX_BOUND).then(|| Draft {
        network: decoder.on(backend),
        jobs: jobs.extract_if(.., |job| is_worth_drafting(job)).collect(),
        tie_bound: TieBound {
            logits: bound.max(tie_bounds::DRAFT.logits),
            ..tie_bounds::DRAFT
        },
    }))
}

fn longest_shared_prefix(prompt: &Vec<u32>, sorted: &[Vec<u32>]) -> usize {
    let place = sorted.partition_point(|other| other < prompt);
    let neighbours = sorted.iter().skip(place.saturating_sub(1)).take(2);
    neighbours
        .map(|other| common_prefix_length(prompt, other))
        .fold(0, usize::max)
}

/// The root mean square of the draft's errors in the logits.
fn typical_error(decoder: &Decoder<CpuBackend>, draft: &CpuBackend, tokens: &[u32]) -> Result<f64> {
    let exact = decoder.last_logits(&decoder.backend, tokens, CHECKED_LOGIT_ROWS)?;
    let drafted = decoder.last_logits(draft, tokens, CHECKED_LOGIT_ROWS)?;

    let vocab_size = decoder.config.vocab_size;
    let of_row = |(exact, drafted): (&[f32], &[f32])| {
        let errors: Vec<_> = exact
            .iter()
            .zip(drafted)
            .map(|(a, b)| f64::from(a - b))
            .collect();
        // An error that all the logits share turns no choice.
        stats::standard_deviation(&errors)
    };
    let rows = exact.chunks(vocab_size).zip(drafted.chunks(vocab_size));
    let by_row: Vec<_> = rows.filter_map(of_row).collect();
    Ok(stats::root_mean_square(&by_row).unwrap_or(f64::INFINITY))
}
