//! The inner loop of [`super::draft`], for the instruction sets on which it is faster than f32.

use super::instructions::{Instructions, Kernel};

/// Instructions for 16-bit products that this CPU has.
#[derive(Clone, Copy)]
pub struct DraftInstructions(DraftSet);

#[derive(Clone, Copy)]
enum DraftSet {
    #[cfg(target_arch = "x86_64")]
    Avx2,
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
        if exact.is_avx512() && is_x86_feature_detected!("avx512vnni") {
            return Some(Self(DraftSet::Avx512Vnni));
        }
        // VAES marks Zen 3 and later. Earlier ones have half as many integer multipliers.
        let is_recent = is_x86_feature_detected!("vaes");
        (exact.is_avx2() && is_recent).then_some(Self(DraftSet::Avx2))
    }

    pub fn run(self, kernel: impl Kernel) {
        // SAFETY: only `beside` makes a set, after it and `Instructions` detected its features.
        unsafe {
            match self.0 {
                DraftSet::Avx2 => x86::Avx2::run(kernel),
                DraftSet::Avx512Vnni => x86::Avx512Vnni::run(kernel),
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::super::draft::{GROUP_PAIRS, GROUP_WORDS};
    use super::super::instructions::{Kernel, Tiler, prefetch_line};
    use super::super::tile::{LANES, Lanes, Line, Operands};
    use std::arch::x86_64::*;
    use std::hint::black_box;

    /// Defines a [`Tiler`] from the operations of a vector of `vector_width` 32-bit values.
    macro_rules! define_draft_tiler {
        (
            name: $name:ident,
            features: $features:literal,
            max_sums: $max_sums:literal,
            vector_width: $width:literal,
            splat_word: $splat_word:expr,
            load_words: $load_words:expr,
            add_pair_products: $add_pair_products:expr,
            to_floats: $to_floats:expr,
            splat: $splat:expr,
            load: $load:expr,
            store: $store:expr,
            multiply: $multiply:expr,
            multiply_add: $multiply_add:expr,
        ) => {
            #[derive(Clone, Copy)]
            pub struct $name(());

            impl $name {
                /// # Safety
                /// The CPU must have this tiler's features.
                #[target_feature(enable = $features)]
                pub unsafe fn run(kernel: impl Kernel) {
                    kernel.run(Self(()));
                }

                /// # Safety
                /// The CPU must have this tiler's features.
                #[target_feature(enable = $features)]
                unsafe fn sum_tile<Weights: Line, const ROWS: usize, const PANELS: usize>(
                    operands: &Operands<Weights, ROWS, PANELS>,
                ) -> [[Lanes; PANELS]; ROWS] {
                    const VECTORS: usize = LANES / $width;
                    let Operands {
                        rows,
                        panels,
                        prefetches,
                    } = operands;
                    let group_count = operands.depth() / GROUP_WORDS;
                    let mut tile = [[Lanes::default(); PANELS]; ROWS];
                    // Kept in memory, since the integer sums need every register.
                    let totals = black_box(&mut tile);
                    // SAFETY: `depth` checked the lengths, and each vector lies within its aligned
                    // lanes.
                    unsafe {
                        for group in 0..group_count {
                            let scale_step = group * GROUP_WORDS + GROUP_PAIRS;
                            let mut sums = [[[$splat_word(0); VECTORS]; PANELS]; ROWS];
                            for step in group * GROUP_WORDS..scale_step {
                                let mut lines = [Lanes::default(); PANELS];
                                for panel in 0..PANELS {
                                    lines[panel] = panels[panel].get_unchecked(step).to_f32();
                                    let ahead = step * prefetches[0].bytes_per_step;
                                    prefetch_line(prefetches[panel].start.wrapping_add(ahead));
                                }
                                for row in 0..ROWS {
                                    let word = rows[row].get_unchecked(step).to_bits();
                                    let inputs = $splat_word(word as i32);
                                    for panel in 0..PANELS {
                                        for vector in 0..VECTORS {
                                            let words =
                                                lines[panel].0.as_ptr().add(vector * $width);
                                            let weights = $load_words(words.cast());
                                            let sum = &mut sums[row][panel][vector];
                                            *sum = $add_pair_products(*sum, inputs, weights);
                                        }
                                    }
                                }
                            }
                            for panel in 0..PANELS {
                                let scales = panels[panel].get_unchecked(scale_step).to_f32();
                                for vector in 0..VECTORS {
                                    let of_weights = $load(scales.0.as_ptr().add(vector * $width));
                                    for row in 0..ROWS {
                                        let of_row = $splat(*rows[row].get_unchecked(scale_step));
                                        let scale = $multiply(of_row, of_weights);
                                        let sum = $to_floats(sums[row][panel][vector]);
                                        let total =
                                            totals[row][panel].0.as_mut_ptr().add(vector * $width);
                                        $store(total, $multiply_add(sum, scale, $load(total)));
                                    }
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
                    // A call that cannot be inlined, so that nothing competes for its registers.
                    let sum_tile: unsafe fn(&Operands<Weights, ROWS, PANELS>) -> _ = Self::sum_tile;
                    // SAFETY: only `run` makes this value, so the CPU has the features.
                    unsafe { black_box(sum_tile)(operands) }
                }
            }
        };
    }

    define_draft_tiler! {
        name: Avx2,
        features: "avx2,fma",
        max_sums: 6,
        vector_width: 8,
        splat_word: _mm256_set1_epi32,
        load_words: _mm256_load_si256,
        add_pair_products: (|sum, a, b| _mm256_add_epi32(sum, _mm256_madd_epi16(a, b))),
        to_floats: _mm256_cvtepi32_ps,
        splat: _mm256_set1_ps,
        load: _mm256_load_ps,
        store: _mm256_store_ps,
        multiply: _mm256_mul_ps,
        multiply_add: _mm256_fmadd_ps,
    }

    define_draft_tiler! {
        name: Avx512Vnni,
        features: "avx512f,avx512vnni,avx2,fma",
        max_sums: 24,
        vector_width: 16,
        splat_word: _mm512_set1_epi32,
        load_words: _mm512_load_si512,
        add_pair_products: _mm512_dpwssd_epi32,
        to_floats: _mm512_cvtepi32_ps,
        splat: _mm512_set1_ps,
        load: _mm512_load_ps,
        store: _mm512_store_ps,
        multiply: _mm512_mul_ps,
        multiply_add: _mm512_fmadd_ps,
    }
}
