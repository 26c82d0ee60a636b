//! What a session needs of a model, whether it is local or served.

use super::cache::Cache;
use crate::cases::Gate;
use crate::completion::{Request, Sink};
use anyhow::Result;
use std::collections::BTreeSet;

pub trait Model: Send + Sync {
    /// The digest of the model's files, or of what an endpoint's case file says it serves.
    fn digest(&self) -> String;

    /// For a case file that names none.
    fn default_gate(&self) -> Gate {
        Gate::Exact
    }

    /// Whether it is asked as a base model for that reason alone.
    fn lacks_chat_template(&self) -> bool {
        false
    }

    /// The characters of a prompt that its tokenizer is known to lack.
    fn lost_characters(&self, _request: &Request) -> Result<BTreeSet<char>> {
        Ok(BTreeSet::new())
    }

    /// The most tokens that a reply may have.
    fn token_limit(&self, request: &Request) -> u64 {
        request.max_new_tokens as u64
    }

    /// Opens a cache that only this model, run in this way, can share.
    fn open_cache(&self) -> Result<Cache>;

    /// A digest of all in the request that can change its completion.
    fn cache_key(&self, request: &Request) -> Result<String>;

    /// Hands each request's outcome to `sink` as soon as it is known, in any order. After a failed
    /// request, it may leave the rest unasked.
    fn complete(&self, requests: &[Request], sink: &mut Sink) -> Result<()>;
}
