//! Reads all the snapshots of a folder or of a git revision.

use super::Snapshot;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A test's name, which is also its snapshot's path. An analysis has the property `analysis`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TestName {
    pub model: String,
    pub suite: String,
    pub property: String,
    pub prompt: String,
}

impl std::fmt::Display for TestName {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            out,
            "{}::{}::{}::{}",
            self.model, self.suite, self.property, self.prompt
        )
    }
}

impl TestName {
    pub fn new([model, suite, property, prompt]: [&str; 4]) -> Self {
        Self {
            model: model.into(),
            suite: suite.into(),
            property: property.into(),
            prompt: prompt.into(),
        }
    }

    /// Relative to the snapshots folder.
    pub fn path(&self) -> PathBuf {
        [
            &self.model,
            &self.suite,
            &self.property,
            &format!("{}.snap", self.prompt),
        ]
        .iter()
        .collect()
    }

    fn of_path(relative: &str) -> Option<Self> {
        let parts: Vec<_> = relative.strip_suffix(".snap")?.split(['/', '\\']).collect();
        <[&str; 4]>::try_from(parts)
            .ok()
            .filter(|parts| !parts[3].starts_with('.'))
            .map(Self::new)
    }
}

pub type Snapshots = BTreeMap<TestName, Snapshot>;

pub fn read(path: &Path) -> Result<Snapshot> {
    Snapshot::parse(&crate::support::text::read(path)?)
        .with_context(|| format!("{}: not a readable snapshot", path.display()))
}

pub fn in_folder(folder: &Path) -> Result<Snapshots> {
    let mut snapshots = Snapshots::new();
    for entry in walkdir::WalkDir::new(folder)
        .max_depth(4)
        .follow_links(true)
    {
        let entry = entry.with_context(|| format!("cannot read {}", folder.display()))?;
        if let Some(name) = TestName::of_path(&entry.path().strip_prefix(folder)?.to_string_lossy())
        {
            snapshots.insert(name, read(entry.path())?);
        }
    }
    Ok(snapshots)
}

/// The project's own snapshots. Having none is an error.
pub fn current() -> Result<Snapshots> {
    let folder = Path::new("snapshots");
    let snapshots = if folder.exists() {
        in_folder(folder)?
    } else {
        Snapshots::new()
    };
    ensure!(
        !snapshots.is_empty(),
        "there are no snapshots here: `molrecall run --accept` writes them"
    );
    Ok(snapshots)
}

pub fn git(arguments: &[&str]) -> Result<String> {
    let output = Command::new("git")
        .args(arguments)
        .output()
        .context("cannot run git")?;
    ensure!(
        output.status.success(),
        "git {}: {}",
        arguments[0],
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8(output.stdout)?)
}

/// The commit that a revision names, if it names one.
pub fn commit_of(revision: &str) -> Option<String> {
    let commit = git(&[
        "rev-parse",
        "--verify",
        "--end-of-options",
        &format!("{revision}^{{commit}}"),
    ]);
    commit.ok().map(|commit| commit.trim().to_string())
}

/// Each snapshot of the current folder at a commit, with the id of its content.
pub fn blobs_at(commit: &str) -> Result<Vec<(TestName, String)>> {
    let listing = git(&["ls-tree", "-r", "-z", commit, "--", "snapshots"])?;
    let blob = |entry: &str| {
        let (details, path) = entry.split_once('\t')?;
        Some((
            TestName::of_path(path.strip_prefix("snapshots/")?)?,
            details.rsplit(' ').next()?.to_string(),
        ))
    };
    Ok(listing.split('\0').filter_map(blob).collect())
}

pub fn read_blob(commit: &str, name: &TestName, blob: &str) -> Result<Snapshot> {
    let place = || {
        format!(
            "{commit}:snapshots/{}: not a readable snapshot",
            name.path().display()
        )
    };
    Snapshot::parse(&git(&["cat-file", "blob", blob])?).with_context(place)
}

pub fn at_commit(commit: &str) -> Result<Snapshots> {
    blobs_at(commit)?
        .into_iter()
        .map(|(name, blob)| Ok((name.clone(), read_blob(commit, &name, &blob)?)))
        .collect()
}
