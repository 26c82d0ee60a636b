//! Significance tests. Each returns a p-value.

use super::{correlation, deviations, dot, ranks};
use statrs::distribution::{Binomial, ChiSquared, ContinuousCDF, DiscreteCDF, Normal, StudentsT};

/// Up to this many non-zero differences, the signed-rank test is exact.
const EXACT_PAIRS: usize = 150;

#[derive(Clone, Copy, PartialEq)]
pub enum Tail {
    Greater,
    Both,
}

/// Of counts against equal counts: the statistic and its p-value. Under ten observations, or two
/// a cell, the approximation does not hold.
pub fn chi_squared(counts: &[f64]) -> Option<(f64, f64)> {
    let (total, cells) = (counts.iter().sum::<f64>(), counts.len() as f64);
    if total.round() < 10f64.max(2.0 * cells) {
        return None;
    }
    let deviations = deviations(counts);
    let statistic = dot(&deviations, &deviations) / (total / cells);
    Some((statistic, ChiSquared::new(cells - 1.0).ok()?.sf(statistic)))
}

/// Two-sided, by the normal approximation with corrections for ties and continuity: U and p.
pub fn mann_whitney(first: &[f64], second: &[f64]) -> Option<(f64, f64)> {
    if first.len().min(second.len()) < 8 {
        return None;
    }
    let (m, n) = (first.len() as f64, second.len() as f64);
    let ranks = ranks(&[first, second].concat());
    let u = ranks[..first.len()].iter().sum::<f64>() - m * (m + 1.0) / 2.0;
    let spread = deviations(&ranks);
    let variance = m * n / ((m + n) * (m + n - 1.0)) * dot(&spread, &spread);
    let z = ((u - m * n / 2.0).abs() - 0.5) / variance.sqrt();
    Some((
        u,
        if variance > 0.0 {
            (2.0 * Normal::standard().sf(z)).min(1.0)
        } else {
            1.0
        },
    ))
}

/// The signed-rank test of paired differences. Zeros are left out.
pub fn wilcoxon(differences: &[f64], tail: Tail) -> Option<f64> {
    let signed: Vec<_> = differences
        .iter()
        .copied()
        .filter(|&difference| difference != 0.0)
        .collect();
    let ranks = ranks(&Vec::from_iter(
        signed.iter().map(|difference| difference.abs()),
    ));
    let total: f64 = ranks.iter().sum();
    let positive: f64 = ranks
        .iter()
        .zip(&signed)
        .filter(|(_, sign)| **sign > 0.0)
        .map(|(rank, _)| rank)
        .sum();
    let observed = if tail == Tail::Both {
        positive.max(total - positive)
    } else {
        positive
    };
    let p = if signed.len() <= EXACT_PAIRS {
        // Doubled, the ranks are whole numbers even with ties.
        upper_tail(
            ranks.iter().map(|rank| ((rank * 2.0) as usize, 0.5)),
            (observed * 2.0) as usize,
        )
    } else {
        Normal::standard().sf((observed - total / 2.0) / (dot(&ranks, &ranks) / 4.0).sqrt())
    };
    (!differences.is_empty()).then_some((p * if tail == Tail::Both { 2.0 } else { 1.0 }).min(1.0))
}

/// The chance that independent events, each with a weight and a chance, weigh `least` or more.
fn upper_tail(events: impl Iterator<Item = (usize, f64)>, least: usize) -> f64 {
    let mut chances = vec![1.0];
    for (weight, chance) in events {
        chances.resize(chances.len() + weight, 0.0);
        for sum in (0..chances.len()).rev() {
            let with = sum
                .checked_sub(weight)
                .map_or(0.0, |before| chances[before] * chance);
            chances[sum] = chances[sum] * (1.0 - chance) + with;
        }
    }
    chances.iter().skip(least).sum::<f64>().min(1.0)
}

/// The chance of `hits` or more among independent events with these chances.
pub fn at_least(hits: usize, chances: &[f64]) -> f64 {
    upper_tail(chances.iter().map(|&chance| (1, chance)), hits)
}

/// The chance of so many wins or more, if wins and losses are equally likely.
pub fn sign_test(wins: usize, losses: usize) -> f64 {
    let tosses = Binomial::new(0.5, (wins + losses) as u64).expect("a valid chance");
    wins.checked_sub(1)
        .map_or(1.0, |fewer| tosses.sf(fewer as u64))
}

/// Of a positive rank correlation.
pub fn spearman_positive(xs: &[f64], ys: &[f64]) -> Option<f64> {
    let (rho, freedom) = (correlation(&ranks(xs), &ranks(ys))?, xs.len() as f64 - 2.0);
    Some(
        StudentsT::new(0.0, 1.0, freedom)
            .ok()?
            .sf(rho * (freedom / (1.0 - rho * rho)).sqrt()),
    )
}

/// Holm's step-down correction, in the order given.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<_> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let (mut corrected, mut floor) = (vec![1.0; p_values.len()], 0f64);
    for (step, at) in order.into_iter().enumerate() {
        floor = floor
            .max(p_values[at] * (p_values.len() - step) as f64)
            .min(1.0);
        corrected[at] = floor;
    }
    corrected
}
