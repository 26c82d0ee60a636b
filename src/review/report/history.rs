//! Each test's metrics at the commits that changed its snapshot.

use crate::score::metrics::Metrics;
use crate::snapshot::store::{self, Snapshots, TestName};
use anyhow::Result;
use std::collections::{BTreeMap, HashMap};

const MAX_COMMITS: &str = "--max-count=100";

pub struct Version {
    pub commit: String,
    pub date: String,
    pub metrics: Metrics,
}

/// Oldest first, and ending with the current snapshot. Empty outside a git repository.
pub fn of(current: &Snapshots) -> Result<BTreeMap<TestName, Vec<Version>>> {
    let (mut history, mut last_blobs) = (BTreeMap::<_, Vec<Version>>::new(), HashMap::new());
    if store::commit_of("HEAD").is_none() {
        return Ok(history);
    }
    let log = store::git(&[
        "log",
        "--first-parent",
        "--reverse",
        "--no-show-signature",
        MAX_COMMITS,
        "--format=%h %cs",
        "--",
        "snapshots",
    ])?;
    for (commit, date) in log.lines().filter_map(|line| line.split_once(' ')) {
        for (name, blob) in store::blobs_at(commit)? {
            if current.contains_key(&name)
                && last_blobs.insert(name.to_string(), blob.clone()).as_ref() != Some(&blob)
            {
                // A broken snapshot in history can never be mended, so it must not block reports.
                match store::read_blob(commit, &name, &blob) {
                    Ok(then) => history.entry(name).or_default().push(Version {
                        commit: commit.into(),
                        date: date.into(),
                        metrics: then.metrics,
                    }),
                    Err(error) => eprintln!("left out of the history: {error:#}"),
                }
            }
        }
    }
    for (name, versions) in &mut history {
        let metrics = current[name].metrics.clone();
        if versions.last().is_some_and(|last| last.metrics != metrics) {
            versions.push(Version {
                commit: "uncommitted".into(),
                date: String::new(),
                metrics,
            });
        }
    }
    Ok(history)
}
