//! Which entries a paired test cannot tell apart.

use super::Entry;
use crate::support::parallel;
use crate::support::stats::{benjamini_hochberg, paired_t};

/// Of the pairs that are told apart, at most this share is expected to be by chance.
const FALSE_DISCOVERY_RATE: f64 = 0.05;

/// The entries are best first, and have their ranks.
pub fn mark(entries: &mut [Entry]) {
    let paired: Vec<_> = (0..entries.len())
        .filter(|&index| entries[index].errors.iter().any(Option::is_some))
        .collect();
    let mut pairs = Vec::new();
    for (position, &better) in paired.iter().enumerate() {
        pairs.extend(paired[position + 1..].iter().map(|&worse| (better, worse)));
    }
    let p_of = |&(better, worse): &(usize, usize)| p_of_lead(&entries[better], &entries[worse]);
    let p_values = parallel::map(&pairs, p_of);
    for ((better, worse), p) in pairs.into_iter().zip(benjamini_hochberg(&p_values)) {
        if p >= FALSE_DISCOVERY_RATE {
            entries[better].tied_with.push(worse + 1);
            entries[worse].tied_with.push(better + 1);
        }
    }
}

/// Squared errors are what the RMSE ranks by, but one wild answer would make that test blind. So
/// the errors' relative differences are tested too.
fn p_of_lead(better: &Entry, worse: &Entry) -> f64 {
    let both = better
        .errors
        .iter()
        .zip(&worse.errors)
        .filter_map(|(a, b)| a.zip(*b));
    let (squares, shares): (Vec<_>, Vec<_>) = both
        .map(|(a, b)| (b * b - a * a, (b - a) / (a + b).max(f64::MIN_POSITIVE)))
        .unzip();
    // Two tests, and two sides, since the order was found in the same data.
    4.0 * f64::min(paired_t(&squares), paired_t(&shares))
}
