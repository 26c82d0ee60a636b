//! Reads weights one tensor at a time, from safetensors or PyTorch files, whole or sharded.

use anyhow::{Context, Result, anyhow, bail, ensure};
use candle_core::pickle::PthTensors;
use candle_core::{DType, Device, Tensor};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub struct Checkpoint {
    entries: BTreeMap<String, Entry>,
    folder: PathBuf,
}

struct Entry {
    path: PathBuf,
    shape: Vec<usize>,
    dtype: DType,
    place: Place,
}

enum Place {
    Offset(u64),
    Pickle(Rc<PthTensors>),
}

impl Checkpoint {
    pub fn open<'a>(paths: impl Iterator<Item = &'a Path>) -> Result<Self> {
        let mut checkpoint = Self {
            entries: BTreeMap::new(),
            folder: PathBuf::new(),
        };
        for path in paths {
            let is_safetensors = path.extension().is_some_and(|end| end == "safetensors");
            let entries = if is_safetensors {
                list_safetensors(path)
            } else {
                list_pickle(path)
            };
            let broken = || format!("{}: broken checkpoint", path.display());
            checkpoint.entries.extend(entries.with_context(broken)?);
            checkpoint.folder = path.with_file_name("");
        }
        Ok(checkpoint)
    }

    pub fn parameters(&self) -> u64 {
        self.entries
            .values()
            .map(|entry| entry.count() as u64)
            .sum()
    }

    pub fn bytes(&self) -> u64 {
        self.entries
            .values()
            .map(|entry| entry.bytes() as u64)
            .sum()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// The tensor of this name, stored with or without its `model.` prefix.
    pub fn tensor(&self, name: &str) -> Result<Tensor> {
        let (stored, entry) = [name, name.trim_start_matches("model.")]
            .iter()
            .find_map(|name| self.entries.get_key_value(*name))
            .ok_or_else(|| anyhow!("{}: the checkpoint lacks {name}", self.folder.display()))?;
        entry
            .read(stored)
            .with_context(|| format!("{}: cannot read {name}", entry.path.display()))
    }

    /// Whether an output head is stored that differs from this embedding. As in transformers, that
    /// overrules a config that ties them: transformers 5 saves every T5 model as tied.
    pub fn has_own_head(&self, embedding: &str) -> Result<bool> {
        if !self.entries.contains_key("lm_head.weight") {
            return Ok(false);
        }
        let embedding = self.tensor(&format!("{embedding}.weight"))?;
        let head = self
            .shaped("lm_head.weight", embedding.dims())?
            .to_dtype(embedding.dtype())?;
        Ok(head.ne(&embedding)?.max_all()?.to_scalar::<u8>()? > 0)
    }

    pub fn shaped(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let tensor = self.tensor(name)?;
        ensure!(
            tensor.dims() == shape,
            "{}: {name} has shape {:?}, but config.json implies {shape:?}",
            self.folder.display(),
            tensor.dims()
        );
        Ok(tensor)
    }
}

impl Entry {
    fn count(&self) -> usize {
        self.shape.iter().product()
    }

    fn bytes(&self) -> usize {
        self.count() * self.dtype.size_in_bytes()
    }

    fn read(&self, name: &str) -> Result<Tensor> {
        if !matches!(self.dtype, DType::F32 | DType::F16 | DType::BF16) {
            bail!(
                "{:?} weights are not supported: use f32, f16 or bf16",
                self.dtype
            );
        }
        match &self.place {
            Place::Pickle(archive) => archive.get(name)?.context("it has no data"),
            Place::Offset(offset) => {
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

// Reading rather than mapping the file keeps only one copy of the weights resident.
fn list_safetensors(path: &Path) -> Result<Vec<(String, Entry)>> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    ensure!(
        length < size.min(100_000_000),
        "it is not a safetensors file"
    );
    let mut header = vec![0; length as usize];
    file.read_exact(&mut header)?;
    let header: safetensors::tensor::Metadata = serde_json::from_slice(&header)?;
    let expected = 8 + length + header.data_len() as u64;
    ensure!(
        size == expected,
        "it has {size} bytes, but its header implies {expected}"
    );
    let mut entries = Vec::new();
    for (name, info) in header.tensors() {
        // Some checkpoints carry boolean masks, which no architecture here reads.
        if let Ok(dtype) = DType::try_from(info.dtype) {
            let place = Place::Offset(8 + length + info.data_offsets.0 as u64);
            entries.push((
                name,
                Entry {
                    path: path.into(),
                    shape: info.shape.clone(),
                    dtype,
                    place,
                },
            ));
        }
    }
    Ok(entries)
}

fn list_pickle(path: &Path) -> Result<Vec<(String, Entry)>> {
    let archive = Rc::new(PthTensors::new(path, None)?);
    let entries = archive.tensor_infos().iter().map(|(name, info)| {
        let (shape, place) = (info.layout.dims().to_vec(), Place::Pickle(archive.clone()));
        (
            name.clone(),
            Entry {
                path: path.into(),
                shape,
                dtype: info.dtype,
                place,
            },
        )
    });
    Ok(entries.collect())
}
