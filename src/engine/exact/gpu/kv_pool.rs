//! All sequences' keys and values, in one table for each layer. A GPU then needs one call to store
//! or fetch those of a whole step, and a shared prefix is stored once.

use crate::engine::exact::decoder::{AttentionConfig, KeysAndValues, Segment};
use anyhow::Result;
use candle_core::{DType, Device, Tensor};
use std::sync::{Arc, Mutex};

type FreeRows = Arc<Mutex<Vec<u32>>>;

/// A slot for each position of one sequence.
pub type KvCache = Vec<Arc<Slot>>;

/// One row of every table. It is free again when no sequence holds it.
pub struct Slot {
    pub row: u32,
    free_rows: FreeRows,
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut free_rows = self.free_rows.lock().expect("never poisoned");
        free_rows.push(self.row);
    }
}

#[derive(Default)]
pub struct KvPool {
    pub tables: Vec<KeysAndValues<Tensor>>,
    row_count: usize,
    free_rows: FreeRows,
}

impl KvPool {
    /// Gives each token of a step a slot, and returns their rows.
    pub fn assign(
        &mut self,
        config: &AttentionConfig,
        device: &Device,
        segments: &mut [Segment<KvCache>],
    ) -> Result<Vec<u32>> {
        let token_count = segments.iter().map(|segment| segment.tokens.len()).sum();
        let rows = self.take_rows(config, device, token_count)?;
        let mut slots = rows.iter().map(|&row| {
            let free_rows = self.free_rows.clone();
            Arc::new(Slot { row, free_rows })
        });
        for index in 0..segments.len() {
            if let Some(source) = segments[index].prefix_source {
                *segments[index].kv_cache = segments[source].kv_cache.clone();
            }
            let segment = &mut segments[index];
            segment.kv_cache.truncate(segment.start);
            let own_slots = slots.by_ref().take(segment.tokens.len());
            segment.kv_cache.extend(own_slots);
        }
        Ok(rows)
    }

    fn take_rows(
        &mut self,
        config: &AttentionConfig,
        device: &Device,
        count: usize,
    ) -> Result<Vec<u32>> {
        let free_rows = self.free_rows.clone();
        let mut free_rows = free_rows.lock().expect("never poisoned");
        if free_rows.len() < count {
            // Growing copies the tables, so it leaves room to spare.
            let added = count.max(self.row_count / 4);
            free_rows.extend((self.row_count as u32..).take(added));
            self.grow(config, device, added)?;
        }
        let kept = free_rows.len() - count;
        Ok(free_rows.split_off(kept))
    }

    fn grow(&mut self, config: &AttentionConfig, device: &Device, added: usize) -> Result<()> {
        let zeros = |rows| Tensor::zeros((rows, config.kv_size()), DType::F32, device);
        for layer in 0..config.num_layers {
            match self.tables.get_mut(layer) {
                Some(KeysAndValues { keys, values }) => {
                    *keys = keys.pad_with_zeros(0, 0, added)?;
                    *values = values.pad_with_zeros(0, 0, added)?;
                }
                None => self.tables.push(KeysAndValues {
                    keys: zeros(added)?,
                    values: zeros(added)?,
                }),
            }
        }
        self.row_count += added;
        Ok(())
    }
}
