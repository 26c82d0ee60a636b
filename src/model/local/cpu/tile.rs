//! Matrix products, as tiles of a few rows by sixteen columns.

use super::instructions::Tiler;

pub const LANES: usize = 16;

/// One cache line: sixteen neighbouring outputs, or their weights for one input.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Lanes(pub [f32; LANES]);

/// Where a product's results go.
pub trait Output {
    fn put(&mut self, row: usize, panel: usize, sums: &[f32; LANES]);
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
    fn tiles<T: Tiler, const ROWS: usize>(&self, tiler: T, mut first: usize, output: &mut impl Output) -> usize {
        while ROWS <= T::MAX_ROWS && first + ROWS <= self.rows {
            let inputs = &self.inputs[first * self.row_stride..];
            for panel in 0..self.panels {
                let weights = &self.weights[panel * self.panel_stride..][..self.depth];
                for (row, sums) in tiler.tile::<ROWS>(inputs, self.row_stride, weights).iter().enumerate() {
                    output.put(first + row, panel, &sums.0);
                }
            }
            first += ROWS;
        }
        first
    }
}
