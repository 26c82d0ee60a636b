//! Weights, laid out for the tile kernel in the checkpoint's own precision.

use super::activations::Activations;
use super::lanes::{LANES, Lanes, bf16_to_f32};
use super::tile::NextWeights;
use anyhow::Result;
use candle_core::{DType, Tensor, WithDType};
use half::{bf16, f16};
use rayon::prelude::*;
use std::ops::Range;

const MIN_PANELS_PER_TASK: usize = 4;

/// A panel is the weights of sixteen neighbouring outputs, stored input after input.
pub struct Panels {
    pub inputs: usize,
    lines: Lines,
}

enum Lines {
    F32(Vec<Lanes>),
    F16(Vec<[f16; LANES]>),
    Bf16(Vec<[bf16; LANES]>),
}

/// Part of some panels, in f32.
pub struct PanelView<'a> {
    pub weights: &'a [Lanes],
    /// The distance from one panel to the next.
    pub stride: usize,
}

fn values_of<Float: WithDType>(tensor: Tensor) -> Result<Vec<Float>> {
    Ok(tensor.flatten_all()?.to_vec1()?)
}

fn pack<Float, Line>(values: &[Float], inputs: usize) -> Vec<Line>
where
    Float: WithDType,
    Line: AsMut<[Float]> + Clone + Default + Send,
{
    let values_per_panel = LANES * inputs;
    let mut packed = vec![Line::default(); values.len().div_ceil(values_per_panel) * inputs];
    packed
        .par_chunks_mut(inputs)
        .zip(values.par_chunks(values_per_panel))
        .with_min_len(MIN_PANELS_PER_TASK)
        .for_each(|(panel, rows)| {
            for (input, line) in panel.iter_mut().enumerate() {
                let column = rows[input..].iter().step_by(inputs);
                for (slot, &value) in line.as_mut().iter_mut().zip(column) {
                    *slot = value;
                }
            }
        });
    packed
}

impl Panels {
    pub fn new(tensor: Tensor) -> Result<Self> {
        let (_, inputs) = tensor.dims2()?;
        let lines = match tensor.dtype() {
            DType::F16 => Lines::F16(pack(&values_of(tensor)?, inputs)),
            DType::BF16 => Lines::Bf16(pack(&values_of(tensor)?, inputs)),
            _ => Lines::F32(pack(&values_of(tensor)?, inputs)),
        };
        Ok(Self { inputs, lines })
    }

    /// Each row is one output's weights.
    pub fn of_rows(values: &[f32], inputs: usize) -> Self {
        Self {
            inputs,
            lines: Lines::F32(pack(values, inputs)),
        }
    }

    /// Each column is one output's weights.
    pub fn of_columns(matrix: &Activations) -> Self {
        let inputs = matrix.row_count();
        let line_at = |index: usize| {
            let columns = &matrix.row(index % inputs)[index / inputs * LANES..];
            let mut line = Lanes::default();
            match columns.first_chunk() {
                Some(whole) => line.0 = *whole,
                None => line.0[..columns.len()].copy_from_slice(columns),
            }
            line
        };
        let line_count = matrix.width.div_ceil(LANES) * inputs;
        let lines = (0..line_count).into_par_iter().map(line_at).collect();
        Self {
            inputs,
            lines: Lines::F32(lines),
        }
    }

    /// The weights of one output.
    pub fn row(&self, panel: usize, lane: usize) -> Vec<f32> {
        let weight = |index: usize| match &self.lines {
            Lines::F32(lines) => lines[index].0[lane],
            Lines::F16(lines) => lines[index][lane].to_f32(),
            Lines::Bf16(lines) => lines[index][lane].to_f32(),
        };
        (panel * self.inputs..(panel + 1) * self.inputs)
            .map(weight)
            .collect()
    }

    /// All the panels, if they are stored in bf16.
    pub fn as_bf16(&self) -> Option<&[[bf16; LANES]]> {
        match &self.lines {
            Lines::Bf16(lines) => Some(lines),
            Lines::F32(_) | Lines::F16(_) => None,
        }
    }

    /// Weights that are not stored in f32 are converted into `scratch`.
    #[inline(always)]
    pub fn view<'a>(
        &'a self,
        panels: Range<usize>,
        inputs: Range<usize>,
        scratch: &'a mut [Lanes],
    ) -> PanelView<'a> {
        let depth = inputs.len();
        for (panel, converted) in panels.zip(scratch.chunks_exact_mut(depth)) {
            let first = panel * self.inputs + inputs.start;
            match &self.lines {
                Lines::F32(lines) => {
                    return PanelView {
                        weights: &lines[first..],
                        stride: self.inputs,
                    };
                }
                Lines::F16(lines) => {
                    super::f16::convert_to_f32(&lines[first..][..depth], converted)
                }
                Lines::Bf16(lines) => {
                    // One flat loop vectorises best.
                    let converted: &mut [f32] = bytemuck::cast_slice_mut(converted);
                    for (slot, value) in converted.iter_mut().zip(lines[first..].as_flattened()) {
                        *slot = bf16_to_f32(*value);
                    }
                }
            }
        }
        PanelView {
            weights: scratch,
            stride: depth,
        }
    }

    /// The address of the weights that follow these panels' inputs up to `end`, for prefetching.
    pub fn address_after(&self, panels: &Range<usize>, end: usize) -> NextWeights {
        let (panel, input) = if end < self.inputs {
            (panels.start, end)
        } else {
            (panels.end, 0)
        };
        let (start, bytes_per_input) = match &self.lines {
            Lines::F32(lines) => (lines.as_ptr().cast::<u8>(), size_of::<Lanes>()),
            Lines::F16(lines) => (lines.as_ptr().cast(), size_of::<[f16; LANES]>()),
            Lines::Bf16(lines) => (lines.as_ptr().cast(), size_of::<[bf16; LANES]>()),
        };
        let bytes_per_panel = self.inputs * bytes_per_input;
        NextWeights {
            start: start.wrapping_add(panel * bytes_per_panel + input * bytes_per_input),
            bytes_per_panel,
            bytes_per_input,
        }
    }
}
