//! Greedy decoding of one request: which token comes next, and when the text ends.

use super::tie_bounds::TieBound;
use super::tokenizer::Tokenizer;
use crate::completion::constraint::{Constraint, Match};
use crate::completion::reasoning::Reasoning;
use crate::completion::repetition::is_looping;
use crate::completion::{Completion, Finish, Request};
use anyhow::{Context, Result, ensure};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

/// So many tokens at the end of a prompt hold any mark that opens reasoning.
const PROMPT_END_TOKENS: usize = 64;
/// A chat model's reply is checked for a loop each time that it has grown by so many tokens.
const LOOP_CHECK_TOKENS: usize = 32;

pub enum JobProgress {
    Unfinished,
    /// No token was taken, since rounding could have turned the choice.
    NearTie,
    Finished(Completion),
}

#[derive(Clone)]
pub struct Generation<'a> {
    request: &'a Request,
    tokenizer: &'a Tokenizer,
    constraint: Option<Arc<Constraint>>,
    reasoning: Reasoning<'a>,
    /// The tokens that come before the generated ones.
    context: Vec<u32>,
    pub tokens: Vec<u32>,
    pub max_tokens: usize,
    /// Decoded only when something needs it.
    text: String,
    /// The longest text so far that matches the constraint.
    longest_match: Option<String>,
}

struct TokenChoice {
    token: u32,
    /// Another allowed token is within the bound.
    is_near_tie: bool,
}

impl<'a> Generation<'a> {
    pub fn new(
        request: &'a Request,
        tokenizer: &'a Tokenizer,
        constraint: Option<Arc<Constraint>>,
        context: &[u32],
        max_tokens: usize,
    ) -> Result<Self> {
        let marks = request.reasoning_marks.as_ref();
        let reasoning = if constraint.is_some() {
            Reasoning::new(marks)
        } else {
            let prompt_end = &context[context.len().saturating_sub(PROMPT_END_TOKENS)..];
            Reasoning::after(&tokenizer.decode(prompt_end)?, marks)
        };
        Ok(Self {
            request,
            tokenizer,
            constraint,
            reasoning,
            context: context.to_vec(),
            tokens: Vec::new(),
            max_tokens,
            text: String::new(),
            longest_match: None,
        })
    }

    /// Takes the next token, unless its lead is within `tie_bound`.
    ///
    /// A constraint forces tokens only until the text first matches. After that the model may
    /// extend the match, and any other token ends it.
    pub fn advance<Float: Copy + Into<f64>>(
        &mut self,
        logits: &[Float],
        tie_bound: TieBound,
    ) -> Result<JobProgress> {
        let choice = self.choose(logits, tie_bound)?;
        if choice.is_near_tie {
            return Ok(JobProgress::NearTie);
        }
        if self.tokenizer.eos_token_ids.contains(&choice.token) {
            self.decode()?;
            return Ok(JobProgress::Finished(self.finish(Finish::Stop)));
        }
        self.tokens.push(choice.token);
        Ok(match self.reason_to_end()? {
            Some(finish) => JobProgress::Finished(self.finish(finish)),
            None => JobProgress::Unfinished,
        })
    }

    fn reason_to_end(&mut self) -> Result<Option<Finish>> {
        let stops = &self.request.stop;
        let is_at_limit = self.tokens.len() >= self.max_tokens;
        let checks_for_loop = self.tokenizer.is_chat()
            && (is_at_limit || self.tokens.len().is_multiple_of(LOOP_CHECK_TOKENS));
        if self.constraint.is_none() && stops.is_empty() && !is_at_limit && !checks_for_loop {
            return Ok(None);
        }

        self.decode()?;
        if let Some(constraint) = &self.constraint {
            match constraint.check(&self.text) {
                Match::Impossible => return Ok(Some(Finish::Stop)),
                Match::Whole => self.longest_match = Some(self.text.clone()),
                Match::Prefix => {}
            }
        } else if let Some(end) = self.reasoning.find_stop(&self.text, stops) {
            self.text.truncate(end);
            return Ok(Some(Finish::Stop));
        } else if checks_for_loop && is_looping(&self.text) {
            return Ok(Some(Finish::Loop));
        }
        Ok(is_at_limit.then_some(Finish::Length))
    }

    fn decode(&mut self) -> Result<()> {
        self.text = self.tokenizer.decode_after(&self.context, &self.tokens)?;
        Ok(())
    }

    fn finish(&self, finish: Finish) -> Completion {
        let text = match (&self.longest_match, finish) {
            (Some(matched), Finish::Stop) => matched,
            _ => &self.text,
        };
        let mut completion = Completion {
            text: text.clone(),
            finish,
            ..Completion::default()
        };
        completion.usage.completion = self.tokens.len() as u64;
        self.reasoning.set_aside_opened(&mut completion);
        completion
    }

    fn text_with(&self, token: u32) -> Result<String> {
        let tokens = [&self.tokens[..], &[token]].concat();
        self.tokenizer.decode_after(&self.context, &tokens)
    }

    /// The best allowed token. Among equals, the lowest id wins.
    fn choose<Float: Copy + Into<f64>>(
        &self,
        logits: &[Float],
        bound: TieBound,
    ) -> Result<TokenChoice> {
        let largest = largest_magnitude(logits);
        ensure!(
            largest.is_finite(),
            "the model's logits are not finite: its weights are damaged"
        );
        let safe_lead = bound.safe_lead(largest);
        match &self.constraint {
            Some(constraint) if self.longest_match.is_none() => {
                self.choose_within(constraint, logits, safe_lead)
            }
            _ => Ok(argmax(logits, safe_lead)),
        }
    }

    /// Tries tokens from the best down, since checking one means decoding it.
    fn choose_within<Float: Copy + Into<f64>>(
        &self,
        constraint: &Constraint,
        logits: &[Float],
        safe_lead: f64,
    ) -> Result<TokenChoice> {
        let logit_of = |token: u32| logits[token as usize].into();
        let mut ranked: BinaryHeap<_> = (0..logits.len() as u32)
            .map(|token| (sort_key(logit_of(token)), Reverse(token)))
            .collect();
        let mut best = None;
        while let Some((_, Reverse(token))) = ranked.pop() {
            if best.is_some_and(|best| logit_of(best) - logit_of(token) >= safe_lead) {
                break;
            }
            if !self.continues(constraint, token)? {
                continue;
            }
            match best {
                Some(best) => {
                    return Ok(TokenChoice {
                        token: best,
                        is_near_tie: true,
                    });
                }
                None => best = Some(token),
            }
        }
        let token = best.with_context(|| {
            format!(
                "no token of the model continues {:?} within the pattern",
                self.text
            )
        })?;
        Ok(TokenChoice {
            token,
            is_near_tie: false,
        })
    }

    fn continues(&self, constraint: &Constraint, token: u32) -> Result<bool> {
        if self.tokenizer.eos_token_ids.contains(&token) {
            return Ok(false);
        }
        let text = self.text_with(token)?;
        Ok(text.len() > self.text.len() && constraint.check(&text) != Match::Impossible)
    }
}

/// Not finite if any logit is not.
fn largest_magnitude<Float: Copy + Into<f64>>(logits: &[Float]) -> f64 {
    // As integers, magnitudes keep their order, and infinity and NaN come last.
    let as_bits = logits.iter().map(|&logit| logit.into().abs().to_bits());
    f64::from_bits(as_bits.fold(0, u64::max))
}

/// An integer that sorts as the float does.
fn sort_key(logit: f64) -> i64 {
    let bits = logit.to_bits() as i64;
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

fn argmax<Float: Copy + Into<f64>>(logits: &[Float], safe_lead: f64) -> TokenChoice {
    let mut token = 0;
    let mut top = f64::MIN;
    let mut second = f64::MIN;
    for (id, &logit) in (0..).zip(logits) {
        let logit = logit.into();
        if logit > second {
            second = logit.min(top);
            if logit > top {
                top = logit;
                token = id;
            }
        }
    }
    TokenChoice {
        token,
        is_near_tie: top - second < safe_lead,
    }
}
