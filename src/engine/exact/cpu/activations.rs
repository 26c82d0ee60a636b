//! Activation buffers. They are reused, since clearing fresh memory would cost every step.

use super::lanes::{LANES, Lanes};
use rayon::prelude::*;
use std::any::Any;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, OnceLock};

/// Fewer rows than this are not worth handing to another thread.
pub const MIN_ROWS_PER_TASK: usize = 16;
const MAX_SPARE_BUFFERS: usize = 12;
/// Smallest first.
static SPARE_BUFFERS: Mutex<Vec<Vec<Lanes>>> = Mutex::new(Vec::new());

/// One row for each token, row after row.
pub struct Activations {
    /// In whole cache lines, so that a tile never writes to one that another thread has.
    buffer: Vec<Lanes>,
    /// How much of the buffer is in use.
    length: usize,
    pub width: usize,
    /// Another form of the values, which is kept until they change.
    derived: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Activations {
    pub fn new(values: &[f32], width: usize) -> Self {
        let mut activations = Self::recycled(values.len() / width, width);
        activations.copy_from_slice(values);
        activations
    }

    /// In memory of its own, with none to spare.
    pub fn zeros(row_count: usize, width: usize) -> Self {
        let length = row_count * width;
        Self {
            buffer: vec![Lanes::default(); length.div_ceil(LANES)],
            length,
            width,
            derived: OnceLock::new(),
        }
    }

    /// Rows of leftover values, all of which the caller must overwrite.
    pub fn recycled(row_count: usize, width: usize) -> Self {
        let length = row_count * width;
        let lines = length.div_ceil(LANES);
        let mut spares = SPARE_BUFFERS.lock().expect("never poisoned");
        let first_that_fits = spares.partition_point(|spare| spare.len() < lines);
        let buffer = if first_that_fits < spares.len() {
            spares.remove(first_that_fits)
        } else {
            // Replacing the largest spare, and not adding to it, bounds the memory held.
            spares.pop();
            vec![Lanes::default(); lines + lines / 4]
        };
        Self {
            buffer,
            length,
            width,
            derived: OnceLock::new(),
        }
    }

    pub fn row_count(&self) -> usize {
        self.length / self.width
    }

    pub fn row(&self, index: usize) -> &[f32] {
        &self[index * self.width..][..self.width]
    }

    pub fn row_mut(&mut self, index: usize) -> &mut [f32] {
        let width = self.width;
        &mut self[index * width..][..width]
    }

    /// What `derive` makes of the values. Several products read one input, and share this work.
    pub fn derived<T: Any + Send + Sync>(&self, derive: impl FnOnce() -> T) -> &T {
        let derived = self.derived.get_or_init(|| Box::new(derive()));
        derived.downcast_ref().expect("only one form is derived")
    }

    pub fn transposed(&self) -> Self {
        let row_count = self.row_count();
        let mut transposed = Self::recycled(self.width, row_count);
        // A line of each row at a time, so that every line is read once.
        let blocks = transposed.par_chunks_mut(LANES * row_count).enumerate();
        blocks.for_each(|(block, columns)| {
            for (row, values) in self.chunks(self.width).enumerate() {
                let slots = columns[row..].iter_mut().step_by(row_count);
                for (slot, &value) in slots.zip(&values[block * LANES..]) {
                    *slot = value;
                }
            }
        });
        transposed
    }
}

pub fn for_each_row(activations: &mut Activations, work: &(dyn Fn(usize, &mut [f32]) + Sync)) {
    let width = activations.width;
    activations
        .par_chunks_mut(width)
        .with_min_len(MIN_ROWS_PER_TASK)
        .enumerate()
        .for_each(|(index, row)| work(index, row));
}

impl Clone for Activations {
    fn clone(&self) -> Self {
        Self::new(self, self.width)
    }
}

impl Drop for Activations {
    fn drop(&mut self) {
        let mut spares = SPARE_BUFFERS.lock().expect("never poisoned");
        let index = spares.partition_point(|spare| spare.len() < self.buffer.len());
        spares.insert(index, std::mem::take(&mut self.buffer));
        if spares.len() > MAX_SPARE_BUFFERS {
            spares.remove(0);
        }
    }
}

impl Deref for Activations {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &bytemuck::cast_slice(&self.buffer)[..self.length]
    }
}

impl DerefMut for Activations {
    fn deref_mut(&mut self) -> &mut [f32] {
        self.derived.take();
        &mut bytemuck::cast_slice_mut(&mut self.buffer)[..self.length]
    }
}
