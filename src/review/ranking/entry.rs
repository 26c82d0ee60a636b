//! One row of a ranking. Its public fields are the columns of the CSV and the keys of the JSON.

use super::remarks;
use crate::cases::{Metric, Part};
use crate::chemistry::value::{Scale, Value, by_frequency};
use crate::review::scorecard::Scorecard;
use crate::score::Prediction;
use crate::score::metrics::fit;
use crate::snapshot::{LineValues, StoredKind, StoredVerdict, TaskInfo, TestSnapshot, VerdictLine};
use crate::support::number::round_metric;
use crate::support::stats::{self, mean_of};
use serde::Serialize;

pub const SIZE_BASELINE: &str = "size baseline";
pub const STRUCTURE_BASELINE: &str = "structure baseline";

#[derive(Default, Serialize)]
pub struct Entry {
    pub rank: usize,
    pub model: String,
    pub is_baseline: bool,
    pub verdict: Option<StoredVerdict>,
    pub answered: f64,
    /// The RMSE, or the share of wrong classes.
    pub error: Option<f64>,
    pub error_low: Option<f64>,
    pub error_high: Option<f64>,
    /// Spearman's.
    pub rank_correlation: Option<f64>,
    pub balanced_accuracy: Option<f64>,
    pub roc_auc: Option<f64>,
    pub recited: Option<f64>,
    pub recited_low: Option<f64>,
    pub recited_high: Option<f64>,
    pub worth: Option<f64>,
    pub repeats: usize,
    /// The ranks that a paired test cannot tell from this one.
    pub tied_with: Vec<usize>,
    pub because: Option<String>,
    pub remarks: Vec<String>,
    #[serde(skip)]
    pub scorecard: Option<Scorecard>,
    /// The size of its error at each query. Empty for a baseline that a snapshot only sums up.
    #[serde(skip)]
    pub errors: Vec<Option<f64>>,
}

impl Entry {
    pub fn of_test(model: String, test: &TestSnapshot, verdict: Option<&VerdictLine>) -> Self {
        let lines: Vec<_> = test.queries.iter().map(LineValues::from).collect();
        let recited = |part| test.metrics.number(Metric::Recited.key(part));
        Self {
            model,
            verdict: verdict.map(|line| line.verdict),
            because: verdict.map(|line| line.because.clone()),
            recited: recited(Part::Value),
            recited_low: recited(Part::Low),
            recited_high: recited(Part::High),
            worth: test.metrics.number(Metric::Worth),
            scorecard: Some(Scorecard::of(test)),
            remarks: remarks::on(&lines, &test.task),
            ..Self::of_lines(&lines, &test.task)
        }
    }

    pub fn of_baseline(name: &str, lines: &[LineValues], task: &TaskInfo) -> Self {
        Self {
            model: name.into(),
            is_baseline: true,
            ..Self::of_lines(lines, task)
        }
    }

    /// The fields that the answers alone decide.
    fn of_lines(lines: &[LineValues], task: &TaskInfo) -> Self {
        let scale = Scale::from(task.scale);
        let by_query: Vec<_> = lines.iter().map(|line| line.prediction(scale)).collect();
        let predictions: Vec<_> = by_query.iter().flatten().copied().collect();
        let is_regression = task.kind == StoredKind::Regression;
        let squares: Vec<_> = predictions
            .iter()
            .map(|one| one.error * one.error)
            .collect();
        let error_of = |squares: &[f64]| {
            stats::mean(squares).map(|mean| if is_regression { mean.sqrt() } else { mean })
        };
        let interval = stats::bootstrap(&squares, error_of);
        let correlation = stats::spearman(
            &fit::scaled_truths(&predictions),
            &fit::scaled_values(&predictions),
        );
        Self {
            answered: round_metric(predictions.len() as f64 / lines.len() as f64),
            error: error_of(&squares).map(round_metric),
            error_low: interval.map(|interval| round_metric(interval.low)),
            error_high: interval.map(|interval| round_metric(interval.high)),
            rank_correlation: correlation.map(round_metric),
            balanced_accuracy: (!is_regression)
                .then(|| balanced_accuracy(&predictions))
                .flatten()
                .map(round_metric),
            repeats: lines.first().map_or(1, |line| line.repeats.len().max(1)),
            errors: by_query
                .iter()
                .map(|one| Some(one.as_ref()?.error.abs()))
                .collect(),
            ..Self::default()
        }
    }

    /// A snapshot has their errors over all its queries, and not at each.
    pub(super) fn baselines_of(test: &TestSnapshot) -> impl Iterator<Item = Self> {
        let baselines = [
            (
                SIZE_BASELINE,
                Metric::HeavyAtomsRmse,
                Metric::HeavyAtomsAccuracy,
            ),
            (
                STRUCTURE_BASELINE,
                Metric::StructureRmse,
                Metric::StructureAccuracy,
            ),
        ];
        baselines.into_iter().filter_map(|(name, rmse, accuracy)| {
            let share_wrong = || Some(round_metric(1.0 - test.metrics.number(accuracy)?));
            Some(Self {
                model: name.into(),
                is_baseline: true,
                answered: 1.0,
                repeats: 1,
                error: Some(test.metrics.number(rmse).or_else(share_wrong)?),
                ..Self::default()
            })
        })
    }

    /// Passing over the hard molecules must not pay, so each counts as the size baseline's error.
    pub(super) fn error_with_fallback(&self, fallback: f64, kind: StoredKind) -> f64 {
        let Some(error) = self.error else {
            return f64::INFINITY;
        };
        let loss = |error: f64| {
            if kind == StoredKind::Regression {
                error * error
            } else {
                error
            }
        };
        loss(error) + (1.0 - self.answered) * (loss(fallback) - loss(error)).max(0.0)
    }
}

/// The mean, over the true classes, of the share that is right.
fn balanced_accuracy(predictions: &[Prediction]) -> Option<f64> {
    let recall = |class: &Value| {
        let of_class = predictions.iter().filter(|one| one.truth == class);
        fit::accuracy(&Vec::from_iter(of_class.copied()))
    };
    let classes = by_frequency(predictions.iter().map(|one| one.truth));
    mean_of(
        classes.into_iter().filter_map(|(class, _)| recall(class)),
        |recall| recall,
    )
}
