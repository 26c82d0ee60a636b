//! The exact back end: every sum has one fixed order, so a token's logits have the same bits on
//! any CPU, with any threads, in any batch.

mod attention;
mod double;
mod instructions;
mod math;
mod matrix;
mod packed;
mod past;
mod rows;
mod rowwise;
mod tile;

pub use double::Double;
pub use instructions::Instructions;

use super::decoder::{Activation, Backend, Config, Linear, Norm, Segment};
use anyhow::Result;
use attention::Attend;
use candle_core::{DType, Tensor};
use packed::Matrix;
use past::Past;
use rayon::prelude::*;
use rows::Rows;
use rowwise::{Activate, Normalise, Rotate};

/// Fewer rows than this are not worth handing to another thread.
const MIN_ROWS: usize = 16;
const ATTENTION_TOKENS: usize = 12;

pub struct Cpu {
    set: Instructions,
}

impl Cpu {
    pub fn new(set: Instructions) -> Self {
        Self { set }
    }

    pub fn in_f64(&self) -> Double {
        Double { set: self.set }
    }
}

fn each_row(rows: &mut Rows, work: impl Fn(usize, &mut [f32]) + Sync) {
    let width = rows.width;
    rows.par_chunks_mut(width)
        .with_min_len(MIN_ROWS)
        .enumerate()
        .for_each(|(at, row)| work(at, row));
}

impl Backend for Cpu {
    type Rows = Rows;
    type Matrix = Matrix;
    type Vector = Vec<f32>;
    type Past = Past;
    type Float = f32;
    type Floats = Rows;

    fn matrix(&mut self, _: &str, tensor: Tensor) -> Result<Matrix> {
        Matrix::new(tensor)
    }

    fn vector(&mut self, _: &str, tensor: Tensor) -> Result<Vec<f32>> {
        Ok(tensor.to_dtype(DType::F32)?.to_vec1()?)
    }

    fn past(&self, config: &Config, capacity: usize) -> Past {
        Past::new(config, capacity)
    }

    fn write(&self, values: Vec<f64>, width: usize) -> Result<Rows> {
        Ok(Rows::new(
            values.into_iter().map(|value| value as f32).collect(),
            width,
        ))
    }

    fn read(&self, rows: Rows) -> Result<Rows> {
        Ok(rows)
    }

    fn look_up(&self, table: &Matrix, ids: &[u32], onto: Option<Rows>) -> Result<Rows> {
        let adds = onto.is_some();
        let mut rows = onto.unwrap_or_else(|| Rows::stale(ids.len(), table.inputs));
        each_row(&mut rows, |at, row| {
            for (slot, value) in row.iter_mut().zip(table.row(ids[at] as usize)) {
                *slot = if adds { *slot + value } else { value };
            }
        });
        Ok(rows)
    }

    fn select(&self, rows: &Rows, indices: &[u32]) -> Result<Rows> {
        let mut chosen = Rows::stale(indices.len(), rows.width);
        each_row(&mut chosen, |at, row| {
            row.copy_from_slice(rows.row(indices[at] as usize))
        });
        Ok(chosen)
    }

    fn normalise(&self, rows: &Rows, norm: &Norm<Vec<f32>>) -> Result<Rows> {
        let mut normal = Rows::stale(rows.count(), rows.width);
        each_row(&mut normal, |at, output| {
            self.set.run(Normalise {
                input: rows.row(at),
                output,
                norm,
            })
        });
        Ok(normal)
    }

    fn project(
        &self,
        rows: &Rows,
        linear: &Linear<Matrix, Vec<f32>>,
        onto: Option<Rows>,
    ) -> Result<Rows> {
        Ok(linear
            .weight
            .project(self.set, rows, linear.bias.as_deref(), onto))
    }

    fn activate(&self, mut rows: Rows, kind: Activation, times: Option<Rows>) -> Result<Rows> {
        each_row(&mut rows, |at, row| {
            self.set.run(Activate {
                row,
                kind,
                times: times.as_ref().map(|times| times.row(at)),
            });
        });
        Ok(rows)
    }

    fn rotate(&self, mut rows: Rows, angles: &Rows) -> Result<Rows> {
        each_row(&mut rows, |at, row| {
            self.set.run(Rotate {
                row,
                angles: angles.row(at),
            })
        });
        Ok(rows)
    }

    fn remember(
        &self,
        config: &Config,
        layer: usize,
        [keys, values]: [Rows; 2],
        segments: &mut [Segment<Past>],
    ) -> Result<()> {
        let spans: Vec<_> = segments
            .iter()
            .map(|one| (one.start..one.end(), one.shared))
            .collect();
        // A prefix is copied from an earlier segment, so only the heads are independent.
        let mut by_head: Vec<Vec<_>> = (0..config.kv_heads).map(|_| Vec::new()).collect();
        for segment in segments {
            by_head
                .iter_mut()
                .zip(segment.past.heads_mut(layer))
                .for_each(|(all, head)| all.push(head));
        }
        by_head
            .into_par_iter()
            .enumerate()
            .for_each(|(index, mut heads)| {
                let columns = index * config.head_width..(index + 1) * config.head_width;
                let mut rows = 0..;
                for (at, (positions, shared)) in spans.iter().enumerate() {
                    let (earlier, later) = heads.split_at_mut(at);
                    if let Some(shared) = shared {
                        later[0].copy_prefix(&earlier[shared.segment], positions.start);
                    }
                    for (position, row) in positions.clone().zip(&mut rows) {
                        later[0].store(
                            position,
                            &keys.row(row)[columns.clone()],
                            &values.row(row)[columns.clone()],
                        );
                    }
                }
            });
        Ok(())
    }

    fn attend(
        &self,
        config: &Config,
        layer: usize,
        queries: &Rows,
        segments: &[Segment<Past>],
        counts: &[usize],
    ) -> Result<Rows> {
        let mut mixed = Rows::stale(queries.count(), queries.width);
        let (mut tasks, mut unread, mut unwritten) = (Vec::new(), &queries[..], &mut mixed[..]);
        for (segment, count) in segments.iter().zip(counts) {
            for first_position in (segment.end() - count..segment.end()).step_by(ATTENTION_TOKENS) {
                let size = ATTENTION_TOKENS.min(segment.end() - first_position) * queries.width;
                tasks.push(Attend {
                    config,
                    past: segment.past,
                    layer,
                    first_position,
                    queries: unread.split_off(..size).expect("one row a query"),
                    output: unwritten.split_off_mut(..size).expect("one row a query"),
                });
            }
        }
        tasks
            .into_par_iter()
            .with_max_len(1)
            .for_each(|task| self.set.run(task));
        Ok(mixed)
    }
}
