//! Matrix products, as tiles of a few rows by a few panels of sixteen columns.

use super::instructions::Tiler;
use super::lanes::{Lanes, Line, Operands, Prefetch};
use std::hint::black_box;
use std::ops::Range;

/// Where a product's results go.
pub trait Output {
    /// Says where sums will soon be put, so that their memory can be fetched meanwhile.
    #[inline(always)]
    fn prepare(&mut self, _row: usize, _panels: Range<usize>) {}

    fn put<const PANELS: usize>(&mut self, row: usize, first_panel: usize, sums: &[Lanes; PANELS]);
}

/// The stored weights of the next product. Fetching them during this one hides the wait for memory,
/// which with few rows is as long as the arithmetic.
#[derive(Clone, Copy)]
pub struct NextWeights {
    pub start: *const u8,
    pub bytes_per_panel: usize,
    pub bytes_per_input: usize,
}

/// Rows of `depth` inputs times panels of `depth` weights.
///
/// Each result is one chain of fused multiply-adds in input order, whatever tile it falls in.
pub struct Product<'a, Weights = Lanes> {
    pub inputs: &'a [f32],
    pub rows: usize,
    pub row_stride: usize,
    pub weights: &'a [Weights],
    pub panels: usize,
    pub panel_stride: usize,
    pub depth: usize,
    pub next_weights: Option<NextWeights>,
}

impl<Weights: Line> Product<'_, Weights> {
    #[inline(always)]
    pub fn run(&self, tiler: impl Tiler, output: &mut impl Output) {
        let row = self.run_rows::<_, 8>(tiler, 0, output);
        let row = self.run_rows::<_, 7>(tiler, row, output);
        let row = self.run_rows::<_, 6>(tiler, row, output);
        let row = self.run_rows::<_, 4>(tiler, row, output);
        let row = self.run_rows::<_, 3>(tiler, row, output);
        let row = self.run_rows::<_, 2>(tiler, row, output);
        self.run_rows::<_, 1>(tiler, row, output);
    }

    /// Runs as many tiles of this height as fit, and returns the first row that is left.
    #[inline(always)]
    fn run_rows<T: Tiler, const ROWS: usize>(
        &self,
        tiler: T,
        mut row: usize,
        output: &mut impl Output,
    ) -> usize {
        while ROWS <= T::MAX_ROWS && row + ROWS <= self.rows {
            let panel = self.run_tiles::<_, ROWS, 3>(tiler, row, 0, output);
            let panel = self.run_tiles::<_, ROWS, 2>(tiler, row, panel, output);
            self.run_tiles::<_, ROWS, 1>(tiler, row, panel, output);
            row += ROWS;
        }
        row
    }

    /// Runs as many tiles of this width as fit, and returns the first panel that is left.
    #[inline(always)]
    fn run_tiles<T: Tiler, const ROWS: usize, const PANELS: usize>(
        &self,
        tiler: T,
        first_row: usize,
        mut first_panel: usize,
        output: &mut impl Output,
    ) -> usize {
        while const { ROWS * PANELS <= T::MAX_SUMS } && first_panel + PANELS <= self.panels {
            let mut operands = Operands {
                rows: [&[]; ROWS],
                panels: [&[]; PANELS],
                prefetches: [Prefetch::nothing(self.inputs); PANELS],
            };
            for (row, inputs) in (first_row..).zip(&mut operands.rows) {
                *inputs = &self.inputs[row * self.row_stride..][..self.depth];
            }
            // Hidden from the optimiser, which is slow to unroll these loops for every shape.
            let rows = first_row..first_row + black_box(ROWS);
            for row in rows.clone() {
                output.prepare(row, first_panel..first_panel + PANELS);
            }
            for index in 0..PANELS {
                let panel = first_panel + index;
                operands.panels[index] = &self.weights[panel * self.panel_stride..][..self.depth];
                if let Some(next) = self.next_weights {
                    let rows = first_row..first_row + ROWS;
                    operands.prefetches[index] = self.prefetch_for(next, panel, rows);
                }
            }
            for (row, sums) in rows.zip(&tiler.tile(&operands)) {
                output.put(row, first_panel, sums);
            }
            first_panel += PANELS;
        }
        first_panel
    }

    /// A tile that has a third of the rows fetches a third of its panel's successor.
    #[inline(always)]
    fn prefetch_for(&self, next: NextWeights, panel: usize, rows: Range<usize>) -> Prefetch {
        let fetched_by_earlier_rows = self.depth * next.bytes_per_input * rows.start / self.rows;
        Prefetch {
            start: next
                .start
                .wrapping_add(panel * next.bytes_per_panel + fetched_by_earlier_rows),
            bytes_per_step: (next.bytes_per_input * rows.len()).div_ceil(self.rows),
        }
    }
}
