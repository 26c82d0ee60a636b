//! How a data set writes its numbers: to which digit, and with which favourite endings.

use crate::chemistry::value::Scale;
use crate::support::number::{last_significant_power, order_of_magnitude};
use crate::support::stats;
use std::collections::BTreeMap;

/// So many values show their favourite endings as well as all would.
const MAX_PEERS: usize = 2000;

pub struct DataDigits {
    /// Values to three significant digits have other decimals in each order of magnitude.
    by_magnitude: BTreeMap<i32, Peers>,
    /// The interquartile range, on the scoring scale.
    pub spread: f64,
}

/// The data's values of one order of magnitude.
pub struct Peers {
    /// Sorted. Of many, every so many.
    values: Vec<f64>,
    /// The power of ten of the finest digit that a third of them state.
    pub last_digit: i32,
}

impl DataDigits {
    pub fn new(numbers: impl IntoIterator<Item = f64>, scale: Scale) -> Self {
        let mut scaled = Vec::new();
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for number in numbers {
            scaled.extend(scale.apply(number));
            if let Some(magnitude) = order_of_magnitude(number) {
                groups.entry(magnitude).or_default().push(number);
            }
        }
        scaled.sort_by(f64::total_cmp);
        let quartile = |fraction| stats::quantile(&scaled, fraction).unwrap_or_default();
        Self {
            spread: quartile(0.75) - quartile(0.25),
            by_magnitude: groups
                .into_iter()
                .map(|(magnitude, values)| (magnitude, Peers::new(values)))
                .collect(),
        }
    }

    /// None for zero, and for a number of a size that the data does not have.
    pub fn peers_of(&self, number: f64) -> Option<&Peers> {
        self.by_magnitude.get(&order_of_magnitude(number)?)
    }
}

impl Peers {
    fn new(mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        let stride = values.len().div_ceil(MAX_PEERS);
        let values: Vec<_> = values.into_iter().step_by(stride).collect();
        let mut last_digits: Vec<_> = values.iter().copied().map(last_significant_power).collect();
        last_digits.sort_unstable();
        Self {
            last_digit: last_digits[values.len() / 3],
            values,
        }
    }

    /// The values, less one that equals `own`. A molecule must not vouch for its own digits.
    pub fn other_than(&self, own: f64) -> impl Iterator<Item = f64> {
        let (before, from_own) = self
            .values
            .split_at(self.values.partition_point(|&value| value < own));
        let after = from_own.strip_prefix(&[own]).unwrap_or(from_own);
        before.iter().chain(after).copied()
    }
}
