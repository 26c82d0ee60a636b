//! Where molrecall keeps what it can work out or download again.

use anyhow::{Context, Result};
use std::path::PathBuf;

pub fn cache_dir() -> Result<PathBuf> {
    if let Some(path) = std::env::var_os("MOLRECALL_CACHE").filter(|path| !path.is_empty()) {
        return Ok(path.into());
    }
    let user_cache = dirs::cache_dir().context("no cache folder: set MOLRECALL_CACHE")?;
    Ok(user_cache.join("molrecall"))
}
