//! A model's weights by name, from all its shards and with any adapter applied.

use super::files::{AdapterFiles, ModelFiles};
use super::lora::{self, Part};
use super::quantized::QuantizedMatrix;
use super::stored_tensor::{self, StoredTensor};
use anyhow::{Context, Result, bail, ensure};
use candle_core::Tensor;
use std::collections::BTreeMap;
use std::path::PathBuf;

const LM_HEAD: &str = "lm_head.weight";
const RENAMED_PREFIXES: [(&str, &str); 3] = [
    // Where transformers 4 and 5 keep the language model of one that also reads images.
    ("language_model.", ""),
    ("model.language_model.", "model."),
    // GPT-NeoX's head.
    ("embed_out.", "lm_head."),
];
/// A model that was saved without its head leaves this out of its tensors' names.
const ROOTS: [&str; 3] = ["model.", "transformer.", "gpt_neox."];
/// GPT-2 stores these matrices as inputs by outputs.
const TRANSPOSED: [&str; 3] = [".c_attn.weight", ".c_proj.weight", ".c_fc.weight"];
const IMAGE_PREFIXES: [&str; 2] = ["vision_tower.", "multi_modal_projector."];

pub struct Checkpoint {
    tensors: BTreeMap<String, StoredTensor>,
    adapter: Option<Adapter>,
    pub is_gguf: bool,
    /// For messages.
    folder: PathBuf,
}

struct Adapter {
    settings: lora::Settings,
    /// By the stored name of the weight that they update.
    updates: BTreeMap<String, Update>,
    path: PathBuf,
}

#[derive(Default)]
struct Update {
    /// The adapter's own name for the weight, which its patterns refer to.
    target: String,
    factors: BTreeMap<Part, StoredTensor>,
}

/// A tensor's name in the language model alone. None for one that only images need.
fn language_model_name(name: &str) -> Option<String> {
    let is_under = |prefix| name.trim_start_matches("model.").starts_with(prefix);
    if IMAGE_PREFIXES.into_iter().any(is_under) {
        return None;
    }
    let rename = |(old, new)| Some(format!("{new}{}", name.strip_prefix(old)?));
    let renamed = RENAMED_PREFIXES.into_iter().find_map(rename);
    Some(renamed.unwrap_or_else(|| name.into()))
}

impl Checkpoint {
    /// Reads the files' indexes, and no weights.
    pub fn open(files: &ModelFiles) -> Result<Self> {
        let mut checkpoint = Self {
            tensors: BTreeMap::new(),
            adapter: None,
            is_gguf: files.is_gguf(),
            folder: PathBuf::new(),
        };
        for path in &files.weights {
            let list = if files.is_gguf() {
                stored_tensor::list_gguf
            } else {
                stored_tensor::list
            };
            for (name, stored) in list(path)? {
                let entry = language_model_name(&name).map(|name| (name, stored));
                checkpoint.tensors.extend(entry);
            }
            checkpoint.folder = path.with_file_name("");
        }

        let config = files.json("config.json")?;
        let embedding = match config["model_type"].as_str() {
            Some("opt") => "model.decoder.embed_tokens.weight",
            Some("gpt2") => "transformer.wte.weight",
            Some("gpt_neox") => "gpt_neox.embed_in.weight",
            Some("falcon") => "transformer.word_embeddings.weight",
            Some("mamba") => "backbone.embeddings.weight",
            Some("t5") => "shared.weight",
            _ => "model.embed_tokens.weight",
        };
        let may_be_tied = config["tie_word_embeddings"] != false;
        // A tied checkpoint stores its one table under either name.
        let is_table = |name: &str| name.ends_with("embed_tokens.weight");
        let has_table = checkpoint.contains(embedding) || checkpoint.names().any(is_table);
        if may_be_tied && !has_table {
            let head = checkpoint.tensors.remove(LM_HEAD);
            checkpoint
                .tensors
                .extend(head.map(|table| (embedding.into(), table)));
        }
        if let Some(adapter) = &files.adapter {
            let tied_table = may_be_tied.then_some(embedding);
            checkpoint
                .adapt(adapter, tied_table)
                .with_context(|| adapter.weights.display().to_string())?;
        }
        Ok(checkpoint)
    }

    fn adapt(&mut self, files: &AdapterFiles, tied_table: Option<&str>) -> Result<()> {
        let settings = lora::Settings::read(&files.config)?;
        let mut parts = Vec::new();
        for (name, stored) in stored_tensor::list(&files.weights)? {
            let (target, part) = lora::target_of(&name)?;
            parts.extend(language_model_name(&target).map(|name| (name, target, part, stored)));
        }
        ensure!(!parts.is_empty(), "the adapter has no weights for text");

        // PEFT adapts a tied table in one of its two uses, and leaves the other as it was.
        let is_table = |name: &str| name == LM_HEAD || Some(name) == tied_table;
        if parts.iter().any(|(name, ..)| is_table(name))
            && let Some((_, table)) = tied_table.and_then(|name| self.find(name))
        {
            let table = table.clone();
            self.tensors.entry(LM_HEAD.into()).or_insert(table);
        }

        let mut updates = BTreeMap::<_, Update>::new();
        for (name, target, part, stored) in parts {
            let (name, _) = self
                .find(&name)
                .with_context(|| format!("it adapts {target}, which the base model lacks"))?;
            let name = name.clone();
            if part == Part::Replacement {
                self.tensors.insert(name, stored);
            } else {
                let update = updates.entry(name).or_default();
                update.target = target;
                update.factors.insert(part, stored);
            }
        }
        self.adapter = Some(Adapter {
            settings,
            updates,
            path: files.weights.clone(),
        });
        Ok(())
    }

    pub fn parameter_count(&self) -> u64 {
        let counts = self.tensors.values().map(StoredTensor::element_count);
        counts.map(|count| count as u64).sum()
    }

    /// In memory, where an adapted weight is f32.
    pub fn total_bytes(&self) -> u64 {
        let bytes = |(name, stored): (&String, &StoredTensor)| match &self.adapter {
            Some(adapter) if adapter.updates.contains_key(name) => {
                stored.element_count() * size_of::<f32>()
            }
            _ => stored.bytes(),
        };
        self.tensors.iter().map(|entry| bytes(entry) as u64).sum()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tensors.keys().map(String::as_str)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    fn find(&self, name: &str) -> Option<(&String, &StoredTensor)> {
        let without_root = ROOTS.into_iter().filter_map(|root| name.strip_prefix(root));
        let mut names = [name].into_iter().chain(without_root);
        names.find_map(|name| self.tensors.get_key_value(name))
    }

    pub fn tensor(&self, name: &str) -> Result<Tensor> {
        let (stored_name, stored) = self
            .find(name)
            .with_context(|| format!("{}: the checkpoint lacks {name}", self.folder.display()))?;
        let mut tensor = stored.read()?;
        if TRANSPOSED.into_iter().any(|ending| name.ends_with(ending)) {
            tensor = tensor.t()?.contiguous()?;
        }
        match &self.adapter {
            Some(adapter) => adapter
                .apply(stored_name, tensor)
                .with_context(|| format!("{}: cannot adapt {name}", adapter.path.display())),
            None => Ok(tensor),
        }
    }

    /// None unless it is stored so, and has this shape.
    pub fn quantized(&self, name: &str, shape: [usize; 2]) -> Result<Option<QuantizedMatrix>> {
        self.find(name)
            .map_or(Ok(None), |(_, stored)| stored.read_quantized(shape))
    }

    pub fn tensor_of_shape(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let tensor = self.tensor(name)?;
        ensure!(
            tensor.dims() == shape,
            "{}: {name} has shape {:?}, but config.json implies {shape:?}",
            self.folder.display(),
            tensor.dims()
        );
        Ok(tensor)
    }

    /// Whether an output head is stored that differs from this embedding. As in transformers, that
    /// overrules a config that ties them: transformers 5 saves every T5 model as tied.
    pub fn has_untied_lm_head(&self, embedding: &str) -> Result<bool> {
        if !self.tensors.contains_key(LM_HEAD) {
            return Ok(false);
        }
        let embedding = self.tensor(&format!("{embedding}.weight"))?;
        let head = self.tensor_of_shape(LM_HEAD, embedding.dims())?;
        let differences = head.to_dtype(embedding.dtype())?.ne(&embedding)?;
        Ok(differences.max_all()?.to_scalar::<u8>()? > 0)
    }
}

impl Adapter {
    fn apply(&self, stored_name: &str, weight: Tensor) -> Result<Tensor> {
        let Some(Update { target, factors }) = self.updates.get(stored_name) else {
            return Ok(weight);
        };
        let (left, right) = match Vec::from_iter(factors)[..] {
            [(Part::A, a), (Part::B, b)] => (b.read()?, a.read()?),
            [(Part::EmbeddingA, a), (Part::EmbeddingB, b)] => (a.read()?.t()?, b.read()?.t()?),
            _ => bail!("the adapter must have both of its factors, A and B"),
        };
        self.settings.merge(target, &weight, &left, &right)
    }
}
