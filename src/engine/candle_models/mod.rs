//! The models that run on candle-transformers' own code. Their last bits can depend on the CPU.

mod causal_lm;
mod families;
mod runner;

pub use families::{Config, Family};

use super::checkpoint::Checkpoint;
use super::files::ModelFiles;
use super::input_limits::InputLimits;
use super::job::JobMaker;
use super::memory;
use super::tokenizer::Tokenizer;
use crate::completion::{Request, Sink};
use anyhow::{Context, Result};
use causal_lm::CausalLm;
use runner::Runner;

/// These models make tables for their whole context as they load.
const MAX_CONTEXT_LENGTH: usize = 8192;
/// The weights in f32, and a quarter more for a batch.
const BYTES_PER_PARAMETER: u64 = 5;

pub struct CandleModel {
    runner: Runner,
    limits: InputLimits,
}

impl CandleModel {
    pub fn load(files: &ModelFiles, config: &Config) -> Result<Self> {
        let checkpoint = Checkpoint::open(files)?;
        memory::ensure_fits(checkpoint.parameter_count() * BYTES_PER_PARAMETER)?;
        let limits = config.input_limits();
        let runner = Runner {
            model: config
                .load(&checkpoint)
                .with_context(|| files.origin.clone())?,
            vocab_size: limits.vocab_size,
            window: config.window(),
        };
        Ok(Self { runner, limits })
    }

    pub fn next_logits(&mut self, tokens: &[u32]) -> Result<Vec<f32>> {
        self.limits.check_prompt(tokens, 0)?;
        self.runner.read_from_start(tokens)
    }

    pub fn complete(
        &mut self,
        tokenizer: &Tokenizer,
        requests: &[Request],
        sink: &mut Sink,
    ) -> Result<()> {
        let job_maker = JobMaker {
            tokenizer,
            limits: self.limits,
            decoder_start: None,
        };
        let jobs = job_maker.jobs(requests, |_| Ok(()), sink)?;
        self.runner.run(jobs, sink)
    }
}
