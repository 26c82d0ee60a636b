//! The numbers of one test. docs/metrics.md defines each.

pub mod baselines;
pub mod copying;
mod fit;
pub mod habits;
mod outcome;
pub mod probes;

pub use fit::macro_f1;
pub use outcome::{Outcome, Query, Scored, error, worsening};

use crate::chemistry::value::significant;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

/// Every metric of a test that a threshold can name.
#[rustfmt::skip]
pub const NAMES: &[&str] = &[
    "queries", "answered", "rmse", "rmse_low", "rmse_high", "mae", "r2", "slope", "bias", "spread", "true_spread",
    "accuracy", "accuracy_low", "accuracy_high", "macro_f1", "coverage", "range_width",
    "pool_mean_rmse", "examples_mean_rmse", "last_example_rmse", "nearest_example_rmse",
    "majority_accuracy", "examples_majority_accuracy", "last_example_accuracy", "nearest_example_accuracy",
    "skill", "skill_low", "skill_high",
    "copy_rate", "copy_chance", "copy_position", "similarity_rank", "similarity_chi2", "similarity_p",
    "copied_error", "uncopied_error",
    "top_answer_share", "impossible", "length_r2", "recital", "recital_tables",
    "exact_recall", "exact_recall_chance", "exact_recall_p",
    "respelled", "respelled_recall", "respelling_changed", "respelling_gap", "respelling_gap_low",
    "respelling_gap_high", "relative_gap", "respelling_p", "digits_lost", "digits_lost_low", "digits_lost_high",
    "twins", "twin_right", "twin_unmoved",
];

/// Named numbers in a fixed order, rounded as they are printed. An undefined one is null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Metrics(pub Map<String, Json>);

impl Metrics {
    pub fn of(outcome: &Outcome) -> Self {
        let mut metrics = Self::default();
        fit::add(outcome, &mut metrics);
        baselines::add(outcome, &mut metrics);
        copying::add(outcome, &mut metrics);
        habits::add(outcome, &mut metrics);
        probes::add(outcome, &mut metrics);
        metrics
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.0.get(name)?.as_f64()
    }

    pub fn put_json(&mut self, name: &str, value: impl Serialize) {
        self.0.insert(
            name.into(),
            serde_json::to_value(value).expect("plain data"),
        );
    }

    pub fn put(&mut self, name: &str, value: Option<f64>) {
        self.put_json(name, value.map(rounded));
    }

    pub fn put_p(&mut self, name: &str, p: Option<f64>) {
        // Below this, platforms' last bits and underflow would show.
        self.put_json(name, p.map(|p| significant(p.max(1e-99), 3)));
    }

    pub fn put_list(&mut self, name: &str, values: Option<&[f64]>) {
        self.put_json(
            name,
            values.map(|values| Vec::from_iter(values.iter().copied().map(rounded))),
        );
    }

    /// A value, with its interval as `NAME_low` and `NAME_high`.
    pub fn put_estimate(&mut self, name: &str, value: Option<f64>, interval: Option<[f64; 2]>) {
        self.put(name, value);
        self.put(&format!("{name}_low"), interval.map(|[low, _]| low));
        self.put(&format!("{name}_high"), interval.map(|[_, high]| high));
    }
}

pub fn rounded(value: f64) -> f64 {
    significant(value, 4) + 0.0
}
