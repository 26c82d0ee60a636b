//! Activation buffers. They are reused, since clearing fresh memory would cost every step.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

const MAX_SPARE_BUFFERS: usize = 12;
/// Smallest first.
static SPARE_BUFFERS: Mutex<Vec<Vec<f32>>> = Mutex::new(Vec::new());

/// One row for each token, row after row.
pub struct Activations {
    buffer: Vec<f32>,
    /// How much of the buffer is in use.
    length: usize,
    pub width: usize,
}

impl Activations {
    pub fn new(values: Vec<f32>, width: usize) -> Self {
        Self {
            length: values.len(),
            buffer: values,
            width,
        }
    }

    /// Rows of leftover values, all of which the caller must overwrite.
    pub fn recycled(row_count: usize, width: usize) -> Self {
        let length = row_count * width;
        let mut spares = SPARE_BUFFERS.lock().expect("never poisoned");
        let first_that_fits = spares.partition_point(|spare| spare.len() < length);
        let buffer = if first_that_fits < spares.len() {
            spares.remove(first_that_fits)
        } else {
            // Replacing the largest spare, and not adding to it, bounds the memory held.
            spares.pop();
            vec![0.0; length + length / 4]
        };
        Self {
            buffer,
            length,
            width,
        }
    }

    pub fn row_count(&self) -> usize {
        self.length / self.width
    }

    pub fn row(&self, index: usize) -> &[f32] {
        &self[index * self.width..][..self.width]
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
        &self.buffer[..self.length]
    }
}

impl DerefMut for Activations {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.buffer[..self.length]
    }
}
