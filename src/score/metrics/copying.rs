//! Answers that equal an example's value: how often, from which place, and how similar.

use super::{Metrics, Outcome, Query, Scored};
use crate::chemistry::value::Value;
use crate::support::stats::{self, mean_of, share};

/// The indices of the examples that show this value.
pub fn sources(query: &Query, value: &Value) -> Vec<usize> {
    (0..query.examples.len())
        .filter(|&at| query.examples[at].value == *value)
        .collect()
}

pub fn is_copy(one: &Scored) -> bool {
    one.query
        .examples
        .iter()
        .any(|example| example.value == *one.prediction)
}

/// One copy's credit, split evenly among the places that hold its value.
pub fn position_credit(one: &Scored) -> Vec<f64> {
    let (sources, mut credit) = (
        sources(one.query, one.prediction),
        vec![0.0; one.query.examples.len()],
    );
    sources
        .iter()
        .for_each(|&at| credit[at] = 1.0 / sources.len() as f64);
    credit
}

/// One copy's credit by rank of similarity, nearest first. Equally near examples share their ranks.
pub fn similarity_credit(one: &Scored) -> Vec<f64> {
    let Query {
        examples, smiles, ..
    } = one.query;
    let distances: Vec<_> = examples
        .iter()
        .map(|example| strsim::levenshtein(&example.smiles, smiles))
        .collect();
    let mut credit = vec![0.0; examples.len()];
    for (distance, weight) in distances.iter().zip(position_credit(one)) {
        let nearer = distances.iter().filter(|other| *other < distance).count();
        let tied = distances.iter().filter(|other| *other == distance).count();
        credit[nearer..nearer + tied]
            .iter_mut()
            .for_each(|rank| *rank += weight / tied as f64);
    }
    credit
}

/// The credits of some copies, summed for each place.
pub struct Tally(pub Vec<f64>);

impl Tally {
    pub fn new(credits: &[Vec<f64>]) -> Self {
        let places = credits.first().map_or(0, Vec::len);
        Self(
            (0..places)
                .map(|place| credits.iter().map(|credit| credit[place]).sum())
                .collect(),
        )
    }

    pub fn shares(&self) -> Option<Vec<f64>> {
        let total: f64 = self.0.iter().sum();
        (total > 0.0).then(|| self.0.iter().map(|count| count / total).collect())
    }

    /// Counted from one.
    pub fn mean_place(&self) -> Option<f64> {
        Some(
            self.shares()?
                .iter()
                .zip(1..)
                .map(|(share, place)| share * f64::from(place))
                .sum(),
        )
    }
}

/// For each scored answer, the share of the test's sets of examples that hold its value. Examples
/// are drawn at random, so this is its chance of looking copied when it was not.
pub fn coincidences(outcome: &Outcome) -> Vec<f64> {
    let chance = |one: &Scored| share(&outcome.queries, |query| is_copy(&Scored { query, ..*one }));
    outcome.scored().iter().filter_map(chance).collect()
}

pub fn chance_rate(queries: &[&Query]) -> Option<f64> {
    share(queries, |query| !sources(query, &query.truth).is_empty())
}

pub fn add(outcome: &Outcome, metrics: &mut Metrics) {
    if !outcome.has_examples() || outcome.in_ranges {
        return;
    }
    let scored = outcome.scored();
    let (copies, others): (Vec<Scored>, Vec<Scored>) = scored.iter().partition(|one| is_copy(one));
    let positions = Tally::new(&Vec::from_iter(copies.iter().map(position_credit)));
    let similarity = Tally::new(&Vec::from_iter(copies.iter().map(similarity_credit)));
    let test = stats::chi_squared(&similarity.0);
    metrics.put("copy_rate", share(&scored, is_copy));
    metrics.put(
        "copy_chance",
        chance_rate(&Vec::from_iter(&outcome.queries)),
    );
    metrics.put_list("copy_positions", positions.shares().as_deref());
    metrics.put("copy_position", positions.mean_place());
    metrics.put_list("similarity_ranks", similarity.shares().as_deref());
    metrics.put("similarity_rank", similarity.mean_place());
    metrics.put(
        "similarity_chi2",
        test.map(|(statistic, _)| (statistic * 1e9).round() / 1e9),
    );
    metrics.put_p("similarity_p", test.map(|(_, p)| p));
    metrics.put("copied_error", mean_of(copies, |one| one.error.abs()));
    metrics.put("uncopied_error", mean_of(others, |one| one.error.abs()));
}
