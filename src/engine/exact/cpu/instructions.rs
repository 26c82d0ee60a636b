//! Compiles each kernel for each instruction set, and picks among them at run time.
//!
//! Kernels are plain Rust, whose arithmetic the compiler may vectorise but never reorder, around
//! one loop of fused multiply-adds. So every instruction set gives the same bits.

use super::lanes::{LANES, Lanes, Line, Operands};
#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::*;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
use std::hint::black_box;

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instructions(InstructionSet);

#[derive(Clone, Copy, Debug, PartialEq)]
enum InstructionSet {
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "aarch64")]
    Neon,
}

impl Instructions {
    /// Every set that this CPU has, narrowest first.
    pub fn available() -> Vec<Self> {
        let mut sets = vec![Self(InstructionSet::Baseline)];
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            sets.push(Self(InstructionSet::Avx2));
            if is_x86_feature_detected!("avx512f") {
                sets.push(Self(InstructionSet::Avx512));
            }
        }
        #[cfg(target_arch = "aarch64")]
        if std::arch::is_aarch64_feature_detected!("neon") {
            sets.push(Self(InstructionSet::Neon));
        }
        sets
    }

    pub fn widest() -> Self {
        Self::available()
            .pop()
            .expect("the baseline is always there")
    }

    #[cfg(target_arch = "x86_64")]
    pub(super) fn is_avx512(self) -> bool {
        self.0 == InstructionSet::Avx512
    }

    pub fn run(self, kernel: impl Kernel) {
        // SAFETY: only `available` makes a set, after detecting its features.
        unsafe {
            match self.0 {
                InstructionSet::Baseline => Baseline::run(kernel),
                #[cfg(target_arch = "x86_64")]
                InstructionSet::Avx2 => Avx2::run(kernel),
                #[cfg(target_arch = "x86_64")]
                InstructionSet::Avx512 => Avx512::run(kernel),
                #[cfg(target_arch = "aarch64")]
                InstructionSet::Neon => Neon::run(kernel),
            }
        }
    }
}

pub trait Kernel {
    /// Must be `#[inline(always)]`, to be compiled with its caller's instructions.
    fn run(self, tiler: impl Tiler);
}

/// The inner loop. A value of such a type shows that the CPU has its instructions.
pub trait Tiler: Copy {
    /// How many [`Lanes`] of sums fit in registers.
    const MAX_SUMS: usize;
    /// The height of its best tile.
    const MAX_ROWS: usize = Self::MAX_SUMS;

    /// For each row and panel, the sum over `step` of `row[step] * panel[step]`.
    fn tile<Weights: Line, const ROWS: usize, const PANELS: usize>(
        self,
        operands: &Operands<Weights, ROWS, PANELS>,
    ) -> [[Lanes; PANELS]; ROWS];
}

/// Defines a [`Tiler`] from the four operations of a vector of `vector_width` floats.
macro_rules! define_tiler {
    (
        name: $name:ident,
        $(features: $features:literal,)?
        max_sums: $max_sums:literal,
        vector_width: $width:literal,
        splat: $splat:expr,
        load: $load:expr,
        store: $store:expr,
        multiply_add: $multiply_add:expr,
    ) => {
        #[derive(Clone, Copy)]
        struct $name;

        impl $name {
            /// # Safety
            /// The CPU must have this tiler's features.
            $(#[target_feature(enable = $features)])?
            unsafe fn run(kernel: impl Kernel) {
                kernel.run(Self);
            }

            /// # Safety
            /// The CPU must have this tiler's features.
            $(#[target_feature(enable = $features)])?
            unsafe fn sum_tile<Weights: Line, const ROWS: usize, const PANELS: usize>(
                operands: &Operands<Weights, ROWS, PANELS>,
            ) -> [[Lanes; PANELS]; ROWS] {
                const VECTORS: usize = LANES / $width;
                let Operands { rows, panels, prefetches } = operands;
                let depth = operands.depth();
                let mut sums = [[[$splat(0.0_f32); VECTORS]; PANELS]; ROWS];
                let mut tile = [[Lanes::default(); PANELS]; ROWS];
                // SAFETY: `depth` checked the lengths, and each vector lies within its aligned
                // lanes.
                unsafe {
                    for step in 0..depth {
                        let mut lines = [Lanes::default(); PANELS];
                        for panel in 0..PANELS {
                            lines[panel] = panels[panel].get_unchecked(step).to_f32();
                            let ahead = step.wrapping_mul(prefetches[0].bytes_per_step);
                            prefetch_line(prefetches[panel].start.wrapping_add(ahead));
                        }
                        for row in 0..ROWS {
                            let input = $splat(*rows[row].get_unchecked(step));
                            for panel in 0..PANELS {
                                for vector in 0..VECTORS {
                                    let line = lines[panel].0.as_ptr();
                                    let weight = $load(line.add(vector * $width));
                                    let sum = &mut sums[row][panel][vector];
                                    *sum = $multiply_add(input, weight, *sum);
                                }
                            }
                        }
                    }
                    for row in 0..ROWS {
                        for panel in 0..PANELS {
                            for vector in 0..VECTORS {
                                let slots = tile[row][panel].0.as_mut_ptr().add(vector * $width);
                                $store(slots, sums[row][panel][vector]);
                            }
                        }
                    }
                }
                tile
            }
        }

        impl Tiler for $name {
            const MAX_SUMS: usize = $max_sums;

            #[inline(always)]
            fn tile<Weights: Line, const ROWS: usize, const PANELS: usize>(
                self,
                operands: &Operands<Weights, ROWS, PANELS>,
            ) -> [[Lanes; PANELS]; ROWS] {
                // A call that cannot be inlined, so that nothing else competes for its registers.
                let sum_tile: unsafe fn(&Operands<Weights, ROWS, PANELS>) -> _ = Self::sum_tile;
                // SAFETY: only `run` makes this value, so the CPU has the features.
                unsafe { black_box(sum_tile)(operands) }
            }
        }
    };
}

define_tiler! {
    name: Baseline,
    max_sums: 4,
    vector_width: 1,
    splat: f32::from,
    load: std::ptr::read,
    store: std::ptr::write,
    multiply_add: f32::mul_add,
}

#[cfg(target_arch = "x86_64")]
define_tiler! {
    name: Avx2,
    features: "avx2,fma",
    max_sums: 6,
    vector_width: 8,
    splat: _mm256_set1_ps,
    load: _mm256_load_ps,
    store: _mm256_store_ps,
    multiply_add: _mm256_fmadd_ps,
}

#[cfg(target_arch = "x86_64")]
define_tiler! {
    name: Avx512,
    features: "avx512f,avx2,fma",
    max_sums: 24,
    vector_width: 16,
    splat: _mm512_set1_ps,
    load: _mm512_load_ps,
    store: _mm512_store_ps,
    multiply_add: _mm512_fmadd_ps,
}

#[cfg(target_arch = "aarch64")]
define_tiler! {
    name: Neon,
    features: "neon",
    max_sums: 6,
    vector_width: 4,
    splat: vdupq_n_f32,
    load: vld1q_f32,
    store: vst1q_f32,
    multiply_add: (|a, b, sum| vfmaq_f32(sum, a, b)),
}

/// Asks for a cache line. Any address will do, since nothing is read.
#[inline(always)]
pub fn prefetch_line(address: *const u8) {
    // SAFETY: a prefetch never faults, and is part of both baselines.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!(
            "prfm pldl2keep, [{}]",
            in(reg) address,
            options(nostack, preserves_flags, readonly),
        );
    }
}

/// Fetches a line that is about to be written. One that was fetched only for reading would have to
/// be taken from the other cores' caches a second time.
#[inline(always)]
pub fn prefetch_line_to_write(address: *const u8) {
    // SAFETY: a prefetch never faults, and an x86-64 CPU that lacks this one skips it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    prefetch_line(address);
}
