//! Comparisons between kinds of task, and between sets of molecules.

use super::{Finding, Input, paired, side_by_side, unit_of};
use crate::cases::Family;
use crate::score::metrics::worsening;
use crate::support::stats;
use std::collections::BTreeMap;

pub const SETS: [&str; 2] = ["first_100", "random"];

pub fn computed_vs_experimental(inputs: &[Input]) -> Finding {
    let mut groups = [Vec::new(), Vec::new()];
    for sides in side_by_side(inputs, ["zero_shot", "few_shot"]) {
        let pairs = paired(sides, |_, one| Some(one.error.abs()));
        if let Some(unit) = unit_of(pairs.as_flattened()).filter(|_| pairs.len() > 1) {
            let group = usize::from(sides[0].property.family == Family::Experimental);
            groups[group].extend(pairs.iter().map(|&[zero, few]| worsening(zero, few) / unit));
        }
    }
    let [computed, experimental] = groups.each_ref().map(|group| stats::mean(group));
    Finding::of_groups(groups)
        .with("computed", computed)
        .with("experimental", experimental)
}

/// Each molecule counts once, with the mean of its errors under all properties and prompts.
pub fn seen_cids(inputs: &[Input]) -> Finding {
    let mut by_test = BTreeMap::<_, Vec<_>>::new();
    for input in inputs {
        let set = usize::from(input.task.set() == Some(SETS[1]));
        let sizes = input
            .outcome
            .scored()
            .into_iter()
            .map(|one| (set, &one.query.smiles, one.error.abs()));
        by_test
            .entry((input.task.property(), input.prompt))
            .or_default()
            .extend(sizes);
    }
    let mut molecules: [BTreeMap<_, Vec<_>>; 2] = Default::default();
    for answers in by_test.values() {
        let sizes: Vec<_> = answers.iter().map(|&(_, _, size)| size).collect();
        let Some(unit) = unit_of(&sizes) else {
            continue;
        };
        for (&(set, smiles, _), size) in answers.iter().zip(stats::deviations(&sizes)) {
            molecules[set].entry(smiles).or_default().push(size / unit);
        }
    }
    Finding::of_groups(molecules.map(|set| {
        set.values()
            .filter_map(|sizes| stats::mean(sizes))
            .collect()
    }))
}
