//! What is asked of a language model, and what it gives back.

pub mod constraint;
pub mod galactica;
pub mod reasoning;
pub mod repetition;

use anyhow::{Result, ensure};
use reasoning::ReasoningMarks;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

pub const MAX_PROMPT_BYTES: usize = 1 << 20;
pub const MAX_NEW_TOKENS: usize = 1 << 20;
const MAX_CONTINUATIONS: usize = 1000;
const MAX_CONTINUATION_BYTES: usize = 200;

/// One prompt, and how to decode its answer. Snapshots hold a digest of its JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Request {
    /// For a chat model, the user's message.
    pub prompt: String,
    /// A message that goes before it. Only a chat model takes one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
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
    /// The model's own, from its case file.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub reasoning_marks: Option<ReasoningMarks>,
}

impl Request {
    pub fn wants_likelihoods(&self) -> bool {
        !self.continuations.is_empty()
    }

    /// The messages of a chat, as servers and chat templates take them.
    pub fn messages(&self) -> Json {
        let message = |role, content| json!({ "role": role, "content": content });
        let system = self.system.iter().map(|text| message("system", text));
        system.chain([message("user", &self.prompt)]).collect()
    }

    pub fn text_bytes(&self) -> usize {
        self.prompt.len() + self.system.as_ref().map_or(0, String::len)
    }

    pub fn check_limits(&self) -> Result<()> {
        ensure!(
            self.text_bytes() <= MAX_PROMPT_BYTES,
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
    /// Reasoning that came apart from the text. It is never read as the answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
    /// For each of the request's continuations, the natural logarithm of its probability.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub log_likelihoods: Vec<f32>,
    /// An endpoint gave it at a temperature other than zero.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_sampled: bool,
    /// Not cached, since a completion from the cache uses no tokens.
    #[serde(skip)]
    pub usage: Usage,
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

/// Takes the outcome of the request at an index. An error from it stops the work.
pub type Sink<'a> = dyn FnMut(usize, Result<Completion>) -> Result<()> + 'a;
