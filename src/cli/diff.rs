//! `molrecall diff`: works out what its arguments name.

use crate::cases::Project;
use crate::harness::catalogue::Catalogue;
use crate::review::diff::{Diff, Labels};
use crate::snapshot::store::NO_SNAPSHOTS;
use crate::snapshot::store::{self, Stage, Store};
use crate::snapshot::unfinished::Unfinished;
use crate::snapshot::{Snapshots, TestName, git};
use crate::support::exit::Status;
use crate::support::terminal;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

struct Sides {
    old: Snapshots,
    new: Snapshots,
    /// How many of the results have not been accepted.
    pending: usize,
    unfinished: Vec<TestName>,
}

pub fn run(old: &str, new: Option<&str>) -> Result<Status> {
    let sides = match new {
        Some(new) if is_model(old) && is_model(new) => of_models(old, new)?,
        Some(new) => of_sources(&Source::find(old)?, &Source::find(new)?)?,
        None => of_sources(&Source::find(old)?, &Source::Folder(store::FOLDER.into()))?,
    };
    match new {
        Some(new) => ensure!(!sides.new.is_empty(), "`{new}` has no snapshots"),
        None => ensure!(!sides.new.is_empty(), NO_SNAPSHOTS),
    }
    let mut diff = Diff::new(&sides.old, &sides.new);
    diff.unfinished = sides.unfinished;
    let labels = Labels {
        old,
        new: new.unwrap_or(store::FOLDER),
        pending: sides.pending,
    };
    let printed = terminal::print(&diff.markdown(&labels));
    // A regression is a failure even if the reader stopped listening.
    if !diff.passes()
        && printed
            .as_ref()
            .err()
            .is_none_or(|error| error.is_broken_pipe())
    {
        return Ok(Status::Failed);
    }
    printed?;
    Ok(Status::Passed)
}

fn is_model(name: &str) -> bool {
    let is_path = name.contains(['/', '\\']) || name.starts_with('.');
    !is_path && Path::new(store::FOLDER).join(name).is_dir()
}

/// Both models' latest results in the suites that both ran, under the new one's name so that they
/// pair.
fn of_models(old: &str, new: &str) -> Result<Sides> {
    let store = Store::of_project(Path::new("."));
    let all = store.latest()?;
    let has_run = |model: &str, suite: &str| {
        all.keys()
            .any(|name| name.model == model && name.suite == suite)
    };
    let is_compared = |name: &TestName| has_run(old, &name.suite) && has_run(new, &name.suite);
    let results_of = |model: &str| -> Snapshots {
        all.iter()
            .filter(|(name, _)| name.model == model && is_compared(name))
            .map(|(name, snapshot)| {
                (
                    TestName {
                        model: new.into(),
                        ..name.clone()
                    },
                    snapshot.clone(),
                )
            })
            .collect()
    };
    let is_judged =
        |name: &TestName| [old, new].contains(&name.model.as_str()) && is_compared(name);
    let mut pending = store.names(Stage::Pending)?;
    pending.retain(is_judged);
    let mut unfinished = Unfinished::of_project(Path::new(".")).names();
    unfinished.retain(is_judged);

    let sides = Sides {
        old: results_of(old),
        new: results_of(new),
        pending: pending.len(),
        unfinished,
    };
    ensure!(
        sides.old.keys().any(|name| sides.new.contains_key(name)),
        "`{old}` and `{new}` have no test in common"
    );
    Ok(sides)
}

enum Source {
    Folder(PathBuf),
    Commit(String),
}

impl Source {
    /// A folder of snapshots, a project that has one, or else a git revision.
    fn find(name: &str) -> Result<Self> {
        let in_project = Path::new(name).join(store::FOLDER);
        let folder = if in_project.is_dir() {
            in_project
        } else {
            name.into()
        };
        let store = Store::in_folder(&folder);
        for stage in [Stage::Accepted, Stage::Pending] {
            if !store.names(stage)?.is_empty() {
                return Ok(Self::Folder(folder));
            }
        }
        git::resolve(name).map(Self::Commit).with_context(|| {
            format!(
                "`{name}` is not a folder of snapshots or a git revision; to compare models, name \
                 two that have snapshots"
            )
        })
    }
}

/// The old side is what was accepted. The new side is what the model gave last.
fn of_sources(old: &Source, new: &Source) -> Result<Sides> {
    let old = match old {
        Source::Folder(folder) => Store::in_folder(folder).accepted()?,
        Source::Commit(commit) => git::snapshots_at(commit)?,
    };
    let folder = match new {
        Source::Folder(folder) => folder,
        Source::Commit(commit) => {
            return Ok(Sides {
                old,
                new: git::snapshots_at(commit)?,
                pending: 0,
                unfinished: Vec::new(),
            });
        }
    };
    let store = Store::in_folder(folder);
    let mut new = store.latest()?;
    let mut unfinished = Vec::new();
    if let Some(project) = project_around(folder)? {
        // A snapshot that no test makes any more is a test that went, though its file is still
        // there.
        let catalogue = Catalogue::of(&project)?;
        new.retain(|name, _| catalogue.contains(name));
        unfinished = Unfinished::of_project(&project.root).names();
        unfinished.retain(|name| catalogue.contains(name));
    }
    let pending = store
        .names(Stage::Pending)?
        .iter()
        .filter(|name| new.contains_key(name))
        .count();
    Ok(Sides {
        old,
        new,
        pending,
        unfinished,
    })
}

/// The project whose own snapshots these are, if its suites are at hand.
fn project_around(folder: &Path) -> Result<Option<Project>> {
    let folder = std::path::absolute(folder)?;
    match folder.parent() {
        Some(root) if folder.ends_with(store::FOLDER) && root.join("cases/suites").is_dir() => {
            Project::load(root).map(Some)
        }
        _ => Ok(None),
    }
}
