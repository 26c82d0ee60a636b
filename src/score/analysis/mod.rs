//! Tests that span a suite's properties and prompts. docs/metrics.md defines each.

mod catalogue;
mod copying;
mod groups;
mod prompts;
mod verdicts;

pub use catalogue::{ANALYSES, Analysis, COPY_POSITION};
pub use verdicts::TaskVerdict;

use super::metrics::Metrics;
use super::{Prediction, TestAnswers};
use crate::cases::{Metric, Prompt, Role, Task};
use crate::chemistry::value::Value;
use crate::support::stats::{self, Interval};

/// Fewer observations than this are "not enough data".
const MIN_OBSERVATIONS: usize = 10;

/// One test, as an analysis sees it.
pub struct Input<'a> {
    pub task: &'a Task,
    pub prompt: &'a Prompt,
    pub is_probed: bool,
    pub answers: &'a TestAnswers<'a>,
}

pub struct Finding {
    pub metrics: Metrics,
    pub verdicts: Vec<TaskVerdict>,
    has_enough_data: bool,
}

/// The main result of an analysis.
struct Effect {
    observations: usize,
    size: Option<f64>,
    interval: Option<Interval>,
    p: Option<f64>,
}

impl Finding {
    fn new(effect: Effect) -> Self {
        let has_enough_data = effect.observations >= MIN_OBSERVATIONS
            && effect.size.is_some_and(f64::is_finite)
            && effect.p.is_some();
        let mut metrics = Metrics::default();
        metrics.set_count(Metric::N, effect.observations);
        if has_enough_data {
            metrics.set_estimate(Metric::Effect, effect.size, effect.interval);
            metrics.set(Metric::P, effect.p);
        } else {
            metrics.set_label(
                Metric::Result,
                Some(&Value::Class("not enough data".into())),
            );
            metrics.set_estimate(Metric::Effect, None, None);
            metrics.set(Metric::P, None);
        }
        Self {
            metrics,
            verdicts: Vec::new(),
            has_enough_data,
        }
    }

    /// The mean of `first` minus the mean of `second`, with the Mann-Whitney test.
    fn of_groups(first: Vec<f64>, second: Vec<f64>) -> Self {
        let test = stats::mann_whitney(&first, &second);
        let observations = first.len() + second.len();
        let groups = [first, second];
        let difference =
            |groups: &[Vec<f64>]| Some(stats::mean(&groups[0])? - stats::mean(&groups[1])?);
        let mut finding = Self::new(Effect {
            observations,
            size: difference(&groups),
            interval: stats::stratified_bootstrap(&groups, difference),
            p: test.map(|test| test.p),
        });
        finding
            .metrics
            .set(Metric::U, test.map(|test| test.statistic));
        finding
    }

    /// Adds a detail, which is undefined if the effect is.
    fn with(mut self, metric: Metric, number: Option<f64>) -> Self {
        self.metrics
            .set(metric, number.filter(|_| self.has_enough_data));
        self
    }

    fn with_count(self, metric: Metric, count: usize) -> Self {
        self.with(metric, Some(count as f64))
    }
}

/// Something about one query, under two prompts.
#[derive(Clone, Copy)]
struct Change<T> {
    before: T,
    after: T,
}

/// One task under two prompts, on the queries that both answered.
struct PairedTask<'a> {
    input: &'a Input<'a>,
    predictions: Vec<Change<Prediction<'a>>>,
}

/// Each task that was asked in both roles.
fn pair_by_role<'a>(inputs: &'a [Input], before: Role, after: Role) -> Vec<PairedTask<'a>> {
    let with_role = |role| {
        inputs
            .iter()
            .filter(move |input| input.prompt.role == Some(role))
    };
    let pair = |first: &'a Input| {
        let second = with_role(after).find(|other| other.task == first.task)?;
        // All prompts of a task have the same queries, in the same order.
        let queries = std::iter::zip(&first.answers.queries, &second.answers.queries);
        let predictions = queries.filter_map(|(before, after)| {
            Some(Change {
                before: first.answers.score(before)?.prediction,
                after: second.answers.score(after)?.prediction,
            })
        });
        Some(PairedTask {
            input: first,
            predictions: predictions.collect(),
        })
    };
    with_role(before).filter_map(pair).collect()
}

/// The standard deviation, if it can be divided by. Dividing by it puts tasks on one scale.
fn nonzero_spread(values: &[f64]) -> Option<f64> {
    stats::standard_deviation(values).filter(|&spread| spread > 0.0)
}

/// Each value's distance from the mean, in standard deviations.
fn z_scores(values: &[f64]) -> Option<Vec<f64>> {
    let spread = nonzero_spread(values)?;
    Some(
        stats::deviations(values)
            .iter()
            .map(|deviation| deviation / spread)
            .collect(),
    )
}
