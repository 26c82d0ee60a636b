//! The files of a model: whole, as an adapter on its base, or as one GGUF file.

use super::gguf::Gguf;
use super::lora::Settings;
use crate::support::{digest, text};
use anyhow::{Context, Result};
use serde_json::Value as Json;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub const CHAT_TEMPLATE: &str = "chat_template.jinja";

#[derive(Default)]
pub struct ModelFiles {
    /// The folder or repository, for messages.
    pub origin: String,
    /// Every file but the weights, by name.
    pub settings: BTreeMap<&'static str, PathBuf>,
    /// The text of the settings that a GGUF file holds, under the names of their usual files.
    embedded: BTreeMap<&'static str, String>,
    /// One that the user gave, which overrules the model's own.
    pub given_chat_template: Option<String>,
    /// One file, or the shards.
    pub weights: Vec<PathBuf>,
    /// If there is one, all else is its base model's, but for any tokenizer that it brings.
    pub adapter: Option<AdapterFiles>,
}

pub struct AdapterFiles {
    pub config: PathBuf,
    pub weights: PathBuf,
}

impl ModelFiles {
    pub fn new(origin: &str) -> Self {
        Self {
            origin: origin.into(),
            ..Self::default()
        }
    }

    /// `find_tokenizer` looks for a tokenizer.json beside the file, and is called only if need be.
    pub fn of_gguf(
        origin: &str,
        path: &Path,
        find_tokenizer: impl FnOnce() -> Result<Option<PathBuf>>,
    ) -> Result<Self> {
        let gguf = Gguf::open(path)?;
        gguf.tensors()?;
        let mut files = Self::new(origin);
        files.weights.push(path.into());
        if let Some(json) = gguf.tokenizer()? {
            files.embedded.insert("tokenizer.json", json);
        } else {
            let beside = find_tokenizer()?.map(|path| ("tokenizer.json", path));
            files.settings.extend(beside);
            gguf.check_tokenizer_beside(files.text("tokenizer.json")?)?;
        }
        files.embedded.extend([
            ("config.json", gguf.config()?.to_string()),
            (
                "tokenizer_config.json",
                gguf.tokenizer_config()?.to_string(),
            ),
        ]);
        Ok(files)
    }

    pub fn is_gguf(&self) -> bool {
        !self.embedded.is_empty()
    }

    /// Where a settings file is, for messages.
    pub fn describe(&self, name: &str) -> String {
        match self.settings.get(name) {
            Some(path) => path.display().to_string(),
            None => self.origin.clone(),
        }
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        match self.settings.get(name) {
            Some(path) => text::read(path).map(Some),
            None => Ok(self.embedded.get(name).cloned()),
        }
    }

    /// A settings file, or null if the model has none of that name.
    pub fn json(&self, name: &str) -> Result<Json> {
        match self.text(name)? {
            Some(text) => serde_json::from_str(&text).with_context(|| self.describe(name)),
            None => Ok(Json::Null),
        }
    }

    /// The digest of the contents of every file that can change a completion.
    pub fn digest(&self) -> Result<String> {
        let mut parts = Vec::new();
        for (name, path) in &self.settings {
            // Git may check text files out with either line ending.
            let text = text::read(path)?.replace("\r\n", "\n");
            parts.push(digest::of(&(name, text)));
        }
        for path in &self.weights {
            parts.push(digest::of_file(path)?);
        }
        if let Some(adapter) = &self.adapter {
            // Where the base is changes nothing, and PEFT lists modules in any order.
            let settings = Settings::read(&adapter.config)?;
            parts.extend([digest::of(&settings), digest::of_file(&adapter.weights)?]);
        }
        parts.extend(self.given_chat_template.iter().map(digest::of));
        Ok(digest::of(&parts))
    }
}
