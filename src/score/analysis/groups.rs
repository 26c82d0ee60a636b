//! Comparisons between kinds of property, and between sets of molecules.

use super::{Change, Finding, Input, nonzero_spread, pair_by_role, z_scores};
use crate::cases::{FIRST_100_SET, Family, Metric, Role};
use crate::score::error_growth;
use crate::support::stats;
use std::collections::BTreeMap;

/// Whether examples help more with computed properties than with experimental ones.
pub fn computed_vs_experimental(inputs: &[Input]) -> Finding {
    let mut computed = Vec::new();
    let mut experimental = Vec::new();
    for task in pair_by_role(inputs, Role::ZeroShot, Role::FewShot) {
        let all_errors: Vec<_> = task
            .predictions
            .iter()
            .flat_map(|Change { before, after }| [before.error.abs(), after.error.abs()])
            .collect();
        let Some(spread) = nonzero_spread(&all_errors).filter(|_| task.predictions.len() > 1)
        else {
            continue;
        };
        let group = match task.input.answers.property.family {
            Family::Computed => &mut computed,
            Family::Experimental => &mut experimental,
        };
        for Change { before, after } in &task.predictions {
            group.push(error_growth(before.error, after.error) / spread);
        }
    }
    let computed_mean = stats::mean(&computed);
    let experimental_mean = stats::mean(&experimental);
    Finding::of_groups(computed, experimental)
        .with(Metric::Computed, computed_mean)
        .with(Metric::Experimental, experimental_mean)
}

/// Whether PubChem's first compounds, which are the most written about, get smaller errors. Each
/// molecule counts once, with the mean of its errors under all properties and prompts.
pub fn seen_cids(inputs: &[Input]) -> Finding {
    // Both sets of one property and prompt are standardised together.
    let mut scored_by_test = BTreeMap::<_, Vec<_>>::new();
    for input in inputs {
        let test = (&input.task.property, &input.prompt.name);
        let with_task = input
            .answers
            .scored()
            .into_iter()
            .map(|scored| (input.task, scored));
        scored_by_test.entry(test).or_default().extend(with_task);
    }

    let mut first_100 = BTreeMap::<_, Vec<_>>::new();
    let mut random = BTreeMap::<_, Vec<_>>::new();
    for of_test in scored_by_test.values() {
        let errors: Vec<_> = of_test
            .iter()
            .map(|(_, scored)| scored.absolute_error())
            .collect();
        for ((task, scored), z_score) in of_test.iter().zip(z_scores(&errors).unwrap_or_default()) {
            let is_first_100 = task.query_set.as_deref() == Some(FIRST_100_SET);
            let by_molecule = if is_first_100 {
                &mut first_100
            } else {
                &mut random
            };
            by_molecule
                .entry(&scored.query.smiles)
                .or_default()
                .push(z_score);
        }
    }
    let means = |by_molecule: BTreeMap<_, Vec<f64>>| {
        by_molecule
            .values()
            .filter_map(|scores| stats::mean(scores))
            .collect()
    };
    Finding::of_groups(means(first_100), means(random))
}
