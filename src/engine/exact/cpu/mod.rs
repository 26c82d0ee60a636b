//! The kernels. Every sum has one fixed order, so a token's logits have the same bits on any CPU,
//! with any threads, in any batch.

pub mod activations;
pub mod attention;
mod backend;
mod backend_f64;
#[expect(unsafe_code)]
mod columns;
mod draft;
#[cfg_attr(target_arch = "x86_64", expect(unsafe_code))]
mod f16;
#[expect(unsafe_code)]
pub mod instructions;
mod kv_cache;
pub mod lanes;
pub mod math;
pub mod matmul;
mod packed;
mod panels;
pub mod rowwise;
mod tile;

pub use activations::Activations;
pub use backend::CpuBackend;
pub use draft::DraftInstructions;
pub use instructions::Instructions;
pub use kv_cache::KvCache;
pub use packed::PackedMatrix;
