//! Reads text files.

use anyhow::{Context, Result, bail};
use std::path::Path;

/// UTF-8, or whatever encoding a byte-order mark names.
pub fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let line = text
            .split('\u{fffd}')
            .next()
            .unwrap_or_default()
            .matches('\n')
            .count()
            + 1;
        bail!(
            "{}:{line}: this is not UTF-8 text; save the file as UTF-8",
            path.display()
        );
    }
    Ok(text.into_owned())
}
