//! Regular expressions that tell whether a text can still grow into a match.

use crate::model::Request;
use anyhow::{Context, Result};
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::{Anchored, MatchKind, util::start};
use std::collections::HashMap;
use std::sync::Arc;

pub struct Pattern(dense::DFA<Vec<u32>>);

#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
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
        let dfa = dense::Builder::new()
            .configure(config)
            .build(&format!(r"(?:{pattern})\z"));
        Ok(Self(
            dfa.with_context(|| format!("invalid pattern {pattern:?}"))?,
        ))
    }

    pub fn fit(&self, text: &str) -> Fit {
        let anchored = start::Config::new().anchored(Anchored::Yes);
        let first = self
            .0
            .start_state(&anchored)
            .expect("built with anchored starts");
        let state = text
            .bytes()
            .fold(first, |state, byte| self.0.next_state(state, byte));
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
        let Some(source) = &request.pattern else {
            return Ok(None);
        };
        if !self.0.contains_key(source) {
            self.0
                .insert(source.clone(), Arc::new(Pattern::new(source)?));
        }
        Ok(self.0.get(source).cloned())
    }
}
