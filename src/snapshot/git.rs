//! The snapshots of the current folder, as they were at earlier commits.

use super::store::FOLDER;
use super::{Snapshot, Snapshots, TestName};
use anyhow::{Context, Result, ensure};
use std::process::Command;

pub struct Commit {
    pub id: String,
    pub date: String,
}

/// A snapshot file in a commit.
pub struct Blob {
    pub name: TestName,
    /// Git's id of its contents.
    pub id: String,
}

/// The commit that a revision names, if it names one.
pub fn resolve(revision: &str) -> Option<String> {
    let commit = git(&[
        "rev-parse",
        "--verify",
        "--end-of-options",
        &format!("{revision}^{{commit}}"),
    ]);
    Some(commit.ok()?.trim().into())
}

/// The last commits of this branch that changed a snapshot, oldest first.
pub fn log(max_count: usize) -> Result<Vec<Commit>> {
    let lines = git(&[
        "log",
        "--first-parent",
        "--reverse",
        "--no-show-signature",
        &format!("--max-count={max_count}"),
        "--format=%h %cs",
        "--",
        FOLDER,
    ])?;
    let commit = |line: &str| {
        let (id, date) = line.split_once(' ')?;
        Some(Commit {
            id: id.into(),
            date: date.into(),
        })
    };
    Ok(lines.lines().filter_map(commit).collect())
}

pub fn blobs_at(commit: &str) -> Result<Vec<Blob>> {
    let listing = git(&["ls-tree", "-r", "-z", commit, "--", FOLDER])?;
    // An entry reads "MODE blob ID<tab>PATH".
    let blob = |entry: &str| {
        let (details, path) = entry.split_once('\t')?;
        let (_, id) = details.rsplit_once(' ')?;
        let name = TestName::from_path(path.strip_prefix(FOLDER)?.strip_prefix('/')?)?;
        Some(Blob {
            name,
            id: id.into(),
        })
    };
    Ok(listing.split('\0').filter_map(blob).collect())
}

pub fn read_blob(commit: &str, blob: &Blob) -> Result<Snapshot> {
    let path = format!("{commit}:{FOLDER}/{}", blob.name.path());
    Snapshot::parse(&path, &git(&["cat-file", "blob", &blob.id])?)
}

pub fn snapshots_at(commit: &str) -> Result<Snapshots> {
    let mut snapshots = Snapshots::new();
    for blob in blobs_at(commit)? {
        let snapshot = read_blob(commit, &blob)?;
        snapshots.insert(blob.name, snapshot);
    }
    Ok(snapshots)
}

fn git(arguments: &[&str]) -> Result<String> {
    let output = Command::new("git")
        .args(arguments)
        .output()
        .context("cannot run git")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "git {}: {}",
        arguments[0],
        complaint.trim()
    );
    Ok(String::from_utf8(output.stdout)?)
}
