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

/// Where a model's files are.
pub enum Location<'a> {
    Folder(PathBuf),
    Hub { repo: &'a str, revision: &'a str },
}

/// Finds a model's file by its name.
type Finder = Box<dyn Fn(&str) -> Result<Option<PathBuf>>>;

impl Location<'_> {
    /// Its name for messages, and the way to its files.
    fn open(self) -> Result<(String, Finder)> {
        match self {
            Self::Folder(folder) => {
                let origin = folder.display().to_string();
                ensure!(folder.is_dir(), "{origin}: there is no such model folder");
                let find =
                    move |name: &str| Ok(Some(folder.join(name)).filter(|path| path.is_file()));
                Ok((origin, Box::new(find)))
            }
            Self::Hub { repo, revision } => {
                let hub_repo = HubRepo::open(repo, revision)?;
                let find = move |name: &str| hub_repo.file(name);
                Ok((format!("{repo}@{revision}"), Box::new(find)))
            }
        }
    }
}

impl ModelFiles {
    pub fn in_folder(folder: &Path) -> Result<Self> {
        Self::at(Location::Folder(folder.into()))
    }

    pub fn at(location: Location) -> Result<Self> {
        let (origin, find) = location.open()?;
        let mut files = Self::find_settings(origin, &find)?;
        // The weights come last, so a download that has them has all else too.
        files.weights = find_weights(&files.origin, &find)?;
        Ok(files)
    }

    /// Spares the download of the weights.
    pub fn without_weights(location: Location) -> Result<Self> {
        let (origin, find) = location.open()?;
        Self::find_settings(origin, &find)
    }

    fn find_settings(origin: String, find: &Finder) -> Result<Self> {
        // transformers would apply the adapter, so any base weights beside it are another model.
        ensure!(
            find(ADAPTER)?.is_none(),
            "{origin}: {ADAPTER} shows that this is an adapter, which molrecall cannot apply. \
             Merge it with PEFT's `merge_and_unload`, and save the result in a new folder"
        );

        let mut settings = BTreeMap::new();
        for name in REQUIRED_SETTINGS {
            settings.insert(name, require(&origin, find, name)?);
        }
        for name in OPTIONAL_SETTINGS {
            if let Some(path) = find(name)? {
                settings.insert(name, path);
            }
        }
        Ok(Self {
            origin,
            settings,
            weights: Vec::new(),
        })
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

fn require(origin: &str, find: &Finder, name: &str) -> Result<PathBuf> {
    find(name)?.with_context(|| format!("{origin}: there is no {name}"))
}

fn find_weights(origin: &str, find: &Finder) -> Result<Vec<PathBuf>> {
    for name in WEIGHTS {
        if let Some(whole) = find(name)? {
            return Ok(vec![whole]);
        }
        if let Some(index) = find(&format!("{name}.index.json"))? {
            let shards = shard_names(&index)?;
            return shards
                .iter()
                .map(|shard| require(origin, find, shard))
                .collect();
        }
    }
    let expected = WEIGHTS.join(" or ");
    bail!("{origin}: there are no weights: expected {expected}, whole or sharded")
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
