//! The files of a model: whole, as an adapter on its base, or as one GGUF file.

pub use super::file_store::Location;
use super::file_store::Store;
use super::gguf::Gguf;
use super::lora::Settings;
use crate::support::{digest, text};
use anyhow::{Context, Result, ensure};
use serde_json::Value as Json;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const REQUIRED_SETTINGS: [&str; 2] = ["config.json", "tokenizer.json"];
const OPTIONAL_SETTINGS: [&str; 3] = [
    "tokenizer_config.json",
    "generation_config.json",
    "chat_template.jinja",
];
const WEIGHTS: [&str; 2] = ["model.safetensors", "pytorch_model.bin"];
const ADAPTER_CONFIG: &str = "adapter_config.json";
const ADAPTER_WEIGHTS: [&str; 2] = ["adapter_model.safetensors", "adapter_model.bin"];

#[derive(Default)]
pub struct ModelFiles {
    /// The folder or repository, for messages.
    pub origin: String,
    /// Every file but the weights, by name.
    pub settings: BTreeMap<&'static str, PathBuf>,
    /// The text of the settings that a GGUF file holds, under the names of their usual files.
    embedded: BTreeMap<&'static str, String>,
    /// One file, or the shards.
    pub weights: Vec<PathBuf>,
    /// If there is one, all else is its base model's, but for any tokenizer that it brings.
    pub adapter: Option<AdapterFiles>,
}

pub struct AdapterFiles {
    pub config: PathBuf,
    pub weights: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Everything,
    /// Spares the download of the weights.
    Settings,
}

impl ModelFiles {
    pub fn in_folder(folder: &Path) -> Result<Self> {
        Self::at(Location::Folder(folder.into()))
    }

    pub fn at(location: Location) -> Result<Self> {
        Self::find(location, None, Wanted::Everything)
    }

    /// `base` replaces the base model that an adapter names.
    pub fn find(location: Location, base: Option<Location>, wanted: Wanted) -> Result<Self> {
        let store = Store::open(location)?;
        let adapter_config = match store.gguf {
            Some(_) => None,
            None => store.find(ADAPTER_CONFIG)?,
        };
        ensure!(
            base.is_none() || adapter_config.is_some(),
            "{}: `base` is given, but there is no {ADAPTER_CONFIG}",
            store.origin
        );
        match (&store.gguf, adapter_config) {
            (Some(name), _) => Self::of_gguf(&store, name),
            (None, Some(config)) => Self::of_adapter(&store, config, base, wanted),
            (None, None) => Self::of_whole_model(&store, wanted),
        }
    }

    fn of_whole_model(store: &Store, wanted: Wanted) -> Result<Self> {
        let mut files = Self {
            origin: store.origin.clone(),
            ..Self::default()
        };
        for name in REQUIRED_SETTINGS {
            files.settings.insert(name, store.require(name)?);
        }
        files.add_settings(store, &OPTIONAL_SETTINGS)?;
        // The weights come last, so a download that has them has all else too.
        if wanted == Wanted::Everything {
            files.weights = store.weights(WEIGHTS)?;
        }
        Ok(files)
    }

    fn add_settings(&mut self, store: &Store, names: &[&'static str]) -> Result<()> {
        for &name in names {
            self.settings
                .extend(store.find(name)?.map(|path| (name, path)));
        }
        Ok(())
    }

    fn of_adapter(
        store: &Store,
        config: PathBuf,
        base: Option<Location>,
        wanted: Wanted,
    ) -> Result<Self> {
        let find_base = |base: &Store| {
            let is_adapter = base.find(ADAPTER_CONFIG)?.is_some();
            ensure!(
                !is_adapter && base.gguf.is_none(),
                "{} is an adapter or a GGUF file",
                base.origin
            );
            Self::of_whole_model(base, wanted)
        };
        let holds_its_base =
            store.find("config.json")?.is_some() && store.find_weights(WEIGHTS)?.is_some();
        let files = match base {
            Some(location) => Store::open(location).and_then(|base| find_base(&base)),
            None if holds_its_base => Self::of_whole_model(store, wanted),
            None => Store::of_base(&config).and_then(|base| find_base(&base)),
        };
        let mut files = files
            .with_context(|| format!("{}: cannot use the adapter's base model", store.origin))?;

        // An adapter that brings a tokenizer was trained with it, and with its template or none.
        if store.find("tokenizer_config.json")?.is_some() {
            files.settings.remove("chat_template.jinja");
        }
        files.add_settings(store, &["tokenizer.json"])?;
        files.add_settings(store, &OPTIONAL_SETTINGS)?;
        files.origin = store.origin.clone();
        if wanted == Wanted::Everything {
            let [weights] = store
                .weights(ADAPTER_WEIGHTS)?
                .try_into()
                .ok()
                .context("an adapter cannot be sharded")?;
            files.adapter = Some(AdapterFiles { config, weights });
        }
        Ok(files)
    }

    fn of_gguf(store: &Store, name: &str) -> Result<Self> {
        let path = store.require(name)?;
        let mut files = Self {
            origin: store.origin.clone(),
            weights: vec![path.clone()],
            ..Self::default()
        };
        let mut read_settings = || {
            let gguf = Gguf::open(&path)?;
            gguf.tensors()?;
            match gguf.tokenizer()? {
                Some(json) => _ = files.embedded.insert("tokenizer.json", json),
                None => {
                    files.add_settings(store, &["tokenizer.json"])?;
                    gguf.check_tokenizer_beside(files.text("tokenizer.json")?)?;
                }
            }
            files
                .embedded
                .insert("config.json", gguf.config()?.to_string());
            files.embedded.insert(
                "tokenizer_config.json",
                gguf.tokenizer_config()?.to_string(),
            );
            anyhow::Ok(())
        };
        read_settings().with_context(|| path.display().to_string())?;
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
        Ok(digest::of(&parts))
    }
}
