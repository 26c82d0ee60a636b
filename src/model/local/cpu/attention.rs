//! Causal attention over keys and values that are stored ready for the tile kernel.

use super::instructions::{Kernel, Tiler};
use super::math;
use super::tile::{LANES, Lanes, Output, Product};
use crate::model::local::decoder::Config;

/// The keys and values of one sequence, for each layer and key head.
pub struct Past {
    pub layers: Vec<Vec<Head>>,
}

pub struct Head {
    /// Panels of sixteen positions, dimension after dimension within each.
    keys: Vec<Lanes>,
    /// Panels of sixteen dimensions, position after position within each.
    values: Vec<Lanes>,
    capacity: usize,
    width: usize,
}

impl Past {
    pub fn new(config: &Config, capacity: usize) -> Self {
        let empty = |_| Head { keys: Vec::new(), values: Vec::new(), capacity, width: config.head_width };
        Self { layers: (0..config.layers).map(|_| (0..config.kv_heads).map(empty).collect()).collect() }
    }
}

impl Head {
    /// Allocating at the first write puts that work on all threads, and leaves it in the cache.
    fn allocate(&mut self) {
        self.keys.resize(self.capacity.div_ceil(LANES) * self.width, Lanes::default());
        self.values.resize(self.width.div_ceil(LANES) * self.capacity, Lanes::default());
    }

    pub fn store(&mut self, position: usize, key: &[f32], value: &[f32]) {
        self.allocate();
        for (slot, &x) in self.keys[position / LANES * self.width..].iter_mut().zip(key) {
            slot.0[position % LANES] = x;
        }
        for (panel, part) in value.chunks(LANES).enumerate() {
            self.values[panel * self.capacity + position].0[..part.len()].copy_from_slice(part);
        }
    }

    /// Keys past `length` in the last panel come along, and are overwritten before they count.
    pub fn copy_prefix(&mut self, source: &Self, length: usize) {
        self.allocate();
        let keys = length.div_ceil(LANES) * self.width;
        self.keys[..keys].copy_from_slice(&source.keys[..keys]);
        for (to, from) in self.values.chunks_mut(self.capacity).zip(source.values.chunks(source.capacity)) {
            to[..length].copy_from_slice(&from[..length]);
        }
    }
}

/// Attention for a few consecutive tokens of one sequence.
pub struct Attend<'a> {
    pub config: &'a Config,
    pub heads: &'a [Head],
    pub first_position: usize,
    pub queries: &'a [f32],
    pub output: &'a mut [f32],
}

struct Grid {
    cells: Vec<f32>,
    stride: usize,
}

impl Grid {
    fn new(rows: usize, columns: usize) -> Self {
        let stride = columns.next_multiple_of(LANES);
        Self { cells: vec![0.0; rows * stride], stride }
    }
}

impl Output for Grid {
    #[inline(always)]
    fn put(&mut self, row: usize, panel: usize, sums: &[f32; LANES]) {
        self.cells[row * self.stride + panel * LANES..][..LANES].copy_from_slice(sums);
    }
}

impl Kernel for Attend<'_> {
    #[inline(always)]
    fn run(self, tiler: impl Tiler) {
        let (width, token_width) = (self.config.head_width, self.config.query_width());
        // The query heads that share a key head run as neighbouring rows.
        let group = self.config.heads / self.config.kv_heads;
        let tokens = self.queries.len() / token_width;
        let (rows, length) = (tokens * group, self.first_position + tokens);
        let scale = 1.0 / (width as f32).sqrt();
        let (mut gathered, mut totals) = (vec![0.0; rows * width], vec![0.0; rows]);
        let (mut scores, mut mixed) = (Grid::new(rows, length), Grid::new(rows, width));

        for (index, head) in self.heads.iter().enumerate() {
            let place = |row: usize| row / group * token_width + (index * group + row % group) * width;
            for (row, query) in gathered.chunks_exact_mut(width).enumerate() {
                query.iter_mut().zip(&self.queries[place(row)..]).for_each(|(slot, x)| *slot = x * scale);
            }
            Product {
                inputs: &gathered,
                rows,
                row_stride: width,
                weights: &head.keys,
                panels: length.div_ceil(LANES),
                panel_stride: width,
                depth: width,
                upcoming: None,
            }
            .run(tiler, &mut scores);
            for (row, scores) in scores.cells.chunks_exact_mut(scores.stride).enumerate() {
                totals[row] = exponentiate(scores, self.first_position + row / group + 1);
            }
            Product {
                inputs: &scores.cells,
                rows,
                row_stride: scores.stride,
                weights: &head.values,
                panels: width.div_ceil(LANES),
                panel_stride: head.capacity,
                depth: length,
                upcoming: None,
            }
            .run(tiler, &mut mixed);
            for (row, sums) in mixed.cells.chunks_exact(mixed.stride).enumerate() {
                let (slots, share) = (&mut self.output[place(row)..][..width], 1.0 / totals[row]);
                slots.iter_mut().zip(sums).for_each(|(slot, sum)| *slot = sum * share);
            }
        }
    }
}

/// Softmax before its division, and its total. Hidden positions become exact zeros, which leave
/// every sum as it would be without them.
#[inline(always)]
fn exponentiate(scores: &mut [f32], visible: usize) -> f32 {
    scores[visible..].fill(f32::NEG_INFINITY);
    let mut peaks = [f32::NEG_INFINITY; LANES];
    for chunk in scores.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            peaks[lane] = if chunk[lane] > peaks[lane] { chunk[lane] } else { peaks[lane] };
        }
    }
    let peak = peaks.into_iter().fold(f32::NEG_INFINITY, f32::max);
    for chunk in scores.as_chunks_mut::<LANES>().0 {
        for score in chunk {
            *score = math::exp(*score - peak);
        }
    }
    math::sum(scores, |x| x)
}
