//! 95% percentile intervals from seeded resampling.

use crate::support::random::Key;

const RESAMPLES: usize = 2000;
const MIN_ITEMS: usize = 5;

pub fn interval<T: Clone>(
    items: &[T],
    statistic: impl Fn(&[T]) -> Option<f64>,
) -> Option<[f64; 2]> {
    stratified_interval(&[items.to_vec()], |groups| statistic(&groups[0]))
}

/// Resamples within each group. None if the statistic is often undefined.
pub fn stratified_interval<T: Clone>(
    groups: &[Vec<T>],
    statistic: impl Fn(&[Vec<T>]) -> Option<f64>,
) -> Option<[f64; 2]> {
    if groups.iter().map(Vec::len).sum::<usize>() < MIN_ITEMS {
        return None;
    }
    let (mut random, mut resampled) = (Key(0).with("bootstrap").stream(), groups.to_vec());
    let mut values = Vec::new();
    for _ in 0..RESAMPLES {
        for (sample, group) in resampled.iter_mut().zip(groups) {
            sample.fill_with(|| group[random.below(group.len())].clone());
        }
        values.extend(statistic(&resampled).filter(|value| value.is_finite()));
    }
    if values.len() < RESAMPLES * 19 / 20 {
        return None;
    }
    Some([
        super::quantile(&values, 0.025)?,
        super::quantile(&values, 0.975)?,
    ])
}
