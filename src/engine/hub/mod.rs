//! A repository on the Hugging Face hub, kept in the cache that Hugging Face's own tools share.

mod client;

use crate::support::{atomic, terminal};
use anyhow::{Context, Result, anyhow, ensure};
use client::{HubClient, Lookup};
use hf_hub::{Cache, Repo, RepoType};
use std::env;
use std::path::{Component, Path, PathBuf};

/// The file that every model has, through which a branch is resolved.
const CONFIG: &str = "config.json";

/// One commit of a repository.
pub struct HubRepo {
    id: String,
    commit: String,
    /// The commit's files.
    snapshot_folder: PathBuf,
    /// An empty file for each name that the hub says the commit lacks.
    absent_folder: PathBuf,
    /// None under `HF_HUB_OFFLINE`.
    client: Option<HubClient>,
}

impl HubRepo {
    /// A branch or tag is resolved once, so that all files come from one commit.
    pub fn open(id: &str, revision: &str) -> Result<Self> {
        let stays_in_cache = Path::new(revision)
            .components()
            .all(|part| matches!(part, Component::Normal(_)));
        ensure!(
            stays_in_cache,
            "{id}: {revision:?} is not a commit, a branch or a tag"
        );

        let home_cache = Cache::new(hf_home()?.join("hub"));
        let cache = match path_from_env("HF_HUB_CACHE").or(path_from_env("HUGGINGFACE_HUB_CACHE")) {
            Some(path) => Cache::new(path),
            None => home_cache.clone(),
        };
        let repo = Repo::with_revision(id.into(), RepoType::Model, revision.into());
        let repo_folder = cache.path().join(repo.folder_name());
        let cached = cache.repo(repo);
        let client = (!is_on("HF_HUB_OFFLINE")).then(|| HubClient::new(id, token(&home_cache)));

        let commit = if client::is_commit(revision) {
            revision.to_string()
        } else if let Some(client) = &client {
            let commit = client.commit_of(revision, CONFIG);
            let commit = commit.map_err(|error| download_error(id, revision, CONFIG, error))?;
            cached
                .create_ref(&commit)
                .with_context(|| format!("cannot write in {}", repo_folder.display()))?;
            commit
        } else {
            let reference = repo_folder.join("refs").join(revision);
            std::fs::read_to_string(reference)
                .unwrap_or_default()
                .trim()
                .into()
        };
        let snapshot_folder = cached.pointer_path(&commit);
        ensure!(
            client.is_some() || (client::is_commit(&commit) && snapshot_folder.is_dir()),
            "{id} at {revision} has not been downloaded, and HF_HUB_OFFLINE is set"
        );
        Ok(Self {
            id: id.into(),
            absent_folder: repo_folder.join(".no_exist").join(&commit),
            snapshot_folder,
            commit,
            client,
        })
    }

    /// The file in the cache, downloaded if need be. None if the commit has no such file.
    pub fn file(&self, name: &str) -> Result<Option<PathBuf>> {
        let path = self.snapshot_folder.join(name);
        if path.is_file() {
            return Ok(Some(path));
        }
        // What a commit lacks it always lacks. Remembering that lets later runs work offline.
        let absent_marker = self.absent_folder.join(name);
        let Some(client) = self.client.as_ref().filter(|_| !absent_marker.exists()) else {
            return Ok(None);
        };

        let failed = |error| download_error(&self.id, &self.commit, name, error);
        match client.look_up(&self.commit, name).map_err(failed)? {
            Lookup::Found(file) => {
                client.download(&file, &path).map_err(failed)?;
                Ok(Some(path))
            }
            Lookup::Absent => {
                // A cache that cannot be written costs only another request next time.
                _ = atomic::write_cache_entry(&absent_marker, b"");
                Ok(None)
            }
            Lookup::Unconfirmed => {
                terminal::note(&format!(
                    "{}: a proxy, and not the hub, says that there is no {name}; the \
                     next run asks again",
                    self.id
                ));
                Ok(None)
            }
        }
    }
}

fn download_error(id: &str, revision: &str, name: &str, cause: anyhow::Error) -> anyhow::Error {
    anyhow!(
        "the download of {name} from {id} at {revision} failed or was refused: {cause:#}\n\
         If the model is gated or private, accept its terms on huggingface.co and set HF_TOKEN.\n\
         If it is in Hugging Face's cache already, set HF_HUB_OFFLINE=1.\n\
         If you have its files, put `folder: PATH` in place of `hub:` in the model's case file."
    )
}

// The variables below mean what they mean to huggingface_hub.

fn hf_home() -> Result<PathBuf> {
    if let Some(home) = path_from_env("HF_HOME") {
        return Ok(home);
    }
    let default_cache = || dirs::home_dir().map(|home| home.join(".cache"));
    let user_cache = path_from_env("XDG_CACHE_HOME").or_else(default_cache);
    Ok(user_cache
        .context("no home folder: set HF_HOME")?
        .join("huggingface"))
}

fn token(home_cache: &Cache) -> Option<String> {
    if is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
        return None;
    }
    let stored = || match path_from_env("HF_TOKEN_PATH") {
        Some(path) => std::fs::read_to_string(path).ok(),
        None => home_cache.token(),
    };
    let is_given = |token: &String| !token.trim().is_empty();
    let token = env::var("HF_TOKEN").ok().filter(is_given).or_else(stored);
    token.filter(is_given).map(|token| token.trim().to_string())
}

fn path_from_env(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

fn is_on(name: &str) -> bool {
    let value = env::var(name).unwrap_or_default().to_uppercase();
    ["1", "ON", "YES", "TRUE"].contains(&value.as_str())
}
