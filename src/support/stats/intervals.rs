//! 95% intervals: by percentiles of seeded resampling, and Wilson's.

use super::quantile;
use crate::support::random::Seed;

const RESAMPLES: usize = 2000;
/// With fewer defined values than this among the resamples, there is no interval.
const MIN_DEFINED: usize = RESAMPLES * 19 / 20;
const MIN_ITEMS: usize = 5;

/// The numbers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// The ends may come in either order.
    pub fn between(first: f64, second: f64) -> Self {
        Self {
            low: first.min(second),
            high: first.max(second),
        }
    }

    pub fn contains(self, number: f64) -> bool {
        (self.low..=self.high).contains(&number)
    }
}

pub fn bootstrap<T: Clone>(
    items: &[T],
    statistic: impl Fn(&[T]) -> Option<f64>,
) -> Option<Interval> {
    stratified_bootstrap(&[items.to_vec()], |groups| statistic(&groups[0]))
}

/// Resamples within each group.
pub fn stratified_bootstrap<T: Clone>(
    groups: &[Vec<T>],
    statistic: impl Fn(&[Vec<T>]) -> Option<f64>,
) -> Option<Interval> {
    let values = resampled_values(groups, statistic)?;
    Some(Interval {
        low: quantile(&values, 0.025)?,
        high: quantile(&values, 0.975)?,
    })
}

/// The statistic of each resample. None if too few are defined.
pub fn resampled_values<T: Clone>(
    groups: &[Vec<T>],
    statistic: impl Fn(&[Vec<T>]) -> Option<f64>,
) -> Option<Vec<f64>> {
    let items: usize = groups.iter().map(Vec::len).sum();
    if items < MIN_ITEMS {
        return None;
    }
    let mut rng = Seed(0).with_text("bootstrap").rng();
    let mut resampled = groups.to_vec();
    let mut values = Vec::new();
    for _ in 0..RESAMPLES {
        for (sample, group) in resampled.iter_mut().zip(groups) {
            sample.fill_with(|| group[rng.below(group.len())].clone());
        }
        values.extend(statistic(&resampled).filter(|value| value.is_finite()));
    }
    (values.len() >= MIN_DEFINED).then_some(values)
}

/// Wilson's 95% interval for a share.
pub fn wilson_interval(count: usize, total: usize) -> Interval {
    const Z_SQUARED: f64 = 3.841_458_820_694_124;
    let count = count as f64;
    let total = total as f64;
    let centre = count + Z_SQUARED / 2.0;
    let variance = count * (total - count) / total + Z_SQUARED / 4.0;
    let margin = (Z_SQUARED * variance).sqrt();
    Interval {
        low: ((centre - margin) / (total + Z_SQUARED)).max(0.0),
        high: ((centre + margin) / (total + Z_SQUARED)).min(1.0),
    }
}
