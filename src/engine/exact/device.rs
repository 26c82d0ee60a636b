//! Where a decoder runs.

use anyhow::{Context, Result};

#[derive(Clone, Default)]
pub enum Device {
    #[default]
    Cpu,
    #[cfg(feature = "cuda")]
    Cuda(std::sync::Arc<super::cuda::Gpu>),
    /// Apple's GPU. In tests, candle's CPU device stands in for it.
    Candle(candle_core::Device),
}

impl Device {
    /// The GPU that this build was made for, if any. A missing one is an error, not a fallback.
    pub fn of_this_build() -> Result<Self> {
        if cfg!(feature = "metal") {
            let metal = candle_core::Device::new_metal(0);
            return Ok(Self::Candle(metal.context("cannot open the Metal device")?));
        }
        cfg_select! {
            feature = "cuda" => {
                let gpu = super::cuda::Gpu::open().context("cannot open the CUDA device")?;
                Ok(Self::Cuda(gpu.into()))
            }
            _ => { Ok(Self::Cpu) }
        }
    }
}
