//! Copying, pooled over the few-shot tests of continuous quantities.

use super::{Finding, Input, unit_of};
use crate::score::metrics::Scored;
use crate::score::metrics::copying::{self, Tally, is_copy};
use crate::support::stats::{self, share};

fn answers<'a>(inputs: &'a [Input]) -> Vec<Scored<'a>> {
    inputs
        .iter()
        .flat_map(|input| input.outcome.scored())
        .collect()
}

pub fn rate(inputs: &[Input]) -> Finding {
    let copied: Vec<_> = answers(inputs).iter().map(is_copy).collect();
    let chances: Vec<_> = inputs
        .iter()
        .flat_map(|input| copying::coincidences(input.outcome))
        .collect();
    let rate = |copied: &[bool]| share(copied, |&copied| copied);
    let p = stats::at_least(copied.iter().filter(|&&copied| copied).count(), &chances);
    let queries = Vec::from_iter(inputs.iter().flat_map(|input| &input.outcome.queries));
    Finding::new(
        copied.len(),
        rate(&copied),
        stats::interval(&copied, rate),
        Some(p),
    )
    .with("chance", copying::chance_rate(&queries))
}

fn of_credit(inputs: &[Input], credit: fn(&Scored) -> Vec<f64>) -> (Finding, Option<Vec<f64>>) {
    let credits: Vec<_> = answers(inputs)
        .iter()
        .filter(|one| is_copy(one))
        .map(credit)
        .collect();
    let places: Vec<_> = credits
        .iter()
        .filter_map(|credit| Tally(credit.clone()).mean_place())
        .collect();
    let tally = Tally::new(&credits);
    let test = stats::chi_squared(&tally.0);
    let shares = test.and(tally.shares());
    let mut finding = Finding::new(
        places.len(),
        tally.mean_place(),
        stats::interval(&places, stats::mean),
        test.map(|(_, p)| p),
    )
    .with("chance", Some((tally.0.len() + 1) as f64 / 2.0))
    .with("chi2", test.map(|(statistic, _)| statistic));
    finding.metrics.put_list("shares", shares.as_deref());
    (finding, shares)
}

pub fn position(inputs: &[Input]) -> Finding {
    let (finding, shares) = of_credit(inputs, copying::position_credit);
    finding.with(
        "last_share",
        shares.and_then(|shares| shares.last().copied()),
    )
}

pub fn similarity(inputs: &[Input]) -> Finding {
    of_credit(inputs, copying::similarity_credit).0
}

pub fn cost(inputs: &[Input]) -> Finding {
    let (mut groups, mut tasks, mut larger) = ([Vec::new(), Vec::new()], 0, 0);
    for input in inputs {
        let scored = input.outcome.scored();
        let sizes: Vec<_> = scored.iter().map(|one| one.error.abs()).collect();
        let Some(unit) = unit_of(&sizes) else {
            continue;
        };
        // Centred, so that a hard task that is often copied does not pass for a cost of copying.
        let standardised = || {
            scored
                .iter()
                .zip(stats::deviations(&sizes))
                .map(|(one, size)| (is_copy(one), size / unit))
        };
        let [copied, others] = [true, false].map(|wanted| {
            Vec::from_iter(
                standardised()
                    .filter(|&(copied, _)| copied == wanted)
                    .map(|(_, size)| size),
            )
        });
        if !copied.is_empty() && !others.is_empty() {
            tasks += 1;
            larger += u32::from(stats::mean(&copied) > stats::mean(&others));
            groups[0].extend(copied);
            groups[1].extend(others);
        }
    }
    Finding::of_groups(groups)
        .with("tasks", Some(tasks.into()))
        .with("tasks_larger", Some(larger.into()))
}
