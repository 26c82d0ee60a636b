//! A matrix of weights, which takes no more memory than it does in its checkpoint.

use super::activations::Activations;
use super::lanes::LANES;
use super::panels::Panels;
use crate::engine::loading::quantized::QuantizedMatrix;
use anyhow::Result;
use candle_core::quantized::QTensor;
use candle_core::{Device, Tensor};
use std::ops::Range;

pub struct PackedMatrix {
    pub outputs: usize,
    pub inputs: usize,
    storage: Storage,
}

enum Storage {
    Floats(Panels),
    /// One for each panel. They are expanded to f32 each time that they are used.
    Quantized(Vec<QTensor>),
}

impl PackedMatrix {
    fn of_floats(outputs: usize, panels: Panels) -> Self {
        Self {
            outputs,
            inputs: panels.inputs,
            storage: Storage::Floats(panels),
        }
    }

    pub fn new(tensor: Tensor) -> Result<Self> {
        Ok(Self::of_floats(tensor.dim(0)?, Panels::new(tensor)?))
    }

    /// Each row is one output's weights.
    pub fn from_rows(matrix: &Activations) -> Self {
        Self::of_floats(matrix.row_count(), Panels::of_rows(matrix, matrix.width))
    }

    /// Each column is one output's weights.
    pub fn from_columns(matrix: &Activations) -> Self {
        Self::of_floats(matrix.width, Panels::of_columns(matrix))
    }

    pub fn quantized(matrix: &QuantizedMatrix) -> Result<Self> {
        Ok(Self {
            outputs: matrix.rows,
            inputs: matrix.columns,
            storage: Storage::Quantized(matrix.split(LANES)?),
        })
    }

    pub fn panel_count(&self) -> usize {
        self.outputs.div_ceil(LANES)
    }

    /// Gives `work` some panels that hold the wanted ones as floats, and their place among those.
    pub fn with_panels<T>(
        &self,
        wanted: Range<usize>,
        work: impl FnOnce(&Panels, Range<usize>) -> T,
    ) -> T {
        match &self.storage {
            Storage::Floats(panels) => work(panels, wanted),
            Storage::Quantized(parts) => {
                let count = wanted.len();
                let expand = |part: &QTensor| {
                    part.dequantize(&Device::Cpu)?
                        .flatten_all()?
                        .to_vec1::<f32>()
                };
                let rows: Result<Vec<_>, _> = parts[wanted].iter().map(expand).collect();
                let rows = rows.expect("whole blocks always expand").concat();
                work(&Panels::of_rows(&rows, self.inputs), 0..count)
            }
        }
    }

    /// The weights of one output.
    pub fn row(&self, output: usize) -> Vec<f32> {
        let panel = output / LANES;
        self.with_panels(panel..panel + 1, |panels, place| {
            panels.row(place.start, output % LANES)
        })
    }
}
