//! Completions on disk, one file each. A file appears whole or not at all, so runs can be killed or
//! share the folder.

use crate::completion::Completion;
use crate::support::cache_dir::cache_dir;
use crate::support::{atomic, digest, terminal};
use anyhow::{Context, Result};
use serde::Serialize;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

/// After this, the answers of an unfinished run say too little about the model that is served now.
const RESUMABLE_FOR: Duration = Duration::from_hours(24);

/// How long completions are kept.
#[derive(Clone, Copy, PartialEq)]
pub enum Retention {
    Forever,
    /// Nothing tells us when the model changes, so they serve only to resume an unfinished run.
    UntilRunFinishes,
}

pub struct Cache {
    pub folder: PathBuf,
    pub retention: Retention,
}

fn released(key: &str) -> String {
    format!("{key}.last")
}

impl Cache {
    /// `model` holds all that can change a completion, apart from its request.
    pub fn open(model: &impl Serialize, retention: Retention) -> Result<Self> {
        let parent = match retention {
            Retention::Forever => "completions",
            Retention::UntilRunFinishes => "unfinished",
        };
        let folder = cache_dir()?.join(parent).join(digest::of(model));
        Ok(Self { folder, retention })
    }

    /// A damaged entry counts as absent, as does one that has expired.
    pub fn get(&self, key: &str) -> Option<Completion> {
        if self.retention == Retention::UntilRunFinishes {
            self.resumable_age(key)?;
        }
        self.read(key)
    }

    fn read(&self, file_name: &str) -> Option<Completion> {
        let json = fs::read(self.folder.join(file_name)).ok()?;
        serde_json::from_slice(&json).ok()
    }

    pub fn put(&self, key: &str, completion: &Completion) -> Result<()> {
        atomic::write_cache_entry(&self.folder.join(key), &serde_json::to_vec(completion)?)
    }

    /// The latest completion, however old, and whether or not its run finished.
    pub fn last(&self, key: &str) -> Option<Completion> {
        self.read(key).or_else(|| self.read(&released(key)))
    }

    /// From now on, only `last` gives it.
    pub fn release(&self, key: &str) -> Result<()> {
        let path = self.folder.join(key);
        if !path.exists() {
            return Ok(());
        }
        let moved = fs::rename(&path, self.folder.join(released(key)));
        moved.with_context(|| format!("cannot rename {}", path.display()))
    }

    /// None for an entry that is absent or has expired.
    pub fn resumable_age(&self, key: &str) -> Option<Duration> {
        let written = self.folder.join(key).metadata().ok()?.modified().ok()?;
        // A file server's clock may be ahead of ours.
        let age = written.elapsed().unwrap_or_default();
        (age < RESUMABLE_FOR).then_some(age)
    }

    /// Waits until no other process is running this model. Dropping the file lets the next one in.
    pub fn lock(&self, model_name: &str) -> Result<File> {
        let path = self.folder.join("lock");
        let file = fs::create_dir_all(&self.folder)
            .and_then(|()| File::create(&path))
            .with_context(|| format!("cannot write {}", path.display()))?;
        if file.try_lock().is_err() {
            terminal::note(&format!(
                "{model_name}: waiting for another run of this model"
            ));
            file.lock()
                .with_context(|| format!("cannot lock {}", path.display()))?;
        }
        Ok(file)
    }
}
