//! For each kind of arithmetic, the lead under which a choice is made again in a finer one.
//! docs/performance.md gives the measured errors that they are set against.

/// The larger of the two counts.
#[derive(Clone, Copy)]
pub struct TieBound {
    /// A share of the largest logit's size, with which the rounding of floats grows.
    pub share: f64,
    pub logits: f64,
}

impl TieBound {
    const fn of_share(share: f64) -> Self {
        Self { share, logits: 0.0 }
    }

    pub fn safe_lead(self, largest_magnitude: f64) -> f64 {
        self.logits.max(self.share * largest_magnitude)
    }
}

/// For the arithmetic that has the last word.
pub const NONE: TieBound = TieBound::of_share(0.0);
/// Our own f32 kernels.
pub const CPU: TieBound = TieBound::of_share(2e-5);
/// candle's f32 kernels.
pub const CANDLE: TieBound = TieBound::of_share(2e-4);
/// Our 16-bit kernels. `drafting` raises it for a model on which they err more.
pub const DRAFT: TieBound = TieBound {
    logits: 0.02,
    ..CPU
};
/// For a choice that is to be checked whatever its lead.
pub const ANY_LEAD: TieBound = TieBound {
    logits: f64::INFINITY,
    ..NONE
};
