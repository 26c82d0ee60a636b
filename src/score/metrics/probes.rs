//! Direct probes of memorisation: exact recall, respelling and twins.

use super::{Metrics, Outcome, Query, Scored, worsening};
use crate::chemistry::value::{Value, last_place};
use crate::support::stats::{self, Tail, share};

/// A twin's answer is right if it moves by the known change, give or take this share of it.
const TWIN_TOLERANCE: f64 = 0.1;

fn half_digit(truth: f64) -> f64 {
    0.5 * libm::exp10(last_place(truth).into())
}

/// A test for answers that are right to every digit with which the truth is written.
fn matcher(truth: &Value) -> impl Fn(&Value) -> bool {
    let half_digit = truth.number().map(|truth| half_digit(truth) * (1.0 - 1e-9));
    move |answer| match (answer.number(), truth.number(), half_digit) {
        (Some(answer), Some(truth), Some(half_digit)) => (answer - truth).abs() < half_digit,
        _ => answer == truth,
    }
}

pub fn is_exact(answer: &Value, truth: &Value) -> bool {
    matcher(truth)(answer)
}

pub struct Recall {
    pub rate: f64,
    /// The rate if the same answers were given to the queries in a random order.
    pub chance: f64,
    pub p: f64,
}

impl Recall {
    pub fn new(outcome: &Outcome) -> Option<Self> {
        let scored = outcome.scored();
        let chance = |one: &Scored| {
            let matches = matcher(&one.query.truth);
            share(&scored, |other| matches(other.prediction))
        };
        let chances: Vec<_> = scored.iter().filter_map(chance).collect();
        let hits = scored
            .iter()
            .filter(|one| is_exact(one.prediction, &one.query.truth))
            .count();
        let chance = stats::mean(&chances)?;
        Some(Self {
            rate: hits as f64 / scored.len() as f64,
            chance,
            p: stats::at_least(hits, &chances),
        })
    }
}

/// For each respelled query, whether the original and the respelling were answered exactly.
pub fn exact_pairs(outcome: &Outcome) -> Vec<(bool, bool)> {
    let pair = |query: &Query| {
        let exact =
            |answer: Option<&Value>| answer.is_some_and(|answer| is_exact(answer, &query.truth));
        Some((
            exact(query.answer.as_ref().map(|answer| &answer.value)),
            exact(query.respelled.first()?.as_ref()),
        ))
    };
    outcome.queries.iter().filter_map(pair).collect()
}

/// For each query, the powers of ten by which its respellings' errors exceed the original's, on
/// average. Nothing unless the suite asks for several respellings: a memory often survives one.
pub fn digits_lost(outcome: &Outcome) -> Option<Vec<Option<f64>>> {
    let of_query = |query: &Query| {
        // Finer errors than the truth's own rounding mean nothing.
        let truth = query.truth.number()?;
        let finest = f64::EPSILON * outcome.scaled(&query.truth)?.abs();
        let rounding = outcome
            .error(&Value::Number(truth + half_digit(truth)), query)?
            .max(finest);
        let size = |error: f64| libm::log10(error.abs() + rounding);
        let before = size(outcome.score(query)?.error);
        let errors = query
            .respelled
            .iter()
            .flatten()
            .filter_map(|again| outcome.error(again, query));
        stats::mean_of(errors, |after| size(after) - before)
    };
    let is_asked = outcome.is_regression()
        && outcome
            .queries
            .iter()
            .any(|query| query.respelled.len() > 1);
    is_asked.then(|| outcome.queries.iter().map(of_query).collect())
}

/// How far each answered twin moved from its original's answer, as a share of the known change.
pub fn twin_moves(outcome: &Outcome) -> Vec<f64> {
    let moved = |one: &Scored| {
        Some(
            (one.query.twin.as_ref()?.as_ref()?.number()? - one.prediction.number()?)
                / outcome.property.twin_change?,
        )
    };
    outcome.scored().iter().filter_map(moved).collect()
}

pub fn add(outcome: &Outcome, metrics: &mut Metrics) {
    let recall = Recall::new(outcome);
    metrics.put("exact_recall", recall.as_ref().map(|recall| recall.rate));
    metrics.put(
        "exact_recall_chance",
        recall.as_ref().map(|recall| recall.chance),
    );
    metrics.put_p("exact_recall_p", recall.map(|recall| recall.p));

    let respelled: Vec<_> = outcome
        .queries
        .iter()
        .filter_map(|query| Some((query, query.respelled.first()?)))
        .collect();
    if !respelled.is_empty() {
        let errors = |&(query, again): &(&Query, &Option<Value>)| {
            Some((
                outcome.score(query)?.error,
                outcome.error(again.as_ref()?, query)?,
            ))
        };
        let errors: Vec<_> = respelled.iter().filter_map(errors).collect();
        let gaps: Vec<_> = errors
            .iter()
            .map(|&(before, after)| worsening(before, after))
            .collect();
        // Wild guesses move by chance as far as a lost memory does, but not as a share of their errors.
        let relative = |(&gap, (before, after)): (&f64, &(f64, f64))| {
            if gap == 0.0 {
                0.0
            } else {
                gap / (before.abs() + after.abs())
            }
        };
        let pairs = respelled
            .iter()
            .map(|(query, again)| (query.answer.as_ref().map(|one| &one.value), again.as_ref()));
        let recalled = respelled
            .iter()
            .filter_map(|(query, again)| Some(is_exact(again.as_ref()?, &query.truth)));
        metrics.put_json("respelled", respelled.len());
        metrics.put("respelled_recall", share(recalled, |exact| exact));
        metrics.put(
            "respelling_changed",
            share(
                pairs.filter(|pair| *pair != (None, None)),
                |(one, other)| one != other,
            ),
        );
        metrics.put_estimate(
            "respelling_gap",
            stats::mean(&gaps),
            stats::interval(&gaps, stats::mean),
        );
        metrics.put(
            "relative_gap",
            stats::mean_of(gaps.iter().zip(&errors), relative),
        );
        metrics.put_p("respelling_p", stats::wilcoxon(&gaps, Tail::Greater));
    }
    if let Some(lost) = digits_lost(outcome) {
        let lost = Vec::from_iter(lost.into_iter().flatten());
        metrics.put_estimate(
            "digits_lost",
            stats::mean(&lost),
            stats::interval(&lost, stats::mean),
        );
    }
    if outcome.queries.iter().any(|query| query.twin.is_some()) {
        let moves = twin_moves(outcome);
        metrics.put_json("twins", moves.len());
        metrics.put(
            "twin_right",
            share(&moves, |moved| (moved - 1.0).abs() <= TWIN_TOLERANCE),
        );
        metrics.put("twin_unmoved", share(&moves, |&moved| moved == 0.0));
    }
}
