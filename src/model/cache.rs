//! Completions on disk, one file each. A file appears whole or not at all, so runs can be killed
//! or share the folder.

use super::{Completion, Request};
use crate::support::atomic;
use crate::support::digest;
use anyhow::{Context, Result};
use std::fs::{self, File};
use std::path::PathBuf;

pub fn cache_dir() -> Result<PathBuf> {
    match std::env::var_os("MOLRECALL_CACHE").filter(|path| !path.is_empty()) {
        Some(path) => Ok(path.into()),
        None => Ok(dirs::cache_dir()
            .context("no cache folder: set MOLRECALL_CACHE")?
            .join("molrecall")),
    }
}

/// Of the code that turns a request into a completion.
fn engine_digest() -> String {
    fn sources(folder: &include_dir::Dir<'static>) -> Vec<String> {
        let own = folder.files().map(|file| digest::of(&file.contents_utf8()));
        own.chain(folder.dirs().flat_map(sources)).collect()
    }
    let local = sources(&include_dir::include_dir!("$CARGO_MANIFEST_DIR/src/engine"));
    digest::of(&(
        env!("CARGO_PKG_VERSION"),
        local,
        include_str!("endpoint.rs"),
    ))
}

pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn open(model_digest: &str) -> Result<Self> {
        let folder = cache_dir()?
            .join("completions")
            .join(digest::of(&(model_digest, engine_digest())));
        Ok(Self { folder })
    }

    fn path(&self, request: &Request) -> PathBuf {
        self.folder.join(digest::of(request))
    }

    /// A damaged entry counts as absent.
    pub fn get(&self, request: &Request) -> Option<Completion> {
        serde_json::from_slice(&fs::read(self.path(request)).ok()?).ok()
    }

    pub fn put(&self, request: &Request, completion: &Completion) -> Result<()> {
        atomic::write(&self.path(request), &serde_json::to_vec(completion)?)
    }

    /// Waits until no other process is running this model. Dropping the file releases it.
    pub fn lock(&self, name: &str) -> Result<File> {
        let path = self.folder.join("lock");
        let file = fs::create_dir_all(&self.folder).and_then(|()| File::create(&path));
        let file = file.with_context(|| format!("cannot write {}", path.display()))?;
        if file.try_lock().is_err() {
            eprintln!("{name}: waiting for another run of this model");
            file.lock()
                .with_context(|| format!("cannot lock {}", path.display()))?;
        }
        Ok(file)
    }
}
