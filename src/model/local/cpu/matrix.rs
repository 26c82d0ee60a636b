//! Weights, packed for the tile kernel in the checkpoint's own precision, and their products.

use super::instructions::{Instructions, Kernel, Tiler};
use super::rows::Rows;
use super::tile::{LANES, Lanes, Output, Product};
use anyhow::Result;
use candle_core::{DType, Tensor, WithDType};
use half::{bf16, f16};
use rayon::prelude::*;
use std::cell::RefCell;
use std::ops::Range;

/// Inputs are summed in blocks of at most this many. Changing it changes the last bits.
const MAX_DEPTH: usize = 768;
/// The most panels that are widened to f32 together. With `MAX_DEPTH`, they fit a level 2 cache.
const BLOCK_PANELS: usize = 6;

pub struct Matrix {
    pub outputs: usize,
    pub inputs: usize,
    /// Panel after panel of sixteen outputs, input after input within each.
    packed: Packed,
}

enum Packed {
    F32(Vec<[f32; LANES]>),
    F16(Vec<[f16; LANES]>),
    Bf16(Vec<[bf16; LANES]>),
}

fn pack<T: WithDType + Default>(tensor: Tensor, inputs: usize) -> Result<Vec<[T; LANES]>> {
    let values = tensor.flatten_all()?.to_vec1::<T>()?;
    drop(tensor);
    let mut packed = vec![[T::default(); LANES]; values.len().div_ceil(LANES * inputs) * inputs];
    packed.par_chunks_mut(inputs).zip(values.par_chunks(LANES * inputs)).for_each(|(panel, rows)| {
        for (lane, row) in rows.chunks(inputs).enumerate() {
            panel.iter_mut().zip(row).for_each(|(slot, &value)| slot[lane] = value);
        }
    });
    Ok(packed)
}

impl Matrix {
    pub fn new(tensor: Tensor) -> Result<Self> {
        let (outputs, inputs) = tensor.dims2()?;
        let packed = match tensor.dtype() {
            DType::F16 => Packed::F16(pack(tensor, inputs)?),
            DType::BF16 => Packed::Bf16(pack(tensor, inputs)?),
            _ => Packed::F32(pack(tensor, inputs)?),
        };
        Ok(Self { outputs, inputs, packed })
    }

    pub fn row(&self, output: usize) -> impl Iterator<Item = f32> {
        let (first, lane) = (output / LANES * self.inputs, output % LANES);
        (first..first + self.inputs).map(move |at| match &self.packed {
            Packed::F32(packed) => packed[at][lane],
            Packed::F16(packed) => packed[at][lane].to_f32(),
            Packed::Bf16(packed) => packed[at][lane].to_f32(),
        })
    }

    #[inline(always)]
    fn widen(&self, first: usize, wide: &mut [Lanes]) {
        #[inline(always)]
        fn each<T: Copy>(packed: &[[T; LANES]], wide: &mut [Lanes], convert: impl Fn(T) -> f32) {
            // SAFETY: `Lanes` is exactly sixteen floats. One flat loop vectorises best.
            let flat = unsafe { std::slice::from_raw_parts_mut(wide.as_mut_ptr().cast(), wide.len() * LANES) };
            for (slot, &value) in flat.iter_mut().zip(packed.as_flattened()) {
                *slot = convert(value);
            }
        }
        match &self.packed {
            Packed::F32(packed) => each(&packed[first..], wide, |value| value),
            Packed::F16(packed) => each(&packed[first..], wide, widen_f16),
            Packed::Bf16(packed) => each(&packed[first..], wide, |v| f32::from_bits(u32::from(v.to_bits()) << 16)),
        }
    }

    /// `rows` times the transposed matrix, plus `bias`, added to `onto` if that is given.
    pub fn project(&self, set: Instructions, rows: &Rows, bias: Option<&[f32]>, onto: Option<Rows>) -> Rows {
        assert_eq!(rows.width, self.inputs);
        let adds = onto.is_some();
        let mut result = onto.unwrap_or_else(|| Rows::stale(rows.count(), self.outputs));
        assert_eq!((result.count(), result.width), (rows.count(), self.outputs));
        let target = Target(result.as_mut_ptr());
        let panels = self.outputs.div_ceil(LANES);
        let blocks = panels.div_ceil(BLOCK_PANELS).next_multiple_of(rayon::current_num_threads()).min(panels);
        (0..blocks).into_par_iter().with_max_len(1).for_each(|block| {
            let panels = block * panels / blocks..(block + 1) * panels / blocks;
            WIDE.with_borrow_mut(|wide| {
                set.run(Block { matrix: self, rows, bias, adds, panels, target: &target, wide });
            });
        });
        result
    }
}

/// Exact, and unlike `half`'s conversion it vectorises inside a kernel.
#[inline(always)]
fn widen_f16(value: f16) -> f32 {
    let bits = u32::from(value.to_bits());
    let (sign, magnitude) = ((bits & 0x8000) << 16, bits & 0x7fff);
    let subnormal = (magnitude as i32 as f32 * (1.0 / 16_777_216.0)).to_bits();
    let rebias = if magnitude >= 0x7c00 { 224 << 23 } else { 112 << 23 };
    f32::from_bits(sign | if magnitude < 0x400 { subnormal } else { (magnitude << 13) + rebias })
}

thread_local! {
    static WIDE: RefCell<Vec<Lanes>> = RefCell::new(vec![Lanes::default(); MAX_DEPTH * BLOCK_PANELS]);
}

/// The result's buffer, shared by blocks that each write their own columns.
struct Target(*mut f32);

// SAFETY: blocks cover disjoint columns, and `project` holds the buffer until all have ended.
unsafe impl Sync for Target {}

struct Block<'a> {
    matrix: &'a Matrix,
    rows: &'a Rows,
    bias: Option<&'a [f32]>,
    adds: bool,
    panels: Range<usize>,
    target: &'a Target,
    wide: &'a mut [Lanes],
}

impl Kernel for Block<'_> {
    #[inline(always)]
    fn run(self, tiler: impl Tiler) {
        let Matrix { inputs, outputs, .. } = *self.matrix;
        let block_depth = inputs.div_ceil(inputs.div_ceil(MAX_DEPTH));
        for first in (0..inputs).step_by(block_depth) {
            let depth = block_depth.min(inputs - first);
            for (panel, wide) in self.panels.clone().zip(self.wide.chunks_mut(depth)) {
                self.matrix.widen(panel * inputs + first, wide);
            }
            let product = Product {
                inputs: &self.rows[first..],
                rows: self.rows.count(),
                row_stride: inputs,
                weights: self.wide,
                panels: self.panels.len(),
                panel_stride: depth,
                depth,
            };
            product.run(
                tiler,
                &mut Columns {
                    target: self.target.0,
                    width: outputs,
                    first_panel: self.panels.start,
                    bias: self.bias.filter(|_| first == 0),
                    adds: self.adds || first > 0,
                },
            );
        }
    }
}

struct Columns<'a> {
    target: *mut f32,
    width: usize,
    first_panel: usize,
    bias: Option<&'a [f32]>,
    adds: bool,
}

impl Columns<'_> {
    #[inline(always)]
    fn store(&self, row: usize, column: usize, sums: &[f32]) {
        // SAFETY: the row is one of the result's, and the columns are this block's alone.
        let slots = unsafe { std::slice::from_raw_parts_mut(self.target.add(row * self.width + column), sums.len()) };
        if self.adds {
            slots.iter_mut().zip(sums).for_each(|(slot, sum)| *slot += sum);
        } else {
            slots.copy_from_slice(sums);
        }
        if let Some(bias) = self.bias {
            slots.iter_mut().zip(&bias[column..][..sums.len()]).for_each(|(slot, bias)| *slot += bias);
        }
    }
}

impl Output for Columns<'_> {
    #[inline(always)]
    fn put(&mut self, row: usize, panel: usize, sums: &[f32; LANES]) {
        let column = (self.first_panel + panel) * LANES;
        if column + LANES <= self.width {
            self.store(row, column, sums);
        } else {
            self.store(row, column, &sums[..self.width - column]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_f16_widens_exactly() {
        for value in (0..=u16::MAX).map(f16::from_bits) {
            let wide = widen_f16(value);
            assert!(wide.to_bits() == value.to_f32().to_bits() || (wide.is_nan() && value.is_nan()));
        }
    }

    /// Small whole numbers sum without rounding, so any misplaced index shows.
    #[test]
    fn products_are_right_at_ragged_sizes() -> Result<()> {
        let ramp = |count: usize, step: usize| (0..count).map(move |i| (i * step % 11) as f32 - 5.0);
        for (count, inputs, outputs) in [(1, 1, 1), (23, 1601, 53), (5, 768, 16), (14, 769, 97)] {
            let weights: Vec<_> = ramp(outputs * inputs, 7).collect();
            let matrix = Matrix::new(Tensor::from_slice(&weights, (outputs, inputs), &candle_core::Device::Cpu)?)?;
            let rows = Rows::new(ramp(count * inputs, 3).collect(), inputs);
            let bias: Vec<_> = ramp(outputs, 2).collect();
            let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
            let expected: Vec<_> = rows
                .chunks(inputs)
                .flat_map(|row| weights.chunks(inputs).zip(&bias).map(move |(w, b)| dot(row, w) + b + 1.0))
                .collect();
            for set in Instructions::available() {
                let ones = Rows::new(vec![1.0; count * outputs], outputs);
                assert_eq!(*matrix.project(set, &rows, Some(&bias), Some(ones)), *expected);
            }
        }
        Ok(())
    }
}
