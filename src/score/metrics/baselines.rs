//! What can be scored without knowing any chemistry, and the model's skill over that.

use super::{Metrics, Outcome, Query, worsening};
use crate::chemistry::value::{Value, by_frequency};
use crate::support::stats::{self, Tail, mean_of, root_mean_square, share};

const RMSE_NAMES: [&str; 4] = [
    "pool_mean_rmse",
    "examples_mean_rmse",
    "last_example_rmse",
    "nearest_example_rmse",
];
const ACCURACY_NAMES: [&str; 4] = [
    "majority_accuracy",
    "examples_majority_accuracy",
    "last_example_accuracy",
    "nearest_example_accuracy",
];

/// Each baseline's error on a query, in the order of the names.
fn errors(outcome: &Outcome, query: &Query) -> Vec<f64> {
    let examples = &query.examples;
    let mut guesses = vec![outcome.typical.clone()];
    // Reversed, so that the later of two equally near examples wins.
    let nearest = examples
        .iter()
        .rev()
        .min_by_key(|example| strsim::levenshtein(&example.smiles, &query.smiles));
    if let (Some(last), Some(nearest)) = (examples.last(), nearest) {
        let values = || examples.iter().map(|example| &example.value);
        let mean = mean_of(
            values().filter_map(|value| outcome.scaled(value)),
            |scaled| scaled,
        );
        let mean = mean.map(|mean| Value::Number(outcome.property.scale.undo(mean)));
        guesses.push(mean.unwrap_or_else(|| by_frequency(values())[0].0.clone()));
        guesses.extend([last.value.clone(), nearest.value.clone()]);
    }
    guesses
        .iter()
        .map(|guess| outcome.error(guess, query).expect("data can be scaled"))
        .collect()
}

/// For each scored query, the model's error and then the baselines'.
pub struct Contest {
    rows: Vec<Vec<f64>>,
    is_regression: bool,
}

impl Contest {
    pub fn new(outcome: &Outcome) -> Self {
        Self::against(
            outcome,
            outcome.queries.iter().map(|query| errors(outcome, query)),
        )
    }

    fn against(outcome: &Outcome, baselines: impl IntoIterator<Item = Vec<f64>>) -> Self {
        let row = |(query, errors)| Some([vec![outcome.score(query)?.error], errors].concat());
        Self {
            rows: outcome
                .queries
                .iter()
                .zip(baselines)
                .filter_map(row)
                .collect(),
            is_regression: outcome.is_regression(),
        }
    }

    fn skill_on(&self, rows: &[&Vec<f64>]) -> Option<f64> {
        let loss = |column: usize| {
            let squares: f64 = rows.iter().map(|row| row[column] * row[column]).sum();
            if self.is_regression {
                squares.sqrt()
            } else {
                squares
            }
        };
        let best = (1..rows.first()?.len()).map(loss).min_by(f64::total_cmp)?;
        (best > 0.0).then(|| 1.0 - loss(0) / best)
    }

    pub fn skill(&self) -> Option<f64> {
        self.skill_on(&Vec::from_iter(&self.rows))
    }

    pub fn skill_interval(&self) -> Option<[f64; 2]> {
        stats::interval(&Vec::from_iter(&self.rows), |rows| self.skill_on(rows))
    }

    /// That the model beats every baseline: the largest of the paired p-values.
    pub fn p(&self) -> Option<f64> {
        let against = |column: usize| {
            stats::wilcoxon(
                &Vec::from_iter(self.rows.iter().map(|row| worsening(row[0], row[column]))),
                Tail::Greater,
            )
        };
        (1..self.rows.first()?.len())
            .filter_map(against)
            .max_by(f64::total_cmp)
    }
}

pub fn add(outcome: &Outcome, metrics: &mut Metrics) {
    let rows: Vec<_> = outcome
        .queries
        .iter()
        .map(|query| errors(outcome, query))
        .collect();
    for column in 0..rows.first().map_or(0, Vec::len) {
        let errors: Vec<_> = rows.iter().map(|row| row[column]).collect();
        if outcome.is_regression() {
            metrics.put(RMSE_NAMES[column], root_mean_square(&errors));
        } else {
            metrics.put(ACCURACY_NAMES[column], share(errors, |error| error == 0.0));
        }
    }
    let contest = Contest::against(outcome, rows);
    metrics.put_estimate("skill", contest.skill(), contest.skill_interval());
}
