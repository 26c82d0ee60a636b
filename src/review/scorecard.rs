//! The few numbers of a test that a reader wants first, as text.

use crate::cases::{Metric, Part};
use crate::snapshot::{StoredKind, StoredMetrics, TestSnapshot};
use crate::support::number::{format_number, percent, round_significant, two_decimals};
use serde::Serialize;

pub const UNDEFINED: &str = "–";
const PAIRED_LEVEL: f64 = 0.05;
const BASELINE_RMSES: [Metric; 6] = [
    Metric::HeavyAtomsRmse,
    Metric::SmilesLengthRmse,
    Metric::PoolMeanRmse,
    Metric::ExamplesMeanRmse,
    Metric::LastExampleRmse,
    Metric::NearestExampleRmse,
];
const BASELINE_ACCURACIES: [Metric; 6] = [
    Metric::HeavyAtomsAccuracy,
    Metric::SmilesLengthAccuracy,
    Metric::MajorityAccuracy,
    Metric::ExamplesMajorityAccuracy,
    Metric::LastExampleAccuracy,
    Metric::NearestExampleAccuracy,
];

#[derive(Serialize)]
pub struct Scorecard {
    pub answered: String,
    /// The RMSE, or the share of wrong classes.
    pub error: String,
    /// The same of the best baseline, on all the queries.
    pub baseline: String,
    pub skill: String,
    /// The error of the structure model, on all the queries, and whether it wins.
    pub structure: String,
    pub worth: String,
    pub copied: String,
    pub recited: String,
}

impl Scorecard {
    pub fn of(test: &TestSnapshot) -> Self {
        let metrics = &test.metrics;
        let share_wrong = |accuracy: f64| percent(1.0 - accuracy);
        let (error, baseline, structure) = match test.task.kind {
            StoredKind::Regression => (
                metrics.number(Metric::Rmse).map(format_number),
                best_baseline(metrics).map(format_number),
                metrics.number(Metric::StructureRmse).map(format_number),
            ),
            StoredKind::Classification => (
                metrics.number(Metric::Accuracy).map(share_wrong),
                best_baseline(metrics).map(share_wrong),
                metrics.number(Metric::StructureAccuracy).map(share_wrong),
            ),
        };
        let shown = |text: Option<String>| text.unwrap_or(UNDEFINED.into());
        let skill = metrics.number(Metric::Skill);
        Self {
            answered: shown(metrics.number(Metric::Answered).map(percent)),
            error: shown(error),
            baseline: shown(baseline),
            skill: shown(skill.map(two_decimals)),
            structure: shown(
                structure.map(|error| format!("{error}{}", structure_outcome(metrics))),
            ),
            worth: shown(worth(metrics)),
            copied: shown(metrics.number(Metric::CopyRate).map(percent)),
            recited: shown(recited_share(metrics)),
        }
    }
}

/// Its RMSE, or its accuracy.
pub fn best_baseline(metrics: &StoredMetrics) -> Option<f64> {
    let defined = |names: [Metric; 6]| names.into_iter().filter_map(|name| metrics.number(name));
    let least_rmse = defined(BASELINE_RMSES).reduce(f64::min);
    least_rmse.or_else(|| defined(BASELINE_ACCURACIES).reduce(f64::max))
}

/// Empty unless the paired test and the interval agree on which side errs less.
fn structure_outcome(metrics: &StoredMetrics) -> &'static str {
    let p = metrics.number(Metric::StructureP);
    let is_significant = p.is_some_and(|p| p < PAIRED_LEVEL);
    let end = |part| metrics.number(Metric::StructureSkill.key(part));
    match (end(Part::Low), end(Part::High)) {
        (Some(low), _) if is_significant && low > 0.0 => " loses",
        (_, Some(high)) if is_significant && high < 0.0 => " wins",
        _ => "",
    }
}

/// A model that beats the structure model is worth more than all that this learned from.
fn worth(metrics: &StoredMetrics) -> Option<String> {
    let molecules = metrics.number(Metric::Worth)?;
    Some(match metrics.number(Metric::StructureSkill) {
        Some(skill) if skill > 0.0 => format!(">{molecules}"),
        _ => format_number(round_significant(molecules, 2)),
    })
}

/// An estimate whose interval holds zero would accuse a model on no evidence, so that gets its
/// upper bound.
fn recited_share(metrics: &StoredMetrics) -> Option<String> {
    let part = |part| metrics.number(Metric::Recited.key(part));
    Some(if part(Part::Low)? > 0.0 {
        percent(part(Part::Value)?)
    } else {
        format!("≤{:.0}%", (part(Part::High)? * 100.0 - 1e-9).ceil())
    })
}
