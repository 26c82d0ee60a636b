//! NVIDIA's GPUs. Our kernels take the CPU's steps in the CPU's order, so in f32 they give its bits.
//! Drafts multiply on the tensor cores. All of them read one copy of the weights, as stored.

mod attention;
mod backend;
#[expect(unsafe_code)]
mod gpu;
#[expect(unsafe_code)]
mod kernels;
mod kv_pages;
mod linear;
mod loading;
mod matrix;
mod rows;
#[expect(unsafe_code)]
mod tensor_cores;

pub use backend::CudaBackend;
pub use gpu::Gpu;
pub use loading::{OnCuda, load};
pub use rows::Split;
