//! What the hub says that a file is.

use crate::support::digest;
use anyhow::{Result, ensure};
use hf_hub::repository::RepoTreeEntry;
use sha1::{Digest, Sha1};
use std::path::Path;

pub struct ListedFile {
    pub name: String,
    pub size: u64,
    /// Git's digest of the file, or of the pointer that stands for a large one.
    object_id: String,
    is_large: bool,
}

impl ListedFile {
    /// None for a folder.
    pub fn of(entry: RepoTreeEntry) -> Option<Self> {
        match entry {
            RepoTreeEntry::File {
                path,
                size,
                oid,
                lfs,
                ..
            } => Some(Self {
                name: path,
                size,
                object_id: oid,
                is_large: lfs.is_some(),
            }),
            RepoTreeEntry::Directory { .. } => None,
        }
    }

    /// Refuses a download that is not this file.
    pub fn check(&self, download: &Path) -> Result<()> {
        let size = download.metadata()?.len();
        ensure!(
            size == self.size,
            "{size} bytes came, but the file has {}",
            self.size
        );
        // hf-hub drops a large file's SHA-256 digest from the list, but the pointer holds it.
        let object = if self.is_large {
            large_file_pointer(&digest::of_file(download)?, size).into_bytes()
        } else {
            std::fs::read(download)?
        };
        ensure!(
            git_object_id(&object) == self.object_id,
            "what came does not have the file's digest"
        );
        Ok(())
    }
}

fn large_file_pointer(sha256: &str, size: u64) -> String {
    format!("version https://git-lfs.github.com/spec/v1\noid sha256:{sha256}\nsize {size}\n")
}

fn git_object_id(contents: &[u8]) -> String {
    let header = format!("blob {}\0", contents.len());
    hex::encode(
        Sha1::new_with_prefix(header)
            .chain_update(contents)
            .finalize(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As the hub lists the weights of SmolLM2-135M.
    #[test]
    fn a_large_files_pointer_has_the_hubs_object_id() {
        let sha256 = "80521b40281d6ce74e35c9282c22539e75aa0ac8578892b2a59955ef78d55da1";
        assert_eq!(
            git_object_id(large_file_pointer(sha256, 269_060_552).as_bytes()),
            "ed736e4e5f39dd99c5d435bf84c0d8c222839b1b"
        );
    }
}
