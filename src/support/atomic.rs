//! Replaces a file whole or not at all, even if the disk fills or the process is killed.

use anyhow::{Context, Result};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use tempfile::NamedTempFile;

/// A kill can leave a draft behind, and every project has git ignore this ending.
const DRAFT_SUFFIX: &str = ".snap.new";

/// Writes one of the user's files. A link to it stays a link, and its permissions are kept.
pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    let attempt = || {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let existing = target.metadata().ok();
        // A device or a pipe, such as /dev/stdout, is written to and never replaced.
        if existing.as_ref().is_some_and(|file| !file.is_file()) {
            return fs::write(&target, contents);
        }
        let mut draft = draft_for(&target)?;
        draft.as_file_mut().write_all(contents)?;
        if let Some(existing) = existing {
            draft.as_file().set_permissions(existing.permissions())?;
        }
        publish(draft, &target)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// Does not wait for the disk, so a power cut can damage the file. Its reader must check it.
pub fn write_cache_entry(path: &Path, contents: &[u8]) -> Result<()> {
    let attempt = || -> io::Result<()> {
        let mut draft = draft_for(path)?;
        draft.as_file_mut().write_all(contents)?;
        draft.persist(path)?;
        Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// A hidden file beside `path`, which is deleted unless it is given to [`publish`].
pub fn draft_for(path: &Path) -> io::Result<NamedTempFile> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    // `File::create_new` gives the usual permissions, where tempfile would give private ones.
    tempfile::Builder::new()
        .suffix(DRAFT_SUFFIX)
        .make_in(folder, |name| File::create_new(name))
}

/// Renames a draft to `path`, once the disk has all of it.
pub fn publish(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

/// Removes a file that this program wrote. It is no error if the file is already gone.
pub fn remove(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_err() {
        return Ok(());
    }
    fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))
}
