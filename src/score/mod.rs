//! From a model's text to metrics, analyses and verdicts. Everything here is a pure function.

pub mod analysis;
pub mod answer;
pub mod metrics;
pub mod verdict;
