//! Which row of a GPU's tables holds each token's keys and values. A GPU then needs one call to
//! store or fetch those of a whole step, and a shared prefix is stored once.

use super::decoder::Segment;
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
pub struct KvSlots {
    /// How many rows the tables must have.
    pub row_count: usize,
    free_rows: FreeRows,
}

impl KvSlots {
    /// Gives each token of a step a slot, and returns their rows.
    pub fn assign(&mut self, segments: &mut [Segment<KvCache>]) -> Vec<u32> {
        let token_count = segments.iter().map(|segment| segment.tokens.len()).sum();
        let rows = self.take_rows(token_count);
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
        rows
    }

    fn take_rows(&mut self, count: usize) -> Vec<u32> {
        let mut free_rows = self.free_rows.lock().expect("never poisoned");
        let added = count.saturating_sub(free_rows.len());
        free_rows.extend((self.row_count as u32..).take(added));
        self.row_count += added;
        let kept = free_rows.len() - count;
        free_rows.split_off(kept)
    }
}
