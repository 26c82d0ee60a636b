//! The device and its memory. All work goes to one stream, and so runs in the order that it is given.

use anyhow::{Context, Result, ensure};
use cudarc::driver::sys::{CUdevice_attribute, CUmemPool_attribute};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, DeviceRepr, result};
use std::sync::Arc;

pub struct Gpu {
    pub(super) stream: Arc<CudaStream>,
}

impl Gpu {
    pub fn open() -> Result<Self> {
        ensure_libraries()?;
        let context = CudaContext::new(0)?;
        // SAFETY: events only order the work of several streams.
        unsafe { context.disable_event_tracking() };
        if context.has_async_alloc() {
            keep_freed_memory(&context)?;
        }
        Ok(Self {
            stream: context.default_stream(),
        })
    }

    pub(super) fn free_bytes(&self) -> Result<u64> {
        let context = self.stream.context();
        context.synchronize()?;
        if context.has_async_alloc() {
            // SAFETY: the device is open, and only memory that is not in use is given back.
            unsafe {
                let pool = result::device::get_mem_pool(context.cu_device())?;
                result::mem_pool::trim_to(pool, 0)?;
            }
        }
        let (free, _total) = context.mem_get_info()?;
        Ok(free as u64)
    }

    /// The first number of its compute capability.
    pub(super) fn generation(&self) -> Result<i32> {
        Ok(self.stream.context().compute_capability()?.0)
    }

    pub(super) fn shared_bytes_per_block(&self) -> Result<usize> {
        let limit = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
        Ok(self.stream.context().attribute(limit)? as usize)
    }

    /// It holds leftover values, all of which a kernel must overwrite.
    pub(super) fn allocate<T: DeviceRepr>(&self, count: usize) -> Result<CudaSlice<T>> {
        // SAFETY: only numbers are kept there, and any bits are a number.
        unsafe { self.stream.alloc(count) }.context("cannot get memory on the GPU")
    }

    pub(super) fn upload<T: DeviceRepr>(&self, values: &[T]) -> Result<CudaSlice<T>> {
        let mut buffer = self.allocate(values.len())?;
        self.stream.memcpy_htod(values, &mut buffer)?;
        Ok(buffer)
    }

    /// Waits for all the work that was given.
    pub(super) fn download<T: DeviceRepr>(&self, buffer: &CudaSlice<T>) -> Result<Vec<T>> {
        let values = self.stream.clone_dtoh(buffer);
        values.context("the GPU failed")
    }
}

pub fn address<T>(buffer: &CudaSlice<T>) -> u64 {
    buffer.device_ptr(buffer.stream()).0
}

/// cudarc would panic at the first call to one that is missing.
fn ensure_libraries() -> Result<()> {
    // SAFETY: these only open NVIDIA's libraries.
    let libraries = unsafe {
        [
            ("NVIDIA's driver", cudarc::driver::sys::is_culib_present()),
            ("NVRTC", cudarc::nvrtc::sys::is_culib_present()),
            ("cuBLASLt", cudarc::cublaslt::sys::is_culib_present()),
        ]
    };
    for (name, is_present) in libraries {
        ensure!(
            is_present,
            "{name} was not found. Install it for CUDA 12 or 13, and add its folder to \
             LD_LIBRARY_PATH, or use a build without the `cuda` feature"
        );
    }
    Ok(())
}

/// Otherwise each step would ask the system anew for its memory.
fn keep_freed_memory(context: &CudaContext) -> Result<()> {
    let mut kept_bytes = u64::MAX;
    let threshold = CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    // SAFETY: the device is open, and that attribute is a u64.
    unsafe {
        let pool = result::device::get_mem_pool(context.cu_device())?;
        result::mem_pool::set_attribute(pool, threshold, (&raw mut kept_bytes).cast())?;
    }
    Ok(())
}
