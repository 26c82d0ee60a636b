//! Runs requests on the exact decoder: on a GPU or as a draft if that is faster, or else in f32.

use super::candle::CandleBackend;
use super::checkpoint::Checkpoint;
use super::cpu::CpuBackend;
use super::decoder::{Backend, Config, Decoder, Segment};
use super::files::ModelFiles;
use super::job::{Job, JobMaker};
use super::scheduler::{Limits, Network, Scheduler, TieBreaker};
use super::tokenizer::Tokenizer;
use super::{Options, drafting, tie_bounds};
use crate::completion::{Request, Sink};
use anyhow::Result;

pub struct DecoderOnly {
    /// Loaded even beside a GPU, since it breaks near-ties and gives likelihoods.
    on_cpu: Decoder<CpuBackend>,
    on_device: Option<Decoder<CandleBackend>>,
    draft: Option<CpuBackend>,
    limits: Limits,
}

impl DecoderOnly {
    pub fn load(files: &ModelFiles, config: &Config, options: &Options) -> Result<Self> {
        let checkpoint = Checkpoint::open(files)?;
        let limits = Limits::for_model(&checkpoint, &config.attention, options.batch_tokens)?;
        let load_on = |device| Decoder::load(CandleBackend::new(device), config, &checkpoint);
        let on_device = options.device.as_ref().map(load_on).transpose()?;
        let on_cpu = Decoder::load(CpuBackend::new(options.instructions), config, &checkpoint)?;
        Ok(Self {
            draft: on_cpu.backend.draft().filter(|_| options.drafts),
            on_cpu,
            on_device,
            limits,
        })
    }

    pub fn complete(
        &self,
        tokenizer: &Tokenizer,
        requests: &[Request],
        sink: &mut Sink,
    ) -> Result<()> {
        let cpu = &self.on_cpu;
        let job_maker = JobMaker {
            tokenizer,
            limits: cpu.config.input_limits(),
            decoder_start: None,
        };
        let mut jobs = job_maker.jobs(requests, |job| self.limits.check(job), sink)?;
        let f64_backend = cpu.backend.in_f64();
        let f64_logits = |job: &Job| cpu.next_logits(&f64_backend, &job.tokens_so_far());
        let f32_logits = |job: &Job| {
            let logits = cpu.next_logits(&cpu.backend, &job.tokens_so_far())?;
            Ok(logits.into_iter().map(f64::from).collect())
        };
        let in_f64 = TieBreaker::last(&f64_logits);
        let in_f32 = TieBreaker {
            next_logits: &f32_logits,
            tie_bound: tie_bounds::CPU,
        };

        if let Some(decoder) = &self.on_device {
            // A likelihood shows the last bits of the logits, so only the CPU's kernels will do.
            let texts = jobs
                .extract_if(.., |job| !job.wants_likelihoods())
                .collect();
            let scheduler = Scheduler {
                limits: self.limits,
                tie_bound: tie_bounds::CANDLE,
                tie_breakers: &[in_f32, in_f64],
            };
            scheduler.run(&decoder.on(&decoder.backend), texts, sink)?;
        } else if let Some(backend) = &self.draft
            && let Some(draft) = drafting::plan(&mut jobs, cpu, backend)?
        {
            let scheduler = Scheduler {
                limits: self.limits,
                tie_bound: draft.tie_bound,
                tie_breakers: &[],
            };
            jobs.extend(scheduler.run(&cpu.on(backend), draft.jobs, sink)?);
        }
        let scheduler = Scheduler {
            limits: self.limits,
            tie_bound: tie_bounds::CPU,
            tie_breakers: &[in_f64],
        };
        scheduler.run(&cpu.on(&cpu.backend), jobs, sink)?;
        Ok(())
    }
}

struct DecoderOn<'a, B: Backend> {
    decoder: &'a Decoder<B>,
    backend: &'a B,
}

impl<B: Backend> Decoder<B> {
    fn on<'a>(&'a self, backend: &'a B) -> DecoderOn<'a, B> {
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
