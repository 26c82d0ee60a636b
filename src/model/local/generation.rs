//! Greedy decoding of one request: which token comes next, and when the text ends.

use super::stop;
use super::tokenizer::Tokenizer;
use crate::model::{Completion, Request};
use anyhow::{Context, Result, bail, ensure};
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::{Anchored, MatchKind, util::start};
use std::collections::{BinaryHeap, HashMap};
use std::sync::Arc;

pub struct Pattern(dense::DFA<Vec<u32>>);

#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Never,
    Prefix,
    Whole,
}

impl Pattern {
    fn new(pattern: &str) -> Result<Self> {
        let config = dense::Config::new()
            .start_kind(StartKind::Anchored)
            .match_kind(MatchKind::All)
            .determinize_size_limit(Some(1 << 26));
        let dfa = dense::Builder::new().configure(config).build(&format!(r"(?:{pattern})\z"));
        Ok(Self(dfa.with_context(|| format!("invalid pattern {pattern:?}"))?))
    }

    fn fit(&self, text: &str) -> Fit {
        let anchored = start::Config::new().anchored(Anchored::Yes);
        let first = self.0.start_state(&anchored).expect("built with anchored starts");
        let state = text.bytes().fold(first, |state, byte| self.0.next_state(state, byte));
        if self.0.is_dead_state(state) {
            Fit::Never
        } else if self.0.is_match_state(self.0.next_eoi_state(state)) {
            Fit::Whole
        } else {
            Fit::Prefix
        }
    }
}

/// Compiles each distinct pattern once.
#[derive(Default)]
pub struct Patterns(HashMap<String, Arc<Pattern>>);

impl Patterns {
    pub fn of(&mut self, request: &Request) -> Result<Option<Arc<Pattern>>> {
        let Some(source) = &request.pattern else { return Ok(None) };
        if !self.0.contains_key(source) {
            self.0.insert(source.clone(), Arc::new(Pattern::new(source)?));
        }
        Ok(self.0.get(source).cloned())
    }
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
    /// The smallest lead that a chosen token had over the next candidate.
    pub margin: f32,
}

impl<'a> Generation<'a> {
    pub fn new(request: &'a Request, tokenizer: &'a Tokenizer, pattern: Option<Arc<Pattern>>, context: &[u32]) -> Self {
        let (context, tokens, text) = (context.to_vec(), Vec::new(), String::new());
        Self { request, tokenizer, pattern, context, tokens, text, matched: None, margin: f32::MAX }
    }

    /// Takes the next token, and returns the completion if that ends it.
    ///
    /// A pattern forces tokens only until the text first matches. After that the model may
    /// extend the match, and any other token ends it.
    pub fn advance(&mut self, logits: &[f32]) -> Result<Option<Completion>> {
        let finite = logits.iter().fold(true, |all, logit| all & logit.is_finite());
        ensure!(finite, "the model's logits are not finite: its weights are damaged");
        let (token, margin) = match &self.pattern {
            Some(pattern) if self.matched.is_none() => self.best_fitting(logits, pattern)?,
            _ => best(logits),
        };
        self.margin = self.margin.min(margin);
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
        Completion { text: matched.unwrap_or_else(|| self.text.clone()), cut, reasoning: None }
    }

    fn text_with(&self, token: u32) -> Result<String> {
        self.tokenizer.decode_after(&self.context, &[&self.tokens[..], &[token]].concat())
    }

    fn best_fitting(&self, logits: &[f32], pattern: &Pattern) -> Result<(u32, f32)> {
        let mut ranked: BinaryHeap<_> = logits.iter().zip(0u32..).map(|(&logit, id)| (sort_key(logit), !id)).collect();
        let mut chosen = None;
        while let Some((_, inverted)) = ranked.pop() {
            let (token, logit) = (!inverted, logits[!inverted as usize]);
            // Past this gap the exact margin is of no interest, and finding it costs time.
            if let Some((first, top)) = chosen.filter(|(_, top)| top - logit > 0.1) {
                return Ok((first, top - logit));
            }
            let text = self.text_with(token)?;
            let ends = self.tokenizer.end_tokens.contains(&token);
            if !ends && text.len() > self.text.len() && pattern.fit(&text) != Fit::Never {
                match chosen {
                    Some((first, top)) => return Ok((first, top - logit)),
                    None => chosen = Some((token, logit)),
                }
            }
        }
        match chosen {
            Some((token, _)) => Ok((token, f32::MAX)),
            None => bail!("no token of the model continues {:?} within the pattern", self.text),
        }
    }
}

/// An integer that sorts as the float does.
fn sort_key(logit: f32) -> i32 {
    let bits = logit.to_bits() as i32;
    if bits < 0 { bits ^ i32::MAX } else { bits }
}

/// The top token, the lowest id among equals, and its lead over the next.
fn best(logits: &[f32]) -> (u32, f32) {
    let (mut token, mut top, mut second) = (0, f32::MIN, f32::MIN);
    for (&logit, id) in logits.iter().zip(0..) {
        if logit > second {
            second = logit.min(top);
            if logit > top {
                (token, top) = (id, logit);
            }
        }
    }
    (token, top - second)
}
