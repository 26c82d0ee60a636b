//! Runs requests on the exact decoder, on whichever device it was loaded on.

use super::batch_limits::Limits;
use super::candle::CandleBackend;
use super::cpu::{CpuBackend, F64Backend};
#[cfg(feature = "cuda")]
use super::cuda::{self, OnCuda};
use super::decoder::{Config, Decoder};
use super::device::Device;
use super::drafting::{DraftBackend, MAX_ANSWER_TOKENS};
use super::options::Options;
use super::precisions::Precisions;
use super::scheduler::{Scheduler, TieBreaker};
use crate::completion::{Request, Sink};
use crate::engine::decoding::input_limits::InputLimits;
use crate::engine::decoding::job::{Job, JobMaker};
use crate::engine::decoding::tie_bounds;
use crate::engine::decoding::tokenizer::Tokenizer;
use crate::engine::loading::checkpoint::Checkpoint;
use crate::engine::loading::files::ModelFiles;
use anyhow::Result;

type OnCpu = Precisions<CpuBackend, F64Backend>;

pub struct DecoderOnly {
    input_limits: InputLimits,
    loaded: Loaded,
}

enum Loaded {
    Cpu(Box<OnCpu>),
    #[cfg(feature = "cuda")]
    Cuda(Box<OnCuda>),
    /// The CPU breaks its near ties, and gives likelihoods.
    Candle(Box<Decoder<CandleBackend>>, Box<OnCpu>),
}

impl DecoderOnly {
    pub fn load(files: &ModelFiles, config: &Config, options: &Options) -> Result<Self> {
        let checkpoint = Checkpoint::open(files)?;
        let on_cpu = || load_on_cpu(config, &checkpoint, options);
        let loaded = match &options.device {
            Device::Cpu => Loaded::Cpu(on_cpu()?.into()),
            #[cfg(feature = "cuda")]
            Device::Cuda(gpu) => {
                Loaded::Cuda(cuda::load(gpu, config, &checkpoint, options)?.into())
            }
            Device::Candle(device) => {
                let on_cpu = on_cpu()?;
                let decoder = Decoder::load(CandleBackend::new(device), config, &checkpoint)?;
                Loaded::Candle(decoder.into(), on_cpu.into())
            }
        };
        Ok(Self {
            input_limits: config.input_limits(),
            loaded,
        })
    }

    pub fn complete(
        &self,
        tokenizer: &Tokenizer,
        requests: &[Request],
        sink: &mut Sink,
    ) -> Result<()> {
        let job_maker = JobMaker {
            tokenizer,
            limits: self.input_limits,
            decoder_start: None,
        };
        let mut jobs_within =
            |limits: Limits| job_maker.jobs(requests, |job| limits.check(job), sink);
        match &self.loaded {
            Loaded::Cpu(on_cpu) => on_cpu.run(jobs_within(on_cpu.limits)?, sink),
            #[cfg(feature = "cuda")]
            Loaded::Cuda(on_cuda) => on_cuda.run(jobs_within(on_cuda.limits)?, sink),
            Loaded::Candle(decoder, on_cpu) => {
                run_on_candle(decoder, on_cpu, jobs_within(on_cpu.limits)?, sink)
            }
        }
    }
}

fn load_on_cpu(config: &Config, checkpoint: &Checkpoint, options: &Options) -> Result<OnCpu> {
    let limits = Limits::on_cpu(checkpoint, &config.attention, options.batch_tokens)?;
    let backend = CpuBackend::new(options.instructions);
    let draft = options.draft.map(|instructions| DraftBackend {
        backend: backend.as_draft(instructions),
        least_bound: tie_bounds::DRAFT,
        max_answer_tokens: MAX_ANSWER_TOKENS,
        runs_to_end: false,
    });
    Ok(Precisions {
        decoder: Decoder::load(backend, config, checkpoint)?,
        drafts: Vec::from_iter(draft),
        f64_backend: backend.in_f64(),
        limits,
    })
}

fn run_on_candle(
    decoder: &Decoder<CandleBackend>,
    on_cpu: &OnCpu,
    jobs: Vec<Job>,
    sink: &mut Sink,
) -> Result<()> {
    // A likelihood shows the last bits of the logits, so only our own kernels will do.
    let (likelihoods, texts) = jobs.into_iter().partition(Job::wants_likelihoods);
    let f32_logits = |job: &Job| on_cpu.f32_logits(job);
    let f64_logits = |job: &Job| on_cpu.f64_logits(job);
    let in_f32 = TieBreaker {
        next_logits: &f32_logits,
        tie_bound: tie_bounds::F32,
    };
    let scheduler = Scheduler {
        limits: on_cpu.limits,
        tie_bound: tie_bounds::CANDLE,
        tie_breakers: &[in_f32, TieBreaker::last(&f64_logits)],
    };
    scheduler.run(&decoder.on(&decoder.backend), texts, sink)?;
    on_cpu.run(likelihoods, sink)
}
