//! Significance tests. Each returns a p-value.
//!
//! statrs has a U test and a chi-squared test, but their p-values lose digits below 1e-12 and soon
//! become 0. So we take the tails of its distributions, which agree with SciPy all the way.

use super::{correlation, deviations, mean, standard_deviation, sum_of_squares};
use crate::support::number::round_significant;
use statrs::distribution::{Binomial, ChiSquared, ContinuousCDF, DiscreteCDF, Normal, StudentsT};
use statrs::statistics::{Data, OrderStatistics, RankTieBreaker};

/// Up to this many non-zero differences, the signed-rank test is exact.
const MAX_EXACT_PAIRS: usize = 150;
/// Below this size of a group, the normal approximation of U does not hold.
const MIN_MANN_WHITNEY_GROUP: usize = 8;

#[derive(Clone, Copy)]
pub enum Tail {
    Greater,
    Both,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TestResult {
    pub statistic: f64,
    pub p: f64,
}

/// Tests counts against equal counts. With under ten observations, or under two a cell, the
/// approximation does not hold.
pub fn chi_squared(counts: &[f64]) -> Option<TestResult> {
    let total: f64 = counts.iter().sum();
    let cells = counts.len() as f64;
    if total.round() < f64::max(10.0, 2.0 * cells) {
        return None;
    }
    let statistic = sum_of_squares(&deviations(counts)) / (total / cells);
    let p = ChiSquared::new(cells - 1.0).ok()?.sf(statistic);
    Some(TestResult { statistic, p })
}

/// The chance of a standard normal draw above `z`.
pub fn normal_tail(z: f64) -> f64 {
    Normal::standard().sf(z)
}

/// The `z` that a standard normal draw exceeds with this chance.
pub fn normal_quantile(tail: f64) -> f64 {
    -Normal::standard().inverse_cdf(tail)
}

/// The two-sided U test, by the normal approximation with corrections for ties and continuity.
pub fn mann_whitney(first: &[f64], second: &[f64]) -> Option<TestResult> {
    if first.len().min(second.len()) < MIN_MANN_WHITNEY_GROUP {
        return None;
    }
    let m = first.len() as f64;
    let n = second.len() as f64;
    let ranks = ranks(&[first, second].concat());
    let u = u_statistic(&ranks, first.len());
    let variance = m * n / ((m + n) * (m + n - 1.0)) * sum_of_squares(&deviations(&ranks));
    let p = if variance > 0.0 {
        let z = ((u - m * n / 2.0).abs() - 0.5) / variance.sqrt();
        (2.0 * normal_tail(z)).min(1.0)
    } else {
        1.0
    };
    Some(TestResult { statistic: u, p })
}

/// The signed-rank test of paired differences. Zeros are left out.
pub fn wilcoxon(differences: &[f64], tail: Tail) -> Option<f64> {
    if differences.is_empty() {
        return None;
    }
    let mut non_zero = differences.to_vec();
    non_zero.retain(|&difference| difference != 0.0);
    let sizes: Vec<_> = non_zero.iter().map(|difference| difference.abs()).collect();
    let ranks = ranks(&sizes);

    let total: f64 = ranks.iter().sum();
    let positive: f64 = std::iter::zip(&ranks, &non_zero)
        .filter(|&(_, &difference)| difference > 0.0)
        .map(|(rank, _)| rank)
        .sum();
    let (observed, tails) = match tail {
        Tail::Greater => (positive, 1.0),
        Tail::Both => (positive.max(total - positive), 2.0),
    };
    let p = if non_zero.len() <= MAX_EXACT_PAIRS {
        // Doubled, the ranks are whole numbers even with ties.
        let doubled = |rank: f64| (rank * 2.0) as usize;
        let events = ranks.iter().map(|&rank| Event {
            weight: doubled(rank),
            chance: 0.5,
        });
        upper_tail(events, doubled(observed))
    } else {
        let z = (observed - total / 2.0) / (sum_of_squares(&ranks) / 4.0).sqrt();
        normal_tail(z)
    };
    Some((p * tails).min(1.0))
}

pub struct Event {
    pub weight: usize,
    pub chance: f64,
}

/// The chance that the weights of the independent events that happen add up to `least` or more.
pub fn upper_tail(events: impl Iterator<Item = Event>, least: usize) -> f64 {
    let mut chance_of_sum = vec![1.0];
    for Event { weight, chance } in events {
        chance_of_sum.resize(chance_of_sum.len() + weight, 0.0);
        for sum in (0..chance_of_sum.len()).rev() {
            let without_event = chance_of_sum[sum] * (1.0 - chance);
            let with_event = match sum.checked_sub(weight) {
                Some(before) => chance_of_sum[before] * chance,
                None => 0.0,
            };
            chance_of_sum[sum] = without_event + with_event;
        }
    }
    chance_of_sum.iter().skip(least).sum::<f64>().min(1.0)
}

/// The chance of `hits` or more among independent events with these chances.
pub fn poisson_binomial_tail(hits: usize, chances: &[f64]) -> f64 {
    let events = chances.iter().map(|&chance| Event { weight: 1, chance });
    upper_tail(events, hits)
}

/// The chance of so many wins or more, if wins and losses are equally likely.
pub fn sign_test(wins: usize, losses: usize) -> f64 {
    binomial_tail(wins, wins + losses, 0.5)
}

/// The chance of `hits` or more in so many trials.
pub fn binomial_tail(hits: usize, trials: usize, chance: f64) -> f64 {
    if hits == 0 {
        return 1.0;
    }
    let binomial = Binomial::new(chance.clamp(0.0, 1.0), trials as u64).expect("a valid chance");
    binomial.sf(hits as u64 - 1)
}

/// The one-sided t-test that the mean of paired differences is above zero.
pub fn paired_t(differences: &[f64]) -> f64 {
    let count = differences.len() as f64;
    let test = || {
        let t = mean(differences)? * count.sqrt() / standard_deviation(differences)?;
        let distribution = StudentsT::new(0.0, 1.0, count - 1.0).ok()?;
        (!t.is_nan()).then(|| distribution.sf(t.clamp(-1e6, 1e6)))
    };
    test().unwrap_or(1.0)
}

/// Spearman's rank correlation.
pub fn spearman(xs: &[f64], ys: &[f64]) -> Option<f64> {
    if xs.is_empty() {
        return None;
    }
    correlation(&ranks(xs), &ranks(ys))
}

/// The chance that a random positive has a higher score than a random negative.
pub fn roc_auc(positives: &[f64], negatives: &[f64]) -> Option<f64> {
    let pairs = (positives.len() * negatives.len()) as f64;
    (pairs > 0.0)
        .then(|| u_statistic(&ranks(&[positives, negatives].concat()), positives.len()) / pairs)
}

fn u_statistic(ranks: &[f64], first_count: usize) -> f64 {
    let rank_sum: f64 = ranks[..first_count].iter().sum();
    rank_sum - (first_count * (first_count + 1)) as f64 / 2.0
}

/// The one-sided test of a positive rank correlation.
pub fn spearman_positive(xs: &[f64], ys: &[f64]) -> Option<f64> {
    let rho = spearman(xs, ys)?;
    let degrees_of_freedom = xs.len() as f64 - 2.0;
    let t = rho * (degrees_of_freedom / (1.0 - rho * rho)).sqrt();
    Some(StudentsT::new(0.0, 1.0, degrees_of_freedom).ok()?.sf(t))
}

/// Simes's p-value for the claim that any of some tests, which rise and fall together, is right.
pub fn simes(mut p_values: Vec<f64>) -> Option<f64> {
    p_values.sort_by(f64::total_cmp);
    let count = p_values.len() as f64;
    let corrected = (1..)
        .zip(p_values)
        .map(|(rank, p)| p * count / f64::from(rank));
    corrected.reduce(f64::min)
}

/// Benjamini and Hochberg's correction. The corrected p-values are in the order given.
pub fn benjamini_hochberg(p_values: &[f64]) -> Vec<f64> {
    let mut corrected = vec![1.0; p_values.len()];
    let mut ascending: Vec<_> = (0..p_values.len()).collect();
    ascending.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut smallest_so_far = 1f64;
    for (step, index) in ascending.into_iter().enumerate().rev() {
        smallest_so_far =
            smallest_so_far.min(p_values[index] * p_values.len() as f64 / (step + 1) as f64);
        corrected[index] = smallest_so_far;
    }
    corrected
}

/// Ranks from one upward. Equal values share the mean of their ranks.
fn ranks(values: &[f64]) -> Vec<f64> {
    // Differences that are equal on paper can differ in their last bits.
    let rounded = values.iter().map(|&value| round_significant(value, 10));
    Data::new(Vec::from_iter(rounded)).ranks(RankTieBreaker::Average)
}
