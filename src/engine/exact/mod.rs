//! Our own engine, which gives the same text on every CPU and GPU.

mod batch_limits;
pub mod candle;
pub mod cpu;
#[cfg(feature = "cuda")]
pub mod cuda;
pub mod decoder;
mod decoder_only;
mod device;
mod draft_record;
mod drafting;
mod kv_slots;
mod network;
mod options;
mod precisions;
mod scheduler;
pub mod t5;

pub use decoder_only::DecoderOnly;
pub use device::Device;
pub use options::Options;
