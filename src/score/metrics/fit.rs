//! How close the answers are to the truth.

use super::{Metrics, Outcome};
use crate::chemistry::value::{Value, by_frequency};
use crate::support::stats::{self, mean_of, root_mean_square, share};

pub fn add(outcome: &Outcome, metrics: &mut Metrics) {
    let scored = outcome.scored();
    let errors: Vec<_> = scored.iter().map(|one| one.error).collect();
    metrics.put_json("queries", outcome.queries.len());
    metrics.put(
        "answered",
        share(&outcome.queries, |query| outcome.score(query).is_some()),
    );
    if !outcome.is_regression() {
        let accuracy = |errors: &[f64]| share(errors, |&error| error == 0.0);
        metrics.put_estimate(
            "accuracy",
            accuracy(&errors),
            stats::interval(&errors, accuracy),
        );
        metrics.put(
            "macro_f1",
            macro_f1(&Vec::from_iter(
                scored.iter().map(|one| (&one.query.truth, one.prediction)),
            )),
        );
        return;
    }
    let (truths, predictions) = outcome.points();
    let mae = mean_of(&errors, |error| error.abs());
    // Errors that cancel on paper leave rounding noise, which is not a bias.
    let bias = stats::mean(&errors).map(|bias| {
        if Some(bias.abs() * 1e10) < mae {
            0.0
        } else {
            bias
        }
    });
    metrics.put_estimate(
        "rmse",
        root_mean_square(&errors),
        stats::interval(&errors, root_mean_square),
    );
    metrics.put("mae", mae);
    metrics.put(
        "r2",
        stats::correlation(&truths, &predictions).map(|r| r * r),
    );
    metrics.put("slope", stats::slope(&truths, &predictions));
    metrics.put("bias", bias);
    metrics.put("spread", stats::standard_deviation(&predictions));
    metrics.put("true_spread", stats::standard_deviation(&truths));
    if outcome.in_ranges {
        let ranges: Vec<_> = scored
            .iter()
            .filter_map(|one| {
                let point = one.prediction.number()?;
                Some((
                    one.query.answer.as_ref()?.range.unwrap_or([point, point]),
                    one.query.truth.number()?,
                ))
            })
            .collect();
        let scale = outcome.property.scale;
        let widths = ranges
            .iter()
            .filter_map(|([low, high], _)| Some(scale.apply(*high)? - scale.apply(*low)?));
        metrics.put(
            "coverage",
            share(&ranges, |([low, high], truth)| {
                (low..=high).contains(&truth)
            }),
        );
        metrics.put("range_width", mean_of(widths, |width| width));
    }
}

/// Over pairs of truth and prediction, and every class that either holds.
pub fn macro_f1(pairs: &[(&Value, &Value)]) -> Option<f64> {
    let classes = by_frequency(
        pairs
            .iter()
            .flat_map(|&(truth, prediction)| [truth, prediction]),
    );
    mean_of(classes, |(class, mentions)| {
        2.0 * pairs.iter().filter(|&&pair| pair == (class, class)).count() as f64 / mentions as f64
    })
}
