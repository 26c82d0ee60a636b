//! How a change of prompt changes the answers to the same queries.

use super::{Change, Effect, Finding, Input, PairedTask, nonzero_spread, pair_by_role};
use crate::cases::{Metric, Role};
use crate::score::metrics::fit;
use crate::score::{ScoredQuery, error_growth};
use crate::support::stats::{self, Tail, mean_of, root_mean_square};
use std::convert::identity;

/// A task with fewer pairs than this has no RMSE worth a ratio.
const MIN_PAIRS: usize = 5;

/// One number of each of a task's queries, under two prompts.
type Changes = Vec<Change<f64>>;

pub fn brittleness(inputs: &[Input]) -> Finding {
    let tasks = pair_by_role(inputs, Role::Table, Role::TableRelabelled);
    mean_percent_change(tasks.iter().map(errors).collect(), identity)
}

pub fn effect_of_examples(inputs: &[Input]) -> Finding {
    let tasks = pair_by_role(inputs, Role::ZeroShot, Role::FewShot);
    mean_percent_change(tasks.iter().map(errors).collect(), f64::abs)
}

pub fn names_few_shot(inputs: &[Input]) -> Finding {
    name_against_structure(&pair_by_role(inputs, Role::FewShot, Role::FewShotName))
}

pub fn names_zero_shot(inputs: &[Input]) -> Finding {
    name_against_structure(&pair_by_role(inputs, Role::ZeroShot, Role::ZeroShotName))
}

fn name_against_structure(tasks: &[PairedTask]) -> Finding {
    mean_percent_change(tasks.iter().map(errors).collect(), identity)
}

pub fn random_values(inputs: &[Input]) -> Finding {
    let tasks = pair_by_role(inputs, Role::FewShot, Role::FewShotRandom);
    mean_percent_change(tasks.iter().map(errors).collect(), identity)
}

pub fn blinding(inputs: &[Input]) -> Finding {
    let tasks = pair_by_role(inputs, Role::FewShot, Role::FewShotBlind);
    mean_percent_change(tasks.iter().map(errors).collect(), identity)
}

pub fn learning(inputs: &[Input]) -> Finding {
    let against_structure = |input: &Input| {
        let change = |scored: ScoredQuery| {
            let guess = scored.query.guesses.by_examples.as_ref()?;
            Some(Change {
                before: input.answers.error_of(guess, scored.query)?,
                after: scored.prediction.error,
            })
        };
        input
            .answers
            .scored()
            .into_iter()
            .filter_map(change)
            .collect()
    };
    mean_percent_change(inputs.iter().map(against_structure).collect(), identity)
}

pub fn spread(inputs: &[Input]) -> Finding {
    let tasks = pair_by_role(inputs, Role::ZeroShot, Role::FewShot);
    mean_percent_change(tasks.iter().map(deviations_from_mean).collect(), identity)
}

pub fn bias(inputs: &[Input]) -> Finding {
    let standardised_errors = |input: &Input| -> Option<Vec<_>> {
        let predictions = input.answers.predictions();
        let spread = nonzero_spread(&fit::scaled_truths(&predictions))?;
        Some(
            predictions
                .iter()
                .map(|prediction| prediction.own_error / spread)
                .collect(),
        )
    };
    let tasks: Vec<_> = inputs.iter().filter_map(standardised_errors).collect();
    let pooled_mean = |tasks: &[Vec<f64>]| mean_of(tasks.iter().flatten(), |&error| error);
    let pooled = tasks.concat();
    let effect = Effect {
        observations: pooled.len(),
        size: pooled_mean(&tasks),
        interval: stats::stratified_bootstrap(&tasks, pooled_mean),
        p: stats::wilcoxon(&pooled, Tail::Both),
    };
    Finding::new(effect).with_count(Metric::Tasks, tasks.len())
}

fn errors(task: &PairedTask) -> Changes {
    let changes = task.predictions.iter();
    changes
        .map(|change| Change {
            before: change.before.error,
            after: change.after.error,
        })
        .collect()
}

fn deviations_from_mean(task: &PairedTask) -> Changes {
    let (before, after) = unzip(&task.predictions);
    let before = stats::deviations(&fit::scaled_values(&before));
    let after = stats::deviations(&fit::scaled_values(&after));
    std::iter::zip(before, after)
        .map(|(before, after)| Change { before, after })
        .collect()
}

fn unzip<T: Copy>(changes: &[Change<T>]) -> (Vec<T>, Vec<T>) {
    changes
        .iter()
        .map(|change| (change.before, change.after))
        .unzip()
}

/// The mean over tasks of the percent change in root mean square, each passed through `transform`.
/// The test is on the paired sizes, each task's in its own units.
fn mean_percent_change(mut tasks: Vec<Changes>, transform: fn(f64) -> f64) -> Finding {
    tasks.retain(|changes| {
        let (before, _) = unzip(changes);
        changes.len() >= MIN_PAIRS && root_mean_square(&before).is_some_and(|size| size > 0.0)
    });
    let percent_change = |changes: &Changes| {
        let (before, after) = unzip(changes);
        let ratio = root_mean_square(&after)? / root_mean_square(&before)?;
        Some(transform(100.0 * (ratio - 1.0)))
    };
    let mean_over_tasks = |tasks: &[Changes]| {
        let percent_changes: Option<Vec<_>> = tasks.iter().map(percent_change).collect();
        stats::mean(&percent_changes?)
    };

    let mut growths = Vec::new();
    for changes in &tasks {
        let both: Vec<_> = changes
            .iter()
            .flat_map(|change| [change.before, change.after])
            .collect();
        let task_unit = root_mean_square(&both).unwrap_or(1.0);
        growths.extend(
            changes
                .iter()
                .map(|change| error_growth(change.before, change.after) / task_unit),
        );
    }
    let effect = Effect {
        observations: growths.len(),
        size: mean_over_tasks(&tasks),
        interval: stats::stratified_bootstrap(&tasks, mean_over_tasks),
        p: stats::wilcoxon(&growths, Tail::Both),
    };
    Finding::new(effect).with_count(Metric::Tasks, tasks.len())
}
