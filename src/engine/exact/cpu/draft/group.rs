//! A group of 64 inputs, or of the weights for them, as 16-bit integers.
//!
//! A Hadamard transform first mixes one value from each quarter of the group. A large value then
//! fits at a finer scale, and the product of two groups grows 4 times.
//!
//! Each group is scaled to the same length. By Cauchy and Schwarz, the sum of the products of two
//! groups then fits in 32 bits.
//!
//! A group is stored as words that each hold two of its integers, then its scale, and then its
//! correction for Winograd's inner product. The words are kept as the bits of an f32, so that the
//! exact product's tiling serves here too.

use crate::engine::exact::cpu::lanes::Lanes;

/// Smaller groups round more finely, and are scaled more often.
pub const INPUTS: usize = 64;
pub const QUARTER: usize = INPUTS / 4;
pub const SCALE_WORD: usize = INPUTS / 2;
pub const CORRECTION_WORD: usize = SCALE_WORD + 1;
pub const WORDS: usize = CORRECTION_WORD + 1;

/// Rounding adds at most 4 to a group's length, and 46,340 is the root of 2^31.
pub const MAX_LENGTH: f32 = 46_300.0;
/// An input and a weight must add up within 16 bits.
pub const MAX_INTEGER: f32 = 16_383.0;
/// Below this, squares would vanish.
pub const MIN_SCALE: f32 = 1e-18;

/// Room for a group of weights between its two passes.
pub type Quads = [Lanes; INPUTS];
