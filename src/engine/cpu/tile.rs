//! Matrix products, as tiles of a few rows by sixteen columns.

use super::instructions::Tiler;
use std::ops::Range;

pub const LANES: usize = 16;

/// One cache line: sixteen neighbouring outputs, or their weights for one input.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f32; LANES]);

impl AsMut<[f32]> for Lanes {
    fn as_mut(&mut self) -> &mut [f32] {
        &mut self.0
    }
}

/// Where a product's results go.
pub trait Output {
    fn put(&mut self, row: usize, panel: usize, sums: &[f32; LANES]);
}

/// Memory that one tile prefetches while it works. It is never read through this pointer.
#[derive(Clone, Copy)]
pub struct Prefetch {
    pub start: *const u8,
    /// How far to advance with each input.
    pub bytes_per_step: usize,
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
pub struct Product<'a> {
    pub inputs: &'a [f32],
    pub rows: usize,
    pub row_stride: usize,
    pub weights: &'a [Lanes],
    pub panels: usize,
    pub panel_stride: usize,
    pub depth: usize,
    pub next_weights: Option<NextWeights>,
}

impl Product<'_> {
    #[inline(always)]
    pub fn run(&self, tiler: impl Tiler, output: &mut impl Output) {
        let row = self.run_tiles::<_, 12>(tiler, 0, output);
        let row = self.run_tiles::<_, 6>(tiler, row, output);
        let row = self.run_tiles::<_, 5>(tiler, row, output);
        let row = self.run_tiles::<_, 4>(tiler, row, output);
        let row = self.run_tiles::<_, 3>(tiler, row, output);
        let row = self.run_tiles::<_, 2>(tiler, row, output);
        self.run_tiles::<_, 1>(tiler, row, output);
    }

    /// Runs as many tiles of this height as fit, and returns the first row that is left.
    #[inline(always)]
    fn run_tiles<T: Tiler, const ROWS: usize>(
        &self,
        tiler: T,
        mut first_row: usize,
        output: &mut impl Output,
    ) -> usize {
        while ROWS <= T::MAX_ROWS && first_row + ROWS <= self.rows {
            let inputs = &self.inputs[first_row * self.row_stride..];
            for panel in 0..self.panels {
                let weights = &self.weights[panel * self.panel_stride..][..self.depth];
                let prefetch = self.prefetch_for(panel, first_row..first_row + ROWS);
                let tile = tiler.tile::<ROWS>(inputs, self.row_stride, weights, prefetch);
                for (row, sums) in tile.iter().enumerate() {
                    output.put(first_row + row, panel, &sums.0);
                }
            }
            first_row += ROWS;
        }
        first_row
    }

    /// A tile that has a third of the rows fetches a third of its panel's successor.
    #[inline(always)]
    fn prefetch_for(&self, panel: usize, rows: Range<usize>) -> Prefetch {
        let Some(next) = self.next_weights else {
            return Prefetch {
                start: self.inputs.as_ptr().cast(),
                bytes_per_step: 0,
            };
        };
        let fetched_by_earlier_rows = self.depth * next.bytes_per_input * rows.start / self.rows;
        Prefetch {
            start: next
                .start
                .wrapping_add(panel * next.bytes_per_panel + fetched_by_earlier_rows),
            bytes_per_step: (next.bytes_per_input * rows.len()).div_ceil(self.rows),
        }
    }
}
