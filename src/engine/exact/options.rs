//! How the work is done. None of it changes a completion.

use super::cpu::{DraftInstructions, Instructions};
use candle_core::Device;

#[derive(Clone, Debug)]
pub struct Options {
    /// The tokens that one step aims to hold.
    pub batch_tokens: usize,
    pub instructions: Instructions,
    /// How to try 16-bit arithmetic first, if at all.
    pub draft: Option<DraftInstructions>,
    /// A candle device to decode on, in place of the CPU kernels.
    pub device: Option<Device>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            batch_tokens: 1024,
            instructions: Instructions::widest(),
            draft: DraftInstructions::faster_than(Instructions::widest()),
            device: None,
        }
    }
}
