//! The keys and values of one sequence, stored ready for the tile kernel.

use super::tile::{LANES, Lanes};
use crate::engine::decoder::Config;
use memmap2::MmapMut;

pub struct Past {
    /// Straight from the system, which takes it back at once. An allocator's leftovers would make
    /// a long job use more memory than a short one.
    memory: MmapMut,
    kv_heads: usize,
    capacity: usize,
    width: usize,
}

/// One key head of one layer.
pub struct Head<Panels> {
    /// Panels of sixteen positions, dimension after dimension within each.
    pub keys: Panels,
    /// Panels of sixteen dimensions, position after position within each.
    pub values: Panels,
    pub capacity: usize,
    width: usize,
}

/// The lanes that a head's keys take, and that its keys and values take together.
fn head_lanes(capacity: usize, width: usize) -> (usize, usize) {
    let keys = capacity.div_ceil(LANES) * width;
    (keys, keys + width.div_ceil(LANES) * capacity)
}

impl Past {
    pub fn new(config: &Config, capacity: usize) -> Self {
        let Config {
            layers,
            kv_heads,
            head_width: width,
            ..
        } = *config;
        let bytes = layers * kv_heads * head_lanes(capacity, width).1 * size_of::<Lanes>();
        Self {
            memory: MmapMut::map_anon(bytes).expect("out of memory"),
            kv_heads,
            capacity,
            width,
        }
    }

    pub fn heads(&self, layer: usize) -> impl Iterator<Item = Head<&[Lanes]>> {
        let Self {
            kv_heads,
            capacity,
            width,
            ..
        } = *self;
        let (keys, both) = head_lanes(capacity, width);
        bytemuck::cast_slice(&self.memory)
            .chunks(both)
            .skip(layer * kv_heads)
            .take(kv_heads)
            .map(move |lanes| {
                let (keys, values) = lanes.split_at(keys);
                Head {
                    keys,
                    values,
                    capacity,
                    width,
                }
            })
    }

    pub fn heads_mut(&mut self, layer: usize) -> impl Iterator<Item = Head<&mut [Lanes]>> {
        let Self {
            kv_heads,
            capacity,
            width,
            ..
        } = *self;
        let (keys, both) = head_lanes(capacity, width);
        let all = bytemuck::cast_slice_mut(&mut self.memory).chunks_mut(both);
        all.skip(layer * kv_heads).take(kv_heads).map(move |lanes| {
            let (keys, values) = lanes.split_at_mut(keys);
            Head {
                keys,
                values,
                capacity,
                width,
            }
        })
    }
}

impl Head<&mut [Lanes]> {
    pub fn store(&mut self, position: usize, key: &[f32], value: &[f32]) {
        for (slot, &x) in self.keys[position / LANES * self.width..]
            .iter_mut()
            .zip(key)
        {
            slot.0[position % LANES] = x;
        }
        for (panel, part) in value.chunks(LANES).enumerate() {
            self.values[panel * self.capacity + position].0[..part.len()].copy_from_slice(part);
        }
    }

    /// Keys past `length` in the last panel come along, and are overwritten before they count.
    pub fn copy_prefix(&mut self, source: &Self, length: usize) {
        let keys = length.div_ceil(LANES) * self.width;
        self.keys[..keys].copy_from_slice(&source.keys[..keys]);
        for (to, from) in self
            .values
            .chunks_mut(self.capacity)
            .zip(source.values.chunks(source.capacity))
        {
            to[..length].copy_from_slice(&from[..length]);
        }
    }
}
