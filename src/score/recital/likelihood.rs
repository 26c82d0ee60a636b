//! Recital in a local model's likelihoods, which show a memory before greedy text does.
//!
//! Each true value is held against decoys that differ only in their last digits. A model that never
//! saw it finds it likelier than half of them.

use crate::completion::probability::log_sum_exp;
use crate::score::{Decoy, Likelihoods, Query, TestAnswers};
use crate::support::stats;

/// Likelihoods may hold skill that greedy answers hide. So skill is always taken to err by no more
/// than this share of the data's spread.
const LARGEST_ERROR: f64 = 0.2;

pub struct LikelihoodTest {
    pub query_count: usize,
    /// The mean share of a query's near decoys that are less likely than its true value.
    pub wins: f64,
    /// The most that skill could make of that share.
    pub wins_by_skill: f64,
    pub p: f64,
}

/// One query's true value against its near decoys.
struct TruthRank {
    wins: f64,
    wins_by_skill: f64,
    /// Of `wins`, if the true value is as likely to take any rank.
    variance: f64,
}

impl LikelihoodTest {
    /// None if no query has likelihoods.
    pub fn of(answers: &TestAnswers) -> Option<Self> {
        let error_scale = error_scale(answers);
        let rank = |query| TruthRank::of(query, answers, error_scale);
        let ranks: Vec<_> = answers.queries.iter().filter_map(rank).collect();

        let wins = stats::mean_of(&ranks, |rank| rank.wins)?;
        let wins_by_skill = stats::mean_of(&ranks, |rank| rank.wins_by_skill)?;
        let variance = stats::mean_of(&ranks, |rank| rank.variance)?;
        let standard_error = (variance / ranks.len() as f64).sqrt();
        Some(Self {
            query_count: ranks.len(),
            wins,
            wins_by_skill,
            p: stats::normal_tail((wins - wins_by_skill) / standard_error),
        })
    }
}

impl TruthRank {
    fn of(query: &Query, answers: &TestAnswers, error_scale: f64) -> Option<Self> {
        let Likelihoods {
            of_truth,
            near_decoys,
            ..
        } = query.likelihoods.as_ref()?;
        let scale = answers.property.scale;
        let truth = scale.apply_to(&query.truth)?;
        let mut wins = Vec::new();
        let mut wins_by_skill = Vec::new();
        for decoy in near_decoys {
            let is_tie = *of_truth == decoy.log_likelihood;
            wins.push(if is_tie {
                0.5
            } else {
                f64::from(*of_truth > decoy.log_likelihood)
            });
            // Skill loses when it errs past the midpoint, on the decoy's side.
            let to_midpoint = (scale.apply(decoy.value)? - truth).abs() / 2.0;
            wins_by_skill.push(1.0 - libm::exp(-to_midpoint / error_scale) / 2.0);
        }
        let count = near_decoys.len() as f64;
        Some(Self {
            wins: stats::mean(&wins)?,
            wins_by_skill: stats::mean(&wins_by_skill)?,
            variance: (count + 2.0) / (12.0 * count),
        })
    }
}

/// The scale of an exponential distribution that has the median of the model's absolute errors.
/// Exact answers are left out, since they may be recited.
fn error_scale(answers: &TestAnswers) -> f64 {
    let mut errors: Vec<_> = answers
        .scored()
        .iter()
        .map(|one| one.absolute_error())
        .collect();
    errors.retain(|&error| error > 0.0);
    let largest = LARGEST_ERROR * answers.data_digits.spread;
    stats::quantile(&errors, 0.5).map_or(largest, |median| {
        largest.min(median / std::f64::consts::LN_2)
    })
}

/// A molecule's score: the logarithm of how many times likelier its true value is than the average
/// candidate, among the near decoys and again among the far ones.
pub fn memory_score(query: &Query) -> Option<f64> {
    let likelihoods = query.likelihoods.as_ref()?;
    let lead_over = |decoys: &[Decoy]| {
        let candidates = decoys.iter().map(|decoy| decoy.log_likelihood);
        let candidates: Vec<_> = candidates.chain([likelihoods.of_truth]).collect();
        likelihoods.of_truth - log_sum_exp(&candidates) + libm::log(candidates.len() as f64)
    };
    Some(lead_over(&likelihoods.near_decoys) + lead_over(&likelihoods.far_decoys))
}
