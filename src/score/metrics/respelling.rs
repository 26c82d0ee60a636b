//! The respelling probe: the same question, about the same molecule written as another SMILES.

use super::Metrics;
use super::exact_recall::{half_of_last_digit, is_exact};
use crate::cases::Metric;
use crate::chemistry::value::Value;
use crate::score::{Query, TestAnswers, error_growth};
use crate::support::stats::{self, Tail, share};

/// A query's predictions under its original SMILES, and under its first respelling.
pub struct RespelledPair<'a> {
    pub query: &'a Query,
    pub original: Option<&'a Value>,
    pub respelled: Option<&'a Value>,
}

/// One for each query that was respelled.
pub fn pairs<'a>(answers: &'a TestAnswers) -> Vec<RespelledPair<'a>> {
    let pair = |query: &'a Query| {
        Some(RespelledPair {
            query,
            original: query.predicted(),
            respelled: query.respelled.first()?.as_ref(),
        })
    };
    answers.queries.iter().filter_map(pair).collect()
}

pub fn add(answers: &TestAnswers, metrics: &mut Metrics) {
    let pairs = pairs(answers);
    if pairs.is_empty() {
        return;
    }
    let mut gaps = Vec::new();
    let mut relative_gaps = Vec::new();
    for pair in &pairs {
        let error_of = |value: Option<&Value>| answers.error_of(value?, pair.query);
        if let Some((before, after)) = error_of(pair.original).zip(error_of(pair.respelled)) {
            let gap = error_growth(before, after);
            gaps.push(gap);
            // Wild guesses move by chance as far as a lost memory does, but not as a share of their
            // errors.
            relative_gaps.push(if gap == 0.0 {
                0.0
            } else {
                gap / (before.abs() + after.abs())
            });
        }
    }
    let recalled = pairs
        .iter()
        .filter_map(|pair| Some(is_exact(pair.respelled?, &pair.query.truth)));
    let with_any_value = pairs
        .iter()
        .filter(|pair| pair.original.is_some() || pair.respelled.is_some());

    metrics.set_count(Metric::Respelled, pairs.len());
    metrics.set(
        Metric::RespelledRecall,
        share(recalled, |is_recalled| is_recalled),
    );
    metrics.set(
        Metric::RespellingChanged,
        share(with_any_value, |pair| pair.original != pair.respelled),
    );
    metrics.set_estimate(
        Metric::RespellingGap,
        stats::mean(&gaps),
        stats::bootstrap(&gaps, stats::mean),
    );
    metrics.set(Metric::RelativeGap, stats::mean(&relative_gaps));
    metrics.set(Metric::RespellingP, stats::wilcoxon(&gaps, Tail::Greater));

    if measures_digits_lost(answers) {
        let lost: Vec<_> = answers
            .queries
            .iter()
            .filter_map(|query| digits_lost(answers, query))
            .collect();
        metrics.set_estimate(
            Metric::DigitsLost,
            stats::mean(&lost),
            stats::bootstrap(&lost, stats::mean),
        );
    }
}

/// It takes several respellings, since a memory often survives one.
pub fn measures_digits_lost(answers: &TestAnswers) -> bool {
    answers.is_regression()
        && answers
            .queries
            .iter()
            .any(|query| query.respelled.len() > 1)
}

/// The powers of ten by which a query's errors under respelling exceed the original's, on average.
pub fn digits_lost(answers: &TestAnswers, query: &Query) -> Option<f64> {
    let original = answers.score(query)?.prediction;
    // Errors that are finer than the truth's own rounding mean nothing.
    let truth = query.truth.number()?;
    let just_wrong = Value::Number(truth + half_of_last_digit(truth));
    let finest_in_f64 = f64::EPSILON * original.scaled_truth()?.abs();
    let rounding = answers.error_of(&just_wrong, query)?.max(finest_in_f64);

    let log_error = |error: f64| libm::log10(error.abs() + rounding);
    let respelled_errors = query
        .respelled
        .iter()
        .flatten()
        .filter_map(|value| answers.error_of(value, query));
    stats::mean_of(respelled_errors, |error| {
        log_error(error) - log_error(original.own_error)
    })
}
