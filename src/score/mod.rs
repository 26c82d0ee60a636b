//! From a model's text to metrics, analyses and verdicts. Everything here is a pure function.

pub mod analysis;
mod answers;
pub mod metrics;
pub mod reading;
pub mod recital;
pub mod verdict;

pub use answers::{
    Decoy, Likelihoods, Prediction, Query, ScoredQuery, TestAnswers, TwinAnswer, error_growth,
};
