//! Keeps long replies from making a snapshot unfit for review.

use super::{ProbeLine, QueryLine, TestSnapshot};
use crate::support::digest;

/// A reply of up to this many bytes is stored whole.
const MAX_WHOLE_BYTES: usize = 300;
const BYTES_BEFORE_VALUE: usize = 120;
const BYTES_FROM_VALUE: usize = 60;

/// A reply as a snapshot holds it.
pub struct StoredAnswer {
    pub text: String,
    /// The whole reply's, if `text` is an excerpt.
    pub digest: Option<String>,
}

impl StoredAnswer {
    /// `position` is where its value stands, or where the reader gave up.
    pub fn new(reply: &str, position: usize) -> Self {
        if reply.len() <= MAX_WHOLE_BYTES {
            return Self {
                text: reply.into(),
                digest: None,
            };
        }
        let start = reply.floor_char_boundary(position.saturating_sub(BYTES_BEFORE_VALUE));
        let end = reply.ceil_char_boundary((position + BYTES_FROM_VALUE).min(reply.len()));
        let opening = if start > 0 { "…" } else { "" };
        let closing = if end < reply.len() { "…" } else { "" };
        Self {
            text: format!("{opening}{}{closing}", &reply[start..end]),
            digest: Some(reply_digest(reply)),
        }
    }
}

pub fn reply_digest(reply: &str) -> String {
    digest::of(&reply)[..8].into()
}

impl ProbeLine {
    /// Of the whole reply.
    pub fn digest_of_reply(&self) -> String {
        let stored = self.reply_digest.clone();
        stored.unwrap_or_else(|| reply_digest(&self.answer))
    }
}

impl QueryLine {
    /// The original, the respellings and the twin.
    pub fn replies(&self) -> impl Iterator<Item = ProbeLine> {
        let original = ProbeLine {
            smiles: self.smiles.clone(),
            truth: None,
            prediction: self.prediction.clone(),
            unanswered: self.unanswered,
            answer: self.answer.clone(),
            reply_digest: self.reply_digest.clone(),
        };
        let respelled = self.respelled.iter().chain(&self.more_respelled);
        std::iter::once(original).chain(respelled.chain(&self.twin).cloned())
    }
}

impl TestSnapshot {
    pub fn reply_digests(&self) -> impl Iterator<Item = String> {
        let replies = self.queries.iter().flat_map(QueryLine::replies);
        replies.map(|reply| reply.digest_of_reply())
    }
}
