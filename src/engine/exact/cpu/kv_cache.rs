//! The keys and values of one sequence, stored ready for the tile kernel.

use super::lanes::{LANES, Lanes};
use crate::engine::exact::decoder::AttentionConfig;
use memmap2::MmapMut;

pub struct KvCache {
    /// Straight from the system, which takes it back at once. An allocator's leftovers would make a
    /// long job use more memory than a short one.
    memory: MmapMut,
    num_kv_heads: usize,
    layout: HeadLayout,
}

#[derive(Clone, Copy)]
pub struct HeadLayout {
    /// The most positions that a head holds.
    pub capacity: usize,
    head_dim: usize,
}

impl HeadLayout {
    /// The length of the keys of so many positions.
    fn keys_length(self, positions: usize) -> usize {
        positions.div_ceil(LANES) * self.head_dim
    }

    fn total_length(self) -> usize {
        let values_length = self.head_dim.div_ceil(LANES) * self.capacity;
        self.keys_length(self.capacity) + values_length
    }
}

/// One key head of one layer.
pub struct HeadCache<Panels> {
    /// Panels of sixteen positions, dimension after dimension within each.
    pub keys: Panels,
    /// Panels of sixteen dimensions, position after position within each.
    pub values: Panels,
    pub layout: HeadLayout,
}

impl KvCache {
    pub fn new(config: &AttentionConfig, capacity: usize) -> Self {
        let layout = HeadLayout {
            capacity,
            head_dim: config.head_dim,
        };
        let head_count = config.num_layers * config.num_kv_heads;
        let bytes = head_count * layout.total_length() * size_of::<Lanes>();
        Self {
            memory: MmapMut::map_anon(bytes).expect("out of memory"),
            num_kv_heads: config.num_kv_heads,
            layout,
        }
    }

    pub fn heads(&self, layer: usize) -> impl Iterator<Item = HeadCache<&[Lanes]>> {
        let layout = self.layout;
        bytemuck::cast_slice(&self.memory)
            .chunks(layout.total_length())
            .skip(layer * self.num_kv_heads)
            .take(self.num_kv_heads)
            .map(move |head| {
                let (keys, values) = head.split_at(layout.keys_length(layout.capacity));
                HeadCache {
                    keys,
                    values,
                    layout,
                }
            })
    }

    pub fn heads_mut(&mut self, layer: usize) -> impl Iterator<Item = HeadCache<&mut [Lanes]>> {
        let layout = self.layout;
        bytemuck::cast_slice_mut(&mut self.memory)
            .chunks_mut(layout.total_length())
            .skip(layer * self.num_kv_heads)
            .take(self.num_kv_heads)
            .map(move |head| {
                let (keys, values) = head.split_at_mut(layout.keys_length(layout.capacity));
                HeadCache {
                    keys,
                    values,
                    layout,
                }
            })
    }
}

impl HeadCache<&mut [Lanes]> {
    pub fn store(&mut self, position: usize, key: &[f32], value: &[f32]) {
        let key_panel = &mut self.keys[position / LANES * self.layout.head_dim..];
        for (line, &element) in key_panel.iter_mut().zip(key) {
            line.0[position % LANES] = element;
        }
        for (panel, elements) in value.chunks(LANES).enumerate() {
            let line = &mut self.values[panel * self.layout.capacity + position];
            line.0[..elements.len()].copy_from_slice(elements);
        }
    }

    /// Later keys in the last panel come along, and are overwritten before they count.
    pub fn copy_prefix(&mut self, source: &Self, positions: usize) {
        let keys_length = self.layout.keys_length(positions);
        self.keys[..keys_length].copy_from_slice(&source.keys[..keys_length]);
        let own_panels = self.values.chunks_mut(self.layout.capacity);
        let source_panels = source.values.chunks(source.layout.capacity);
        for (own, source) in own_panels.zip(source_panels) {
            own[..positions].copy_from_slice(&source[..positions]);
        }
    }
}
