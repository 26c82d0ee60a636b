//! Puts a model on the GPU, and shares the rest of its memory out.

use super::backend::CudaBackend;
use super::gpu::Gpu;
use super::rows::Split;
use crate::engine::decoding::tie_bounds::{self, TieBound};
use crate::engine::exact::batch_limits::Limits;
use crate::engine::exact::decoder::{Config, Decoder};
use crate::engine::exact::drafting::{DraftBackend, MAX_ANSWER_TOKENS};
use crate::engine::exact::options::Options;
use crate::engine::exact::precisions::Precisions;
use crate::engine::loading::checkpoint::Checkpoint;
use crate::engine::loading::memory::gibibytes;
use anyhow::{Result, ensure};
use std::sync::Arc;

const BATCH_TOKENS: usize = 4096;
/// More sequences at once would be no faster.
const MAX_KV_CACHE_TOKENS: u64 = 65_536;
const MIN_KV_CACHE_TOKENS: u64 = 1024;
/// For the kernels, their sums, and the gaps between buffers.
const SPARE_BYTES: u64 = 1 << 30;
/// A few seconds of work.
const ROUND_JOBS: usize = 2048;

/// Each with its least bound, and the longest answer for which it saves time.
const DRAFTS: [(Split, TieBound, usize); 2] = [
    (Split::HighHalves, tie_bounds::HIGH_HALVES, 3),
    (
        Split::BothHalves,
        tie_bounds::BOTH_HALVES,
        MAX_ANSWER_TOKENS,
    ),
];

pub type OnCuda = Precisions<CudaBackend<f32>, CudaBackend<f64>>;

pub fn load(
    gpu: &Arc<Gpu>,
    config: &Config,
    checkpoint: &Checkpoint,
    options: &Options,
) -> Result<OnCuda> {
    let batch_tokens = options.batch_tokens.unwrap_or(BATCH_TOKENS);
    let limits = limits(gpu, config, checkpoint, batch_tokens)?;
    let (backend, f64_backend) = rayon::join(
        || CudaBackend::new(gpu, &config.attention),
        || CudaBackend::in_f64(gpu, &config.attention),
    );
    let decoder = Decoder::load(backend?, config, checkpoint)?;
    let mut drafts = Vec::new();
    for (split, least_bound, max_answer_tokens) in DRAFTS {
        let backend = decoder.backend.as_draft(split)?;
        drafts.extend(backend.map(|backend| DraftBackend {
            backend,
            least_bound,
            max_answer_tokens,
            runs_to_end: true,
        }));
    }
    drafts.retain(|_| options.uses_tensor_cores);
    Ok(Precisions {
        decoder,
        drafts,
        f64_backend: f64_backend?,
        limits,
    })
}

/// Refuses a model that does not fit, before any of it is read.
fn limits(
    gpu: &Gpu,
    config: &Config,
    checkpoint: &Checkpoint,
    batch_tokens: usize,
) -> Result<Limits> {
    let f32_bytes = size_of::<f32>() as u64;
    let weight_bytes = match checkpoint.is_gguf {
        true => checkpoint.parameter_count() * f32_bytes,
        false => checkpoint.total_bytes(),
    };
    let floats_per_row = 8 * config.hidden_size + 3 * config.intermediate_size + config.vocab_size;
    let step_bytes = (batch_tokens * floats_per_row) as u64 * f32_bytes;
    let fixed_bytes = weight_bytes + step_bytes + SPARE_BYTES;

    let kv_bytes_per_token = config.attention.kv_bytes_per_token();
    let needed_bytes = fixed_bytes + MIN_KV_CACHE_TOKENS * kv_bytes_per_token;
    let free_bytes = gpu.free_bytes()?;
    ensure!(
        needed_bytes <= free_bytes,
        "this needs {:.1} GiB of GPU memory, and {:.1} GiB is free. Use a larger GPU, a smaller \
         model, or a build without the `cuda` feature",
        gibibytes(needed_bytes),
        gibibytes(free_bytes)
    );
    let kv_cache_bytes = (free_bytes - fixed_bytes).min(MAX_KV_CACHE_TOKENS * kv_bytes_per_token);
    Ok(Limits {
        batch_tokens,
        round_jobs: ROUND_JOBS,
        kv_cache_bytes,
        kv_bytes_per_token,
    })
}
