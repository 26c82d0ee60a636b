//! Encoder-decoder models of the T5 family, on the same exact kernels as the decoder.

mod config;
mod network;
mod weights;

pub use config::Config;

use super::Options;
use super::batch_limits::Limits;
use super::cpu::{CpuBackend, KvCache};
use super::decoder::{Backend, Segment};
use super::network::Network;
use super::scheduler::{Scheduler, TieBreaker};
use crate::completion::{Request, Sink};
use crate::engine::decoding::input_limits::InputLimits;
use crate::engine::decoding::job::{Job, JobMaker};
use crate::engine::decoding::tie_bounds;
use crate::engine::decoding::tokenizer::Tokenizer;
use crate::engine::loading::checkpoint::Checkpoint;
use crate::engine::loading::files::ModelFiles;
use anyhow::Result;
use network::{OnCpu, T5Cache, T5Network};
use weights::Loader;

pub struct T5 {
    config: Config,
    network: T5Network,
    pub backend: CpuBackend,
    limits: Limits,
}

impl T5 {
    pub fn load(files: &ModelFiles, options: &Options) -> Result<Self> {
        let config = Config::read(files)?;
        let checkpoint = Checkpoint::open(files)?;
        let limits =
            Limits::for_model(&checkpoint, &config.cross_attention(), options.batch_tokens)?;
        let loader = Loader {
            config: &config,
            checkpoint: &checkpoint,
        };
        Ok(Self {
            network: loader.network()?,
            config,
            backend: CpuBackend::new(options.instructions),
            limits,
        })
    }

    /// The logits that follow a prompt and the tokens of its answer so far.
    pub fn next_logits<B: OnCpu>(
        &self,
        backend: &B,
        prompt: &[u32],
        answer: &[u32],
    ) -> Result<Vec<B::Float>> {
        let tokens = [&[self.config.start_token()], answer].concat();
        let mut cache = self.network.new_cache(backend, prompt, tokens.len());
        let logits = self
            .network
            .forward(backend, &mut [Segment::whole(&tokens, 1, &mut cache)])?;
        Ok(backend.download(logits)?.to_vec())
    }

    pub fn complete(
        &self,
        tokenizer: &Tokenizer,
        requests: &[Request],
        sink: &mut Sink,
    ) -> Result<()> {
        let job_maker = JobMaker {
            tokenizer,
            limits: InputLimits {
                context_length: self.config.n_positions,
                vocab_size: self.config.vocab_size,
            },
            decoder_start: Some(self.config.start_token()),
        };
        let jobs = job_maker.jobs(requests, |job| self.limits.check(job), sink)?;
        let f64_backend = self.backend.in_f64();
        let f64_logits = |job: &Job| {
            self.next_logits(&f64_backend, &job.encoder_input, &job.tokens_so_far()[1..])
        };
        let scheduler = Scheduler {
            limits: self.limits,
            tie_bound: tie_bounds::CPU,
            tie_breakers: &[TieBreaker::last(&f64_logits)],
        };
        scheduler.run(self, jobs, sink)
    }
}

impl Network for T5 {
    type KvCache = T5Cache<KvCache>;
    type Float = f32;
    type Logits = <CpuBackend as Backend>::Floats;

    fn vocab_size(&self) -> usize {
        self.config.vocab_size
    }

    fn new_kv_cache(&self, job: &Job) -> Self::KvCache {
        self.network
            .new_cache(&self.backend, &job.encoder_input, job.capacity)
    }

    fn logits(&self, segments: &mut [Segment<Self::KvCache>]) -> Result<Self::Logits> {
        self.network.forward(&self.backend, segments)
    }
}
