//! The models that case files name, local or served, behind one trait and one cache.

mod cache;
mod endpoint;
#[cfg(feature = "local")]
pub mod local;
mod session;

pub use session::{ModelFailure, Session};

use crate::completion::{Request, Sink};
use anyhow::Result;

trait Model: Sync {
    /// What snapshots record as `weights`.
    fn digest(&self) -> String;

    /// Opens a cache that only this model, run in this way, can share.
    fn open_cache(&self) -> Result<cache::Cache>;

    /// A digest of all in the request that can change its completion.
    fn cache_key(&self, request: &Request) -> Result<String>;

    /// Hands each request's outcome to `sink` as soon as it is known, in any order. After a failed
    /// request, it may leave the rest unasked.
    fn complete(&self, requests: &[Request], sink: &mut Sink) -> Result<()>;
}
