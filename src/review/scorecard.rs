//! The few numbers of a test that a reader wants first, as text.

use crate::cases::{Metric, Part};
use crate::snapshot::{StoredKind, StoredMetrics, TestSnapshot};
use crate::support::number::format_number;
use serde::Serialize;

pub const UNDEFINED: &str = "–";
const BASELINE_RMSES: [Metric; 4] = [
    Metric::PoolMeanRmse,
    Metric::ExamplesMeanRmse,
    Metric::LastExampleRmse,
    Metric::NearestExampleRmse,
];
const BASELINE_ACCURACIES: [Metric; 4] = [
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
    pub copied: String,
    pub recited: String,
}

impl Scorecard {
    pub fn of(test: &TestSnapshot) -> Self {
        let metrics = &test.metrics;
        let defined =
            |names: [Metric; 4]| names.into_iter().filter_map(|name| metrics.number(name));
        let share_wrong = |accuracy: f64| percent(1.0 - accuracy);
        let (error, baseline) = match test.task.kind {
            StoredKind::Regression => (
                metrics.number(Metric::Rmse).map(format_number),
                defined(BASELINE_RMSES).reduce(f64::min).map(format_number),
            ),
            StoredKind::Classification => (
                metrics.number(Metric::Accuracy).map(share_wrong),
                defined(BASELINE_ACCURACIES)
                    .reduce(f64::max)
                    .map(share_wrong),
            ),
        };
        let shown = |text: Option<String>| text.unwrap_or(UNDEFINED.into());
        let skill = metrics.number(Metric::Skill);
        Self {
            answered: shown(metrics.number(Metric::Answered).map(percent)),
            error: shown(error),
            baseline: shown(baseline),
            skill: shown(skill.map(|skill| format!("{skill:.2}"))),
            copied: shown(metrics.number(Metric::CopyRate).map(percent)),
            recited: shown(recited_share(metrics)),
        }
    }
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

/// Only none and all are shown as 0% and 100%.
fn percent(share: f64) -> String {
    match format!("{:.0}%", share * 100.0) {
        rounded if rounded == "0%" && share > 0.0 => "<1%".into(),
        rounded if rounded == "100%" && share < 1.0 => ">99%".into(),
        rounded => rounded,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn rounding_never_makes_some_into_none_or_all() {
        let shown = [0.0, 0.004, 0.25, 0.996, 1.0].map(super::percent);
        assert_eq!(shown, ["0%", "<1%", "25%", ">99%", "100%"]);
    }
}
