//! SHA-256 digests, as hex.

use anyhow::{Context, Result};
use serde::Serialize;
use sha2::{Digest, Sha256};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

/// The digest of a value's JSON.
pub fn of(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("plain data");
    hex::encode(Sha256::digest(json))
}

/// Enough of a digest to tell two things apart in a snapshot.
pub fn short(digest: &str) -> String {
    digest[..16].to_string()
}

pub fn of_file(path: &Path) -> Result<String> {
    let attempt = || -> io::Result<String> {
        let mut reader = BufReader::with_capacity(1 << 20, File::open(path)?);
        let mut hasher = Sha256::new();
        loop {
            let chunk = reader.fill_buf()?;
            if chunk.is_empty() {
                return Ok(hex::encode(hasher.finalize()));
            }
            hasher.update(chunk);
            let length = chunk.len();
            reader.consume(length);
        }
    };
    attempt().with_context(|| format!("cannot read {}", path.display()))
}
