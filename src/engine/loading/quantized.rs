//! A matrix in one of GGUF's block formats. candle expands the blocks, to the same f32 on any CPU.

use anyhow::Result;
use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};

pub struct QuantizedMatrix {
    pub dtype: GgmlDType,
    pub rows: usize,
    pub columns: usize,
    /// Row after row, each a whole number of blocks.
    pub bytes: Vec<u8>,
}

impl QuantizedMatrix {
    /// Each part has `row_count` rows, and the last what is left.
    pub fn split(&self, row_count: usize) -> Result<Vec<QTensor>> {
        let row_bytes = self.bytes.len() / self.rows;
        let part = |bytes: &[u8]| {
            let shape = vec![bytes.len() / row_bytes, self.columns];
            Ok(qtensor_from_ggml(self.dtype, bytes, shape, &Device::Cpu)?)
        };
        self.bytes.chunks(row_count * row_bytes).map(part).collect()
    }

    /// One matrix for each of `row_counts`, in order.
    pub fn parts(&self, row_counts: &[usize]) -> Vec<Self> {
        let row_bytes = self.bytes.len() / self.rows;
        let mut bytes = self.bytes.iter().copied();
        let part = |&rows: &usize| Self {
            rows,
            bytes: bytes.by_ref().take(rows * row_bytes).collect(),
            ..*self
        };
        row_counts.iter().map(part).collect()
    }

    pub fn expand(&self) -> Result<Tensor> {
        Ok(self.split(self.rows)?[0].dequantize(&Device::Cpu)?)
    }
}
