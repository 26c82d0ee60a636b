//! The model beside the structure model, and how many labelled molecules it is worth.

use super::Metrics;
use super::baselines::{Comparison, errors_of, score};
use crate::cases::Metric;
use crate::score::{ScoredQuery, TestAnswers};
use crate::support::stats::{self, Interval, Tail};

pub fn add(answers: &TestAnswers, metrics: &mut Metrics) {
    let is_regression = answers.is_regression();
    let errors = structure_errors(answers);
    let metric = if is_regression {
        Metric::StructureRmse
    } else {
        Metric::StructureAccuracy
    };
    metrics.set(metric, score(&errors, is_regression));

    let comparison = Comparison::new(answers, vec![((), errors)]);
    metrics.set_estimate(
        Metric::StructureSkill,
        comparison.skill(),
        comparison.skill_interval(),
    );
    metrics.set(Metric::StructureP, comparison.p_of_ranks(Tail::Both));

    let scored = answers.scored();
    let rounded =
        |interval: Interval| Interval::between(interval.low.floor(), interval.high.ceil());
    metrics.set_estimate(
        Metric::Worth,
        worth(&scored).map(f64::round),
        stats::bootstrap(&scored, worth).map(rounded),
    );
}

pub fn add_worth_alone(answers: &TestAnswers, metrics: &mut Metrics) {
    let comparison = Comparison::new(answers, vec![((), structure_errors(answers))]);
    metrics.set_estimate(Metric::StructureSkill, comparison.skill(), None);
    metrics.set_estimate(
        Metric::Worth,
        worth(&answers.scored()).map(f64::round),
        None,
    );
}

fn structure_errors(answers: &TestAnswers) -> Vec<f64> {
    errors_of(answers, |query| Some(query.guesses.by_structure.clone())).unwrap_or_default()
}

/// The sizes of the model's error and of the structure model's, at each answered query.
pub fn paired_errors(answers: &TestAnswers) -> Vec<(f64, f64)> {
    let pair = |scored: &ScoredQuery| {
        let of_structure = answers.error_of(&scored.query.guesses.by_structure, scored.query)?;
        Some((scored.absolute_error(), of_structure.abs()))
    };
    answers.scored().iter().filter_map(pair).collect()
}

/// The number of labelled molecules from which on the structure model errs no more than these
/// answers do. If it always errs more, all that it has.
fn worth(scored: &[ScoredQuery]) -> Option<f64> {
    let mut curve = scored.first()?.query.guesses.learning_curve.clone();
    for one in &scored[1..] {
        for ((_, total), (_, error)) in curve.iter_mut().zip(&one.query.guesses.learning_curve) {
            *total += error;
        }
    }
    let own: f64 = scored
        .iter()
        .map(|one| one.prediction.error * one.prediction.error)
        .sum();
    let Some(last_worse) = curve.iter().rposition(|&(_, error)| error > own) else {
        return Some(0.0);
    };
    let (size, error) = curve[last_worse];
    let Some(&(next_size, next_error)) = curve.get(last_worse + 1) else {
        return Some(size as f64);
    };
    // Error falls about evenly with the logarithm of the size.
    let share_of_step = (error - own) / (error - next_error);
    Some(size as f64 * libm::pow(next_size as f64 / size as f64, share_of_step))
}
