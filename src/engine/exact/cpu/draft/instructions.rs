//! Picks the code that rounds a draft's groups and sums their products.

use super::group::{INPUTS, Quads, WORDS};
use super::plain::{self, PlainTiler};
#[cfg(target_arch = "x86_64")]
use super::{avx512_rounding, avx512_sums};
use crate::engine::exact::cpu::instructions::{Instructions, Kernel};
use crate::engine::exact::cpu::lanes::{Lanes, Line};

/// A way to work out the draft's sums that this CPU has.
#[derive(Clone, Copy, Debug)]
pub struct DraftInstructions {
    set: InstructionSet,
    /// Winograd's inner product (1968) gives the same sums with half of the multiplications, and
    /// two additions for each that it saves. That is faster where additions have units of their
    /// own, as on AMD's Zen.
    pub(super) uses_winograd: bool,
}

#[derive(Clone, Copy, Debug)]
enum InstructionSet {
    Plain,
    #[cfg(target_arch = "x86_64")]
    Avx512Vnni,
}

impl DraftInstructions {
    /// Slower than f32. It lets any CPU test the draft, and measure its error.
    pub const PLAIN: Self = Self {
        set: InstructionSet::Plain,
        uses_winograd: false,
    };

    /// Only with AVX-512 VNNI does the draft gain enough over f32.
    #[cfg(target_arch = "x86_64")]
    pub fn faster_than(exact: Instructions) -> Option<Self> {
        let has_features = exact.is_avx512()
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vnni");
        // The start of the vendor's name, "AuthenticAMD".
        let uses_winograd = std::arch::x86_64::__cpuid(0).ebx.to_le_bytes() == *b"Auth";
        has_features.then_some(Self {
            set: InstructionSet::Avx512Vnni,
            uses_winograd,
        })
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn faster_than(_exact: Instructions) -> Option<Self> {
        None
    }

    /// Every way that this CPU has, slowest first.
    pub fn available() -> Vec<Self> {
        [Self::PLAIN]
            .into_iter()
            .chain(Self::faster_than(Instructions::widest()))
            .collect()
    }

    pub(super) fn run(self, kernel: impl Kernel) {
        let uses_winograd = self.uses_winograd;
        match self.set {
            InstructionSet::Plain => kernel.run(PlainTiler { uses_winograd }),
            // SAFETY: only `faster_than` makes this set, after detecting its features.
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512Vnni => unsafe {
                match uses_winograd {
                    true => avx512_sums::run::<true>(kernel),
                    false => avx512_sums::run::<false>(kernel),
                }
            },
        }
    }

    /// Rounds one row, each of whose inputs is first multiplied by its factor.
    pub(super) fn round_row(self, row: &[f32], factors: &[[f32; INPUTS]], words: &mut [f32]) {
        match self.set {
            InstructionSet::Plain => plain::round_row(row, factors, words),
            // SAFETY: as in `run`.
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512Vnni => unsafe {
                avx512_rounding::round_row(row, factors, words)
            },
        }
    }

    /// Rounds one group of a panel, each of whose lines is first multiplied by its factor. Each
    /// lane is an output, with a scale of its own.
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    pub(super) fn round_weights(
        self,
        lines: &[impl Line; INPUTS],
        factors: &[f32; INPUTS],
        quads: &mut Quads,
        words: &mut [Lanes; WORDS],
    ) {
        match self.set {
            InstructionSet::Plain => plain::round_weights(lines, factors, words),
            // SAFETY: as in `run`.
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512Vnni => unsafe {
                avx512_rounding::round_weights(lines, factors, quads, words)
            },
        }
    }
}
