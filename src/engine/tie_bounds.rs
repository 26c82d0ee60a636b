//! For each kind of arithmetic, the lead under which a choice is made again in a finer one.
//!
//! Each is a share of the largest logit's size. docs/performance.md gives the measured errors that
//! they are set against.

/// Our own f32 kernels.
pub const CPU: f64 = 2e-5;
/// candle's f32 kernels.
pub const CANDLE: f64 = 2e-4;
/// The least for our 16-bit kernels. `drafting` raises it for a model on which they err more.
pub const DRAFT: f64 = 8e-4;
