//! The twin probe: the same question, about the molecule with a group in place of a hydrogen.

use super::Metrics;
use crate::cases::Metric;
use crate::score::TestAnswers;
use crate::support::number::{last_digit_power, power_of_ten};
use crate::support::stats::share;

/// A twin's answer is right if it moves by the known change, give or take this share of it.
const TOLERANCE: f64 = 0.1;

/// A query and its twin, both answered. A refusal is no evidence of memory.
pub struct TwinPair {
    pub query_index: usize,
    pub original_truth: f64,
    pub twin_truth: f64,
    original_answer: f64,
    twin_answer: f64,
    /// The size of the last digit that both the data and the answers state.
    step: f64,
}

impl TwinPair {
    /// A twin's value is known only to within a digit, since the original's is rounded.
    fn matches(&self, answer: f64, truth: f64) -> bool {
        (answer - truth).abs() < self.step * (1.0 - 1e-6)
    }

    pub fn is_original_exact(&self) -> bool {
        self.matches(self.original_answer, self.original_truth)
    }

    pub fn is_twin_exact(&self) -> bool {
        self.matches(self.twin_answer, self.twin_truth)
    }

    /// How far the twin's answer moved from the original's, as a share of the known change.
    fn relative_move(&self) -> f64 {
        let known_change = self.twin_truth - self.original_truth;
        (self.twin_answer - self.original_answer) / known_change
    }
}

pub fn pairs(answers: &TestAnswers) -> Vec<TwinPair> {
    let answers_digit = last_digit_of_answers(answers);
    let pair = |query_index: usize| {
        let query = &answers.queries[query_index];
        let twin = query.twin.as_ref()?;
        let truth = query.truth.number()?;
        // 46.1 is 46.10, in data that has two decimals.
        let peers = answers.data_digits.peers_of(truth);
        let usual_digit = peers.map_or(0, |peers| peers.last_digit);
        let data_digit = last_digit_power(truth).min(usual_digit);
        Some(TwinPair {
            query_index,
            original_truth: truth,
            twin_truth: truth + twin.change,
            original_answer: answers.score(query)?.prediction.value.number()?,
            twin_answer: twin.answer?,
            step: power_of_ten(data_digit.max(answers_digit)),
        })
    };
    (0..answers.queries.len()).filter_map(pair).collect()
}

/// The power of ten of the finest digit that a tenth of the answers state.
fn last_digit_of_answers(answers: &TestAnswers) -> i32 {
    let queries = answers.queries.iter();
    let numbers = queries.filter_map(|query| query.predicted()?.number());
    let mut powers: Vec<_> = numbers.map(last_digit_power).collect();
    powers.sort_unstable();
    powers.get(powers.len() / 10).copied().unwrap_or_default()
}

pub fn add(answers: &TestAnswers, metrics: &mut Metrics) {
    if !answers.has_twins() {
        return;
    }
    let pairs = pairs(answers);
    let moves: Vec<_> = pairs.iter().map(TwinPair::relative_move).collect();
    metrics.set_count(Metric::Twins, moves.len());
    metrics.set(
        Metric::TwinRight,
        share(&moves, |moved| (moved - 1.0).abs() <= TOLERANCE),
    );
    metrics.set(Metric::TwinUnmoved, share(&moves, |&moved| moved == 0.0));
    metrics.set(Metric::TwinRecall, share(&pairs, TwinPair::is_twin_exact));
}
