//! How much work may run at once.

use super::decoder::AttentionConfig;
use crate::engine::decoding::job::Job;
use crate::engine::loading::checkpoint::Checkpoint;
use crate::engine::loading::memory;
use anyhow::Result;

const MIN_KV_CACHE_BYTES: u64 = 600 << 20;

#[derive(Clone, Copy)]
pub struct Limits {
    pub batch_tokens: usize,
    /// The memory that the running sequences' KV caches may take together.
    kv_cache_bytes: u64,
    kv_bytes_per_token: u64,
}

impl Limits {
    /// Refuses a model whose weights and KV caches do not fit in memory.
    pub fn for_model(
        checkpoint: &Checkpoint,
        attention: &AttentionConfig,
        batch_tokens: usize,
    ) -> Result<Self> {
        let f32_bytes = checkpoint.parameter_count() * size_of::<f32>() as u64;
        let kv_cache_bytes = (f32_bytes / 5).max(MIN_KV_CACHE_BYTES);
        memory::ensure_fits(checkpoint.total_bytes() + kv_cache_bytes)?;
        Ok(Self {
            batch_tokens,
            kv_cache_bytes,
            kv_bytes_per_token: attention.kv_bytes_per_token(),
        })
    }

    pub fn kv_cache_tokens(&self) -> usize {
        (self.kv_cache_bytes / self.kv_bytes_per_token) as usize
    }

    /// A sequence that is larger than the budget runs alone, if the machine has room.
    pub fn check(&self, job: &Job) -> Result<()> {
        let tokens = job.encoder_input.len() + job.prompt.len() + job.max_answer_length();
        if tokens > self.kv_cache_tokens() {
            memory::ensure_fits(self.kv_bytes_per_token.saturating_mul(tokens as u64))?;
        }
        Ok(())
    }
}
