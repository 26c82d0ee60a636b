//! Each test's whole replies from its latest run. A snapshot keeps only an excerpt of a long one.

use super::scoring::ScoredTest;
use crate::snapshot::{StoredReason, TestName};
use crate::support::cache_dir::cache_dir;
use crate::support::{atomic, digest, terminal};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Serialize, Deserialize)]
struct Entry {
    /// The SMILES of the query. It differs from `smiles` for a respelling or a twin.
    query: String,
    smiles: String,
    reasoning: Option<String>,
    text: String,
    /// The value that was read, or why there is none.
    reading: String,
}

fn path_of(root: &Path, test_name: &str) -> Result<PathBuf> {
    let root = root.canonicalize()?;
    let key = digest::of(&(root.to_string_lossy(), test_name));
    Ok(cache_dir()?.join("replies").join(key))
}

/// A cache that cannot be written must not fail a test.
pub fn save(root: &Path, name: &TestName, test: &ScoredTest) {
    let mut entries = Vec::new();
    for replies in &test.replies {
        entries.extend(replies.iter().map(|reply| Entry {
            query: replies.original.smiles.into(),
            smiles: reply.smiles.into(),
            reasoning: reply.completion.reasoning.clone(),
            text: reply.completion.text.clone(),
            reading: match &reply.reading.answer {
                Ok(answer) => format!("read as {}", answer.value),
                Err(reason) => format!("unanswered: {}", StoredReason::from(*reason)),
            },
        }));
    }
    let json = serde_json::to_vec(&entries).expect("plain data");
    if let Ok(path) = path_of(root, &name.to_string())
        && atomic::write_cache_entry(&path, &json).is_err()
    {
        // An earlier run's replies would be taken for this one's.
        _ = atomic::remove(&path);
    }
}

/// Prints all of a test's replies, or those about one molecule.
pub fn print(root: &Path, test_name: &str, smiles: Option<&str>) -> Result<()> {
    let json = std::fs::read(path_of(root, test_name)?).unwrap_or_default();
    let mut entries: Vec<Entry> = serde_json::from_slice(&json).ok().with_context(|| {
        format!(
            "this machine has no replies of `{test_name}`. Give the whole name of a test that has \
             run here, as in MODEL::SUITE::PROPERTY::PROMPT"
        )
    })?;
    if let Some(smiles) = smiles {
        entries.retain(|entry| entry.query == smiles || entry.smiles == smiles);
        ensure!(
            !entries.is_empty(),
            "{test_name} does not ask about {smiles}"
        );
    }
    for entry in entries {
        let mut text = format!("== {}: {}\n", entry.smiles, entry.reading);
        if let Some(reasoning) = entry.reasoning {
            text += &format!("-- reasoning\n{reasoning}\n-- reply\n");
        }
        terminal::print(&format!("{text}{}\n\n", entry.text))?;
    }
    Ok(())
}
