//! Greedy decoding of one request: which token comes next, and when the text ends.

use super::tokenizer::Tokenizer;
use crate::completion::constraint::{Constraint, Match};
use crate::completion::stop::find_stop;
use crate::completion::{Completion, Finish, Request};
use anyhow::{Context, Result, ensure};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

// docs/performance.md gives the measured errors that these bounds are set against.
/// The [`TieBreaker::bound`] for our own kernels.
pub const CPU_TIE_BOUND: f64 = 2e-5;
/// The [`TieBreaker::bound`] for candle's kernels.
pub const CANDLE_TIE_BOUND: f64 = 2e-4;

/// Settles in f64 the choices that f32's rounding could have turned.
pub struct TieBreaker<'a> {
    /// A token that leads by less than this share of the largest logit's size is chosen again.
    pub bound: f64,
    /// The logits in f64, after a context and the tokens chosen since.
    pub f64_logits: &'a (dyn Fn(&[u32]) -> Result<Vec<f64>> + Sync),
}

pub struct Generation<'a> {
    request: &'a Request,
    tokenizer: &'a Tokenizer,
    constraint: Option<Arc<Constraint>>,
    /// The tokens that come before the generated ones.
    context: Vec<u32>,
    pub tokens: Vec<u32>,
    text: String,
    /// The longest text so far that matches the constraint.
    longest_match: Option<String>,
}

struct Choice {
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
    ) -> Self {
        Self {
            request,
            tokenizer,
            constraint,
            context: context.to_vec(),
            tokens: Vec::new(),
            text: String::new(),
            longest_match: None,
        }
    }

    /// Takes the next token, and returns the completion if that ends it.
    ///
    /// A constraint forces tokens only until the text first matches. After that the model may
    /// extend the match, and any other token ends it.
    pub fn advance<Float: Copy + Into<f64>>(
        &mut self,
        logits: &[Float],
        tie_breaker: &TieBreaker,
    ) -> Result<Option<Completion>> {
        let mut choice = self.choose(logits, tie_breaker.bound)?;
        if choice.is_near_tie {
            let so_far = [&self.context[..], &self.tokens].concat();
            choice = self.choose(&(tie_breaker.f64_logits)(&so_far)?, 0.0)?;
        }
        if self.tokenizer.eos_token_ids.contains(&choice.token) {
            return Ok(Some(self.finish(Finish::Stop)));
        }
        self.text = self.text_with(choice.token)?;
        self.tokens.push(choice.token);

        if let Some(constraint) = &self.constraint {
            match constraint.check(&self.text) {
                Match::Impossible => return Ok(Some(self.finish(Finish::Stop))),
                Match::Whole => self.longest_match = Some(self.text.clone()),
                Match::Prefix => {}
            }
        } else if let Some(end) = find_stop(&self.text, &self.request.stop) {
            self.text.truncate(end);
            return Ok(Some(self.finish(Finish::Stop)));
        }
        let is_at_limit = self.tokens.len() >= self.request.max_new_tokens;
        Ok(is_at_limit.then(|| self.finish(Finish::Length)))
    }

    fn finish(&self, finish: Finish) -> Completion {
        let text = match (&self.longest_match, finish) {
            (Some(matched), Finish::Stop) => matched,
            _ => &self.text,
        };
        Completion {
            text: text.clone(),
            finish,
            ..Completion::default()
        }
    }

    fn text_with(&self, token: u32) -> Result<String> {
        let tokens = [&self.tokens[..], &[token]].concat();
        self.tokenizer.decode_after(&self.context, &tokens)
    }

    /// The best allowed token. Among equals, the lowest id wins.
    fn choose<Float: Copy + Into<f64>>(&self, logits: &[Float], bound: f64) -> Result<Choice> {
        let largest = largest_magnitude(logits);
        ensure!(
            largest.is_finite(),
            "the model's logits are not finite: its weights are damaged"
        );
        let safe_lead = bound * largest;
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
    ) -> Result<Choice> {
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
                    return Ok(Choice {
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
        Ok(Choice {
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

fn argmax<Float: Copy + Into<f64>>(logits: &[Float], safe_lead: f64) -> Choice {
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
    Choice {
        token,
        is_near_tie: top - second < safe_lead,
    }
}
