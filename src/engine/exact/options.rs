//! How the work is done. None of it changes a completion.

use super::cpu::{DraftInstructions, Instructions};
use super::device::Device;

#[derive(Clone)]
pub struct Options {
    /// The tokens that one step aims to hold, in place of what suits the device.
    pub batch_tokens: Option<usize>,
    pub instructions: Instructions,
    /// How the CPU tries 16-bit arithmetic first, if at all.
    pub draft: Option<DraftInstructions>,
    /// Whether an NVIDIA GPU tries its tensor cores first.
    pub uses_tensor_cores: bool,
    pub device: Device,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            batch_tokens: None,
            instructions: Instructions::widest(),
            draft: DraftInstructions::faster_than(Instructions::widest()),
            uses_tensor_cores: true,
            device: Device::Cpu,
        }
    }
}
