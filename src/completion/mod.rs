//! What is asked of a language model, and what it gives back. Decoding is always greedy.

pub mod constraint;
pub mod stop;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub const MAX_PROMPT_BYTES: usize = 1 << 20;
pub const MAX_NEW_TOKENS: usize = 1 << 20;
const MAX_CONTINUATIONS: usize = 1000;
const MAX_CONTINUATION_BYTES: usize = 200;

/// One prompt, and how to decode its answer. Snapshots hold a digest of its JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Request {
    pub prompt: String,
    #[serde(default)]
    pub max_new_tokens: usize,
    /// The completion ends before the first of these that follows some visible text.
    #[serde(default)]
    pub stop: Vec<String>,
    /// A regular expression that the whole completion must match.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    /// Answers whose log-likelihoods are wanted. If there are any, no text is generated.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub continuations: Vec<String>,
}

impl Request {
    pub fn wants_likelihoods(&self) -> bool {
        !self.continuations.is_empty()
    }

    pub fn check_limits(&self) -> Result<()> {
        ensure!(
            self.prompt.len() <= MAX_PROMPT_BYTES,
            "the prompt is larger than the limit of 1 MiB"
        );
        ensure!(
            self.continuations.len() <= MAX_CONTINUATIONS,
            "there are more `continuations` than the limit of {MAX_CONTINUATIONS}"
        );
        let has_usable_length = |text: &String| (1..=MAX_CONTINUATION_BYTES).contains(&text.len());
        ensure!(
            self.continuations.iter().all(has_usable_length),
            "a continuation must have 1 to {MAX_CONTINUATION_BYTES} bytes"
        );
        ensure!(
            self.wants_likelihoods() || (1..=MAX_NEW_TOKENS).contains(&self.max_new_tokens),
            "`max_new_tokens` must be 1 to {MAX_NEW_TOKENS}"
        );
        ensure!(
            !self.stop.iter().any(String::is_empty),
            "a stop string must not be empty"
        );
        Ok(())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Completion {
    pub text: String,
    pub finish: Finish,
    /// What an endpoint returned as its reasoning. It is never read as the answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
    /// For each of the request's continuations, the natural logarithm of its probability.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub log_likelihoods: Vec<f32>,
}

/// Why a completion ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    /// At an end token, at a stop string, or at the end of a match of the pattern.
    #[default]
    Stop,
    /// At the token limit, so the last word may be unfinished.
    Length,
    /// A service refused the prompt for its content. There is no text.
    Refused,
}

/// Takes the outcome of the request at an index. An error from it stops the work.
pub type Sink<'a> = dyn FnMut(usize, Result<Completion>) -> Result<()> + 'a;
