//! The numbers of one test. docs/metrics.md defines each, and `cases/metric.rs` names it.

pub mod baselines;
pub mod copying;
pub mod exact_recall;
pub mod fit;
pub mod habits;
pub mod recital;
pub mod respelling;
pub mod structure;
pub mod twins;
mod values;

pub use values::{MetricValue, Metrics};

use super::TestAnswers;
use super::recital::Recital;

impl Metrics {
    /// Only those that a ranking shows, none of which needs resampling.
    pub fn for_ranking(answers: &TestAnswers, recital: &Recital) -> Self {
        let mut metrics = Self::default();
        structure::add_worth_alone(answers, &mut metrics);
        recital::add(answers, recital, &mut metrics);
        metrics
    }

    pub fn of(answers: &TestAnswers, recital: &Recital) -> Self {
        let mut metrics = Self::default();
        fit::add(answers, &mut metrics);
        baselines::add(answers, &mut metrics);
        structure::add(answers, &mut metrics);
        copying::add(answers, &mut metrics);
        habits::add(answers, &mut metrics);
        exact_recall::add(answers, &mut metrics);
        recital::add(answers, recital, &mut metrics);
        recital::add_likelihoods(answers, &mut metrics);
        respelling::add(answers, &mut metrics);
        twins::add(answers, &mut metrics);
        metrics
    }
}
