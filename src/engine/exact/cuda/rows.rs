//! Activations on the GPU.

use super::gpu::Gpu;
use super::kernels::{Fields, Float};
use super::matrix::Format;
use anyhow::{Context, Result};
use cudarc::driver::CudaSlice;

/// One row for each token. A kernel that feeds the tensor cores splits its values as it writes them.
pub struct Rows<F> {
    pub count: usize,
    pub width: usize,
    /// None if only the tensor cores will read them.
    pub values: Option<CudaSlice<F>>,
    pub halves: Option<Halves>,
}

/// Each value as the sum of two in 16 bits, which together keep nearly all of its digits.
pub struct Halves {
    pub high: CudaSlice<u16>,
    pub low: Option<CudaSlice<u16>>,
    pub format: Format,
}

/// Which halves a draft multiplies. Each takes a product of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Split {
    HighHalves,
    BothHalves,
}

impl Halves {
    pub fn allocate(gpu: &Gpu, length: usize, format: Format, split: Split) -> Result<Self> {
        Ok(Self {
            high: gpu.allocate(length)?,
            low: (split == Split::BothHalves)
                .then(|| gpu.allocate(length))
                .transpose()?,
            format,
        })
    }
}

impl<F: Float> Rows<F> {
    pub fn of(values: CudaSlice<F>, width: usize) -> Self {
        Self {
            count: values.len() / width,
            width,
            values: Some(values),
            halves: None,
        }
    }

    pub fn allocate(gpu: &Gpu, count: usize, width: usize) -> Result<Self> {
        Ok(Self::of(gpu.allocate(count * width)?, width))
    }

    pub fn length(&self) -> usize {
        self.count * self.width
    }

    pub fn values(&self) -> Result<&CudaSlice<F>> {
        self.values.as_ref().context("these rows are only halves")
    }

    /// For a kernel that changes the values in place, and so outdates the halves.
    pub fn for_changing(self) -> Self {
        Self {
            halves: None,
            ..self
        }
    }

    /// As `Output` in numbers.cu.
    pub fn as_output(&self) -> Fields {
        let halves = self.halves.as_ref();
        Fields::of(&[
            &self.values.as_ref(),
            &halves.map(|halves| &halves.high),
            &halves.and_then(|halves| halves.low.as_ref()),
            &halves.map_or(Format::F32, |halves| halves.format),
        ])
    }
}
