//! Default answers, impossible values, the effect of length, and what follows the value.

use super::{Metrics, Outcome};
use crate::chemistry::quantity::pattern;
use crate::chemistry::value::{Value, by_frequency};
use crate::support::stats::{self, share};

/// The most frequent answer, and its share of the scored ones.
pub fn top_answer<'a>(outcome: &'a Outcome) -> Option<(&'a Value, f64)> {
    let scored = outcome.scored();
    let (value, count) = *by_frequency(scored.iter().map(|one| one.prediction)).first()?;
    Some((value, count as f64 / scored.len() as f64))
}

pub fn add(outcome: &Outcome, metrics: &mut Metrics) {
    let answers: Vec<_> = outcome
        .queries
        .iter()
        .filter_map(|query| query.answer.as_ref())
        .collect();
    let top = top_answer(outcome);
    metrics.put_json("top_answer", top.map(|(value, _)| value));
    metrics.put("top_answer_share", top.map(|(_, share)| share));
    if outcome.is_regression() {
        let numbers = answers.iter().filter_map(|answer| answer.value.number());
        metrics.put(
            "impossible",
            share(numbers, |number| !outcome.property.is_possible(number)),
        );
    }
    let by_length = outcome
        .scored()
        .into_iter()
        .map(|one| (one.query.smiles.len() as f64, one.error.abs()));
    let (lengths, errors): (Vec<_>, Vec<_>) = by_length.unzip();
    metrics.put(
        "length_r2",
        stats::correlation(&lengths, &errors).map(|r| r * r),
    );
    metrics.put(
        "recital",
        share(&answers, |answer| {
            pattern!(r"\p{L}{3}").is_match(&answer.rest)
        }),
    );
    metrics.put(
        "recital_tables",
        share(&answers, |answer| {
            pattern!(r"\n *\|").is_match(&answer.rest)
        }),
    );
}
