//! Reads a model's settings and weights, from each format that they come in.

pub mod checkpoint;
pub mod config;
pub mod files;
pub mod gguf;
mod lora;
pub mod memory;
pub mod quantized;
pub mod read;
mod stored_tensor;
