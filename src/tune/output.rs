//! The folder that a tuned model is written to.
//!
//! `tuning.json` lists the digest of each file that tuning wrote. Only a file that still has its
//! listed digest is ever replaced or removed.

use crate::support::{atomic, digest, text};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

const RECORD: &str = "tuning.json";
pub const WEIGHTS: &str = "model.safetensors";

pub struct OutputFolder {
    pub path: PathBuf,
    may_overwrite: bool,
    /// The files that this run will write, apart from the record. The weights are last.
    new_files: Vec<&'static str>,
}

#[derive(Deserialize)]
struct Record {
    /// By name.
    files: BTreeMap<String, String>,
}

impl OutputFolder {
    /// Fails now if the model could not be written later.
    pub fn new(
        path: &Path,
        may_overwrite: bool,
        settings: impl Iterator<Item = &'static str>,
    ) -> Result<Self> {
        let path = match fs::canonicalize(path) {
            Ok(real) => real,
            Err(_) => std::path::absolute(path)?.components().collect(),
        };
        let folder = Self {
            path,
            may_overwrite,
            new_files: settings.chain([WEIGHTS]).collect(),
        };
        folder.files_to_replace()?;
        Ok(folder)
    }

    /// Moves a finished model in. If this is interrupted, the folder has no weights, and its record
    /// still covers every file of ours that is there.
    pub fn install(&self, finished: &Path, mut record: Json) -> Result<()> {
        let mut digests = BTreeMap::new();
        for name in &self.new_files {
            digests.insert(name, digest::of_file(&finished.join(name))?);
        }
        record["files"] = json!(digests);

        let mut old_files = self.files_to_replace()?;
        old_files.sort_by_key(|name| name != WEIGHTS);
        for name in old_files {
            atomic::remove(&self.path.join(name))?;
        }
        atomic::write(&self.path.join(RECORD), format!("{record:#}\n").as_bytes())?;
        for name in &self.new_files {
            let target = self.path.join(name);
            fs::rename(finished.join(name), &target)
                .with_context(|| format!("cannot write {}", target.display()))?;
        }
        Ok(())
    }

    /// The files of an earlier tuning. An error if anything else is in the way.
    fn files_to_replace(&self) -> Result<Vec<String>> {
        let folder = self.path.display();
        let mut present = Vec::new();
        if self.path.exists() {
            for entry in self
                .path
                .read_dir()
                .with_context(|| format!("cannot read {folder}"))?
            {
                present.push(entry?.file_name().to_string_lossy().into_owned());
            }
        }
        // Work folders are hidden, and a fresh disk has its `lost+found`.
        present.retain(|name| !name.starts_with('.') && name != "lost+found");
        if present.is_empty() {
            return Ok(present);
        }
        ensure!(
            self.may_overwrite,
            "{folder} exists; choose another --out, or pass --overwrite"
        );

        let record = text::read(&self.path.join(RECORD)).ok();
        let record: Option<Record> = record.and_then(|json| serde_json::from_str(&json).ok());
        let Record { files: written } = record.with_context(|| {
            format!(
                "--overwrite replaces only files that `molrecall tune` wrote, and {folder} has no \
                 {RECORD} that lists any; choose another --out, or empty the folder yourself"
            )
        })?;
        present
            .retain(|name| written.contains_key(name) || self.new_files.contains(&name.as_str()));
        for name in &present {
            let path = self.path.join(name);
            ensure!(
                written.get(name) == Some(&digest::of_file(&path)?),
                "{} is not the file that `molrecall tune` wrote, so --overwrite will not \
                 replace it; \
                 move it away, or choose another --out",
                path.display()
            );
        }
        Ok(present)
    }
}
