//! What the scheduler needs of a model.

use super::decoder::{Backend, Decoder, Segment};
use crate::engine::decoding::job::Job;
use anyhow::Result;
use std::ops::Deref;

/// A model on one back end.
pub trait Network: Sync {
    type KvCache: Send;
    type Float: Copy + Into<f64> + Sync;
    type Logits: Deref<Target = [Self::Float]>;

    fn vocab_size(&self) -> usize;
    fn new_kv_cache(&self, job: &Job) -> Self::KvCache;
    /// One row of logits for each token that its segment asks them for.
    fn logits(&self, segments: &mut [Segment<Self::KvCache>]) -> Result<Self::Logits>;
}

pub struct DecoderOn<'a, B: Backend> {
    decoder: &'a Decoder<B>,
    backend: &'a B,
}

impl<B: Backend> Decoder<B> {
    pub fn on<'a>(&'a self, backend: &'a B) -> DecoderOn<'a, B> {
        DecoderOn {
            decoder: self,
            backend,
        }
    }
}

impl<B: Backend> Network for DecoderOn<'_, B> {
    type Logits = B::Floats;
    type KvCache = B::KvCache;
    type Float = B::Float;

    fn vocab_size(&self) -> usize {
        self.decoder.config.vocab_size
    }

    fn new_kv_cache(&self, job: &Job) -> B::KvCache {
        self.backend
            .new_kv_cache(&self.decoder.config.attention, job.capacity)
    }

    fn logits(&self, segments: &mut [Segment<B::KvCache>]) -> Result<B::Floats> {
        self.backend
            .download(self.decoder.forward_on(self.backend, segments)?)
    }
}
