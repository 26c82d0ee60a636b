//! A folder of snapshots, laid out as insta lays it out.
//!
//! `NAME.snap` is a result that the user has accepted. `NAME.snap.new` is a later one that differs
//! from it, and waits for review.

use super::{Snapshot, Snapshots, TestName};
use crate::support::{atomic, text};
use anyhow::{Context, Result};
use insta::{Comparator, DefaultComparator};
use std::path::{Path, PathBuf};

/// The folder's name in a project.
pub const FOLDER: &str = "snapshots";
pub const NO_SNAPSHOTS: &str = "there are no snapshots here: `molrecall run --accept` writes them";
const PENDING_SUFFIX: &str = ".new";

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Accepted,
    Pending,
}

pub struct Store {
    folder: PathBuf,
}

impl Store {
    pub fn in_folder(folder: &Path) -> Self {
        Self {
            folder: folder.into(),
        }
    }

    pub fn of_project(root: &Path) -> Self {
        Self::in_folder(&root.join(FOLDER))
    }

    pub fn path(&self, name: &TestName, stage: Stage) -> PathBuf {
        let suffix = match stage {
            Stage::Accepted => "",
            Stage::Pending => PENDING_SUFFIX,
        };
        self.folder.join(name.path() + suffix)
    }

    /// Where an accepted snapshot is, with all links followed. None if there is none.
    pub fn real_path(&self, name: &TestName) -> Option<PathBuf> {
        self.path(name, Stage::Accepted).canonicalize().ok()
    }

    /// Whether a link inside the folder leads to it.
    pub fn is_behind_link(&self, name: &TestName) -> bool {
        let path = self.path(name, Stage::Accepted);
        let folders = path.ancestors().skip(1);
        folders
            .take_while(|&folder| folder != self.folder)
            .any(Path::is_symlink)
    }

    /// Sorted. A folder that does not exist holds none.
    pub fn names(&self, stage: Stage) -> Result<Vec<TestName>> {
        let mut names = Vec::new();
        if !self.folder.exists() {
            return Ok(names);
        }
        for entry in walkdir::WalkDir::new(&self.folder)
            .max_depth(4)
            .follow_links(true)
        {
            let entry = entry.with_context(|| format!("cannot read {}", self.folder.display()))?;
            let relative = entry.path().strip_prefix(&self.folder)?.to_string_lossy();
            let snapshot_path = match stage {
                Stage::Accepted => Some(&*relative),
                Stage::Pending => relative.strip_suffix(PENDING_SUFFIX),
            };
            names.extend(snapshot_path.and_then(TestName::from_path));
        }
        names.sort();
        Ok(names)
    }

    pub fn read(&self, name: &TestName, stage: Stage) -> Result<Snapshot> {
        let path = self.path(name, stage);
        Snapshot::parse(&path.display().to_string(), &text::read(&path)?)
    }

    pub fn accepted(&self) -> Result<Snapshots> {
        self.read_each(self.names(Stage::Accepted)?, Stage::Accepted)
    }

    /// Each test's last result, whether or not it has been accepted.
    pub fn latest(&self) -> Result<Snapshots> {
        let mut latest = self.read_each(self.names(Stage::Pending)?, Stage::Pending)?;
        let mut others = self.names(Stage::Accepted)?;
        others.retain(|name| !latest.contains_key(name));
        latest.extend(self.read_each(others, Stage::Accepted)?);
        Ok(latest)
    }

    pub fn latest_of(&self, name: &TestName) -> Result<Option<Snapshot>> {
        let mut stages = [Stage::Pending, Stage::Accepted].into_iter();
        let stage = stages.find(|&stage| self.path(name, stage).exists());
        stage.map(|stage| self.read(name, stage)).transpose()
    }

    fn read_each(&self, names: Vec<TestName>, stage: Stage) -> Result<Snapshots> {
        let mut snapshots = Snapshots::new();
        for name in names {
            let snapshot = self.read(&name, stage)?;
            snapshots.insert(name, snapshot);
        }
        Ok(snapshots)
    }

    /// Whether insta takes this for the accepted snapshot. A missing or damaged file matches
    /// nothing.
    pub fn matches_accepted(&self, name: &TestName, snapshot: &Snapshot) -> Result<bool> {
        let path = self.path(name, Stage::Accepted);
        let Ok(accepted) = text::read(&path) else {
            return Ok(false);
        };
        let read = |text| {
            read_with_insta(text).with_context(|| format!("cannot check {}", path.display()))
        };
        let new = with_header(&name.suite, snapshot);
        let both = read(&accepted)?.zip(read(&new)?);
        Ok(both.is_some_and(|(accepted, new)| DefaultComparator.matches(&accepted, &new)))
    }

    /// insta would write the file in place, where a full disk or a kill would leave half of it.
    /// `source` is the suite's file, which `cargo insta review` shows.
    pub fn write(
        &self,
        name: &TestName,
        stage: Stage,
        source: &str,
        snapshot: &Snapshot,
    ) -> Result<()> {
        let text = with_header(source, snapshot);
        atomic::write(&self.path(name, stage), text.as_bytes())
    }

    pub fn remove(&self, name: &TestName, stage: Stage) -> Result<()> {
        atomic::remove(&self.path(name, stage))
    }
}

fn with_header(source: &str, snapshot: &Snapshot) -> String {
    format!("---\nsource: {source}\n---\n{snapshot}")
}

/// None for a text that is no snapshot. insta reads only from a file, and only plain UTF-8.
fn read_with_insta(text: &str) -> Result<Option<insta::Snapshot>> {
    // insta would take it for a legacy snapshot, and print a warning.
    if text.lines().next().map(str::trim_end) != Some("---") {
        return Ok(None);
    }
    let file = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
    std::fs::write(&file, text)
        .with_context(|| format!("cannot write {}", file.path().display()))?;
    Ok(insta::Snapshot::from_file(file.path()).ok())
}
