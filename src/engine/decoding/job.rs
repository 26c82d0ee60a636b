//! One request, as a model works through it.

use super::generation::{Generation, JobProgress};
use super::input_limits::InputLimits;
use super::likelihood::LikelihoodSums;
use super::tie_bounds::TieBound;
use super::tokenizer::{Tokenizer, common_prefix_length};
use crate::completion::constraint::{Constraint, Constraints};
use crate::completion::{Request, Sink};
use crate::support::parallel;
use anyhow::{Result, ensure};
use std::sync::Arc;

/// Most replies end long before their limit. With room for all of it, few could run at once.
const FIRST_ROOM_TOKENS: usize = 96;
const ROOM_GROWTH: usize = 4;

#[derive(Clone)]
pub struct Job<'a> {
    pub request_index: usize,
    /// Empty for a model that has no encoder.
    pub encoder_input: Vec<u32>,
    /// What the decoder reads first. Once [`Job::restarted`], it includes the tokens that were
    /// generated until then.
    pub prompt: Vec<u32>,
    /// The position of the first generated token.
    answer_start: usize,
    /// The most tokens that its KV cache will hold.
    pub capacity: usize,
    work: Work<'a>,
}

#[derive(Clone)]
enum Work<'a> {
    Text(Generation<'a>),
    Likelihoods(LikelihoodSums),
}

/// What a job reads next, past its prompt.
pub struct NextTokens {
    /// How many tokens lie between the prompt and these. Any later ones in the KV cache belong to
    /// another continuation, and are overwritten.
    pub after: usize,
    pub tokens: Vec<u32>,
}

/// Turns requests into jobs for one model.
pub struct JobMaker<'a> {
    pub tokenizer: &'a Tokenizer,
    pub limits: InputLimits,
    /// For a model whose encoder reads the prompt, the token that its decoder starts from.
    pub decoder_start: Option<u32>,
}

impl<'a> JobMaker<'a> {
    /// A request that cannot run, or that `check` refuses, is reported to `sink`.
    pub fn jobs(
        &self,
        requests: &'a [Request],
        check: impl Fn(&Job) -> Result<()> + Sync,
        sink: &mut Sink,
    ) -> Result<Vec<Job<'a>>> {
        let constraints = Constraints::default();
        let job_of = |(index, request): (usize, &'a Request)| {
            let job = self.job(index, request, constraints.of(request)?)?;
            check(&job).map(|()| job)
        };
        let made = parallel::map(requests.iter().enumerate(), job_of);
        let mut jobs = Vec::new();
        for (request_index, job) in made.into_iter().enumerate() {
            match job {
                Ok(job) => jobs.push(job),
                Err(error) => sink(request_index, Err(error))?,
            }
        }
        Ok(jobs)
    }

    fn job(
        &self,
        request_index: usize,
        request: &'a Request,
        constraint: Option<Arc<Constraint>>,
    ) -> Result<Job<'a>> {
        let mut prompt = self.tokenizer.encode_prompt(request)?;
        let mut encoder_input = Vec::new();
        if let Some(start_token) = self.decoder_start {
            self.limits.check_prompt(&prompt, 0)?;
            encoder_input = std::mem::replace(&mut prompt, vec![start_token]);
        }
        let (work, room) = if request.wants_likelihoods() {
            let continuations = self.continuations(request, &mut prompt)?;
            let longest = continuations.iter().map(Vec::len).fold(0, usize::max);
            (
                Work::Likelihoods(LikelihoodSums::new(continuations)?),
                longest,
            )
        } else {
            let generation = self.generation(request, constraint, &prompt)?;
            let room = generation.max_tokens.min(FIRST_ROOM_TOKENS);
            (Work::Text(generation), room)
        };
        Ok(Job {
            request_index,
            encoder_input,
            answer_start: prompt.len(),
            capacity: prompt.len() + room,
            prompt,
            work,
        })
    }

    fn generation(
        &self,
        request: &'a Request,
        constraint: Option<Arc<Constraint>>,
        prompt: &[u32],
    ) -> Result<Generation<'a>> {
        let mut limit = request.max_new_tokens;
        if self.decoder_start.is_some() {
            self.limits.check_prompt(prompt, 0)?;
            return Generation::new(request, self.tokenizer, constraint, &[], limit);
        }
        // One limit serves all chat models, and many have a shorter context.
        if self.tokenizer.is_chat() {
            limit = limit.min(
                self.limits
                    .context_length
                    .saturating_sub(prompt.len())
                    .max(1),
            );
        }
        self.limits.check_prompt(prompt, limit)?;
        Generation::new(request, self.tokenizer, constraint, prompt, limit)
    }

    /// The tokens of each past `prompt`, which is cut back to what they all share.
    fn continuations(&self, request: &Request, prompt: &mut Vec<u32>) -> Result<Vec<Vec<u32>>> {
        // Refused at once, a prompt that is too long is not encoded again for each continuation.
        self.limits.check_prompt(prompt, 1)?;
        let mut sequences = Vec::new();
        for continuation in &request.continuations {
            let tokens = match self.decoder_start {
                Some(_) => [prompt.clone(), self.tokenizer.encode_plain(continuation)?].concat(),
                None => self.tokenizer.encode_with_answer(request, continuation)?,
            };
            self.limits.check_prompt(&tokens, 0)?;
            // A token may span the end of the prompt, as one for a space and a digit does.
            prompt.truncate(common_prefix_length(prompt, &tokens));
            sequences.push(tokens);
        }
        ensure!(
            !prompt.is_empty(),
            "the tokens of the prompt and of a continuation cannot be told apart"
        );
        let past_prompt = |tokens: &Vec<u32>| tokens[prompt.len()..].to_vec();
        Ok(sequences.iter().map(past_prompt).collect())
    }
}

impl Job<'_> {
    pub fn wants_likelihoods(&self) -> bool {
        matches!(self.work, Work::Likelihoods(_))
    }

    /// The most tokens that may come to follow its first prompt.
    pub fn max_answer_length(&self) -> usize {
        match &self.work {
            Work::Text(generation) => generation.max_tokens,
            Work::Likelihoods(_) => self.capacity - self.answer_start,
        }
    }

    fn generated(&self) -> &[u32] {
        match &self.work {
            Work::Text(generation) => &generation.tokens,
            Work::Likelihoods(_) => &[],
        }
    }

    /// All that the decoder must read before the next token.
    pub fn tokens_so_far(&self) -> Vec<u32> {
        [&self.prompt[..self.answer_start], self.generated()].concat()
    }

    /// Whether its next token would not fit its KV cache.
    pub fn is_full(&self) -> bool {
        self.answer_start + self.generated().len() > self.capacity
    }

    /// Ready to start again on a new KV cache, from the text that it has so far.
    pub fn restarted(mut self) -> Self {
        if self.is_full() {
            let room = self.generated().len() * ROOM_GROWTH;
            self.capacity = self.answer_start + room.min(self.max_answer_length());
        }
        self.prompt = self.tokens_so_far();
        self
    }

    pub fn next_tokens(&self) -> NextTokens {
        let outputs = match &self.work {
            Work::Text(generation) => {
                vec![&generation.tokens[self.prompt.len() - self.answer_start..]]
            }
            Work::Likelihoods(likelihoods) => {
                let branch = likelihoods.next_branch();
                branch.iter().map(Vec::as_slice).collect()
            }
        };
        // The logits after an empty output are those of the prompt's last token.
        let last_tokens = outputs.iter().filter_map(|output| output.last());
        NextTokens {
            after: outputs[0].len().saturating_sub(1),
            tokens: last_tokens.copied().collect(),
        }
    }

    /// Takes the logits of a step, row after row.
    pub fn advance<Float: Copy + Into<f64>>(
        &mut self,
        logits: &[Float],
        vocab_size: usize,
        tie_bound: TieBound,
    ) -> Result<JobProgress> {
        let mut progress = match &mut self.work {
            Work::Text(generation) => generation.advance(logits, tie_bound)?,
            Work::Likelihoods(likelihoods) => likelihoods
                .advance(logits, vocab_size)?
                .map_or(JobProgress::Unfinished, JobProgress::Finished),
        };
        if let JobProgress::Finished(completion) = &mut progress {
            completion.usage.prompt = self.answer_start.max(self.encoder_input.len()) as u64;
        }
        Ok(progress)
    }
}
