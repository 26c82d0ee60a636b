//! All sequences' keys and values, in one table for each layer.

use crate::engine::exact::decoder::{AttentionConfig, KeysAndValues, Segment};
use crate::engine::exact::kv_slots::{KvCache, KvSlots};
use anyhow::Result;
use candle_core::{DType, Device, Tensor};

#[derive(Default)]
pub struct KvPool {
    pub tables: Vec<KeysAndValues<Tensor>>,
    row_count: usize,
    slots: KvSlots,
}

impl KvPool {
    /// Gives each token of a step a row, and returns those.
    pub fn assign(
        &mut self,
        config: &AttentionConfig,
        device: &Device,
        segments: &mut [Segment<KvCache>],
    ) -> Result<Vec<u32>> {
        let rows = self.slots.assign(segments);
        if self.slots.row_count > self.row_count {
            // Growing copies the tables, so it leaves room to spare.
            let added = (self.slots.row_count - self.row_count).max(self.row_count / 4);
            self.grow(config, device, added)?;
        }
        Ok(rows)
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
