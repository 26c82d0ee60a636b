//! A folder or a repository on the hub, in which files are found by name.

use super::hub::HubRepo;
use crate::engine::loading::read::read_json;
use crate::support::names::is_repository_name;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Where a model's files are.
pub enum Location<'a> {
    /// Or a GGUF file.
    Folder(PathBuf),
    Hub {
        repo: &'a str,
        revision: &'a str,
    },
    GgufOnHub {
        repo: &'a str,
        revision: &'a str,
        file: &'a str,
    },
}

/// A folder or a repository.
#[derive(Clone)]
pub struct FileSource {
    /// For messages.
    pub origin: String,
    find: Rc<Find>,
    /// The name of the GGUF file that is the model, if one is.
    pub gguf: Option<String>,
}

/// Finds a file by its name.
type Find = dyn Fn(&str) -> Result<Option<PathBuf>>;

impl FileSource {
    pub fn open(location: Location) -> Result<Self> {
        match location {
            Location::Folder(path) if path.is_file() => Ok(Self {
                origin: path.display().to_string(),
                gguf: path.file_name().map(|name| name.to_string_lossy().into()),
                ..Self::open(Location::Folder(
                    std::path::absolute(&path)?.with_file_name(""),
                ))?
            }),
            Location::Folder(folder) => {
                let origin = folder.display().to_string();
                ensure!(
                    folder.is_dir(),
                    "{origin}: there is no such model folder or GGUF file"
                );
                let find =
                    move |name: &str| Ok(Some(folder.join(name)).filter(|path| path.is_file()));
                Ok(Self {
                    origin,
                    find: Rc::new(find),
                    gguf: None,
                })
            }
            Location::Hub { repo, revision } => {
                let hub_repo = HubRepo::open(repo, revision)?;
                Ok(Self {
                    origin: format!("{repo}@{revision}"),
                    find: Rc::new(move |name| hub_repo.file(name)),
                    gguf: None,
                })
            }
            Location::GgufOnHub {
                repo,
                revision,
                file,
            } => Ok(Self {
                gguf: Some(file.into()),
                ..Self::open(Location::Hub { repo, revision })?
            }),
        }
    }

    pub fn find(&self, name: &str) -> Result<Option<PathBuf>> {
        (self.find)(name)
    }

    pub fn require(&self, name: &str) -> Result<PathBuf> {
        let path = self.find(name)?;
        path.with_context(|| format!("{}: there is no {name}", self.origin))
    }

    /// One of these files, or its shards.
    pub fn find_weights(&self, names: [&str; 2]) -> Result<Option<Vec<PathBuf>>> {
        for name in names {
            if let Some(whole) = self.find(name)? {
                return Ok(Some(vec![whole]));
            }
            if let Some(index) = self.find(&format!("{name}.index.json"))? {
                let shards = shard_names(&index)?;
                return shards
                    .iter()
                    .map(|shard| self.require(shard).map(Some))
                    .collect();
            }
        }
        Ok(None)
    }

    pub fn weights(&self, names: [&str; 2]) -> Result<Vec<PathBuf>> {
        self.find_weights(names)?.with_context(|| {
            let expected = names.join(" or ");
            format!(
                "{}: there are no weights: expected {expected}, whole or sharded",
                self.origin
            )
        })
    }

    /// The base model that an adapter names: a folder, or else a repository on the hub.
    pub fn of_base(adapter_config: &Path) -> Result<Self> {
        let config = read_json(adapter_config)?;
        let name = config["base_model_name_or_path"]
            .as_str()
            .unwrap_or_default();
        if Path::new(name).join("config.json").is_file() {
            return Self::open(Location::Folder(name.into()));
        }
        ensure!(
            is_repository_name(name),
            "{}: the base model `{name}` is no folder here, and no OWNER/NAME on the hub. Say \
             where it is with `base` in the model's case file",
            adapter_config.display()
        );
        let revision = config["revision"].as_str().unwrap_or("main");
        Self::open(Location::Hub {
            repo: name,
            revision,
        })
    }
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
