//! The variables of Hugging Face's own tools. hf-hub would take an empty one for a value, and /tmp
//! for the home folder wherever `HOME` is not set, as on Windows.

use anyhow::{Context, Result};
use std::env;
use std::path::PathBuf;
use std::time::Duration;

const DEFAULT_TIMEOUT_SECONDS: u32 = 30;

pub fn cache_folder() -> Result<PathBuf> {
    match path("HF_HUB_CACHE").or(path("HUGGINGFACE_HUB_CACHE")) {
        Some(folder) => Ok(folder),
        None => Ok(hf_home()
            .context("no home folder: set HF_HOME")?
            .join("hub")),
    }
}

pub fn endpoint() -> String {
    text("HF_ENDPOINT").unwrap_or("https://huggingface.co".into())
}

pub fn token() -> Option<String> {
    if is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
        return None;
    }
    let stored = || {
        let file = path("HF_TOKEN_PATH").or_else(|| Some(hf_home()?.join("token")));
        trimmed(&std::fs::read_to_string(file?).ok()?)
    };
    text("HF_TOKEN").or_else(stored)
}

pub fn timeout() -> Duration {
    let given = text("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok());
    Duration::from_secs(given.unwrap_or(DEFAULT_TIMEOUT_SECONDS).into())
}

pub fn is_offline() -> bool {
    is_on("HF_HUB_OFFLINE")
}

fn hf_home() -> Option<PathBuf> {
    let user_cache = || path("XDG_CACHE_HOME").or_else(|| Some(dirs::home_dir()?.join(".cache")));
    path("HF_HOME").or_else(|| Some(user_cache()?.join("huggingface")))
}

fn path(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

fn text(name: &str) -> Option<String> {
    trimmed(&env::var(name).ok()?)
}

fn trimmed(text: &str) -> Option<String> {
    Some(text.trim().to_string()).filter(|text| !text.is_empty())
}

fn is_on(name: &str) -> bool {
    let value = text(name).unwrap_or_default().to_uppercase();
    ["1", "ON", "YES", "TRUE"].contains(&value.as_str())
}
