//! Activation buffers. They are reused, since clearing fresh memory would cost every step.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

const MAX_SPARES: usize = 12;
static SPARES: Mutex<Vec<Vec<f32>>> = Mutex::new(Vec::new());

pub struct Rows {
    buffer: Vec<f32>,
    length: usize,
    pub width: usize,
}

impl Rows {
    pub fn new(buffer: Vec<f32>, width: usize) -> Self {
        Self {
            length: buffer.len(),
            buffer,
            width,
        }
    }

    /// Rows of leftover values, all of which the caller must overwrite.
    pub fn stale(count: usize, width: usize) -> Self {
        let length = count * width;
        let mut spares = SPARES.lock().expect("never poisoned");
        let fitting = spares.partition_point(|spare| spare.len() < length);
        let buffer = if fitting < spares.len() {
            spares.remove(fitting)
        } else {
            // Replacing the largest spare, not adding to it, bounds the memory held.
            spares.pop();
            vec![0.0; length + length / 4]
        };
        Self {
            buffer,
            length,
            width,
        }
    }

    pub fn count(&self) -> usize {
        self.length / self.width
    }

    pub fn row(&self, index: usize) -> &[f32] {
        &self[index * self.width..][..self.width]
    }
}

impl Drop for Rows {
    fn drop(&mut self) {
        let mut spares = SPARES.lock().expect("never poisoned");
        let place = spares.partition_point(|spare| spare.len() < self.buffer.len());
        spares.insert(place, std::mem::take(&mut self.buffer));
        if spares.len() > MAX_SPARES {
            spares.remove(0);
        }
    }
}

impl Deref for Rows {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.buffer[..self.length]
    }
}

impl DerefMut for Rows {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.buffer[..self.length]
    }
}
