//! The inner loop of [`super::draft`]. Only with AVX-512 VNNI does it gain enough over f32.

use super::instructions::{Instructions, Kernel};

/// Instructions for 16-bit products that this CPU has.
#[derive(Clone, Copy)]
pub struct DraftInstructions(DraftSet);

#[derive(Clone, Copy)]
enum DraftSet {
    #[cfg(target_arch = "x86_64")]
    Avx512Vnni,
}

#[cfg(not(target_arch = "x86_64"))]
impl DraftInstructions {
    pub fn beside(_exact: Instructions) -> Option<Self> {
        None
    }

    pub fn run(self, _kernel: impl Kernel) {
        match self.0 {}
    }
}

#[cfg(target_arch = "x86_64")]
impl DraftInstructions {
    pub fn beside(exact: Instructions) -> Option<Self> {
        let has_features = exact.is_avx512() && is_x86_feature_detected!("avx512vnni");
        has_features.then_some(Self(DraftSet::Avx512Vnni))
    }

    pub fn run(self, kernel: impl Kernel) {
        match self.0 {
            // SAFETY: only `beside` makes a set, after it and `Instructions` detected its features.
            DraftSet::Avx512Vnni => unsafe { x86::run(kernel) },
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::super::draft::{GROUP_PAIRS, GROUP_WORDS};
    use super::super::instructions::{Kernel, Tiler, prefetch_line};
    use super::super::tile::{Lanes, Line, Operands};
    use std::arch::x86_64::*;
    use std::hint::black_box;

    #[derive(Clone, Copy)]
    struct Avx512Vnni;

    /// # Safety
    /// The CPU must have these features.
    #[target_feature(enable = "avx512f,avx512vnni,avx2,fma")]
    pub unsafe fn run(kernel: impl Kernel) {
        kernel.run(Avx512Vnni);
    }

    impl Tiler for Avx512Vnni {
        const MAX_SUMS: usize = 24;

        #[inline(always)]
        fn tile<Weights: Line, const ROWS: usize, const PANELS: usize>(
            self,
            operands: &Operands<Weights, ROWS, PANELS>,
        ) -> [[Lanes; PANELS]; ROWS] {
            // A call that cannot be inlined, so that nothing else competes for its registers.
            let sum_tile: unsafe fn(&Operands<Weights, ROWS, PANELS>) -> _ = sum_tile;
            // SAFETY: only `run` makes this value, so the CPU has the features.
            unsafe { black_box(sum_tile)(operands) }
        }
    }

    /// # Safety
    /// The CPU must have these features.
    #[target_feature(enable = "avx512f,avx512vnni,avx2,fma")]
    // Plain indices keep the sums in registers.
    #[allow(clippy::needless_range_loop)]
    unsafe fn sum_tile<Weights: Line, const ROWS: usize, const PANELS: usize>(
        operands: &Operands<Weights, ROWS, PANELS>,
    ) -> [[Lanes; PANELS]; ROWS] {
        let Operands {
            rows,
            panels,
            prefetches,
        } = operands;
        let group_count = operands.depth() / GROUP_WORDS;
        let mut tile = [[Lanes::default(); PANELS]; ROWS];
        // SAFETY: `depth` checked the lengths, and each vector is one aligned `Lanes`.
        unsafe {
            for group in 0..group_count {
                let scale_step = group * GROUP_WORDS + GROUP_PAIRS;
                let mut sums = [[_mm512_setzero_si512(); PANELS]; ROWS];
                for step in group * GROUP_WORDS..scale_step {
                    let mut weights = [_mm512_setzero_si512(); PANELS];
                    for panel in 0..PANELS {
                        let words = panels[panel].get_unchecked(step).to_f32();
                        weights[panel] = _mm512_load_si512(words.0.as_ptr().cast());
                        let ahead = step.wrapping_mul(prefetches[0].bytes_per_step);
                        prefetch_line(prefetches[panel].start.wrapping_add(ahead));
                    }
                    for row in 0..ROWS {
                        let word = rows[row].get_unchecked(step).to_bits();
                        let inputs = _mm512_set1_epi32(word as i32);
                        for panel in 0..PANELS {
                            let sum = &mut sums[row][panel];
                            *sum = _mm512_dpwssd_epi32(*sum, inputs, weights[panel]);
                        }
                    }
                }
                // Hidden anew for each group. Otherwise the optimiser holds the totals in the
                // registers that the sums need, and stores each of them twice.
                let totals = black_box(&mut tile);
                for panel in 0..PANELS {
                    let scales = panels[panel].get_unchecked(scale_step).to_f32();
                    let of_weights = _mm512_load_ps(scales.0.as_ptr());
                    for row in 0..ROWS {
                        let of_row = _mm512_set1_ps(*rows[row].get_unchecked(scale_step));
                        let scale = _mm512_mul_ps(of_row, of_weights);
                        let sum = _mm512_cvtepi32_ps(sums[row][panel]);
                        let total = totals[row][panel].0.as_mut_ptr();
                        _mm512_store_ps(total, _mm512_fmadd_ps(sum, scale, _mm512_load_ps(total)));
                    }
                }
            }
        }
        tile
    }
}
