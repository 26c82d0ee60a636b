//! Our own engine, which gives the same text on every CPU and GPU.

mod batch_limits;
pub mod cpu;
pub mod decoder;
mod decoder_only;
mod drafting;
pub mod gpu;
mod leaders;
mod network;
mod options;
mod scheduler;
pub mod t5;

pub use decoder_only::DecoderOnly;
pub use options::Options;
