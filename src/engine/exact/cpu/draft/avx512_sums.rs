//! The inner loop of the draft, with AVX-512 VNNI.

use super::group::{CORRECTION_WORD, SCALE_WORD, WORDS};
use crate::engine::exact::cpu::instructions::{Kernel, Tiler, prefetch_line};
use crate::engine::exact::cpu::lanes::{Lanes, Line, Operands};
use std::arch::x86_64::*;
use std::hint::black_box;

const WORD_PAIRS: usize = SCALE_WORD / 2;

#[derive(Clone, Copy)]
struct Avx512Vnni<const WINOGRAD: bool>;

/// # Safety
/// The CPU must have these features.
#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx2,fma")]
pub unsafe fn run<const WINOGRAD: bool>(kernel: impl Kernel) {
    kernel.run(Avx512Vnni::<WINOGRAD>);
}

impl<const WINOGRAD: bool> Tiler for Avx512Vnni<WINOGRAD> {
    /// The other 11 registers hold two words of a row and of each panel, and two of their sums.
    const MAX_SUMS: usize = 21;
    const MAX_ROWS: usize = 7;

    #[inline(always)]
    fn tile<Weights: Line, const ROWS: usize, const PANELS: usize>(
        self,
        operands: &Operands<Weights, ROWS, PANELS>,
    ) -> [[Lanes; PANELS]; ROWS] {
        let mut totals = [[Lanes::default(); PANELS]; ROWS];
        // A call that cannot be inlined, so that nothing else competes for its registers.
        let sum_tile: unsafe fn(&Operands<Weights, ROWS, PANELS>, &mut _) =
            sum_tile::<_, ROWS, PANELS, WINOGRAD>;
        // SAFETY: only `run` makes this value, so the CPU has the features.
        unsafe { black_box(sum_tile)(operands, &mut totals) };
        totals
    }
}

/// # Safety
/// The CPU must have these features.
#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx2,fma")]
// Plain indices keep the sums in registers.
#[allow(clippy::needless_range_loop)]
unsafe fn sum_tile<Weights: Line, const ROWS: usize, const PANELS: usize, const WINOGRAD: bool>(
    operands: &Operands<Weights, ROWS, PANELS>,
    totals: &mut [[Lanes; PANELS]; ROWS],
) {
    let Operands {
        rows,
        panels,
        prefetches,
    } = operands;
    // Steps are worked out with wrapping arithmetic, since checks for overflow would slow the loop.
    let group_count = operands.depth() / WORDS;
    // SAFETY: `depth` checked the lengths, and every step lies in one of the whole groups.
    let inputs_at = |row: usize, step: usize| unsafe {
        _mm512_set1_epi32(rows[row].get_unchecked(step).to_bits() as i32)
    };
    // SAFETY: the same, and a vector is one aligned `Lanes`.
    let weights_at = |panel: usize, step: usize| unsafe {
        _mm512_load_si512(panels[panel].get_unchecked(step).to_f32().0.as_ptr().cast())
    };

    // The next tile's rows follow these in memory.
    let mut next_rows = rows[ROWS - 1].as_ptr_range().end.cast::<u8>();
    let next_rows_bytes_per_pair = (ROWS * WORDS * size_of::<f32>()).div_ceil(WORD_PAIRS);
    for start in (0..group_count).map(|group| group.wrapping_mul(WORDS)) {
        let mut sums = [[_mm512_setzero_si512(); PANELS]; ROWS];
        if WINOGRAD {
            for row in 0..ROWS {
                for panel in 0..PANELS {
                    let step = start.wrapping_add(CORRECTION_WORD);
                    sums[row][panel] =
                        _mm512_add_epi32(inputs_at(row, step), weights_at(panel, step));
                }
            }
        }
        // Hidden from the optimiser, which would unroll the loop and run out of registers.
        for pair in 0..black_box(WORD_PAIRS) {
            let first = start.wrapping_add(pair.wrapping_mul(2));
            let second = first.wrapping_add(1);
            prefetch_line(next_rows);
            next_rows = next_rows.wrapping_add(next_rows_bytes_per_pair);
            let mut weights = [[_mm512_setzero_si512(); 2]; PANELS];
            for panel in 0..PANELS {
                weights[panel] = [weights_at(panel, first), weights_at(panel, second)];
                let ahead = first.wrapping_mul(prefetches[0].bytes_per_step);
                prefetch_line(prefetches[panel].start.wrapping_add(ahead));
            }
            for row in 0..ROWS {
                let [x1, x2] = [inputs_at(row, first), inputs_at(row, second)];
                for panel in 0..PANELS {
                    let [w1, w2] = weights[panel];
                    let sum = sums[row][panel];
                    sums[row][panel] = if WINOGRAD {
                        // (x1 + w2)(x2 + w1) = x1 w1 + x2 w2 + x1 x2 + w1 w2. The corrections
                        // take away the last two. A sum may wrap on its way to its true value.
                        _mm512_dpwssd_epi32(sum, _mm512_add_epi16(x1, w2), _mm512_add_epi16(x2, w1))
                    } else {
                        _mm512_dpwssd_epi32(_mm512_dpwssd_epi32(sum, x1, w1), x2, w2)
                    };
                }
            }
        }
        // Hidden anew for each group. Otherwise the optimiser holds the totals in the
        // registers that the sums need, and stores each of them twice.
        let totals = black_box(&mut *totals);
        let step = start.wrapping_add(SCALE_WORD);
        for panel in 0..PANELS {
            let of_weights = _mm512_castsi512_ps(weights_at(panel, step));
            for row in 0..ROWS {
                let of_row = _mm512_castsi512_ps(inputs_at(row, step));
                let scale = _mm512_mul_ps(of_row, of_weights);
                let sum = _mm512_cvtepi32_ps(sums[row][panel]);
                let total = totals[row][panel].0.as_mut_ptr();
                // SAFETY: a vector is one aligned `Lanes`.
                unsafe {
                    _mm512_store_ps(total, _mm512_fmadd_ps(sum, scale, _mm512_load_ps(total)))
                };
            }
        }
    }
}
