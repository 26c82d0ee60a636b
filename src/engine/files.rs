//! Finds the files of a model, in a folder or on the Hugging Face hub.

use super::hub::HubRepo;
use crate::support::{digest, text};
use anyhow::{Context, Result, bail, ensure};
use serde_json::Value as Json;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const REQUIRED_SETTINGS: [&str; 2] = ["config.json", "tokenizer.json"];
const OPTIONAL_SETTINGS: [&str; 3] = [
    "tokenizer_config.json",
    "generation_config.json",
    "chat_template.jinja",
];
const WEIGHTS: [&str; 2] = ["model.safetensors", "pytorch_model.bin"];
const ADAPTER: &str = "adapter_config.json";

pub struct ModelFiles {
    /// The folder or repository, for messages.
    pub origin: String,
    /// Every file but the weights, by name.
    pub settings: BTreeMap<&'static str, PathBuf>,
    /// One file, or the shards.
    pub weights: Vec<PathBuf>,
}

impl ModelFiles {
    pub fn in_folder(folder: &Path) -> Result<Self> {
        let origin = folder.display().to_string();
        ensure!(folder.is_dir(), "{origin}: there is no such model folder");
        Self::collect(origin, |name| {
            Ok(Some(folder.join(name)).filter(|path| path.is_file()))
        })
    }

    pub fn from_hub(repo: &str, revision: &str) -> Result<Self> {
        let hub_repo = HubRepo::open(repo, revision)?;
        Self::collect(format!("{repo}@{revision}"), |name| hub_repo.file(name))
    }

    fn collect(origin: String, find: impl Fn(&str) -> Result<Option<PathBuf>>) -> Result<Self> {
        let require =
            |name: &str| find(name)?.with_context(|| format!("{origin}: there is no {name}"));
        // transformers would apply the adapter, so any base weights beside it are another model.
        ensure!(
            find(ADAPTER)?.is_none(),
            "{origin}: {ADAPTER} shows that this is an adapter, which molrecall cannot apply. \
             Merge it with PEFT's `merge_and_unload`, and save the result in a new folder"
        );

        let mut settings = BTreeMap::new();
        for name in REQUIRED_SETTINGS {
            settings.insert(name, require(name)?);
        }
        for name in OPTIONAL_SETTINGS {
            if let Some(path) = find(name)? {
                settings.insert(name, path);
            }
        }
        // The weights come last, so a download that has them has all else too.
        for name in WEIGHTS {
            let weights = if let Some(whole) = find(name)? {
                vec![whole]
            } else if let Some(index) = find(&format!("{name}.index.json"))? {
                let shards = shard_names(&index)?;
                shards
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
        let expected = WEIGHTS.join(" or ");
        bail!("{origin}: there are no weights: expected {expected}, whole or sharded")
    }

    /// Where a settings file is, for messages.
    pub fn describe(&self, name: &str) -> String {
        match self.settings.get(name) {
            Some(path) => path.display().to_string(),
            None => self.origin.clone(),
        }
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        self.settings
            .get(name)
            .map(|path| text::read(path))
            .transpose()
    }

    /// A settings file, or null if the model has none of that name.
    pub fn json(&self, name: &str) -> Result<Json> {
        self.settings
            .get(name)
            .map_or(Ok(Json::Null), |path| read_json(path))
    }

    /// The digest of the contents of every file that can change a completion.
    pub fn digest(&self) -> Result<String> {
        let mut parts = Vec::new();
        for (name, path) in &self.settings {
            // Git may check text files out with either line ending.
            let contents = text::read(path)?.replace("\r\n", "\n");
            parts.push(digest::of(&(name, contents)));
        }
        for path in &self.weights {
            parts.push(digest::of_file(path)?);
        }
        Ok(digest::of(&parts))
    }
}

fn read_json(path: &Path) -> Result<Json> {
    serde_json::from_str(&text::read(path)?).with_context(|| path.display().to_string())
}

fn shard_names(index_path: &Path) -> Result<BTreeSet<String>> {
    let index = read_json(index_path)?;
    let weight_map = index["weight_map"].as_object().into_iter().flatten();
    let names: BTreeSet<_> = weight_map
        .filter_map(|(_, shard)| shard.as_str())
        .map(String::from)
        .collect();
    ensure!(
        !names.is_empty() && names.iter().all(|name| !name.contains(['/', '\\'])),
        "{}: weight_map must name files beside it",
        index_path.display()
    );
    Ok(names)
}
