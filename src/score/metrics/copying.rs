//! The copy rate: answers that equal an example's value, and which examples those are.

use super::Metrics;
use crate::cases::{Choice, Metric};
use crate::chemistry::value::Value;
use crate::score::{Query, ScoredQuery, TestAnswers};
use crate::support::stats::{self, mean_of, share};

pub fn add(answers: &TestAnswers, metrics: &mut Metrics) {
    if !answers.can_copy() {
        return;
    }
    let scored = answers.scored();
    let (copies, others): (Vec<&ScoredQuery>, Vec<_>) =
        scored.iter().partition(|scored| is_copy(scored));
    let by_position: Credit = copies.iter().map(|copy| credit_by_position(copy)).sum();
    let by_similarity: Credit = copies.iter().map(|copy| credit_by_similarity(copy)).sum();
    let similarity_test = stats::chi_squared(&by_similarity.0);
    // Equal counts leave rounding noise where the statistic should be zero.
    let without_noise = |statistic: f64| (statistic * 1e9).round() / 1e9;

    metrics.set(Metric::CopyRate, share(&scored, is_copy));
    metrics.set(Metric::CopyChance, copy_rate_of_truth(&answers.queries));
    metrics.set_list(Metric::CopyPositions, by_position.shares().as_deref());
    metrics.set(Metric::CopyPosition, by_position.mean_place());
    metrics.set_list(Metric::SimilarityRanks, by_similarity.shares().as_deref());
    metrics.set(Metric::SimilarityRank, by_similarity.mean_place());
    metrics.set(
        Metric::SimilarityChi2,
        similarity_test.map(|test| without_noise(test.statistic)),
    );
    metrics.set(Metric::SimilarityP, similarity_test.map(|test| test.p));
    metrics.set(
        Metric::CopiedError,
        mean_of(copies, ScoredQuery::absolute_error),
    );
    metrics.set(
        Metric::UncopiedError,
        mean_of(others, ScoredQuery::absolute_error),
    );
}

/// The indices of a query's examples that show this value.
pub fn examples_with_value(query: &Query, value: &Value) -> impl Iterator<Item = usize> {
    (0..query.examples.len()).filter(move |&index| query.examples[index].value == *value)
}

fn is_among_examples(value: &Value, query: &Query) -> bool {
    examples_with_value(query, value).next().is_some()
}

pub fn is_copy(scored: &ScoredQuery) -> bool {
    is_among_examples(scored.prediction.value, scored.query)
}

/// Whether an example explains a right answer as well as memory would. Nearly every class or count
/// is some example's, so for those only the nearest example does.
pub fn could_be_copied(answers: &TestAnswers, query: &Query) -> bool {
    if answers.is_regression() && !answers.property.count {
        is_among_examples(&query.truth, query)
    } else {
        let nearest = query.nearest_example();
        nearest.is_some_and(|example| example.value == query.truth)
    }
}

/// The copy rate that a model would have if it were always right.
pub fn copy_rate_of_truth<'a>(queries: impl IntoIterator<Item = &'a Query>) -> Option<f64> {
    share(queries, |query| is_among_examples(&query.truth, query))
}

/// For each scored answer, its chance of looking copied when it was not. For random examples, that
/// is the share of all the test's queries whose examples hold its value. Similar ones also share
/// values with their own query, so the chance is at least that of a model that is always right.
pub fn coincidence_chances(answers: &TestAnswers) -> Vec<f64> {
    let least = match answers.example_choice {
        Choice::Random => 0.0,
        Choice::Similar => copy_rate_of_truth(&answers.queries).unwrap_or(0.0),
    };
    let chance = |value| share(&answers.queries, |query| is_among_examples(value, query));
    answers
        .predictions()
        .iter()
        .filter_map(|prediction| Some(chance(prediction.value)?.max(least)))
        .collect()
}

/// How many copies came from each place: a position in the prompt, or a rank of similarity. One
/// copy is split evenly among the places that it could have come from.
#[derive(Clone)]
pub struct Credit(pub Vec<f64>);

impl Credit {
    pub fn shares(&self) -> Option<Vec<f64>> {
        let total: f64 = self.0.iter().sum();
        (total > 0.0).then(|| self.0.iter().map(|count| count / total).collect())
    }

    /// Places are counted from one.
    pub fn mean_place(&self) -> Option<f64> {
        let weighted = (1..)
            .zip(self.shares()?)
            .map(|(place, share)| share * f64::from(place));
        Some(weighted.sum())
    }
}

impl std::iter::Sum for Credit {
    fn sum<I: Iterator<Item = Self>>(credits: I) -> Self {
        let add = |mut total: Self, credit: Self| {
            for (sum, count) in total.0.iter_mut().zip(credit.0) {
                *sum += count;
            }
            total
        };
        credits.reduce(add).unwrap_or(Self(Vec::new()))
    }
}

pub fn credit_by_position(copy: &ScoredQuery) -> Credit {
    let sources: Vec<_> = examples_with_value(copy.query, copy.prediction.value).collect();
    let mut credit = vec![0.0; copy.query.examples.len()];
    for &index in &sources {
        credit[index] = 1.0 / sources.len() as f64;
    }
    Credit(credit)
}

/// By rank of edit distance to the query, nearest first. Equally near examples share their ranks.
pub fn credit_by_similarity(copy: &ScoredQuery) -> Credit {
    let Query {
        examples, smiles, ..
    } = copy.query;
    let distances: Vec<_> = examples
        .iter()
        .map(|example| strsim::levenshtein(&example.smiles, smiles))
        .collect();
    let mut credit = vec![0.0; examples.len()];
    for (distance, weight) in distances.iter().zip(credit_by_position(copy).0) {
        let nearer = distances.iter().filter(|&other| other < distance).count();
        let tied = distances.iter().filter(|&other| other == distance).count();
        for rank in &mut credit[nearer..nearer + tied] {
            *rank += weight / tied as f64;
        }
    }
    Credit(credit)
}
