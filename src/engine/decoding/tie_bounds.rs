//! For each kind of arithmetic, the lead under which a choice is made again in a finer one.
//! docs/performance.md gives the measured errors that they are set against.

/// The larger of the share and the logits counts.
#[derive(Clone, Copy, PartialEq)]
pub struct TieBound {
    /// A share of the largest logit's size, with which the rounding of floats grows.
    pub share: f64,
    pub logits: f64,
    /// Logits that are not finite then call for a finer arithmetic, and are no sign of damage.
    pub can_overflow: bool,
}

impl TieBound {
    const fn of_share(share: f64) -> Self {
        Self {
            share,
            logits: 0.0,
            can_overflow: false,
        }
    }

    pub fn safe_lead(self, largest_magnitude: f64) -> f64 {
        self.logits.max(self.share * largest_magnitude)
    }
}

/// For the arithmetic that has the last word.
pub const NONE: TieBound = TieBound::of_share(0.0);
/// Our own f32 kernels, on a CPU or a GPU.
pub const F32: TieBound = TieBound::of_share(2e-5);
/// candle's f32 kernels.
pub const CANDLE: TieBound = TieBound::of_share(2e-4);
/// Our 16-bit kernels. `drafting` raises it for a model on which they err more.
pub const DRAFT: TieBound = TieBound {
    logits: 0.02,
    ..F32
};
/// On the tensor cores, the high half of each activation alone. `drafting` raises this too.
pub const HIGH_HALVES: TieBound = TieBound {
    can_overflow: true,
    ..DRAFT
};
/// The same with both halves.
pub const BOTH_HALVES: TieBound = TieBound {
    logits: 2e-4,
    can_overflow: true,
    ..F32
};
/// For a choice that is to be checked whatever its lead.
pub const ANY_LEAD: TieBound = TieBound {
    logits: f64::INFINITY,
    can_overflow: true,
    ..NONE
};
