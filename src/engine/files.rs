//! Finds the files of a model, in a folder or on the Hugging Face hub.

use crate::support::digest;
use crate::support::progress;
use anyhow::{Context, Result, anyhow, bail, ensure};
use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClientSync, HFError};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

const REQUIRED: [&str; 2] = ["config.json", "tokenizer.json"];
const OPTIONAL: [&str; 3] = [
    "tokenizer_config.json",
    "generation_config.json",
    "chat_template.jinja",
];
const WEIGHTS: [&str; 2] = ["model.safetensors", "pytorch_model.bin"];

pub struct ModelFiles {
    /// The folder or repository, for messages.
    pub origin: String,
    pub settings: BTreeMap<&'static str, PathBuf>,
    weights: Vec<PathBuf>,
}

impl ModelFiles {
    pub fn in_folder(folder: &Path) -> Result<Self> {
        ensure!(
            folder.is_dir(),
            "{}: there is no such model folder",
            folder.display()
        );
        Self::collect(folder.display().to_string(), |name| {
            Ok(Some(folder.join(name)).filter(|path| path.is_file()))
        })
    }

    pub fn from_hub(repo: &str, revision: &str) -> Result<Self> {
        let (owner, name) = repo.split_once('/').unwrap_or(("", repo));
        let repository = HFClientSync::new()?.model(owner, name);
        let pinned = revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
        Self::collect(format!("{repo}@{revision}"), |file| {
            // What a commit lacks it always lacks. Remembering that lets later runs work offline.
            let absent = crate::model::cache_dir()?
                .join("absent")
                .join(digest::of(&(repo, revision, file)));
            if pinned && absent.exists() {
                return Ok(None);
            }
            let download = repository.download_file().filename(file).revision(revision);
            match download.progress(Download(progress::bytes(file))).send() {
                Ok(path) => Ok(Some(path)),
                Err(HFError::EntryNotFound { .. }) if !REQUIRED.contains(&file) => {
                    crate::support::atomic::write(&absent, b"")?;
                    Ok(None)
                }
                Err(error) => bail!(
                    "the download of {file} from {repo} at {revision} failed or was refused: {error}\n\
                     If the model is gated or private, accept its terms on huggingface.co and set HF_TOKEN.\n\
                     If you have its files, put `folder: PATH` in place of `hub:` in the model's case file."
                ),
            }
        })
    }

    fn collect(origin: String, find: impl Fn(&str) -> Result<Option<PathBuf>>) -> Result<Self> {
        let require =
            |name: &str| find(name)?.ok_or_else(|| anyhow!("{origin}: there is no {name}"));
        let mut settings = BTreeMap::new();
        for name in REQUIRED {
            settings.insert(name, require(name)?);
        }
        for name in OPTIONAL {
            settings.extend(find(name)?.map(|path| (name, path)));
        }
        for name in WEIGHTS {
            let weights = if let Some(whole) = find(name)? {
                vec![whole]
            } else if let Some(index) = find(&format!("{name}.index.json"))? {
                shard_names(&index)?
                    .iter()
                    .map(|shard| require(shard))
                    .collect::<Result<_>>()?
            } else {
                continue;
            };
            return Ok(Self {
                origin,
                settings,
                weights,
            });
        }
        bail!(
            "{origin}: there are no weights: expected {}, whole or sharded",
            WEIGHTS.join(" or ")
        )
    }

    pub fn weights(&self) -> impl Iterator<Item = &Path> {
        self.weights.iter().map(PathBuf::as_path)
    }

    pub fn path(&self, name: &str) -> Result<&Path> {
        Ok(self
            .settings
            .get(name)
            .with_context(|| format!("{}: there is no {name}", self.origin))?)
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        self.settings
            .get(name)
            .map(|path| crate::support::text::read(path))
            .transpose()
    }

    /// A settings file, or null if the model has none of that name.
    pub fn json(&self, name: &str) -> Result<Value> {
        self.settings
            .get(name)
            .map_or(Ok(Value::Null), |path| read_json(path))
    }

    /// Of the contents of every file that can change a completion.
    pub fn digest(&self) -> Result<String> {
        let mut parts = Vec::new();
        for name in self.settings.keys() {
            // Git may check text files out with either line ending.
            parts.push(digest::of(&(
                name,
                self.text(name)?.map(|text| text.replace("\r\n", "\n")),
            )));
        }
        for path in &self.weights {
            let hashed = fs::File::open(path).and_then(digest::of_reader);
            parts.push(hashed.with_context(|| path.display().to_string())?);
        }
        Ok(digest::of(&parts))
    }
}

fn read_json(path: &Path) -> Result<Value> {
    serde_json::from_str(&crate::support::text::read(path)?)
        .with_context(|| path.display().to_string())
}

fn shard_names(index: &Path) -> Result<BTreeSet<String>> {
    let json = read_json(index)?;
    let shards = json["weight_map"]
        .as_object()
        .into_iter()
        .flat_map(|map| map.values());
    let names: BTreeSet<_> = shards.filter_map(Value::as_str).map(String::from).collect();
    let plain = !names.is_empty() && names.iter().all(|name| !name.contains(['/', '\\']));
    ensure!(
        plain,
        "{}: weight_map must name files beside it",
        index.display()
    );
    Ok(names)
}

struct Download(progress::Progress);

impl ProgressHandler for Download {
    fn on_progress(&self, event: &ProgressEvent) {
        match event {
            ProgressEvent::Download(DownloadEvent::Progress { files }) => {
                files
                    .iter()
                    .for_each(|file| self.0.set(file.bytes_completed, file.total_bytes));
            }
            ProgressEvent::Download(DownloadEvent::AggregateProgress {
                bytes_completed,
                total_bytes,
                ..
            }) => {
                self.0.set(*bytes_completed, *total_bytes);
            }
            _ => {}
        }
    }
}
