//! Products of halves and 16-bit weights, summed in f32 by cuBLASLt.

use super::gpu::{Gpu, address};
use super::matrix::{Format, Matrix};
use super::rows::{Halves, Split};
use crate::engine::exact::decoder::Linear;
use anyhow::{Context, Result};
use cudarc::cublaslt::result::{self, CublasError};
use cudarc::cublaslt::sys::cublasLtMatmulDescAttributes_t as Attribute;
use cudarc::cublaslt::sys::cublasLtMatmulPreferenceAttributes_t as Preference;
use cudarc::cublaslt::sys::{self, cublasComputeType_t, cublasLtEpilogue_t, cudaDataType};
use cudarc::cublaslt::{CudaBlasLT, MatmulShared};
use cudarc::driver::CudaSlice;
use std::ptr::from_ref;

/// What NVIDIA advises for its largest GPUs.
const WORKSPACE_BYTES: usize = 32 << 20;
/// cuBLAS's `CUBLAS_OP_T`.
const TRANSPOSED: i32 = 1;

pub struct TensorCores {
    library: CudaBlasLT,
    workspace: CudaSlice<u8>,
    pub format: Format,
    pub split: Split,
}

impl TensorCores {
    /// None if this GPU has none for such weights.
    pub fn for_weights(gpu: &Gpu, format: Format, split: Split) -> Result<Option<Self>> {
        let first_generation = match format {
            Format::F32 => return Ok(None),
            Format::F16 => 7,
            Format::Bf16 => 8,
        };
        if gpu.generation()? < first_generation {
            return Ok(None);
        }
        Ok(Some(Self {
            library: CudaBlasLT::new(gpu.stream.clone())?,
            workspace: gpu.allocate(WORKSPACE_BYTES)?,
            format,
            split,
        }))
    }

    /// Fills `output`, or adds to it if it holds a residual.
    pub fn multiply<F>(
        &self,
        input: &Halves,
        linear: &Linear<Matrix, CudaSlice<f32>>,
        output: &CudaSlice<F>,
        has_residual: bool,
    ) -> Result<()> {
        assert_eq!(size_of::<F>(), size_of::<f32>());
        let mut bias = linear.bias.as_ref();
        let mut accumulates = has_residual;
        for half in input.low.iter().chain([&input.high]) {
            self.product(half, &linear.weight, bias.take(), output, accumulates)
                .context("cuBLASLt failed")?;
            accumulates = true;
        }
        Ok(())
    }

    /// cuBLAS reads matrices by column. So this is the transposed weights times the input.
    fn product<F>(
        &self,
        input: &CudaSlice<u16>,
        matrix: &Matrix,
        bias: Option<&CudaSlice<f32>>,
        output: &CudaSlice<F>,
        accumulates: bool,
    ) -> Result<(), CublasError> {
        let rows = input.len() / matrix.inputs;
        assert_eq!(output.len(), rows * matrix.outputs);
        let half = match self.format {
            Format::Bf16 => cudaDataType::CUDA_R_16BF,
            _ => cudaDataType::CUDA_R_16F,
        };
        let weights_layout = layout(half, matrix.inputs, matrix.outputs)?;
        let input_layout = layout(half, matrix.inputs, rows)?;
        let output_layout = layout(cudaDataType::CUDA_R_32F, matrix.outputs, rows)?;
        let operation = operation(bias)?;
        let preference = preference()?;
        let product_factor = 1.0_f32;
        let output_factor = f32::from(accumulates);
        let handle = *self.library.handle();
        // SAFETY: the layouts are those of the buffers, and all of them outlive the calls.
        unsafe {
            let chosen = result::get_matmul_algo_heuristic(
                handle,
                operation.handle,
                weights_layout.handle,
                input_layout.handle,
                output_layout.handle,
                output_layout.handle,
                preference.handle,
            )?;
            result::matmul(
                handle,
                operation.handle,
                from_ref(&product_factor).cast(),
                from_ref(&output_factor).cast(),
                address(&matrix.bytes) as _,
                weights_layout.handle,
                address(input) as _,
                input_layout.handle,
                address(output) as _,
                output_layout.handle,
                address(output) as _,
                output_layout.handle,
                &chosen.algo,
                address(&self.workspace) as _,
                WORKSPACE_BYTES,
                self.library.stream().cu_stream().cast(),
            )
        }
    }
}

/// One of cuBLASLt's objects, and how to free it.
struct Owned<Handle: Copy> {
    handle: Handle,
    destroy: unsafe fn(Handle) -> Result<(), CublasError>,
}

impl<Handle: Copy> Drop for Owned<Handle> {
    fn drop(&mut self) {
        // SAFETY: nothing else frees it.
        unsafe { (self.destroy)(self.handle) }.ok();
    }
}

fn layout(
    data_type: cudaDataType,
    rows: usize,
    columns: usize,
) -> Result<Owned<sys::cublasLtMatrixLayout_t>, CublasError> {
    Ok(Owned {
        handle: result::create_matrix_layout(data_type, rows as u64, columns as u64, rows as i64)?,
        destroy: result::destroy_matrix_layout,
    })
}

fn operation(
    bias: Option<&CudaSlice<f32>>,
) -> Result<Owned<sys::cublasLtMatmulDesc_t>, CublasError> {
    let sums = cublasComputeType_t::CUBLAS_COMPUTE_32F;
    let operation = Owned {
        handle: result::create_matmul_desc(sums, cudaDataType::CUDA_R_32F)?,
        destroy: result::destroy_matmul_desc,
    };
    operation.set(Attribute::CUBLASLT_MATMUL_DESC_TRANSA, TRANSPOSED)?;
    if let Some(bias) = bias {
        let epilogue = cublasLtEpilogue_t::CUBLASLT_EPILOGUE_BIAS;
        operation.set(Attribute::CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue)?;
        operation.set(Attribute::CUBLASLT_MATMUL_DESC_BIAS_POINTER, address(bias))?;
    }
    Ok(operation)
}

impl Owned<sys::cublasLtMatmulDesc_t> {
    fn set<T>(&self, attribute: Attribute, value: T) -> Result<(), CublasError> {
        let value = from_ref(&value).cast();
        // SAFETY: cuBLASLt copies the value, and refuses one of the wrong size.
        unsafe { result::set_matmul_desc_attribute(self.handle, attribute, value, size_of::<T>()) }
    }
}

fn preference() -> Result<Owned<sys::cublasLtMatmulPreference_t>, CublasError> {
    let preference = Owned {
        handle: result::create_matmul_pref()?,
        destroy: result::destroy_matmul_pref,
    };
    let attribute = Preference::CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES;
    let value = from_ref(&WORKSPACE_BYTES).cast();
    // SAFETY: that attribute is a `size_t`.
    unsafe {
        result::set_matmul_pref_attribute(preference.handle, attribute, value, size_of::<usize>())?;
    }
    Ok(preference)
}
