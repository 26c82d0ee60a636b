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

/// Memory that a tile fetches while it works: `pace` bytes from `start` with each input.
#[derive(Clone, Copy)]
pub struct Ahead {
    pub start: *const u8,
    pub pace: usize,
}

/// The stored weights of the next product. Fetching them during this one hides the wait for
/// memory, which with few rows is as long as the arithmetic.
#[derive(Clone, Copy)]
pub struct Upcoming {
    pub start: *const u8,
    pub panel_bytes: usize,
    pub input_bytes: usize,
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
    pub upcoming: Option<Upcoming>,
}

impl Product<'_> {
    #[inline(always)]
    pub fn run(&self, tiler: impl Tiler, output: &mut impl Output) {
        let row = self.tiles::<_, 12>(tiler, 0, output);
        let row = self.tiles::<_, 6>(tiler, row, output);
        let row = self.tiles::<_, 5>(tiler, row, output);
        let row = self.tiles::<_, 4>(tiler, row, output);
        let row = self.tiles::<_, 3>(tiler, row, output);
        let row = self.tiles::<_, 2>(tiler, row, output);
        self.tiles::<_, 1>(tiler, row, output);
    }

    /// Takes as many tiles of this height as fit, and returns the first row that is left.
    #[inline(always)]
    fn tiles<T: Tiler, const ROWS: usize>(
        &self,
        tiler: T,
        mut first: usize,
        output: &mut impl Output,
    ) -> usize {
        while ROWS <= T::MAX_ROWS && first + ROWS <= self.rows {
            let inputs = &self.inputs[first * self.row_stride..];
            for panel in 0..self.panels {
                let weights = &self.weights[panel * self.panel_stride..][..self.depth];
                let ahead = self.share_of_upcoming(panel, first..first + ROWS);
                for (row, sums) in tiler
                    .tile::<ROWS>(inputs, self.row_stride, weights, ahead)
                    .iter()
                    .enumerate()
                {
                    output.put(first + row, panel, &sums.0);
                }
            }
            first += ROWS;
        }
        first
    }

    /// Each tile fetches as large a part of its panel's successor as it has of the rows.
    #[inline(always)]
    fn share_of_upcoming(&self, panel: usize, rows: Range<usize>) -> Ahead {
        let Some(Upcoming {
            start,
            panel_bytes,
            input_bytes,
        }) = self.upcoming
        else {
            return Ahead {
                start: self.inputs.as_ptr().cast(),
                pace: 0,
            };
        };
        Ahead {
            start: start.wrapping_add(
                panel * panel_bytes + self.depth * input_bytes * rows.start / self.rows,
            ),
            pace: (input_bytes * rows.len()).div_ceil(self.rows),
        }
    }
}
