//! The back end in f64, which settles close calls from the weights that the f32 kernels hold.
//! It takes one whole sequence a step, and its sums have a fixed order too.

use super::Cpu;
use super::instructions::{Instructions, Kernel, Tiler};
use super::packed::Matrix;
use super::tile::{LANES, Lanes};
use crate::engine::decoder::{Activation, Backend, Config, Linear, Norm, Segment};
use anyhow::{Result, bail};
use candle_core::Tensor;
use rayon::prelude::*;
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

/// As many rows as keep their sums in AVX2's registers.
const TILE_ROWS: usize = 3;

pub struct Double {
    pub(super) set: Instructions,
}

type Rows = Vec<Vec<f64>>;

fn each_row(mut rows: Rows, work: impl Fn(usize, &mut [f64]) + Sync) -> Result<Rows> {
    rows.par_iter_mut()
        .enumerate()
        .for_each(|(at, row)| work(at, row));
    Ok(rows)
}

fn entry(vector: &Option<Vec<f32>>, at: usize, absent: f64) -> f64 {
    vector.as_ref().map_or(absent, |vector| vector[at].into())
}

impl Backend for Double {
    type Rows = Rows;
    type Matrix = Matrix;
    type Vector = Vec<f32>;
    /// Of the current layer alone, since no later step follows.
    type Past = [Rows; 2];
    type Float = f64;
    type Floats = Vec<f64>;

    fn matrix(&mut self, name: &str, tensor: Tensor) -> Result<Matrix> {
        Cpu::new(self.set).matrix(name, tensor)
    }

    fn vector(&mut self, name: &str, tensor: Tensor) -> Result<Vec<f32>> {
        Cpu::new(self.set).vector(name, tensor)
    }

    fn past(&self, _: &Config, _: usize) -> Self::Past {
        Default::default()
    }

    fn write(&self, values: Vec<f64>, width: usize) -> Result<Rows> {
        Ok(values.chunks(width).map(Vec::from).collect())
    }

    fn read(&self, rows: Rows) -> Result<Vec<f64>> {
        Ok(rows.concat())
    }

    fn look_up(&self, table: &Matrix, ids: &[u32], onto: Option<Rows>) -> Result<Rows> {
        each_row(
            onto.unwrap_or_else(|| vec![vec![0.0; table.inputs]; ids.len()]),
            |at, row| {
                row.iter_mut()
                    .zip(table.row(ids[at] as usize))
                    .for_each(|(slot, value)| *slot += f64::from(value));
            },
        )
    }

    fn select(&self, rows: &Rows, indices: &[u32]) -> Result<Rows> {
        Ok(indices
            .iter()
            .map(|&at| rows[at as usize].clone())
            .collect())
    }

    fn normalise(&self, rows: &Rows, norm: &Norm<Vec<f32>>) -> Result<Rows> {
        each_row(rows.clone(), |_, row| {
            let width = row.len() as f64;
            let mean = if norm.centred {
                row.iter().sum::<f64>() / width
            } else {
                0.0
            };
            let variance = row.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>() / width;
            let scale = 1.0 / (variance + f64::from(norm.epsilon)).sqrt();
            for (at, x) in row.iter_mut().enumerate() {
                *x =
                    (*x - mean) * scale * entry(&norm.weight, at, 1.0) + entry(&norm.bias, at, 0.0);
            }
        })
    }

    fn project(
        &self,
        rows: &Rows,
        linear: &Linear<Matrix, Vec<f32>>,
        onto: Option<Rows>,
    ) -> Result<Rows> {
        let (matrix, count) = (&linear.weight, rows.len());
        let side_by_side = |first: usize| {
            let input =
                move |at: usize| std::array::from_fn(|row| rows[(first + row).min(count - 1)][at]);
            (0..matrix.inputs).map(input)
        };
        let tiles = Vec::from_iter((0..count).step_by(TILE_ROWS).flat_map(side_by_side));
        let product = |panel| {
            let mut sums = Vec::new();
            self.set.run(Panel {
                matrix,
                panel,
                tiles: &tiles,
                sums: &mut sums,
            });
            sums
        };
        let panels: Vec<_> = (0..matrix.outputs.div_ceil(LANES))
            .into_par_iter()
            .map(product)
            .collect();
        each_row(
            onto.unwrap_or_else(|| vec![vec![0.0; matrix.outputs]; count]),
            |row, slots| {
                for (at, slot) in slots.iter_mut().enumerate() {
                    *slot += panels[at / LANES][row][at % LANES] + entry(&linear.bias, at, 0.0);
                }
            },
        )
    }

    fn activate(&self, rows: Rows, kind: Activation, times: Option<Rows>) -> Result<Rows> {
        let gate = |x: f64| match kind {
            Activation::Relu => f64::from(u8::from(x > 0.0)),
            Activation::Gelu => 0.5 * libm::erfc(-x * FRAC_1_SQRT_2),
            Activation::GeluTanh => {
                0.5 + 0.5 * libm::tanh(FRAC_2_PI.sqrt() * (x + 0.044_715 * x * x * x))
            }
            Activation::Silu => 1.0 / (1.0 + libm::exp(-x)),
        };
        each_row(rows, |row, values| {
            for (at, x) in values.iter_mut().enumerate() {
                *x *= gate(*x) * times.as_ref().map_or(1.0, |times| times[row][at]);
            }
        })
    }

    fn rotate(&self, rows: Rows, angles: &Rows) -> Result<Rows> {
        each_row(rows, |at, row| super::rowwise::rotate(row, &angles[at]))
    }

    fn remember(
        &self,
        _: &Config,
        _: usize,
        new: [Rows; 2],
        segments: &mut [Segment<Self::Past>],
    ) -> Result<()> {
        let [Segment { start: 0, past, .. }] = segments else {
            bail!("f64 takes one whole sequence a step")
        };
        **past = new;
        Ok(())
    }

    fn attend(
        &self,
        config: &Config,
        _: usize,
        queries: &Rows,
        segments: &[Segment<Self::Past>],
        _: &[usize],
    ) -> Result<Rows> {
        let ([keys, values], width) = (&*segments[0].past, config.head_width);
        each_row(queries.clone(), |at, row| {
            let visible = &keys[..=keys.len() - queries.len() + at];
            for (index, head) in row.chunks_mut(width).enumerate() {
                let first = index / (config.heads / config.kv_heads) * width;
                let dot = |key: &Vec<f64>| {
                    head.iter()
                        .zip(&key[first..])
                        .map(|(a, b)| a * b)
                        .sum::<f64>()
                };
                let mut scores =
                    Vec::from_iter(visible.iter().map(|key| dot(key) / (width as f64).sqrt()));
                let peak = scores.iter().copied().fold(f64::MIN, f64::max);
                scores
                    .iter_mut()
                    .for_each(|score| *score = libm::exp(*score - peak));
                let total: f64 = scores.iter().sum();
                head.fill(0.0);
                for (score, value) in scores.iter().zip(values) {
                    let share = score / total;
                    head.iter_mut()
                        .zip(&value[first..])
                        .for_each(|(slot, value)| *slot += share * value);
                }
            }
        })
    }
}

/// Every row times one panel of weights.
struct Panel<'a> {
    matrix: &'a Matrix,
    panel: usize,
    /// Tile after tile, input after input within each.
    tiles: &'a [[f64; TILE_ROWS]],
    sums: &'a mut Vec<[f64; LANES]>,
}

impl Kernel for Panel<'_> {
    #[inline(always)]
    fn run(self, _: impl Tiler) {
        let inputs = self.matrix.inputs;
        let mut wide = vec![Lanes::default(); inputs];
        let (weights, _) = self
            .matrix
            .as_f32(self.panel..self.panel + 1, 0..inputs, &mut wide);
        for tile in self.tiles.chunks(inputs) {
            let mut sums = [[0.0; LANES]; TILE_ROWS];
            for (input, weight) in tile.iter().zip(weights) {
                for (row, input) in sums.iter_mut().zip(input) {
                    for (sum, &weight) in row.iter_mut().zip(&weight.0) {
                        *sum = input.mul_add(weight.into(), *sum);
                    }
                }
            }
            self.sums.extend(sums);
        }
    }
}
