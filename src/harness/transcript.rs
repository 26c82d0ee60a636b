//! Each test's whole replies from its latest run. A snapshot keeps only an excerpt of a long one.

use super::scoring::{Replies, Reply, ScoredTest};
use crate::snapshot::{StoredReason, StoredValue, TestName};
use crate::support::cache_dir::cache_dir;
use crate::support::{atomic, digest};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Serialize, Deserialize)]
pub struct Transcript {
    pub questions_digest: String,
    /// The test stopped, so no snapshot holds these replies.
    pub was_stopped: bool,
    /// Query by query: the original, the respellings and the twin.
    pub entries: Vec<SavedReply>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedReply {
    pub reasoning: Option<String>,
    pub text: String,
    #[serde(skip)]
    pub is_excerpt: bool,
    pub prediction: Option<StoredValue>,
    pub unanswered: Option<StoredReason>,
}

impl From<&Reply<'_>> for SavedReply {
    fn from(reply: &Reply) -> Self {
        let reason = reply.reading.answer.as_ref().err();
        Self {
            reasoning: reply.completion.reasoning.clone(),
            text: reply.completion.text.clone(),
            is_excerpt: false,
            prediction: reply.value().map(StoredValue::from),
            unanswered: reason.map(|&reason| reason.into()),
        }
    }
}

fn path_of(root: &Path, name: &TestName) -> Result<PathBuf> {
    let root = root.canonicalize()?;
    let key = digest::of(&(root.to_string_lossy(), name.to_string()));
    Ok(cache_dir()?.join("replies").join(key))
}

/// A cache that cannot be written must not fail a test.
pub fn save(root: &Path, name: &TestName, test: &ScoredTest, was_stopped: bool) {
    let replies = test.replies.iter().flat_map(Replies::iter);
    let transcript = Transcript {
        questions_digest: test.questions_digest.clone(),
        was_stopped,
        entries: replies.map(SavedReply::from).collect(),
    };
    let json = serde_json::to_vec(&transcript).expect("plain data");
    if let Ok(path) = path_of(root, name)
        && atomic::write_cache_entry(&path, &json).is_err()
    {
        // An earlier run's replies would be taken for this one's.
        _ = atomic::remove(&path);
    }
}

/// None if the test has not run on this machine.
pub fn load(root: &Path, name: &TestName) -> Option<Transcript> {
    let json = std::fs::read(path_of(root, name).ok()?).ok()?;
    serde_json::from_slice(&json).ok()
}
