//! How close the answers are to the truth.

use super::Metrics;
use crate::cases::{AnswerForm, Form, Metric};
use crate::chemistry::value::by_frequency;
use crate::score::{Prediction, TestAnswers};
use crate::support::stats::{self, Interval, mean_of, share};

/// A metric that needs nothing but predictions and their truths.
struct Formula {
    metric: Metric,
    compute: fn(&[Prediction]) -> Option<f64>,
}

const fn formula(metric: Metric, compute: fn(&[Prediction]) -> Option<f64>) -> Formula {
    Formula { metric, compute }
}

const REGRESSION: &[Formula] = &[
    formula(Metric::Rmse, rmse),
    formula(Metric::Mae, mae),
    formula(Metric::R2, r2),
    formula(Metric::Slope, slope),
    formula(Metric::Bias, bias),
];

const CLASSIFICATION: &[Formula] = &[
    formula(Metric::Accuracy, accuracy),
    formula(Metric::MacroF1, macro_f1),
];

pub fn add(answers: &TestAnswers, metrics: &mut Metrics) {
    let predictions = answers.predictions();
    metrics.set_count(Metric::Queries, answers.queries.len());
    metrics.set(
        Metric::Answered,
        share(&answers.queries, |query| answers.score(query).is_some()),
    );

    let formulas = if answers.is_regression() {
        REGRESSION
    } else {
        CLASSIFICATION
    };
    for &Formula { metric, compute } in formulas {
        let value = compute(&predictions);
        match metric.form() {
            Form::Estimate => {
                metrics.set_estimate(metric, value, stats::bootstrap(&predictions, compute))
            }
            _ => metrics.set(metric, value),
        }
    }
    if answers.is_regression() {
        metrics.set(
            Metric::Spread,
            stats::standard_deviation(&scaled_values(&predictions)),
        );
        metrics.set(
            Metric::TrueSpread,
            stats::standard_deviation(&scaled_truths(&predictions)),
        );
    }
    add_repeats(answers, metrics);
    if answers.answer_form == AnswerForm::Range {
        add_ranges(answers, metrics);
    }
}

fn add_repeats(answers: &TestAnswers, metrics: &mut Metrics) {
    let Some(first) = answers
        .queries
        .first()
        .filter(|query| !query.repeats.is_empty())
    else {
        return;
    };
    // For numbers, half the mean square between two repeats is their variance.
    let mut squares = Vec::new();
    for query in &answers.queries {
        let values: Vec<_> = query.repeats.iter().flatten().collect();
        for (index, value) in values.iter().enumerate() {
            let gaps = values[..index]
                .iter()
                .filter_map(|other| answers.property.scale.error(value, other));
            squares.extend(gaps.map(|gap| gap * gap));
        }
    }
    let spread = stats::mean(&squares).map(|mean| match answers.is_regression() {
        true => (mean / 2.0).sqrt(),
        false => mean,
    });
    metrics.set_count(Metric::Repeats, first.repeats.len());
    metrics.set(Metric::RepeatSpread, spread);
}

/// A single number counts as a range with no width.
fn add_ranges(answers: &TestAnswers, metrics: &mut Metrics) {
    let mut covers_truth = Vec::new();
    let mut widths = Vec::new();
    for scored in answers.scored() {
        let Prediction {
            value,
            truth,
            scale,
            ..
        } = scored.prediction;
        let Some((value, truth)) = value.number().zip(truth.number()) else {
            continue;
        };
        let stated = scored.query.answer.as_ref().and_then(|answer| answer.range);
        let range = stated.unwrap_or(Interval::between(value, value));
        covers_truth.push(range.contains(truth));
        if let Some((low, high)) = scale.apply(range.low).zip(scale.apply(range.high)) {
            widths.push(high - low);
        }
    }
    metrics.set(Metric::Coverage, share(covers_truth, |covers| covers));
    metrics.set(Metric::RangeWidth, stats::mean(&widths));
}

pub fn scaled_values(predictions: &[Prediction]) -> Vec<f64> {
    predictions
        .iter()
        .filter_map(Prediction::scaled_value)
        .collect()
}

pub fn scaled_truths(predictions: &[Prediction]) -> Vec<f64> {
    predictions
        .iter()
        .filter_map(Prediction::scaled_truth)
        .collect()
}

pub fn rmse(predictions: &[Prediction]) -> Option<f64> {
    let mean_square = mean_of(predictions, |prediction| {
        prediction.error * prediction.error
    });
    mean_square.map(f64::sqrt)
}

fn mae(predictions: &[Prediction]) -> Option<f64> {
    mean_of(predictions, |prediction| prediction.own_error.abs())
}

fn r2(predictions: &[Prediction]) -> Option<f64> {
    stats::squared_correlation(&scaled_truths(predictions), &scaled_values(predictions))
}

fn slope(predictions: &[Prediction]) -> Option<f64> {
    stats::slope(&scaled_truths(predictions), &scaled_values(predictions))
}

fn bias(predictions: &[Prediction]) -> Option<f64> {
    let bias = mean_of(predictions, |prediction| prediction.own_error)?;
    // Errors that cancel on paper leave rounding noise, which is not a bias.
    let is_noise = bias.abs() * 1e10 < mae(predictions)?;
    Some(if is_noise { 0.0 } else { bias })
}

pub fn accuracy(predictions: &[Prediction]) -> Option<f64> {
    mean_of(predictions, |prediction| {
        1.0 - prediction.error * prediction.error
    })
}

/// The mean F1 over every class that is true or predicted.
fn macro_f1(predictions: &[Prediction]) -> Option<f64> {
    let mentioned = predictions
        .iter()
        .flat_map(|prediction| [prediction.truth, prediction.value]);
    // A class is mentioned twice by each true positive, and once by each false positive or
    // negative.
    mean_of(by_frequency(mentioned), |(class, mentions)| {
        let is_true_positive =
            |prediction: &&Prediction| prediction.truth == class && prediction.value == class;
        let true_positives = predictions.iter().filter(is_true_positive).count();
        2.0 * true_positives as f64 / mentions as f64
    })
}
