//! The twin probe: the same question, about the molecule with OH in place of one hydrogen.

use super::Metrics;
use crate::cases::Metric;
use crate::score::{ScoredQuery, TestAnswers};
use crate::support::stats::share;

/// A twin's answer is right if it moves by the known change, give or take this share of it.
const TOLERANCE: f64 = 0.1;

/// How far each answered twin moved from its original's answer, as a share of the known change.
pub fn relative_moves(answers: &TestAnswers) -> Vec<f64> {
    let relative_move = |scored: &ScoredQuery| {
        let twin = scored.query.twin.as_ref()?.as_ref()?.number()?;
        let original = scored.prediction.value.number()?;
        Some((twin - original) / answers.property.twin_change?)
    };
    answers.scored().iter().filter_map(relative_move).collect()
}

pub fn add(answers: &TestAnswers, metrics: &mut Metrics) {
    if answers.queries.iter().all(|query| query.twin.is_none()) {
        return;
    }
    let moves = relative_moves(answers);
    metrics.set_count(Metric::Twins, moves.len());
    metrics.set(
        Metric::TwinRight,
        share(&moves, |moved| (moved - 1.0).abs() <= TOLERANCE),
    );
    metrics.set(Metric::TwinUnmoved, share(&moves, |&moved| moved == 0.0));
}
