//! Reads a JSON file, or a part of a binary one.

use crate::support::text;
use anyhow::{Context, Result};
use serde_json::Value as Json;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

pub fn read_json(path: &Path) -> Result<Json> {
    serde_json::from_str(&text::read(path)?).with_context(|| path.display().to_string())
}

pub fn read_part(path: &Path, offset: u64, byte_count: usize) -> Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut bytes = vec![0; byte_count];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}
