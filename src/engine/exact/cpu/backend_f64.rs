//! The back end in f64, which breaks near-ties from the weights that the f32 kernels hold.
//! It takes one whole sequence a step, and its sums have a fixed order too.

use super::CpuBackend;
use super::instructions::{Instructions, Kernel, Tiler};
use super::lanes::{LANES, Lanes};
use super::packed::PackedMatrix;
use super::panels::Panels;
use super::rowwise::apply_rope;
use crate::engine::exact::decoder::{
    Activation, AttentionConfig, Backend, KeysAndValues, Linear, Norm, Rescaling, Segment,
};
use crate::support::parallel;
use anyhow::{Result, bail};
use candle_core::Tensor;
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

/// As many rows as keep their sums in AVX2's registers.
const TILE_ROWS: usize = 3;

pub struct F64Backend {
    instructions: Instructions,
}

impl CpuBackend {
    /// A back end that reads the same weights, and computes in f64.
    pub fn in_f64(&self) -> F64Backend {
        F64Backend {
            instructions: self.instructions,
        }
    }
}

type Rows = Vec<Vec<f64>>;

fn map_rows(mut rows: Rows, work: impl Fn(usize, &mut [f64]) + Sync) -> Result<Rows> {
    parallel::map(rows.iter_mut().enumerate(), |(index, row)| work(index, row));
    Ok(rows)
}

fn element_or(vector: &Option<Vec<f32>>, index: usize, default: f64) -> f64 {
    vector
        .as_ref()
        .map_or(default, |vector| vector[index].into())
}

impl Backend for F64Backend {
    type Activations = Rows;
    type Matrix = PackedMatrix;
    type Vector = Vec<f32>;
    /// Of the current layer alone, since no later step follows.
    type KvCache = KeysAndValues<Rows>;
    type Float = f64;
    type Floats = Vec<f64>;

    fn load_matrix(&mut self, name: &str, tensor: Tensor) -> Result<PackedMatrix> {
        CpuBackend::new(self.instructions).load_matrix(name, tensor)
    }

    fn load_vector(&mut self, name: &str, tensor: Tensor) -> Result<Vec<f32>> {
        CpuBackend::new(self.instructions).load_vector(name, tensor)
    }

    fn new_kv_cache(&self, _config: &AttentionConfig, _capacity: usize) -> Self::KvCache {
        KeysAndValues::default()
    }

    fn upload(&self, values: Vec<f64>, width: usize) -> Result<Rows> {
        Ok(values.chunks(width).map(Vec::from).collect())
    }

    fn download(&self, input: Rows) -> Result<Vec<f64>> {
        Ok(input.concat())
    }

    fn embed(&self, table: &PackedMatrix, ids: &[u32]) -> Result<Rows> {
        let row_of = |&id: &u32| table.row(id as usize).into_iter().map(f64::from).collect();
        Ok(parallel::map(ids, row_of))
    }

    fn select_rows(&self, input: &Rows, rows: &[u32]) -> Result<Rows> {
        Ok(rows
            .iter()
            .map(|&row| input[row as usize].clone())
            .collect())
    }

    fn add(&self, input: Rows, residual: Rows) -> Result<Rows> {
        map_rows(residual, |index, row| {
            for (slot, value) in row.iter_mut().zip(&input[index]) {
                *slot += value;
            }
        })
    }

    fn rescale(&self, input: Rows, rescaling: Rescaling) -> Result<Rows> {
        let rescaled = |x| match rescaling {
            Rescaling::Times(factor) => x * factor,
            Rescaling::SoftCap(cap) => soft_cap(x, cap),
        };
        map_rows(input, |_, row| {
            row.iter_mut().for_each(|x| *x = rescaled(*x))
        })
    }

    fn norm(&self, input: &Rows, norm: &Norm<Vec<f32>>) -> Result<Rows> {
        map_rows(input.clone(), |_, row| {
            row.chunks_mut(norm.size)
                .for_each(|values| norm_in_place(values, norm));
        })
    }

    fn linear(
        &self,
        input: &Rows,
        linear: &Linear<PackedMatrix, Vec<f32>>,
        residual: Option<Rows>,
    ) -> Result<Rows> {
        let matrix = &linear.weight;
        let tiles = interleave_rows(input);
        let sums_of_panel = |panel| {
            let mut sums = Vec::new();
            matrix.with_panels(panel..panel + 1, |matrix, place| {
                self.instructions.run(PanelKernel {
                    matrix,
                    panel: place.start,
                    tiles: &tiles,
                    sums: &mut sums,
                });
            });
            sums
        };
        let sums = parallel::map(0..matrix.panel_count(), sums_of_panel);

        let output = residual.unwrap_or_else(|| vec![vec![0.0; matrix.outputs]; input.len()]);
        map_rows(output, |row, slots| {
            for (column, slot) in slots.iter_mut().enumerate() {
                let sum = sums[column / LANES][row][column % LANES];
                *slot += sum + element_or(&linear.bias, column, 0.0);
            }
        })
    }

    fn activate(&self, input: Rows, function: Activation, factor: Option<Rows>) -> Result<Rows> {
        // Each function is x times a gate between 0 and 1.
        let gate = |x: f64| match function {
            Activation::Relu => f64::from(x > 0.0),
            Activation::Gelu => 0.5 * libm::erfc(-x * FRAC_1_SQRT_2),
            Activation::GeluTanh => {
                0.5 + 0.5 * libm::tanh(FRAC_2_PI.sqrt() * (x + 0.044_715 * x * x * x))
            }
            Activation::Silu => 1.0 / (1.0 + libm::exp(-x)),
        };
        map_rows(input, |row, values| {
            for (column, x) in values.iter_mut().enumerate() {
                *x *= gate(*x) * factor.as_ref().map_or(1.0, |factor| factor[row][column]);
            }
        })
    }

    fn rope(&self, input: Rows, head_dim: usize, cos_sin: &Rows) -> Result<Rows> {
        map_rows(input, |index, row| {
            apply_rope(row, head_dim, &cos_sin[index])
        })
    }

    fn append_kv(
        &self,
        _config: &AttentionConfig,
        _layer: usize,
        new: KeysAndValues<Rows>,
        segments: &mut [Segment<Self::KvCache>],
    ) -> Result<()> {
        let [segment @ Segment { start: 0, .. }] = segments else {
            bail!("f64 takes one whole sequence a step");
        };
        *segment.kv_cache = new;
        Ok(())
    }

    fn attention(
        &self,
        config: &AttentionConfig,
        layer: usize,
        queries: &Rows,
        segments: &[Segment<Self::KvCache>],
        _query_counts: &[usize],
    ) -> Result<Rows> {
        let KeysAndValues { keys, values } = &*segments[0].kv_cache;
        let first_position = segments[0].start_of_last(queries.len());
        map_rows(queries.clone(), |index, row| {
            let position = first_position + index;
            let visible = config.visible_keys(layer, position, keys.len());
            for (head, query) in row.chunks_mut(config.head_dim).enumerate() {
                let kv_column = head / config.heads_per_kv_head() * config.head_dim;
                let score = |key_position: usize| {
                    let key = &keys[key_position][kv_column..];
                    let dot: f64 = query.iter().zip(key).map(|(q, k)| q * k).sum();
                    let bias = config.position_bias.as_ref();
                    let bias = bias.map_or(0.0, |bias| bias.at(head, position, key_position));
                    let score = dot / config.score_divisor + f64::from(bias);
                    config.score_cap.map_or(score, |cap| soft_cap(score, cap))
                };
                let scores: Vec<_> = visible.clone().map(score).collect();
                mix_values(query, &scores, &values[visible.clone()], kv_column);
            }
        })
    }
}

fn soft_cap(x: f64, cap: f64) -> f64 {
    cap * libm::tanh(x / cap)
}

fn norm_in_place(values: &mut [f64], norm: &Norm<Vec<f32>>) {
    let width = values.len() as f64;
    let mean = if norm.subtracts_mean {
        values.iter().sum::<f64>() / width
    } else {
        0.0
    };
    let variance = values.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>() / width;
    let scale = 1.0 / (variance + f64::from(norm.epsilon)).sqrt();
    for (column, x) in values.iter_mut().enumerate() {
        let weight = element_or(&norm.weight, column, 1.0);
        let bias = element_or(&norm.bias, column, 0.0);
        *x = (*x - mean) * scale * weight + bias;
    }
}

/// Writes one head's output. Its values start at `kv_column`.
fn mix_values(head: &mut [f64], scores: &[f64], values: &[Vec<f64>], kv_column: usize) {
    let maximum = scores.iter().copied().fold(f64::MIN, f64::max);
    let numerators: Vec<_> = scores
        .iter()
        .map(|score| libm::exp(score - maximum))
        .collect();
    let total: f64 = numerators.iter().sum();

    head.fill(0.0);
    for (numerator, value) in numerators.iter().zip(values) {
        let weight = numerator / total;
        for (slot, element) in head.iter_mut().zip(&value[kv_column..]) {
            *slot += weight * element;
        }
    }
}

/// Tile after tile, input after input within each. The last tile repeats the last row as padding.
fn interleave_rows(rows: &Rows) -> Vec<[f64; TILE_ROWS]> {
    let mut tiles = Vec::new();
    for tile in rows.chunks(TILE_ROWS) {
        let padded: [_; TILE_ROWS] = std::array::from_fn(|row| &tile[row.min(tile.len() - 1)]);
        tiles.extend((0..tile[0].len()).map(|input| padded.map(|row| row[input])));
    }
    tiles
}

/// Every row times one panel of weights.
struct PanelKernel<'a> {
    matrix: &'a Panels,
    panel: usize,
    tiles: &'a [[f64; TILE_ROWS]],
    /// Gets one entry a row.
    sums: &'a mut Vec<[f64; LANES]>,
}

impl Kernel for PanelKernel<'_> {
    #[inline(always)]
    fn run(self, _: impl Tiler) {
        let inputs = self.matrix.inputs;
        let mut scratch = vec![Lanes::default(); inputs];
        let view = self
            .matrix
            .view(self.panel..self.panel + 1, 0..inputs, &mut scratch);
        for tile in self.tiles.chunks(inputs) {
            let mut tile_sums = [[0.0; LANES]; TILE_ROWS];
            for (input_of_rows, weights) in tile.iter().zip(view.weights) {
                for (row_sums, input) in tile_sums.iter_mut().zip(input_of_rows) {
                    for (sum, &weight) in row_sums.iter_mut().zip(&weights.0) {
                        *sum = input.mul_add(weight.into(), *sum);
                    }
                }
            }
            self.sums.extend(tile_sums);
        }
    }
}
