//! The one door to the crate's insides, for its macro, its binary, its tests and its measuring
//! tools. Nothing here is promised to stay.

pub use crate::cli::main as command_main;
pub use crate::harness::test_main;

pub use crate::baselines::{Baselines, Guesses, Labelled, Sample};
pub use crate::cases::{
    AnswerForm, AnswerFormat, Api, Choice, Metric, Part, Probes, Project, Property, Task,
    check_text, find as find_case,
};
pub use crate::chemistry::descriptors::Descriptor;
pub use crate::chemistry::molecule::{canonical_smiles, respellings, substituted};
pub use crate::chemistry::structure::{Fingerprint, scaffold};
pub use crate::chemistry::value::{Scale, Value, most_frequent};
pub use crate::completion::{Completion, Finish, Request};
pub use crate::data::pubchem::StatementReader;
pub use crate::data::{DataDigits, Row, Source, Table};
pub use crate::plan::{Decoys, Draw, Example, Question, QuestionWriter};
pub use crate::review::diff::{Diff, Labels};
pub use crate::score::analysis::{ANALYSES, Input};
pub use crate::score::metrics::Metrics;
pub use crate::score::metrics::respelling::digits_lost;
pub use crate::score::reading::{Answer, AnswerReader, Reading, TextKind, Unanswered};
pub use crate::score::recital::likelihood::memory_score;
pub use crate::score::recital::{Recital, RecitedShare};
pub use crate::score::verdict::{Judgement, PromptAnswers, Verdict, judge};
pub use crate::score::{Decoy, Likelihoods, Query, TestAnswers, TwinAnswer};
pub use crate::snapshot::{
    FORMAT_WITHOUT_REPEATS, QueryLine, Snapshot, Snapshots, StoredMetric, StoredMetrics,
    StoredValue, TestName, TestSnapshot,
};
pub use crate::support::number::{format_number, round_significant};
pub use crate::support::random::{Rng, Seed};

pub mod stats {
    pub use crate::support::stats::*;
}

#[cfg(feature = "local")]
pub mod engine {
    pub use crate::engine::Engine;
    pub use crate::engine::decoding::tie_bounds;
    pub use crate::engine::decoding::tokenizer::Tokenizer;
    pub use crate::engine::exact::Options;
    pub use crate::engine::exact::cpu::{CpuBackend, DraftInstructions, Instructions};
    pub use crate::engine::exact::decoder::{Backend, Config, Decoder, Segment};
    pub use crate::engine::exact::gpu::{CandleBackend, gpu};
    pub use crate::engine::exact::t5::T5;
    pub use crate::engine::fetching::{FoundModel, Location};
    pub use crate::engine::loading::checkpoint::Checkpoint;
    pub use crate::engine::loading::files::ModelFiles;
    pub use crate::engine::training::{Trainer, TrainingExample};
}
