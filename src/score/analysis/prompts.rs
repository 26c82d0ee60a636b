//! How a change of prompt changes the answers to the same queries.

use super::{Finding, Input, paired, side_by_side, unit_of};
use crate::score::metrics::worsening;
use crate::support::stats::{self, Tail, mean_of, root_mean_square};

/// A task with fewer pairs than this has no RMSE worth a ratio.
const MIN_PAIRS: usize = 5;

type Pairs = Vec<[f64; 2]>;

fn side(pairs: &[[f64; 2]], index: usize) -> Vec<f64> {
    pairs.iter().map(|pair| pair[index]).collect()
}

/// The mean over tasks of the percent change in root mean square, after `fold`. The test is on the
/// paired sizes, each task's in its own units.
fn percent_change(mut tasks: Vec<Pairs>, fold: fn(f64) -> f64) -> Finding {
    let size = |pairs: &Pairs, index| root_mean_square(&side(pairs, index));
    tasks.retain(|pairs| pairs.len() >= MIN_PAIRS && size(pairs, 0) > Some(0.0));
    let effect = |tasks: &[Pairs]| {
        let change = |pairs: &Pairs| Some(fold(100.0 * (size(pairs, 1)? / size(pairs, 0)? - 1.0)));
        stats::mean(&tasks.iter().map(change).collect::<Option<Vec<_>>>()?)
    };
    let changes = tasks.iter().flat_map(|pairs| {
        let unit = root_mean_square(pairs.as_flattened()).unwrap_or(1.0);
        pairs
            .iter()
            .map(move |&[before, after]| worsening(before, after) / unit)
    });
    let changes = Vec::from_iter(changes);
    let p = stats::wilcoxon(&changes, Tail::Both);
    Finding::new(
        changes.len(),
        effect(&tasks),
        stats::stratified_interval(&tasks, effect),
        p,
    )
    .with("tasks", Some(tasks.len() as f64))
}

fn errors(inputs: &[Input], prompts: [&str; 2]) -> Vec<Pairs> {
    side_by_side(inputs, prompts)
        .into_iter()
        .map(|sides| paired(sides, |_, one| Some(one.error)))
        .collect()
}

pub fn brittleness(inputs: &[Input]) -> Finding {
    percent_change(errors(inputs, ["table", "table_relabelled"]), |change| {
        change
    })
}

pub fn effect_of_examples(inputs: &[Input]) -> Finding {
    percent_change(errors(inputs, ["zero_shot", "few_shot"]), f64::abs)
}

pub fn random_values(inputs: &[Input]) -> Finding {
    percent_change(errors(inputs, ["few_shot", "few_shot_random"]), |change| {
        change
    })
}

pub fn spread(inputs: &[Input]) -> Finding {
    let deviations = |sides| {
        let pairs = paired(sides, |outcome, one| outcome.scaled(one.prediction));
        let [before, after] = [0, 1].map(|index| stats::deviations(&side(&pairs, index)));
        before
            .into_iter()
            .zip(after)
            .map(<[f64; 2]>::from)
            .collect()
    };
    percent_change(
        side_by_side(inputs, ["zero_shot", "few_shot"])
            .into_iter()
            .map(deviations)
            .collect(),
        |change| change,
    )
}

pub fn bias(inputs: &[Input]) -> Finding {
    let standardised = |input: &Input| {
        let unit = unit_of(&input.outcome.points().0)?;
        Some(Vec::from_iter(
            input.outcome.scored().iter().map(|one| one.error / unit),
        ))
    };
    let tasks: Vec<_> = inputs.iter().filter_map(standardised).collect();
    let effect = |tasks: &[Vec<f64>]| mean_of(tasks.iter().flatten(), |&error| error);
    let all = tasks.concat();
    Finding::new(
        all.len(),
        effect(&tasks),
        stats::stratified_interval(&tasks, effect),
        stats::wilcoxon(&all, Tail::Both),
    )
    .with("tasks", Some(tasks.len() as f64))
}
