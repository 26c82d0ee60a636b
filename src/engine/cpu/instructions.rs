//! Compiles each kernel for each instruction set, and picks among them at run time.
//!
//! Kernels are plain Rust, whose arithmetic the compiler may widen but never reorder, around one
//! loop of fused multiply-adds. So every instruction set gives the same bits.

use super::tile::{Ahead, LANES, Lanes};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instructions(Set);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Set {
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "aarch64")]
    Neon,
}

pub trait Kernel {
    /// Must be `#[inline(always)]`, to be compiled with its caller's instructions.
    fn run(self, tiler: impl Tiler);
}

/// The inner loop. A value of such a type shows that the CPU has its instructions.
pub trait Tiler: Copy {
    /// The most rows whose sums fit in registers.
    const MAX_ROWS: usize;

    /// For each row, the sum over `step` of `inputs[row * stride + step] * weights[step]`.
    fn tile<const ROWS: usize>(
        self,
        inputs: &[f32],
        stride: usize,
        weights: &[Lanes],
        ahead: Ahead,
    ) -> [Lanes; ROWS];
}

macro_rules! tiler {
    ($name:ident, $rows:literal rows, $width:literal wide, $splat:expr, $load:expr, $store:expr, $fma:expr $(, $features:literal)?) => {
        #[derive(Clone, Copy)]
        struct $name;

        impl $name {
            $(#[target_feature(enable = $features)])?
            unsafe fn enter(kernel: impl Kernel) {
                kernel.run(Self);
            }

            $(#[target_feature(enable = $features)])?
            unsafe fn sums<const ROWS: usize>(inputs: &[f32], stride: usize, weights: &[Lanes], ahead: Ahead) -> [Lanes; ROWS] {
                const PARTS: usize = LANES / $width;
                assert!((ROWS - 1) * stride + weights.len() <= inputs.len());
                let mut rows = [inputs.as_ptr(); ROWS];
                for row in 0..ROWS {
                    rows[row] = inputs.as_ptr().wrapping_add(row * stride);
                }
                // Hidden from the optimiser, which would derive each row from the last in the loop.
                let rows = std::hint::black_box(rows);
                let mut sums = [[$splat(0.0); PARTS]; ROWS];
                let mut result = [Lanes::default(); ROWS];
                // SAFETY: the assertion covers the inputs, and each part lies within its lanes.
                unsafe {
                    for step in 0..weights.len() {
                        let weight = &weights[step];
                        prefetch(ahead.start.wrapping_add(step * ahead.pace));
                        for row in 0..ROWS {
                            let input = $splat(*rows[row].wrapping_add(step));
                            for part in 0..PARTS {
                                sums[row][part] = $fma(input, $load(weight.0.as_ptr().add(part * $width)), sums[row][part]);
                            }
                        }
                    }
                    for row in 0..ROWS {
                        for part in 0..PARTS {
                            $store(result[row].0.as_mut_ptr().add(part * $width), sums[row][part]);
                        }
                    }
                }
                result
            }
        }

        impl Tiler for $name {
            const MAX_ROWS: usize = $rows;

            #[inline(always)]
            fn tile<const ROWS: usize>(self, inputs: &[f32], stride: usize, weights: &[Lanes], ahead: Ahead) -> [Lanes; ROWS] {
                // A call that cannot be inlined, so that nothing else competes for its registers.
                let sums: unsafe fn(&[f32], usize, &[Lanes], Ahead) -> [Lanes; ROWS] = Self::sums;
                // SAFETY: only `enter` makes this value.
                unsafe { std::hint::black_box(sums)(inputs, stride, weights, ahead) }
            }
        }
    };
}

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::*;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

/// Asks for a cache line. Any address will do, since nothing is read.
#[inline(always)]
fn prefetch(address: *const u8) {
    // SAFETY: a prefetch never faults, and is part of both baselines.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, preserves_flags, readonly));
    }
}

tiler!(Baseline, 4 rows, 1 wide, f32::from, std::ptr::read, std::ptr::write, f32::mul_add);
#[cfg(target_arch = "x86_64")]
tiler!(Avx2, 6 rows, 8 wide, _mm256_set1_ps, _mm256_load_ps, _mm256_store_ps, _mm256_fmadd_ps, "avx2,fma");
#[cfg(target_arch = "x86_64")]
tiler!(Avx512, 12 rows, 16 wide, _mm512_set1_ps, _mm512_load_ps, _mm512_store_ps, _mm512_fmadd_ps, "avx512f,avx2,fma");
#[cfg(target_arch = "aarch64")]
tiler!(Neon, 6 rows, 4 wide, vdupq_n_f32, vld1q_f32, vst1q_f32, (|a, b, sum| vfmaq_f32(sum, a, b)), "neon");

impl Instructions {
    /// Every set that this CPU has, narrowest first.
    pub fn available() -> Vec<Self> {
        let mut sets = vec![Self(Set::Baseline)];
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            sets.push(Self(Set::Avx2));
            sets.extend(is_x86_feature_detected!("avx512f").then_some(Self(Set::Avx512)));
        }
        #[cfg(target_arch = "aarch64")]
        sets.extend(std::arch::is_aarch64_feature_detected!("neon").then_some(Self(Set::Neon)));
        sets
    }

    pub fn widest() -> Self {
        Self::available()
            .pop()
            .expect("the baseline is always there")
    }

    pub fn run(self, kernel: impl Kernel) {
        // SAFETY: only `available` makes a set, after detecting its features.
        unsafe {
            match self.0 {
                Set::Baseline => Baseline::enter(kernel),
                #[cfg(target_arch = "x86_64")]
                Set::Avx2 => Avx2::enter(kernel),
                #[cfg(target_arch = "x86_64")]
                Set::Avx512 => Avx512::enter(kernel),
                #[cfg(target_arch = "aarch64")]
                Set::Neon => Neon::enter(kernel),
            }
        }
    }
}
