//! All sequences' keys and values, in pages that are added as they are needed and never move.

use super::gpu::{Gpu, address};
use super::kernels::Float;
use crate::engine::exact::decoder::{AttentionConfig, KeysAndValues, Segment};
use crate::engine::exact::kv_slots::{KvCache, KvSlots};
use anyhow::Result;
use cudarc::driver::CudaSlice;

const PAGE_ROWS: usize = 256;

pub struct KvPages<F> {
    /// For each layer, a table of keys and then one of values.
    pages: Vec<CudaSlice<F>>,
    slots: KvSlots,
    width: usize,
    layers: usize,
}

impl<F: Float> KvPages<F> {
    /// With fewer `layers` than the model has, later ones overwrite earlier ones.
    pub fn new(config: &AttentionConfig, layers: usize) -> Self {
        Self {
            pages: Vec::new(),
            slots: KvSlots::default(),
            width: config.kv_size(),
            layers,
        }
    }

    /// Gives each token of a step a row, and returns their addresses.
    pub fn assign(&mut self, gpu: &Gpu, segments: &mut [Segment<KvCache>]) -> Result<Vec<u64>> {
        let rows = self.slots.assign(segments);
        while self.pages.len() * PAGE_ROWS < self.slots.row_count {
            let page = gpu.allocate(2 * self.layers * PAGE_ROWS * self.width)?;
            self.pages.push(page);
        }
        Ok(self.addresses(rows))
    }

    /// Where each row's keys in the first layer are.
    pub fn addresses(&self, rows: impl IntoIterator<Item = u32>) -> Vec<u64> {
        let page_addresses: Vec<_> = self.pages.iter().map(address).collect();
        let row_bytes = self.width * size_of::<F>();
        let address_of =
            |row: usize| page_addresses[row / PAGE_ROWS] + (row % PAGE_ROWS * row_bytes) as u64;
        rows.into_iter()
            .map(|row| address_of(row as usize))
            .collect()
    }

    /// From a row's address to its keys and its values in one layer, in floats.
    pub fn offsets(&self, layer: usize) -> KeysAndValues<usize> {
        let table = PAGE_ROWS * self.width;
        let keys = 2 * (layer % self.layers) * table;
        KeysAndValues {
            keys,
            values: keys + table,
        }
    }
}
