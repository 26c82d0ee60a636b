//! One test's old and new results, paired query by query.

use crate::cases::Metric;
use crate::chemistry::value::{Scale, Value};
use crate::score::metrics::fit;
use crate::score::{Prediction, error_growth};
use crate::snapshot::{LineValues, QueryLine, StoredKind, StoredValue, TestSnapshot};
use crate::support::stats::{self, Interval};
use std::collections::HashMap;

pub struct Comparison<'a> {
    pub old: &'a TestSnapshot,
    pub new: &'a TestSnapshot,
    /// Empty if the scoring changed.
    pub pairs: Vec<Pair<'a>>,
    pub replies: Vec<ReplyErrors<'a>>,
}

/// One molecule that has the same truth on both sides.
pub struct Pair<'a> {
    pub old: Side<'a>,
    pub new: Side<'a>,
}

pub struct Side<'a> {
    pub line: &'a QueryLine,
    values: LineValues,
    scale: Scale,
}

/// The absolute errors of one reply, on both sides. None stands for no answer.
pub struct ReplyErrors<'a> {
    /// The query's SMILES, which its respellings and its twin share.
    pub molecule: &'a str,
    pub old: Option<f64>,
    pub new: Option<f64>,
}

/// A metric on the queries that both sides share.
pub struct MetricChange {
    pub metric: Metric,
    pub old: f64,
    pub new: f64,
    /// Of new minus old.
    pub interval: Option<Interval>,
}

impl<'a> Side<'a> {
    fn new(line: &'a QueryLine, scale: Scale) -> Self {
        Self {
            line,
            values: line.into(),
            scale,
        }
    }

    fn prediction(&self) -> Option<Prediction<'_>> {
        self.values.prediction(self.scale)
    }
}

impl<'a> Pair<'a> {
    /// None unless both sides answered.
    pub fn error_growth(&self) -> Option<f64> {
        Some(error_growth(
            self.old.prediction()?.error,
            self.new.prediction()?.error,
        ))
    }

    pub fn molecule(&self) -> &'a str {
        &self.new.line.smiles
    }

    /// The query as it is, in each repeat, and then each respelling and twin that both sides were asked.
    fn replies(&self) -> Vec<ReplyErrors<'a>> {
        let errors = |old: &Option<StoredValue>, new: &Option<StoredValue>, truth: &Value| {
            let error = |prediction: &Option<StoredValue>| {
                let value = Value::from(prediction.as_ref()?);
                self.new.scale.error(&value, truth).map(f64::abs)
            };
            ReplyErrors {
                molecule: self.molecule(),
                old: error(old),
                new: error(new),
            }
        };
        let (old, new) = (self.old.line, self.new.line);
        let truth = &self.new.values.truth;
        let repeats = old.repeats.iter().zip(&new.repeats);
        let mut replies: Vec<_> = repeats.map(|(old, new)| errors(old, new, truth)).collect();
        if replies.is_empty() {
            replies.push(errors(&old.prediction, &new.prediction, truth));
        }

        let respellings = |line: &'a QueryLine| line.respelled.iter().chain(&line.more_respelled);
        for (old, new) in respellings(old).zip(respellings(new)) {
            if old.smiles == new.smiles {
                replies.push(errors(&old.prediction, &new.prediction, truth));
            }
        }
        if let (Some(old), Some(new)) = (&old.twin, &new.twin)
            && let Some(truth) = new.truth.filter(|_| old.smiles == new.smiles)
        {
            replies.push(errors(
                &old.prediction,
                &new.prediction,
                &Value::Number(truth),
            ));
        }
        replies
    }
}

impl<'a> Comparison<'a> {
    pub fn new(old: &'a TestSnapshot, new: &'a TestSnapshot) -> Self {
        let old_lines: HashMap<_, _> = old
            .queries
            .iter()
            .map(|line| (&line.smiles, line))
            .collect();
        let scale = new.task.scale.into();
        let pair_of = |new_line: &'a QueryLine| {
            let old_line = old_lines.get(&new_line.smiles)?;
            (old_line.truth == new_line.truth).then(|| Pair {
                old: Side::new(old_line, scale),
                new: Side::new(new_line, scale),
            })
        };
        let pairs: Vec<_> = match scoring_change(old, new) {
            Some(_) => Vec::new(),
            None => new.queries.iter().filter_map(pair_of).collect(),
        };
        Self {
            old,
            new,
            replies: pairs.iter().flat_map(Pair::replies).collect(),
            pairs,
        }
    }

    pub fn has_same_queries(&self) -> bool {
        self.pairs.len() == self.old.queries.len() && self.pairs.len() == self.new.queries.len()
    }

    /// RMSE, or accuracy for classes, over the pairs that both sides answered.
    pub fn main_change(&self) -> Option<MetricChange> {
        let predictions: Vec<_> = self
            .pairs
            .iter()
            .filter_map(|pair| pair.old.prediction().zip(pair.new.prediction()))
            .collect();
        match self.new.task.kind {
            StoredKind::Regression => paired_change(Metric::Rmse, &predictions, fit::rmse),
            StoredKind::Classification => {
                paired_change(Metric::Accuracy, &predictions, fit::accuracy)
            }
        }
    }
}

/// The key of the property whose change makes old and new errors mean different things.
pub fn scoring_change(old: &TestSnapshot, new: &TestSnapshot) -> Option<&'static str> {
    if old.task.kind != new.task.kind {
        Some("kind")
    } else if old.task.scale != new.task.scale {
        Some("scale")
    } else if old.task.unit != new.task.unit {
        Some("unit")
    } else {
        None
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
