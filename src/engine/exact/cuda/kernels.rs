//! Compiles the kernels for one model and one kind of float, and launches them.

use super::gpu::{Gpu, address};
use anyhow::{Context, Result};
use cudarc::driver::sys::CUfunction_attribute;
use cudarc::driver::{CudaFunction, CudaSlice, DeviceRepr, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::{CompileOptions, compile_ptx_with_opts};
use std::collections::HashMap;
use std::sync::Arc;

const SOURCES: [&str; 5] = [
    include_str!("kernels/numbers.cu"),
    include_str!("kernels/math.cu"),
    include_str!("kernels/rowwise.cu"),
    include_str!("kernels/linear.cu"),
    include_str!("kernels/attention.cu"),
];
/// In every block, as in numbers.cu.
const THREADS: usize = 256;
/// Room for the shared memory that a kernel declares itself.
const DECLARED_SHARED_BYTES: usize = 64;

pub trait Float: DeviceRepr + Copy + Into<f64> + Send + Sync {
    const NAME_IN_C: &str;
    fn nearest_to(value: f64) -> Self;
}

impl Float for f32 {
    const NAME_IN_C: &str = "float";
    fn nearest_to(value: f64) -> Self {
        value as f32
    }
}

impl Float for f64 {
    const NAME_IN_C: &str = "double";
    fn nearest_to(value: f64) -> Self {
        value
    }
}

/// One parameter of a kernel. Each is a pointer, a `size_t` or a `double`, or a struct of those.
pub trait Argument {
    fn words(&self) -> Vec<u64>;
}

impl Argument for usize {
    fn words(&self) -> Vec<u64> {
        vec![*self as u64]
    }
}

impl Argument for bool {
    fn words(&self) -> Vec<u64> {
        vec![u64::from(*self)]
    }
}

impl Argument for f64 {
    fn words(&self) -> Vec<u64> {
        vec![self.to_bits()]
    }
}

impl<T> Argument for CudaSlice<T> {
    fn words(&self) -> Vec<u64> {
        vec![address(self)]
    }
}

/// None is a null pointer.
impl<T> Argument for Option<&CudaSlice<T>> {
    fn words(&self) -> Vec<u64> {
        vec![self.map_or(0, address)]
    }
}

/// A place within a buffer.
pub struct Offset<'a, T>(pub &'a CudaSlice<T>, pub usize);

impl<T> Argument for Offset<'_, T> {
    fn words(&self) -> Vec<u64> {
        vec![address(self.0) + (self.1 * size_of::<T>()) as u64]
    }
}

/// A struct's fields, in order.
pub struct Fields(Vec<u64>);

impl Fields {
    pub fn of(fields: &[&dyn Argument]) -> Self {
        Self(fields.iter().flat_map(|field| field.words()).collect())
    }
}

impl Argument for Fields {
    fn words(&self) -> Vec<u64> {
        self.0.clone()
    }
}

pub struct Blocks {
    pub grid: [usize; 3],
    /// For each block, beyond what the kernel declares.
    pub shared_bytes: usize,
}

impl Blocks {
    pub fn grid(grid: [usize; 3]) -> Self {
        Self {
            grid,
            shared_bytes: 0,
        }
    }
}

pub struct Kernels {
    pub gpu: Arc<Gpu>,
    functions: HashMap<&'static str, CudaFunction>,
}

const WITH_SHARED_MEMORY: [&str; 2] = ["norm_rows", "attend"];
const OTHERS: [&str; 12] = [
    "embed",
    "select_rows",
    "add",
    "multiply",
    "cap",
    "split",
    "activate",
    "rope",
    "sum_128_rows",
    "sum_32_rows",
    "add_passes",
    "store_keys_and_values",
];

impl Kernels {
    /// The driver keeps what it compiles, so only a machine's first run waits long.
    pub fn compile<F: Float>(gpu: &Arc<Gpu>, head_dim: usize, tile: usize) -> Result<Self> {
        let mut source = format!(
            "using Float = {};\nconstexpr int HEAD_DIM = {head_dim};\nconstexpr int TILE = {tile};\n",
            F::NAME_IN_C
        );
        source.extend(SOURCES);
        let options = CompileOptions {
            // A product and a sum are fused only where the source says so, as on the CPU.
            fmad: Some(false),
            ..CompileOptions::default()
        };
        let ptx = compile_ptx_with_opts(source, options).context("cannot compile the kernels")?;
        let module = gpu.stream.context().load_module(ptx);
        let module = module.context("cannot load the kernels. Is the driver older than NVRTC?")?;

        let mut functions = HashMap::new();
        for name in WITH_SHARED_MEMORY.into_iter().chain(OTHERS) {
            functions.insert(name, module.load_function(name)?);
        }
        let limit = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        let shared_bytes = gpu.shared_bytes_per_block()? - DECLARED_SHARED_BYTES;
        for name in WITH_SHARED_MEMORY {
            functions[name].set_attribute(limit, shared_bytes as i32)?;
        }
        Ok(Self {
            gpu: gpu.clone(),
            functions,
        })
    }

    /// With a thread for each of `count` items. That count is the kernel's first parameter.
    pub fn for_each(&self, name: &str, count: usize, arguments: &[&dyn Argument]) -> Result<()> {
        let blocks = Blocks::grid([count.div_ceil(THREADS), 1, 1]);
        self.launch(name, blocks, &[&[&count as _], arguments].concat())
    }

    /// The arguments must be those of the kernel of that name, with buffers as large as it assumes.
    pub fn launch(&self, name: &str, blocks: Blocks, arguments: &[&dyn Argument]) -> Result<()> {
        let config = LaunchConfig {
            grid_dim: blocks.grid.map(|count| count as u32).into(),
            block_dim: (THREADS as u32, 1, 1),
            shared_mem_bytes: blocks.shared_bytes as u32,
        };
        let words: Vec<_> = arguments.iter().map(|one| one.words()).collect();
        let mut launch = self.gpu.stream.launch_builder(&self.functions[name]);
        for parameter in &words {
            // The driver reads as many words from there as the parameter has.
            launch.arg(&parameter[0]);
        }
        // SAFETY: only this folder launches kernels, and they can reach only the GPU's memory.
        unsafe { launch.launch(config) }.with_context(|| format!("the GPU cannot run {name}"))?;
        Ok(())
    }
}
