//! Prompts in, completions out. Nothing in here knows any chemistry.

mod cache;
mod cached;
mod endpoint;

pub use cache::cache_dir;
pub use cached::Session;
pub use endpoint::Endpoint;

use anyhow::Result;
use serde::{Deserialize, Serialize};

/// One prompt, and how to decode its answer. Decoding is always greedy.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Request {
    pub prompt: String,
    pub max_new_tokens: usize,
    /// The completion ends before the first of these that follows some visible text.
    #[serde(default)]
    pub stop: Vec<String>,
    /// A regular expression that the whole completion must match.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Completion {
    pub text: String,
    /// The token limit ended the text, so its last word may be unfinished.
    pub cut: bool,
    /// What an endpoint returned as its reasoning. It is never read as the answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
}

/// Takes the outcome of the request at an index. An error from it stops the work.
pub type Sink<'a> = dyn FnMut(usize, Result<Completion>) -> Result<()> + 'a;

pub trait Model {
    /// Hands each request's outcome to `sink` as soon as it is known, in any order.
    fn complete(&self, requests: &[Request], sink: &mut Sink) -> Result<()>;

    /// The completions in order, or the first error.
    fn complete_all(&self, requests: &[Request]) -> Result<Vec<Completion>> {
        let mut completions = vec![Completion::default(); requests.len()];
        self.complete(requests, &mut |index, completion| {
            completions[index] = completion?;
            Ok(())
        })?;
        Ok(completions)
    }
}
