//! Greedy decoding of one request: which token comes next, and when the text ends.

use super::pattern::{Fit, Pattern};
use super::stop;
use super::tokenizer::Tokenizer;
use crate::model::{Completion, Request};
use anyhow::{Context, Result, ensure};
use std::collections::BinaryHeap;
use std::sync::Arc;

/// Settles the choices that f32's rounding could have turned.
pub struct Referee<'a> {
    /// A token that leads by less than this share of the largest logit's size is chosen again.
    pub bound: f64,
    /// The logits in f64, after a context and the tokens chosen since.
    pub logits: &'a (dyn Fn(&[u32]) -> Result<Vec<f64>> + Sync),
}

pub struct Generation<'a> {
    request: &'a Request,
    tokenizer: &'a Tokenizer,
    pattern: Option<Arc<Pattern>>,
    context: Vec<u32>,
    pub tokens: Vec<u32>,
    text: String,
    /// The longest text so far that matches the pattern.
    matched: Option<String>,
}

impl<'a> Generation<'a> {
    pub fn new(
        request: &'a Request,
        tokenizer: &'a Tokenizer,
        pattern: Option<Arc<Pattern>>,
        context: &[u32],
    ) -> Self {
        let (context, tokens, text) = (context.to_vec(), Vec::new(), String::new());
        Self {
            request,
            tokenizer,
            pattern,
            context,
            tokens,
            text,
            matched: None,
        }
    }

    /// Takes the next token, and returns the completion if that ends it.
    ///
    /// A pattern forces tokens only until the text first matches. After that the model may
    /// extend the match, and any other token ends it.
    pub fn advance<T: Copy + Into<f64>>(
        &mut self,
        logits: &[T],
        referee: &Referee,
    ) -> Result<Option<Completion>> {
        let (mut token, is_close) = self.choose(logits, referee.bound)?;
        if is_close {
            (token, _) = self.choose(
                &(referee.logits)(&[&self.context[..], &self.tokens].concat())?,
                0.0,
            )?;
        }
        if self.tokenizer.end_tokens.contains(&token) {
            return Ok(Some(self.finish(false)));
        }
        self.text = self.text_with(token)?;
        self.tokens.push(token);
        match self.pattern.as_ref().map(|pattern| pattern.fit(&self.text)) {
            Some(Fit::Never) => return Ok(Some(self.finish(false))),
            Some(Fit::Whole) => self.matched = Some(self.text.clone()),
            Some(Fit::Prefix) => {}
            None => {
                if let Some(end) = stop::find(&self.text, &self.request.stop) {
                    self.text.truncate(end);
                    return Ok(Some(self.finish(false)));
                }
            }
        }
        Ok((self.tokens.len() >= self.request.max_new_tokens).then(|| self.finish(true)))
    }

    fn finish(&mut self, cut: bool) -> Completion {
        let matched = self.matched.take().filter(|_| !cut);
        Completion {
            text: matched.unwrap_or_else(|| self.text.clone()),
            cut,
            reasoning: None,
        }
    }

    fn text_with(&self, token: u32) -> Result<String> {
        self.tokenizer
            .decode_after(&self.context, &[&self.tokens[..], &[token]].concat())
    }

    /// The best allowed token, the lowest id among equals, and whether another is within the bound.
    fn choose<T: Copy + Into<f64>>(&self, logits: &[T], bound: f64) -> Result<(u32, bool)> {
        let value = |token: u32| logits[token as usize].into();
        let logits = || logits.iter().map(|&logit| logit.into());
        // As integers, sizes keep their order, and any that is not finite comes last.
        let size =
            f64::from_bits(logits().fold(0, |largest, logit| logit.abs().to_bits().max(largest)));
        ensure!(
            size.is_finite(),
            "the model's logits are not finite: its weights are damaged"
        );
        let Some(pattern) = self.pattern.as_ref().filter(|_| self.matched.is_none()) else {
            let (token, lead) = best(logits());
            return Ok((token, lead < bound * size));
        };
        let mut ranked: BinaryHeap<_> = logits()
            .zip(0u32..)
            .map(|(logit, id)| (sort_key(logit), !id))
            .collect();
        let mut chosen = None;
        while let Some((_, inverted)) = ranked.pop() {
            let (token, logit) = (!inverted, value(!inverted));
            if chosen.is_some_and(|(_, top)| top - logit >= bound * size) {
                break;
            }
            let text = self.text_with(token)?;
            let ends = self.tokenizer.end_tokens.contains(&token);
            if !ends && text.len() > self.text.len() && pattern.fit(&text) != Fit::Never {
                match chosen {
                    Some((first, _)) => return Ok((first, true)),
                    None => chosen = Some((token, logit)),
                }
            }
        }
        let stuck = || {
            format!(
                "no token of the model continues {:?} within the pattern",
                self.text
            )
        };
        chosen.map(|(token, _)| (token, false)).with_context(stuck)
    }
}

/// An integer that sorts as the float does.
fn sort_key(logit: f64) -> i64 {
    let bits = logit.to_bits() as i64;
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

/// The top token, the lowest id among equals, and its lead over the next.
fn best(logits: impl Iterator<Item = f64>) -> (u32, f64) {
    let (mut token, mut top, mut second) = (0, f64::MIN, f64::MIN);
    for (logit, id) in logits.zip(0..) {
        if logit > second {
            second = logit.min(top);
            if logit > top {
                (token, top) = (id, logit);
            }
        }
    }
    (token, top - second)
}
