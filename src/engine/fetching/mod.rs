//! Finds a model's files in a folder or on the hub: whole, as an adapter on its base, or as one GGUF
//! file.

mod file_source;
mod hub;

pub use file_source::Location;

use super::loading::files::{AdapterFiles, CHAT_TEMPLATE, ModelFiles};
use anyhow::{Context, Result, ensure};
use file_source::FileSource;
use std::path::{Path, PathBuf};

const CONFIG: &str = "config.json";
const OTHER_SETTINGS: [&str; 4] = [
    "tokenizer.json",
    "tokenizer_config.json",
    "generation_config.json",
    CHAT_TEMPLATE,
];
const WEIGHTS: [&str; 2] = ["model.safetensors", "pytorch_model.bin"];
const ADAPTER_CONFIG: &str = "adapter_config.json";
const ADAPTER_WEIGHTS: [&str; 2] = ["adapter_model.safetensors", "adapter_model.bin"];

/// A model's small files. They show whether it can run, before its weights are downloaded.
pub struct FoundModel {
    pub files: ModelFiles,
    /// None for a GGUF file, which holds its settings and so is already here.
    weights_source: Option<FileSource>,
    adapter: Option<FoundAdapter>,
}

struct FoundAdapter {
    source: FileSource,
    config: PathBuf,
}

impl ModelFiles {
    pub fn in_folder(folder: &Path) -> Result<Self> {
        Self::at(Location::Folder(folder.into()))
    }

    pub fn at(location: Location) -> Result<Self> {
        FoundModel::at(location, None)?.fetch_weights()
    }
}

impl FoundModel {
    /// `base` replaces the base model that an adapter names.
    pub fn at(location: Location, base: Option<Location>) -> Result<Self> {
        let source = FileSource::open(location)?;
        let adapter_config = match source.gguf {
            Some(_) => None,
            None => source.find(ADAPTER_CONFIG)?,
        };
        ensure!(
            base.is_none() || adapter_config.is_some(),
            "{}: `base` is given, but there is no {ADAPTER_CONFIG}",
            source.origin
        );
        match (&source.gguf, adapter_config) {
            (Some(name), _) => Self::of_gguf(&source, name),
            (None, Some(config)) => Self::of_adapter(FoundAdapter { source, config }, base),
            (None, None) => Self::of_whole_model(source),
        }
    }

    /// The weights come last, so a download that has them has all else too.
    pub fn fetch_weights(self) -> Result<ModelFiles> {
        let mut files = self.files;
        if let Some(source) = self.weights_source {
            files.weights = source.weights(WEIGHTS)?;
        }
        if let Some(FoundAdapter { source, config }) = self.adapter {
            let weights = source.weights(ADAPTER_WEIGHTS)?.try_into().ok();
            let [weights] = weights.context("an adapter cannot be sharded")?;
            files.adapter = Some(AdapterFiles { config, weights });
        }
        Ok(files)
    }

    fn of_whole_model(source: FileSource) -> Result<Self> {
        let config = source.find(CONFIG)?.with_context(|| {
            format!(
                "{}: there is no {CONFIG}. A GGUF file is named by its own path in `folder`, or \
                 by `file` in `hub`",
                source.origin
            )
        })?;
        let mut files = ModelFiles::new(&source.origin);
        files.settings.insert(CONFIG, config);
        add_other_settings(&mut files, &source)?;
        Ok(Self {
            files,
            weights_source: Some(source),
            adapter: None,
        })
    }

    fn of_adapter(adapter: FoundAdapter, base: Option<Location>) -> Result<Self> {
        let source = &adapter.source;
        let holds_its_base =
            source.find(CONFIG)?.is_some() && source.find_weights(WEIGHTS)?.is_some();
        let base = match base {
            Some(location) => FileSource::open(location).and_then(Self::of_base),
            None if holds_its_base => Self::of_whole_model(source.clone()),
            None => FileSource::of_base(&adapter.config).and_then(Self::of_base),
        };
        let mut model = base
            .with_context(|| format!("{}: cannot use the adapter's base model", source.origin))?;

        // An adapter that brings a tokenizer was trained with it, and with its template or none.
        if source.find("tokenizer_config.json")?.is_some() {
            model.files.settings.remove(CHAT_TEMPLATE);
        }
        add_other_settings(&mut model.files, source)?;
        model.files.origin = source.origin.clone();
        model.adapter = Some(adapter);
        Ok(model)
    }

    fn of_base(source: FileSource) -> Result<Self> {
        ensure!(
            source.find(ADAPTER_CONFIG)?.is_none() && source.gguf.is_none(),
            "{} is an adapter or a GGUF file",
            source.origin
        );
        Self::of_whole_model(source)
    }

    fn of_gguf(source: &FileSource, name: &str) -> Result<Self> {
        let path = source.require(name)?;
        let files = ModelFiles::of_gguf(&source.origin, &path, || source.find("tokenizer.json"));
        Ok(Self {
            files: files.with_context(|| path.display().to_string())?,
            weights_source: None,
            adapter: None,
        })
    }
}

fn add_other_settings(files: &mut ModelFiles, source: &FileSource) -> Result<()> {
    for name in OTHER_SETTINGS {
        let found = source.find(name)?.map(|path| (name, path));
        files.settings.extend(found);
    }
    Ok(())
}
