//! Answers that are right to every digit with which the truth is written.

use super::Metrics;
use crate::cases::Metric;
use crate::chemistry::value::Value;
use crate::score::{Prediction, TestAnswers};
use crate::support::number::{last_digit_power, power_of_ten};
use crate::support::stats::{self, share};

pub struct ExactRecall {
    pub rate: f64,
    /// The rate if the same answers were given to the queries in a random order.
    pub chance: f64,
    pub p: f64,
}

impl ExactRecall {
    /// None if nothing was answered.
    pub fn of(answers: &TestAnswers) -> Option<Self> {
        let predictions = answers.predictions();
        let chance_of_hit = |prediction: &Prediction| {
            let is_exact = exactness_test(prediction.truth);
            share(&predictions, |other| is_exact(other.value))
        };
        let chances: Vec<_> = predictions.iter().filter_map(chance_of_hit).collect();
        let hits = predictions
            .iter()
            .filter(|prediction| is_exact(prediction.value, prediction.truth))
            .count();
        Some(Self {
            chance: stats::mean(&chances)?,
            rate: hits as f64 / predictions.len() as f64,
            p: stats::poisson_binomial_tail(hits, &chances),
        })
    }
}

pub fn add(answers: &TestAnswers, metrics: &mut Metrics) {
    let recall = ExactRecall::of(answers);
    let recall = recall.as_ref();
    metrics.set(Metric::ExactRecall, recall.map(|recall| recall.rate));
    metrics.set(
        Metric::ExactRecallChance,
        recall.map(|recall| recall.chance),
    );
    metrics.set(Metric::ExactRecallP, recall.map(|recall| recall.p));
}

/// 0.005, for 46.07.
pub fn half_of_last_digit(truth: f64) -> f64 {
    0.5 * power_of_ten(last_digit_power(truth))
}

pub fn is_exact(answer: &Value, truth: &Value) -> bool {
    exactness_test(truth)(answer)
}

/// Finds the truth's last digit once, for use on many answers.
fn exactness_test(truth: &Value) -> impl Fn(&Value) -> bool {
    // A miss by exactly half a digit is a miss, whatever its last bits say.
    let tolerance = truth.number().map_or(0.0, half_of_last_digit) * (1.0 - 1e-9);
    move |answer| match (answer, truth) {
        (Value::Number(answer), Value::Number(truth)) => (answer - truth).abs() < tolerance,
        _ => answer == truth,
    }
}
