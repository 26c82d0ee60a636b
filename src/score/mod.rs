//! From a model's text to metrics, analyses and verdicts. Everything here is a pure function.

pub mod analysis;
mod answers;
pub mod metrics;
pub mod reading;
pub mod verdict;

pub use answers::{Prediction, Query, ScoredQuery, TestAnswers, error_growth};
