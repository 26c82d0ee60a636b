//! What is asked of a model.

use super::reasoning::ReasoningMarks;
use anyhow::{Result, ensure};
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
    /// How often the same was asked before. It changes nothing that is sent.
    #[serde(default, skip_serializing_if = "is_first")]
    pub repeat: usize,
    /// The model's own, from its case file.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub reasoning_marks: Option<ReasoningMarks>,
}

fn is_first(repeat: &usize) -> bool {
    *repeat == 0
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

/// What comes between a prompt and a continuation, for local models and servers alike.
pub fn space_between(prompt: &str, continuation: &str) -> &'static str {
    let is_parted =
        prompt.ends_with(char::is_whitespace) || continuation.starts_with(char::is_whitespace);
    if is_parted { "" } else { " " }
}
