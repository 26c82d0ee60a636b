//! One test on two sides, query by query.

use crate::cases::Kind;
use crate::score::metrics::worsening;
use crate::snapshot::{Line, Snapshot};
use crate::support::stats::{self, Tail, mean_of, root_mean_square, share, sign_test};
use std::collections::HashMap;

/// One molecule with the same truth on both sides, old first.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub lines: [&'a Line; 2],
    pub errors: [Option<f64>; 2],
}

impl Pair<'_> {
    pub fn worsening(&self) -> Option<f64> {
        Some(worsening(self.errors[0]?, self.errors[1]?))
    }
}

pub struct Comparison<'a> {
    pub sides: [&'a Snapshot; 2],
    pub pairs: Vec<Pair<'a>>,
}

/// A metric on the queries that both sides share, old first.
pub struct Change {
    pub metric: &'static str,
    pub values: [f64; 2],
    /// Of new less old.
    pub interval: Option<[f64; 2]>,
}

type Measure = fn(&[Pair], usize) -> Option<f64>;

fn errors(pairs: &[Pair], side: usize) -> Vec<f64> {
    pairs.iter().filter_map(|pair| pair.errors[side]).collect()
}

/// The truths and predictions on the scoring scale.
fn points(pairs: &[Pair], side: usize, snapshot: &Snapshot) -> Option<(Vec<f64>, Vec<f64>)> {
    let scale = snapshot.task.as_ref()?.scale;
    let point = |pair: &Pair| {
        let line = pair.lines[side];
        scale
            .apply(line.truth.number()?)
            .zip(scale.apply(line.prediction.as_ref()?.number()?))
    };
    Some(pairs.iter().filter_map(point).unzip())
}

impl<'a> Comparison<'a> {
    /// None for analyses, which have no queries.
    pub fn new(old: &'a Snapshot, new: &'a Snapshot) -> Option<Self> {
        let (old_task, new_task) = (old.task.as_ref()?, new.task.as_ref()?);
        let comparable = (old_task.scale, old_task.kind) == (new_task.scale, new_task.kind);
        let olds: HashMap<_, _> = old
            .queries
            .iter()
            .map(|line| (&line.smiles, line))
            .collect();
        let pair = |line: &'a Line| {
            let before = *olds
                .get(&line.smiles)
                .filter(|before| comparable && before.truth == line.truth)?;
            Some(Pair {
                lines: [before, line],
                errors: [old.error_of(before), new.error_of(line)],
            })
        };
        Some(Self {
            sides: [old, new],
            pairs: new.queries.iter().filter_map(pair).collect(),
        })
    }

    fn p_values(&self, direction: f64) -> [f64; 2] {
        let changes: Vec<_> = self
            .pairs
            .iter()
            .filter_map(|pair| Some(direction * pair.worsening()?))
            .collect();
        let count = |answered| {
            self.pairs
                .iter()
                .filter(|pair| pair.errors.map(|error| error.is_some()) == answered)
                .count()
        };
        let (lost, gained) = (count([true, false]), count([false, true]));
        let answered = if direction > 0.0 {
            sign_test(lost, gained)
        } else {
            sign_test(gained, lost)
        };
        [
            stats::wilcoxon(&changes, Tail::Greater).unwrap_or(1.0),
            answered,
        ]
    }

    /// The p-values of larger errors, and of fewer answers.
    pub fn worse(&self) -> [f64; 2] {
        self.p_values(1.0)
    }

    pub fn better(&self) -> [f64; 2] {
        self.p_values(-1.0)
    }

    /// The share answered is over all pairs, and the others over the pairs that both answered.
    pub fn changes(&self) -> Vec<Change> {
        let both: Vec<_> = self
            .pairs
            .iter()
            .copied()
            .filter(|pair| pair.worsening().is_some())
            .collect();
        let change = |metric, pairs: &[Pair], measure: &dyn Fn(&[Pair], usize) -> Option<f64>| {
            let interval =
                stats::interval(pairs, |pairs| Some(measure(pairs, 1)? - measure(pairs, 0)?));
            Some(Change {
                metric,
                values: [measure(pairs, 0)?, measure(pairs, 1)?],
                interval,
            })
        };
        let mut measures: Vec<(&str, Measure)> = Vec::new();
        if self.sides[1]
            .task
            .as_ref()
            .is_some_and(|task| task.kind == Kind::Classification)
        {
            measures.push(("accuracy", |pairs, side| {
                share(errors(pairs, side), |error| error == 0.0)
            }));
            measures.push(("macro_f1", |pairs, side| {
                let lines = pairs.iter().map(|pair| pair.lines[side]);
                crate::score::metrics::macro_f1(&Vec::from_iter(
                    lines.filter_map(|line| Some((&line.truth, line.prediction.as_ref()?))),
                ))
            }));
        } else {
            measures.push(("rmse", |pairs, side| root_mean_square(&errors(pairs, side))));
            measures.push(("mae", |pairs, side| mean_of(errors(pairs, side), f64::abs)));
            measures.push(("bias", |pairs, side| stats::mean(&errors(pairs, side))));
        }
        if self
            .sides
            .iter()
            .all(|side| side.metrics.0.contains_key("copy_rate"))
        {
            measures.push(("copy_rate", |pairs, side| {
                share(pairs, |pair| !pair.lines[side].copied_from.is_empty())
            }));
        }
        let fit = |statistic: fn(&[f64], &[f64]) -> Option<f64>| {
            move |pairs: &[Pair], side: usize| {
                points(pairs, side, self.sides[side]).and_then(|(xs, ys)| statistic(&xs, &ys))
            }
        };
        let answered = change("answered", &self.pairs, &|pairs, side| {
            share(pairs, |pair| pair.errors[side].is_some())
        });
        let mut changes = Vec::from_iter(answered);
        changes.extend(
            measures
                .iter()
                .filter_map(|(metric, measure)| change(metric, &both, measure)),
        );
        changes.extend(change(
            "r2",
            &both,
            &fit(|xs, ys| stats::correlation(xs, ys).map(|r| r * r)),
        ));
        changes.extend(change("slope", &both, &fit(stats::slope)));
        changes
    }
}
