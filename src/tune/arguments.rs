//! What `molrecall tune` takes.

use serde::Serialize;
use std::num::NonZeroUsize;
use std::path::PathBuf;

#[derive(clap::Args, Serialize)]
pub struct Arguments {
    /// A local model in cases/models, of the OPT, Llama, Mistral, Qwen or OLMo 2 family
    #[arg(long)]
    pub(super) model: String,
    /// The suite whose data is used. None of its queries is trained on
    #[arg(long)]
    pub(super) suite: String,
    /// The property whose example pool is trained on
    #[arg(long)]
    pub(super) property: String,
    /// A prompt with no examples
    #[arg(long, default_value = "zero_shot")]
    pub(super) prompt: String,
    /// The folder to write
    #[arg(long)]
    #[serde(skip)]
    pub(super) out: PathBuf,
    /// Replace a model that `molrecall tune` wrote there. Other files stay
    #[arg(long)]
    #[serde(skip)]
    pub(super) overwrite: bool,
    /// How often each molecule is seen
    #[arg(long, default_value = "2")]
    pub(super) epochs: NonZeroUsize,
    /// Use at most this many molecules
    #[arg(long)]
    pub(super) rows: Option<NonZeroUsize>,
    /// Molecules a step
    #[arg(long, default_value = "8")]
    pub(super) batch: NonZeroUsize,
    /// The peak rate. It rises over the first tenth of the steps, then falls to zero
    #[arg(long, default_value_t = 1e-4)]
    pub(super) learning_rate: f32,
    /// Chooses the molecules and their order
    #[arg(long, default_value_t = 1)]
    pub(super) seed: u64,
    /// Seconds between saves of the state that an interrupted run resumes from
    #[arg(long, default_value_t = 120)]
    #[serde(skip)]
    pub(super) save_every: u64,
}
