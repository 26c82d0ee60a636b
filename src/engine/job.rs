//! One request, as a decoder-only model works through it.

use super::decoder::Config;
use super::generation::{Generation, TieBreaker};
use super::likelihood::Likelihoods;
use super::tokenizer::{Tokenizer, common_prefix_length};
use crate::completion::constraint::Constraint;
use crate::completion::{Completion, Request};
use anyhow::{Result, ensure};
use std::sync::Arc;

/// Most replies end long before their limit. With room for all of it, few could run at once.
const FIRST_ROOM_TOKENS: usize = 96;
const ROOM_GROWTH: usize = 4;

pub struct Job<'a> {
    pub request_index: usize,
    /// After [`Job::grow`], it includes the tokens that were generated until then.
    pub prompt: Vec<u32>,
    /// The most tokens that its KV cache will hold.
    pub capacity: usize,
    work: Work<'a>,
}

enum Work<'a> {
    Text(Generation<'a>),
    Likelihoods(Likelihoods),
}

/// What a job reads next, past its prompt.
pub struct NextTokens {
    /// How many tokens lie between the prompt and these. Any later ones in the KV cache belong to
    /// another continuation, and are overwritten.
    pub after: usize,
    pub tokens: Vec<u32>,
}

impl<'a> Job<'a> {
    pub fn new(
        request_index: usize,
        request: &'a Request,
        constraint: Option<Arc<Constraint>>,
        tokenizer: &'a Tokenizer,
        config: &Config,
    ) -> Result<Self> {
        let mut prompt = tokenizer.encode_prompt(request)?;
        if !request.wants_likelihoods() {
            let mut limit = request.max_new_tokens;
            // One limit serves all chat models, and many have a shorter context.
            if tokenizer.is_chat() {
                limit = limit.min(config.context_length.saturating_sub(prompt.len()).max(1));
            }
            config.check_prompt(&prompt, limit)?;
            let generation = Generation::new(request, tokenizer, constraint, &prompt, limit)?;
            return Ok(Self {
                request_index,
                capacity: prompt.len() + limit.min(FIRST_ROOM_TOKENS),
                work: Work::Text(generation),
                prompt,
            });
        }

        // Refused at once, a prompt that is too long is not encoded again for each continuation.
        config.check_prompt(&prompt, 1)?;
        let mut sequences = Vec::new();
        let mut capacity = 0;
        for continuation in &request.continuations {
            let tokens = tokenizer.encode_with_answer(request, continuation)?;
            config.check_prompt(&tokens, 0)?;
            // A token may span the end of the prompt, as one for a space and a digit does.
            prompt.truncate(common_prefix_length(&prompt, &tokens));
            capacity = capacity.max(tokens.len());
            sequences.push(tokens);
        }
        ensure!(
            !prompt.is_empty(),
            "the tokens of the prompt and of a continuation cannot be told apart"
        );
        let past_prompt = |tokens: &Vec<u32>| tokens[prompt.len()..].to_vec();
        let likelihoods = Likelihoods::new(sequences.iter().map(past_prompt).collect())?;
        Ok(Self {
            request_index,
            prompt,
            capacity,
            work: Work::Likelihoods(likelihoods),
        })
    }

    /// The capacity that it may come to need.
    pub fn max_capacity(&self) -> usize {
        match &self.work {
            Work::Text(generation) => generation.context.len() + generation.max_tokens,
            Work::Likelihoods(_) => self.capacity,
        }
    }

    /// Whether its next token would not fit its KV cache.
    pub fn is_full(&self) -> bool {
        match &self.work {
            Work::Text(generation) => {
                generation.context.len() + generation.tokens.len() > self.capacity
            }
            Work::Likelihoods(_) => false,
        }
    }

    /// Makes it ready to start again on a larger KV cache, from the text that it has so far.
    pub fn grow(&mut self) {
        if let Work::Text(generation) = &self.work {
            let room = generation.tokens.len() * ROOM_GROWTH;
            self.capacity = generation.context.len() + room.min(generation.max_tokens);
            self.prompt = [&generation.context[..], &generation.tokens].concat();
        }
    }

    pub fn next_tokens(&self) -> NextTokens {
        let outputs = match &self.work {
            Work::Text(generation) => {
                let in_prompt = self.prompt.len() - generation.context.len();
                vec![&generation.tokens[in_prompt..]]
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

    /// Takes the logits of a step, and returns the completion if that was the job's last.
    pub fn advance<Float: Copy + Into<f64>>(
        &mut self,
        logits: &[Float],
        vocab_size: usize,
        tie_breaker: &TieBreaker,
    ) -> Result<Option<Completion>> {
        let (mut completion, prompt_length) = match &mut self.work {
            Work::Text(generation) => (
                generation.advance(logits, tie_breaker)?,
                generation.context.len(),
            ),
            Work::Likelihoods(likelihoods) => {
                (likelihoods.advance(logits, vocab_size)?, self.prompt.len())
            }
        };
        if let Some(completion) = &mut completion {
            completion.usage.prompt = prompt_length as u64;
        }
        Ok(completion)
    }
}
