//! Each test's metrics at the commits that changed its snapshot.

use crate::snapshot::{Snapshots, StoredMetrics, TestName, git};
use crate::support::terminal;
use anyhow::Result;
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};

const MAX_COMMITS: usize = 100;

#[derive(Serialize)]
pub struct Version {
    commit: String,
    date: String,
    pub metrics: StoredMetrics,
}

/// Oldest first, and ending with the current snapshot.
pub type History = BTreeMap<TestName, Vec<Version>>;

/// Empty outside a git repository.
pub fn read(current: &Snapshots) -> Result<History> {
    let mut history = History::new();
    if git::resolve("HEAD").is_none() {
        return Ok(history);
    }
    let mut last_blob_ids = HashMap::new();
    for commit in git::log(MAX_COMMITS)? {
        for blob in git::blobs_at(&commit.id)? {
            let previous_id = last_blob_ids.insert(blob.name.clone(), blob.id.clone());
            if previous_id.as_ref() == Some(&blob.id) || !current.contains_key(&blob.name) {
                continue;
            }
            match git::read_blob(&commit.id, &blob) {
                Ok(snapshot) => history.entry(blob.name).or_default().push(Version {
                    commit: commit.id.clone(),
                    date: commit.date.clone(),
                    metrics: snapshot.metrics().clone(),
                }),
                // A broken snapshot in history can never be mended, so it must not block reports.
                Err(error) => terminal::note(&format!("left out of the history: {error:#}")),
            }
        }
    }
    for (name, versions) in &mut history {
        let metrics = current[name].metrics();
        if versions.last().is_some_and(|last| last.metrics != *metrics) {
            versions.push(Version {
                commit: "uncommitted".into(),
                date: String::new(),
                metrics: metrics.clone(),
            });
        }
    }
    Ok(history)
}
