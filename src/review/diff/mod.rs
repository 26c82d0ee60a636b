//! Compares two sets of snapshots: what changed, and whether it matters.

mod comparison;
mod markdown;

pub use comparison::Comparison;

use crate::snapshot::Snapshot;
use crate::snapshot::store::{Snapshots, TestName};
use crate::support::stats::holm;

const LEVEL: f64 = 0.05;

pub struct Compared<'a> {
    pub name: &'a TestName,
    pub comparison: Comparison<'a>,
    /// Corrected p-values of larger errors and of fewer answers.
    pub worse: [f64; 2],
    /// Corrected p-values of smaller errors and of more answers.
    pub better: [f64; 2],
}

impl Compared<'_> {
    pub fn is_regression(&self) -> bool {
        self.worse.iter().any(|&p| p < LEVEL)
    }

    pub fn is_improvement(&self) -> bool {
        !self.is_regression() && self.better.iter().any(|&p| p < LEVEL)
    }
}

pub struct Diff<'a> {
    /// The tests with queries whose results differ.
    pub changed: Vec<Compared<'a>>,
    pub changed_analyses: Vec<(&'a TestName, [&'a Snapshot; 2])>,
    pub unchanged: usize,
    pub came: Vec<&'a TestName>,
    pub went: Vec<&'a TestName>,
}

impl<'a> Diff<'a> {
    pub fn new(old: &'a Snapshots, new: &'a Snapshots) -> Self {
        let only_in = |one: &'a Snapshots, other: &Snapshots| {
            one.keys()
                .filter(|name| !other.contains_key(name))
                .collect()
        };
        let shared: Vec<_> = new
            .iter()
            .filter_map(|(name, new)| Some((name, [old.get(name)?, new])))
            .collect();
        let differs = |[old, new]: &[&Snapshot; 2]| {
            **old
                != Snapshot {
                    weights: old.weights.clone(),
                    ..(*new).clone()
                }
        };
        let differing: Vec<_> = shared
            .iter()
            .copied()
            .filter(|(_, sides)| differs(sides))
            .collect();
        // A test whose results are equal cannot raise an alarm, so it is not corrected for.
        let comparisons: Vec<_> = differing
            .iter()
            .filter_map(|&(name, [old, new])| Some((name, Comparison::new(old, new)?)))
            .collect();
        let corrected = |p_values: fn(&Comparison<'a>) -> [f64; 2]| {
            holm(&Vec::from_iter(
                comparisons.iter().flat_map(|(_, one)| p_values(one)),
            ))
        };
        let (worse, better) = (corrected(Comparison::worse), corrected(Comparison::better));
        let p_values = worse.as_chunks().0.iter().zip(better.as_chunks().0);
        let changed = comparisons.into_iter().zip(p_values);
        Self {
            changed: changed
                .map(|((name, comparison), (&worse, &better))| Compared {
                    name,
                    comparison,
                    worse,
                    better,
                })
                .collect(),
            unchanged: shared.len() - differing.len(),
            changed_analyses: differing
                .into_iter()
                .filter(|(_, [_, new])| new.task.is_none())
                .collect(),
            came: only_in(new, old),
            went: only_in(old, new),
        }
    }

    pub fn has_regression(&self) -> bool {
        self.changed.iter().any(Compared::is_regression)
    }
}
