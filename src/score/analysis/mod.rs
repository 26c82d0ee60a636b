//! Tests that span a suite's properties and prompts. docs/metrics.md defines each.

mod catalogue;
mod copying;
mod families;
mod prompts;
mod verdicts;

pub use catalogue::{ALL, Analysis};
pub use verdicts::VerdictLine;

use crate::cases::Task;
use crate::score::metrics::{Metrics, Outcome};
use crate::support::stats;

/// Every metric of an analysis that a threshold can name.
#[rustfmt::skip]
pub const METRIC_NAMES: &[&str] = &[
    "n", "effect", "effect_low", "effect_high", "p", "tasks", "chance", "chi2", "u", "last_share", "tasks_larger",
    "computed", "experimental", "recites", "knows", "default_answer", "copies", "no_skill", "not_enough_evidence",
];

/// Fewer observations than this are "not enough data".
const MIN_OBSERVATIONS: usize = 10;

/// One test's outcome, as an analysis sees it.
pub struct Input<'a> {
    pub task: Task<'a>,
    pub prompt: &'a str,
    pub outcome: &'a Outcome<'a>,
}

pub struct Finding {
    pub metrics: Metrics,
    pub verdicts: Vec<VerdictLine>,
}

impl Finding {
    fn new(n: usize, effect: Option<f64>, interval: Option<[f64; 2]>, p: Option<f64>) -> Self {
        let enough = n >= MIN_OBSERVATIONS && effect.is_some() && p.is_some();
        let mut metrics = Metrics::default();
        metrics.put_json("n", n);
        if !enough {
            metrics.put_json("result", "not enough data");
        }
        metrics.put_estimate(
            "effect",
            effect.filter(|_| enough),
            interval.filter(|_| enough),
        );
        metrics.put_p("p", p.filter(|_| enough));
        Self {
            metrics,
            verdicts: Vec::new(),
        }
    }

    fn with(mut self, name: &str, value: Option<f64>) -> Self {
        let enough = self.metrics.number("effect").is_some();
        self.metrics.put(name, value.filter(|_| enough));
        self
    }

    /// The difference in means of two independent groups, with the Mann-Whitney test.
    fn of_groups(groups: [Vec<f64>; 2]) -> Self {
        let difference =
            |groups: &[Vec<f64>]| Some(stats::mean(&groups[0])? - stats::mean(&groups[1])?);
        let (n, test) = (
            groups[0].len() + groups[1].len(),
            stats::mann_whitney(&groups[0], &groups[1]),
        );
        let mut finding = Self::new(
            n,
            difference(&groups),
            stats::stratified_interval(&groups, difference),
            test.map(|(_, p)| p),
        );
        finding.metrics.put_json("u", test.map(|(u, _)| u));
        finding
    }
}

/// For each task asked with both prompts, the two outcomes.
fn side_by_side<'a>(inputs: &'a [Input], prompts: [&str; 2]) -> Vec<[&'a Outcome<'a>; 2]> {
    let find = |task, prompt| {
        inputs
            .iter()
            .find(|one| (one.task, one.prompt) == (task, prompt))
            .map(|one| one.outcome)
    };
    let firsts = inputs.iter().filter(|one| one.prompt == prompts[0]);
    firsts
        .filter_map(|first| Some([first.outcome, find(first.task, prompts[1])?]))
        .collect()
}

/// A measure of each query that both tests answered.
fn paired(
    sides: [&Outcome; 2],
    measure: impl Fn(&Outcome, crate::score::metrics::Scored) -> Option<f64>,
) -> Vec<[f64; 2]> {
    let at = |side: &Outcome, index: usize| measure(side, side.score(&side.queries[index])?);
    (0..sides[0].queries.len())
        .filter_map(|index| Some([at(sides[0], index)?, at(sides[1], index)?]))
        .collect()
}

/// A spread that can be divided by.
fn unit_of(values: &[f64]) -> Option<f64> {
    stats::standard_deviation(values).filter(|&spread| spread > 0.0)
}
