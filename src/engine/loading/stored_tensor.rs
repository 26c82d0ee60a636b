//! Reads one tensor at a time from a safetensors, PyTorch or GGUF file.

use super::gguf::{Gguf, GgufTensor};
use super::quantized::QuantizedMatrix;
use super::read::read_part;
use anyhow::{Context, Result, ensure};
use candle_core::pickle::PthTensors;
use candle_core::{DType, Device, Tensor};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// The limit of the safetensors format.
const MAX_HEADER_BYTES: u64 = 100_000_000;
/// A safetensors file starts with its header's length, as a u64.
const LENGTH_BYTES: u64 = 8;

#[derive(Clone)]
pub struct StoredTensor {
    name: String,
    path: PathBuf,
    shape: Vec<usize>,
    dtype: DType,
    storage: Storage,
}

#[derive(Clone)]
enum Storage {
    Safetensors { offset: u64 },
    Pickle(Rc<PthTensors>),
    Gguf(GgufTensor),
}

/// Reads a file's index, and no weights.
pub fn list(path: &Path) -> Result<BTreeMap<String, StoredTensor>> {
    let listed = match path.extension() {
        Some(extension) if extension == "safetensors" => list_safetensors(path),
        _ => list_pickle(path),
    };
    listed.with_context(|| format!("{}: broken checkpoint", path.display()))
}

impl StoredTensor {
    pub fn element_count(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn bytes(&self) -> usize {
        match &self.storage {
            Storage::Gguf(tensor) => tensor.byte_count,
            _ => self.element_count() * self.dtype.size_in_bytes(),
        }
    }

    /// None unless it is stored so, and has this shape.
    pub fn read_quantized(&self, shape: [usize; 2]) -> Result<Option<QuantizedMatrix>> {
        match &self.storage {
            Storage::Gguf(tensor) if tensor.is_quantized() && self.shape == shape => {
                let matrix = tensor.read_quantized(&self.path);
                matrix.map(Some).with_context(|| self.cannot_read())
            }
            _ => Ok(None),
        }
    }

    pub fn read(&self) -> Result<Tensor> {
        self.read_values().with_context(|| self.cannot_read())
    }

    fn cannot_read(&self) -> String {
        format!("{}: cannot read {}", self.path.display(), self.name)
    }

    fn read_values(&self) -> Result<Tensor> {
        ensure!(
            matches!(self.dtype, DType::F32 | DType::F16 | DType::BF16),
            "{:?} weights are not supported: use f32, f16 or bf16",
            self.dtype
        );
        match &self.storage {
            Storage::Gguf(tensor) => tensor.read(&self.path),
            Storage::Pickle(archive) => archive.get(&self.name)?.context("it has no data"),
            // Reading rather than mapping the file keeps only one copy of the weights resident.
            Storage::Safetensors { offset } => {
                let bytes = read_part(&self.path, *offset, self.bytes())?;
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

pub fn list_gguf(path: &Path) -> Result<BTreeMap<String, StoredTensor>> {
    let stored = |(name, tensor): (String, GgufTensor)| {
        let stored = StoredTensor {
            name: name.clone(),
            path: path.into(),
            shape: tensor.shape.clone(),
            dtype: tensor.float_dtype(),
            storage: Storage::Gguf(tensor),
        };
        (name, stored)
    };
    let tensors = Gguf::open(path).and_then(|gguf| gguf.tensors());
    Ok(tensors
        .with_context(|| path.display().to_string())?
        .into_iter()
        .map(stored)
        .collect())
}

fn list_safetensors(path: &Path) -> Result<BTreeMap<String, StoredTensor>> {
    let mut file = File::open(path)?;
    let file_bytes = file.metadata()?.len();
    let mut length = [0; LENGTH_BYTES as usize];
    file.read_exact(&mut length)?;
    let header_bytes = u64::from_le_bytes(length);
    ensure!(
        header_bytes < file_bytes.min(MAX_HEADER_BYTES),
        "it is not a safetensors file. If git made it, run `git lfs pull`"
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
            name: name.clone(),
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
            name: name.clone(),
            path: path.into(),
            shape: info.layout.dims().to_vec(),
            dtype: info.dtype,
            storage: Storage::Pickle(archive.clone()),
        };
        tensors.insert(name.clone(), stored);
    }
    Ok(tensors)
}
