//! Reads weights one tensor at a time, from safetensors or PyTorch files, whole or sharded.

use anyhow::{Context, Result, ensure};
use candle_core::pickle::PthTensors;
use candle_core::{DType, Device, Tensor};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// The limit of the safetensors format.
const MAX_HEADER_BYTES: u64 = 100_000_000;
/// A safetensors file starts with its header's length, as a u64.
const LENGTH_BYTES: u64 = 8;
const LM_HEAD: &str = "lm_head.weight";

pub struct Checkpoint {
    tensors: BTreeMap<String, StoredTensor>,
    /// For messages.
    folder: PathBuf,
}

struct StoredTensor {
    path: PathBuf,
    shape: Vec<usize>,
    dtype: DType,
    storage: Storage,
}

enum Storage {
    Safetensors { offset: u64 },
    Pickle(Rc<PthTensors>),
}

impl Checkpoint {
    /// Reads the files' indexes, and no weights.
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let mut tensors = BTreeMap::new();
        let mut folder = PathBuf::new();
        for path in paths {
            let listed = if path
                .extension()
                .is_some_and(|extension| extension == "safetensors")
            {
                list_safetensors(path)
            } else {
                list_pickle(path)
            };
            tensors
                .extend(listed.with_context(|| format!("{}: broken checkpoint", path.display()))?);
            folder = path.with_file_name("");
        }
        Ok(Self { tensors, folder })
    }

    pub fn parameter_count(&self) -> u64 {
        self.tensors
            .values()
            .map(|stored| stored.element_count() as u64)
            .sum()
    }

    pub fn total_bytes(&self) -> u64 {
        self.tensors
            .values()
            .map(|stored| stored.bytes() as u64)
            .sum()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tensors.keys().map(String::as_str)
    }

    /// The tensor of this name, stored with or without its `model.` prefix.
    pub fn tensor(&self, name: &str) -> Result<Tensor> {
        let (stored_name, stored) = [name, name.trim_start_matches("model.")]
            .into_iter()
            .find_map(|name| self.tensors.get_key_value(name))
            .with_context(|| format!("{}: the checkpoint lacks {name}", self.folder.display()))?;
        stored
            .read(stored_name)
            .with_context(|| format!("{}: cannot read {name}", stored.path.display()))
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

impl StoredTensor {
    fn element_count(&self) -> usize {
        self.shape.iter().product()
    }

    fn bytes(&self) -> usize {
        self.element_count() * self.dtype.size_in_bytes()
    }

    fn read(&self, name: &str) -> Result<Tensor> {
        ensure!(
            matches!(self.dtype, DType::F32 | DType::F16 | DType::BF16),
            "{:?} weights are not supported: use f32, f16 or bf16",
            self.dtype
        );
        match &self.storage {
            Storage::Pickle(archive) => archive.get(name)?.context("it has no data"),
            // Reading rather than mapping the file keeps only one copy of the weights resident.
            Storage::Safetensors { offset } => {
                let mut file = File::open(&self.path)?;
                let mut bytes = vec![0; self.bytes()];
                file.seek(SeekFrom::Start(*offset))?;
                file.read_exact(&mut bytes)?;
                Ok(Tensor::from_raw_buffer(
                    &bytes,
                    self.dtype,
                    &self.shape,
                    &Device::Cpu,
                )?)
            }
        }
    }
}

fn list_safetensors(path: &Path) -> Result<BTreeMap<String, StoredTensor>> {
    let mut file = File::open(path)?;
    let file_bytes = file.metadata()?.len();
    let mut length = [0; LENGTH_BYTES as usize];
    file.read_exact(&mut length)?;
    let header_bytes = u64::from_le_bytes(length);
    ensure!(
        header_bytes < file_bytes.min(MAX_HEADER_BYTES),
        "it is not a safetensors file"
    );

    let mut header = vec![0; header_bytes as usize];
    file.read_exact(&mut header)?;
    let header: safetensors::tensor::Metadata = serde_json::from_slice(&header)?;
    let data_start = LENGTH_BYTES + header_bytes;
    let expected_bytes = data_start.saturating_add(header.data_len() as u64);
    ensure!(
        file_bytes == expected_bytes,
        "it has {file_bytes} bytes, but its header implies {expected_bytes}"
    );

    let mut tensors = BTreeMap::new();
    for (name, info) in header.tensors() {
        // Some checkpoints carry boolean masks, which no architecture here reads.
        let Ok(dtype) = DType::try_from(info.dtype) else {
            continue;
        };
        let offset = data_start + info.data_offsets.0 as u64;
        let stored = StoredTensor {
            path: path.into(),
            shape: info.shape.clone(),
            dtype,
            storage: Storage::Safetensors { offset },
        };
        tensors.insert(name, stored);
    }
    Ok(tensors)
}

fn list_pickle(path: &Path) -> Result<BTreeMap<String, StoredTensor>> {
    let archive = Rc::new(PthTensors::new(path, None)?);
    let mut tensors = BTreeMap::new();
    for (name, info) in archive.tensor_infos() {
        let stored = StoredTensor {
            path: path.into(),
            shape: info.layout.dims().to_vec(),
            dtype: info.dtype,
            storage: Storage::Pickle(archive.clone()),
        };
        tensors.insert(name.clone(), stored);
    }
    Ok(tensors)
}
