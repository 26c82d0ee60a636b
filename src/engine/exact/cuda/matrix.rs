//! A matrix of weights on the GPU, in the precision of its checkpoint.

use super::gpu::Gpu;
use super::kernels::Argument;
use anyhow::{Result, bail, ensure};
use candle_core::{CpuStorage, Storage, Tensor};
use cudarc::driver::CudaSlice;
use half::slice::HalfFloatSliceExt;

/// A kernel moves so many values at once, so a row must have a multiple of it.
pub const QUAD: usize = 4;

/// As `Format` in numbers.cu.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Format {
    F32,
    F16,
    Bf16,
}

impl Argument for Format {
    fn words(&self) -> Vec<u64> {
        vec![*self as u64]
    }
}

/// Each row is one output's weights.
pub struct Matrix {
    pub bytes: CudaSlice<u8>,
    pub format: Format,
    pub outputs: usize,
    pub inputs: usize,
}

impl Matrix {
    pub fn upload(gpu: &Gpu, name: &str, tensor: Tensor) -> Result<Self> {
        let (outputs, inputs) = tensor.dims2()?;
        ensure!(
            inputs.is_multiple_of(QUAD),
            "{name} has {inputs} columns, and a GPU needs a multiple of {QUAD}. Use a build \
             without the `cuda` feature"
        );
        let tensor = tensor.contiguous()?;
        let (storage, layout) = tensor.storage_and_layout();
        let own = layout.start_offset()..layout.start_offset() + outputs * inputs;
        let (format, bytes) = match &*storage {
            Storage::Cpu(CpuStorage::F32(all)) => (Format::F32, bytemuck::cast_slice(&all[own])),
            Storage::Cpu(CpuStorage::F16(all)) => (Format::F16, bytes_of(&all[own])),
            Storage::Cpu(CpuStorage::BF16(all)) => (Format::Bf16, bytes_of(&all[own])),
            _ => bail!("{name} is not in f32, f16 or bf16"),
        };
        Ok(Self {
            bytes: gpu.upload(bytes)?,
            format,
            outputs,
            inputs,
        })
    }
}

fn bytes_of(halves: &(impl HalfFloatSliceExt + ?Sized)) -> &[u8] {
    bytemuck::cast_slice(halves.reinterpret_cast())
}
