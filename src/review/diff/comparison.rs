//! One test's old and new results, paired query by query.

use crate::cases::Metric;
use crate::chemistry::value::{Scale, Value};
use crate::score::metrics::fit::{self, Formula};
use crate::score::{Prediction, error_growth};
use crate::snapshot::{QueryLine, StoredKind, TestSnapshot};
use crate::support::stats::{self, Interval, Tail, share, sign_test};
use std::collections::HashMap;

pub struct Comparison<'a> {
    pub old: &'a TestSnapshot,
    pub new: &'a TestSnapshot,
    /// Empty if the scoring changed.
    pub pairs: Vec<Pair<'a>>,
}

/// One molecule that has the same truth on both sides.
pub struct Pair<'a> {
    pub old: Side<'a>,
    pub new: Side<'a>,
}

pub struct Side<'a> {
    pub line: &'a QueryLine,
    truth: Value,
    value: Option<Value>,
    scale: Scale,
}

/// The p-values of a change in one direction: worse or better.
#[derive(Clone, Copy)]
pub struct PValues {
    /// From the signed-rank test of the errors.
    pub errors: f64,
    /// From the sign test of which queries were answered.
    pub answered: f64,
}

impl PValues {
    /// How many p-values one test adds to those that are corrected together.
    pub const COUNT: usize = 2;

    pub fn smallest(self) -> f64 {
        self.errors.min(self.answered)
    }
}

/// A metric on the queries that both sides share.
pub struct MetricChange {
    pub metric: Metric,
    pub old: f64,
    pub new: f64,
    /// Of new minus old.
    pub interval: Option<Interval>,
}

/// The fewest paired queries with which either test can give a p-value under `level`.
pub fn fewest_queries_for(level: f64) -> usize {
    (1..)
        .find(|&count| sign_test(count, 0) < level)
        .expect("the level is above zero")
}

impl<'a> Side<'a> {
    fn new(line: &'a QueryLine, scale: Scale) -> Self {
        Self {
            line,
            truth: Value::from(&line.truth),
            value: line.prediction.as_ref().map(Value::from),
            scale,
        }
    }

    fn prediction(&self) -> Option<Prediction<'_>> {
        Prediction::new(self.value.as_ref()?, &self.truth, self.scale)
    }

    pub fn is_answered(&self) -> bool {
        self.prediction().is_some()
    }
}

impl Pair<'_> {
    /// None unless both sides answered.
    pub fn error_growth(&self) -> Option<f64> {
        Some(error_growth(
            self.old.prediction()?.error,
            self.new.prediction()?.error,
        ))
    }

    fn lost_answer(&self) -> bool {
        self.old.is_answered() && !self.new.is_answered()
    }

    fn gained_answer(&self) -> bool {
        self.new.is_answered() && !self.old.is_answered()
    }
}

impl<'a> Comparison<'a> {
    pub fn new(old: &'a TestSnapshot, new: &'a TestSnapshot) -> Self {
        let mut comparison = Self {
            old,
            new,
            pairs: Vec::new(),
        };
        if comparison.scoring_change().is_some() {
            return comparison;
        }
        let scale = new.task.scale.into();
        let old_lines: HashMap<_, _> = old
            .queries
            .iter()
            .map(|line| (&line.smiles, line))
            .collect();
        for new_line in &new.queries {
            if let Some(old_line) = old_lines.get(&new_line.smiles)
                && old_line.truth == new_line.truth
            {
                comparison.pairs.push(Pair {
                    old: Side::new(old_line, scale),
                    new: Side::new(new_line, scale),
                });
            }
        }
        comparison
    }

    /// The key of the property whose change makes old and new errors mean different things.
    pub fn scoring_change(&self) -> Option<&'static str> {
        let old = &self.old.task;
        let new = &self.new.task;
        if old.kind != new.kind {
            Some("kind")
        } else if old.scale != new.scale {
            Some("scale")
        } else if old.unit != new.unit {
            Some("unit")
        } else {
            None
        }
    }

    pub fn has_same_queries(&self) -> bool {
        self.pairs.len() == self.old.queries.len() && self.pairs.len() == self.new.queries.len()
    }

    pub fn any_query_worsened(&self) -> bool {
        let has_worsened = |pair: &Pair| {
            pair.lost_answer() || pair.error_growth().is_some_and(|growth| growth > 0.0)
        };
        self.pairs.iter().any(has_worsened)
    }

    /// Larger errors, and fewer answers.
    pub fn worse(&self) -> PValues {
        let growths: Vec<_> = self.pairs.iter().filter_map(Pair::error_growth).collect();
        p_values(
            &growths,
            self.count(Pair::lost_answer),
            self.count(Pair::gained_answer),
        )
    }

    /// Smaller errors, and more answers.
    pub fn better(&self) -> PValues {
        let falls: Vec<_> = self
            .pairs
            .iter()
            .filter_map(|pair| Some(-pair.error_growth()?))
            .collect();
        p_values(
            &falls,
            self.count(Pair::gained_answer),
            self.count(Pair::lost_answer),
        )
    }

    pub fn count(&self, holds: impl Fn(&Pair<'a>) -> bool) -> usize {
        self.pairs.iter().filter(|pair| holds(pair)).count()
    }

    /// The share answered is over all pairs. The rest are over the pairs that both sides answered.
    pub fn metric_changes(&self) -> Vec<MetricChange> {
        let mut changes = Vec::new();
        let answered: Vec<_> = self
            .pairs
            .iter()
            .map(|pair| (pair.old.is_answered(), pair.new.is_answered()))
            .collect();
        let share_true = |flags: &[bool]| share(flags, |&flag| flag);
        changes.extend(paired_change(Metric::Answered, &answered, share_true));

        let is_copy = |side: &Side| !side.line.copied_from.is_empty();
        let mut predictions = Vec::new();
        let mut copied = Vec::new();
        for pair in &self.pairs {
            if let Some(both) = pair.old.prediction().zip(pair.new.prediction()) {
                predictions.push(both);
                copied.push((is_copy(&pair.old), is_copy(&pair.new)));
            }
        }
        let formulas = match self.new.task.kind {
            StoredKind::Regression => fit::REGRESSION,
            StoredKind::Classification => fit::CLASSIFICATION,
        };
        for &Formula { metric, compute } in formulas {
            changes.extend(paired_change(metric, &predictions, compute));
        }
        let has_copy_rate = |side: &TestSnapshot| side.metrics.get(Metric::CopyRate).is_some();
        if has_copy_rate(self.old) && has_copy_rate(self.new) {
            changes.extend(paired_change(Metric::CopyRate, &copied, share_true));
        }
        changes
    }
}

fn p_values(error_changes: &[f64], answers_for: usize, answers_against: usize) -> PValues {
    PValues {
        errors: stats::wilcoxon(error_changes, Tail::Greater).unwrap_or(1.0),
        answered: sign_test(answers_for, answers_against),
    }
}

/// `pairs` hold the old item first. They are resampled whole, so that the interval is a paired one.
fn paired_change<T: Copy>(
    metric: Metric,
    pairs: &[(T, T)],
    compute: impl Fn(&[T]) -> Option<f64>,
) -> Option<MetricChange> {
    let old_and_new = |pairs: &[(T, T)]| {
        let (old, new): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
        compute(&old).zip(compute(&new))
    };
    let (old, new) = old_and_new(pairs)?;
    let interval = stats::bootstrap(pairs, |pairs| {
        old_and_new(pairs).map(|(old, new)| new - old)
    });
    Some(MetricChange {
        metric,
        old,
        new,
        interval,
    })
}
