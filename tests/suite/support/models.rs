//! The checkpoints that scripts/reference_models.py makes.

use super::{copy_folder, repository};
use candle_core::{Device, Tensor};
use molrecall::internals::engine::{
    Backend, Checkpoint, Config, CpuBackend, Decoder, Engine, Instructions, ModelFiles, Options,
    Tokenizer, gpu,
};
use molrecall::internals::{Completion, Request};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub fn install(name: &str, folder: &Path) {
    let fixtures = repository().join("tests/fixtures/models");
    copy_folder(&fixtures.join(name), folder);
    std::fs::copy(
        fixtures.join("tokenizer.json"),
        folder.join("tokenizer.json"),
    )
    .unwrap();
}

pub fn reference<T: serde::de::DeserializeOwned>(key: &str) -> T {
    let text =
        std::fs::read_to_string(repository().join("tests/fixtures/models/reference.json")).unwrap();
    serde_json::from_value(serde_json::from_str::<serde_json::Value>(&text).unwrap()[key].take())
        .unwrap()
}

pub struct Fixture(pub TempDir);

impl Fixture {
    pub fn new(name: &str) -> Self {
        let folder = TempDir::new().unwrap();
        install(name, folder.path());
        Self(folder)
    }

    pub fn files(&self) -> ModelFiles {
        ModelFiles::in_folder(self.0.path()).unwrap()
    }

    pub fn decoder<B: Backend>(&self, backend: B) -> Decoder<B> {
        decoder_of(&self.files(), backend)
    }

    pub fn expected(&self, name: &str) -> Vec<f32> {
        floats(&tensors(&self.0.path().join("expected.safetensors"))[name])
    }

    pub fn edit_json(&self, name: &str, edit: impl FnOnce(&mut serde_json::Value)) {
        let mut json = self.files().json(name).unwrap();
        edit(&mut json);
        std::fs::write(self.0.path().join(name), json.to_string()).unwrap();
    }
}

/// The GPU of a `cuda` or `metal` build. In any other, candle's CPU device stands in for it.
pub fn candle_device() -> Device {
    gpu().unwrap().unwrap_or(Device::Cpu)
}

pub fn tensors(path: &Path) -> HashMap<String, Tensor> {
    candle_core::safetensors::load(path, &Device::Cpu).unwrap()
}

pub fn edit_tensor(
    path: &Path,
    name: &str,
    edit: impl FnOnce(&Tensor) -> candle_core::Result<Tensor>,
) {
    let mut all = tensors(path);
    all.insert(name.into(), edit(&all[name]).unwrap());
    candle_core::safetensors::save(&all, path).unwrap();
}

pub fn floats(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

#[track_caller]
pub fn assert_close<T: Copy + Into<f64>>(ours: &[T], theirs: &[f32], tolerance: f64, what: &str) {
    assert_eq!(ours.len(), theirs.len(), "{what}");
    let gap = ours
        .iter()
        .zip(theirs)
        .map(|(&a, &b)| (a.into() - f64::from(b)).abs())
        .max_by(f64::total_cmp)
        .unwrap();
    assert!(gap < tolerance, "{what}: off by {gap}");
}

pub fn request(prompt: &str, max_new_tokens: usize) -> Request {
    Request {
        prompt: prompt.into(),
        max_new_tokens,
        ..Request::default()
    }
}

/// The outcome of each request, in order.
pub fn try_complete(
    files: &ModelFiles,
    options: &Options,
    requests: &[Request],
) -> Vec<anyhow::Result<Completion>> {
    let tokenizer = Tokenizer::load(files, None).unwrap();
    let engine = Engine::load(files, options).unwrap();
    let mut outcomes = BTreeMap::new();
    let mut sink = |index, outcome| {
        assert!(
            outcomes.insert(index, outcome).is_none(),
            "request {index} ended twice"
        );
        Ok(())
    };
    engine.complete(&tokenizer, requests, &mut sink).unwrap();
    assert_eq!(outcomes.len(), requests.len());
    outcomes.into_values().collect()
}

pub fn complete(files: &ModelFiles, options: &Options, requests: &[Request]) -> Vec<Completion> {
    try_complete(files, options, requests)
        .into_iter()
        .map(Result::unwrap)
        .collect()
}

/// The logits after every token, row after row.
pub fn all_logits<B: Backend>(decoder: &Decoder<B>, tokens: &[u32]) -> Vec<B::Float> {
    decoder
        .last_logits(&decoder.backend, tokens, tokens.len())
        .unwrap()
}

/// The logits after the last token.
pub fn next_logits(files: &ModelFiles, tokens: &[u32]) -> Vec<f32> {
    let backend = CpuBackend::new(Instructions::widest());
    decoder_of(files, backend)
        .next_logits(&backend, tokens)
        .unwrap()
}

fn decoder_of<B: Backend>(files: &ModelFiles, backend: B) -> Decoder<B> {
    let checkpoint = Checkpoint::open(files).unwrap();
    Decoder::load(backend, &Config::read(files).unwrap(), &checkpoint).unwrap()
}

pub fn gguf_path(architecture: &str) -> PathBuf {
    repository().join(format!("tests/fixtures/models/{architecture}.gguf"))
}
