//! Constrained decoding: a regular expression that tells whether a text can still grow into a
//! match.

use super::Request;
use crate::support::text::excerpt;
use anyhow::{Context, Result, ensure};
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::nfa::thompson;
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

const MAX_PATTERN_BYTES: usize = 16 << 10;
/// The most memory for each stage of compiling a pattern, which bounds the time too.
const MAX_AUTOMATON_BYTES: usize = 4 << 20;

pub struct Constraint(dense::DFA<Vec<u32>>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Match {
    Impossible,
    /// More text could make a match.
    Prefix,
    Whole,
}

impl Constraint {
    fn compile(pattern: &str) -> Result<Self> {
        ensure!(
            pattern.len() <= MAX_PATTERN_BYTES,
            "it is longer than the limit of 16 KiB"
        );
        let too_large = "it compiles to more than the limit of 4 MiB";

        let nfa_config = thompson::Config::new()
            .which_captures(thompson::WhichCaptures::None)
            .nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
        let nfa = thompson::Compiler::new()
            .configure(nfa_config)
            .build(&format!(r"(?:{pattern})\z"));
        ensure!(
            !nfa.as_ref()
                .is_err_and(|error| error.size_limit().is_some()),
            too_large
        );

        let dfa_config = dense::Config::new()
            .start_kind(StartKind::Anchored)
            .match_kind(MatchKind::All)
            .determinize_size_limit(Some(MAX_AUTOMATON_BYTES))
            .dfa_size_limit(Some(MAX_AUTOMATON_BYTES));
        let dfa = dense::Builder::new()
            .configure(dfa_config)
            .build_from_nfa(&nfa?);
        ensure!(
            !dfa.as_ref()
                .is_err_and(dense::BuildError::is_size_limit_exceeded),
            too_large
        );
        Ok(Self(dfa?))
    }

    pub fn check(&self, text: &str) -> Match {
        let dfa = &self.0;
        let anchored = start::Config::new().anchored(Anchored::Yes);
        let first = dfa
            .start_state(&anchored)
            .expect("built with anchored starts");
        let state = text
            .bytes()
            .fold(first, |state, byte| dfa.next_state(state, byte));
        if dfa.is_dead_state(state) {
            Match::Impossible
        } else if dfa.is_match_state(dfa.next_eoi_state(state)) {
            Match::Whole
        } else {
            Match::Prefix
        }
    }
}

/// Compiles each distinct pattern once.
#[derive(Default)]
pub struct Constraints(Mutex<HashMap<String, Arc<Constraint>>>);

impl Constraints {
    pub fn of(&self, request: &Request) -> Result<Option<Arc<Constraint>>> {
        let Some(pattern) = &request.pattern else {
            return Ok(None);
        };
        let mut compiled = self.0.lock().expect("never poisoned");
        if !compiled.contains_key(pattern) {
            let constraint = Constraint::compile(pattern)
                .with_context(|| format!("cannot use the pattern {}", excerpt(pattern, 100)))?;
            compiled.insert(pattern.clone(), Arc::new(constraint));
        }
        Ok(compiled.get(pattern).cloned())
    }
}
