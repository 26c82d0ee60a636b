//! A repository on the Hugging Face hub, kept in the cache that Hugging Face's own tools share.

mod client;
mod environment;
mod listing;

use crate::support::atomic;
use anyhow::{Error, Result, anyhow, ensure};
use client::HubClient;
use listing::ListedFile;
use std::cell::OnceCell;
use std::path::{Component, Path, PathBuf};

/// One commit of a repository.
pub struct HubRepo {
    id: String,
    commit: String,
    /// The commit's files.
    snapshot_folder: PathBuf,
    /// An empty file for each name that the hub says the commit lacks.
    absent_folder: PathBuf,
    /// Made on first use, since a warm run sends no request.
    listing: OnceCell<(HubClient, Vec<ListedFile>)>,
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

        let folder_name = format!("models--{}", id.replace('/', "--"));
        let folder = environment::cache_folder()?.join(folder_name);
        let reference = folder.join("refs").join(revision);
        let commit = if is_commit(revision) {
            revision.to_string()
        } else if environment::is_offline() {
            let stored = std::fs::read_to_string(reference).unwrap_or_default();
            stored.trim().into()
        } else {
            let commit = commit_of(id, revision);
            let commit =
                commit.map_err(|cause| hub_error(&format!("{id} at {revision}"), cause))?;
            atomic::write_cache_entry(&reference, commit.as_bytes())?;
            commit
        };
        let snapshot_folder = folder.join("snapshots").join(&commit);
        ensure!(
            !environment::is_offline() || (is_commit(&commit) && snapshot_folder.is_dir()),
            "{id} at {revision} has not been downloaded, and HF_HUB_OFFLINE is set"
        );
        Ok(Self {
            id: id.into(),
            absent_folder: folder.join(".no_exist").join(&commit),
            snapshot_folder,
            commit,
            listing: OnceCell::new(),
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
        if absent_marker.exists() || environment::is_offline() {
            return Ok(None);
        }

        let origin = format!("{} at {}", self.id, self.commit);
        let (client, files) = self.listing().map_err(|cause| hub_error(&origin, cause))?;
        let Some(file) = files.iter().find(|file| file.name == name) else {
            // A cache that cannot be written costs only another request next time.
            _ = atomic::write_cache_entry(&absent_marker, b"");
            return Ok(None);
        };
        let download = client.download(&self.commit, file, &path);
        download.map_err(|cause| hub_error(&format!("{name} from {origin}"), cause))?;
        Ok(Some(path))
    }

    /// Only the list says what is absent. A 404 for a file may be a proxy's.
    fn listing(&self) -> Result<&(HubClient, Vec<ListedFile>)> {
        if let Some(listing) = self.listing.get() {
            return Ok(listing);
        }
        let client = connect(&self.id)?;
        let files = client.list(&self.commit)?;
        Ok(self.listing.get_or_init(|| (client, files)))
    }
}

fn connect(id: &str) -> Result<HubClient> {
    let endpoint = environment::endpoint();
    HubClient::new(id, &endpoint, environment::token(), environment::timeout())
}

fn commit_of(id: &str, revision: &str) -> Result<String> {
    let commit = connect(id)?.commit_of(revision)?;
    ensure!(is_commit(&commit), "the reply names no commit");
    Ok(commit)
}

fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn hub_error(wanted: &str, cause: Error) -> Error {
    anyhow!(
        "the download of {wanted} failed or was refused: {cause:#}\n\
         If the model is gated or private, accept its terms on huggingface.co and set HF_TOKEN.\n\
         If it is in Hugging Face's cache already, set HF_HUB_OFFLINE=1.\n\
         If you have its files, put `folder: PATH` in place of `hub:` in the model's case file."
    )
}
