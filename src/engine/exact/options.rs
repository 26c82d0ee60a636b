//! How the work is done. None of it changes a completion.

use super::cpu::Instructions;
use candle_core::Device;

#[derive(Clone, Debug)]
pub struct Options {
    /// The tokens that one step aims to hold.
    pub batch_tokens: usize,
    pub instructions: Instructions,
    /// Whether to try 16-bit arithmetic first, where the CPU gains from it.
    pub drafts: bool,
    /// A candle device to decode on, in place of the CPU kernels.
    pub device: Option<Device>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            batch_tokens: 1024,
            instructions: Instructions::widest(),
            drafts: true,
            device: None,
        }
    }
}
