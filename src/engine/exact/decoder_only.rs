//! Runs requests on the exact decoder: on a GPU or as a draft if that is faster, or else in f32.

use super::Options;
use super::batch_limits::Limits;
use super::cpu::CpuBackend;
use super::decoder::{Config, Decoder};
use super::drafting::Drafter;
use super::gpu::CandleBackend;
use super::scheduler::{Scheduler, TieBreaker};
use crate::completion::{Request, Sink};
use crate::engine::decoding::job::{Job, JobMaker};
use crate::engine::decoding::tie_bounds;
use crate::engine::decoding::tokenizer::Tokenizer;
use crate::engine::loading::checkpoint::Checkpoint;
use crate::engine::loading::files::ModelFiles;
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
            draft: options.draft.map(|draft| on_cpu.backend.as_draft(draft)),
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
        }
        let scheduler = Scheduler {
            limits: self.limits,
            tie_bound: tie_bounds::CPU,
            tie_breakers: &[in_f64],
        };
        match &self.draft {
            Some(backend) => Drafter {
                scheduler: &scheduler,
                decoder: cpu,
                backend,
            }
            .run(jobs, sink),
            None => scheduler.run(&cpu.on(&cpu.backend), jobs, sink),
        }
    }
}
