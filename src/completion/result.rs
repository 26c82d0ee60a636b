//! What a model gives back.

use anyhow::Result;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Completion {
    pub text: String,
    pub finish: Finish,
    /// Reasoning that came apart from the text. It is never read as the answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
    /// For each of the request's continuations, the natural logarithm of its probability.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub log_likelihoods: Vec<f32>,
    /// An endpoint may not have decoded it greedily.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_sampled: bool,
    /// How long the service said that it was, with its reasoning.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply_tokens: Option<u64>,
    /// Not cached, since a completion from the cache uses no tokens.
    #[serde(skip)]
    pub usage: Usage,
}

impl Completion {
    /// It ended of itself, with no text.
    pub fn is_empty(&self) -> bool {
        self.finish == Finish::Stop && self.text.trim().is_empty()
    }
}

/// Counts of tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub prompt: u64,
    pub completion: u64,
    /// The part of `completion` that a service says was reasoning.
    pub reasoning: u64,
}

impl Usage {
    pub fn add(&mut self, other: Self) {
        self.prompt = self.prompt.saturating_add(other.prompt);
        self.completion = self.completion.saturating_add(other.completion);
        self.reasoning = self.reasoning.saturating_add(other.reasoning);
    }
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
    /// A chat model was only repeating itself, so a higher limit would not help.
    Loop,
    /// A service refused the prompt for its content. There is no text.
    Refused,
}

impl Finish {
    pub fn is_cut_off(self) -> bool {
        matches!(self, Self::Length | Self::Loop)
    }
}

/// Takes the outcome of the request at an index, which replaces any earlier one. An error from it
/// stops the work.
pub type Sink<'a> = dyn FnMut(usize, Result<Completion>) -> Result<()> + 'a;
