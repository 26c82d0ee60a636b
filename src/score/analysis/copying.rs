//! Copying, pooled over the few-shot tests of continuous quantities.

use super::{Effect, Finding, Input, z_scores};
use crate::cases::Metric;
use crate::score::ScoredQuery;
use crate::score::metrics::copying::{self, Credit, is_copy};
use crate::support::stats::{self, share};

fn all_scored<'a>(inputs: &'a [Input]) -> Vec<ScoredQuery<'a>> {
    inputs
        .iter()
        .flat_map(|input| input.answers.scored())
        .collect()
}

pub fn rate(inputs: &[Input]) -> Finding {
    let copied: Vec<_> = all_scored(inputs).iter().map(is_copy).collect();
    let copy_count = copied.iter().filter(|&&is_copied| is_copied).count();
    let chances: Vec<_> = inputs
        .iter()
        .flat_map(|input| copying::coincidence_chances(input.answers))
        .collect();
    let rate = |copied: &[bool]| share(copied, |&is_copied| is_copied);
    let effect = Effect {
        observations: copied.len(),
        size: rate(&copied),
        interval: stats::bootstrap(&copied, rate),
        p: Some(stats::poisson_binomial_tail(copy_count, &chances)),
    };
    let queries = inputs.iter().flat_map(|input| &input.answers.queries);
    Finding::new(effect).with(Metric::Chance, copying::copy_rate_of_truth(queries))
}

pub fn position(inputs: &[Input]) -> Finding {
    let credits = credits_of_copies(inputs, copying::credit_by_position);
    let total: Credit = credits.iter().cloned().sum();
    let last_share = total.shares().and_then(|shares| shares.last().copied());
    mean_place(&credits).with(Metric::LastShare, last_share)
}

pub fn similarity(inputs: &[Input]) -> Finding {
    mean_place(&credits_of_copies(inputs, copying::credit_by_similarity))
}

fn credits_of_copies(inputs: &[Input], credit: fn(&ScoredQuery) -> Credit) -> Vec<Credit> {
    let scored = all_scored(inputs);
    scored
        .iter()
        .filter(|scored| is_copy(scored))
        .map(credit)
        .collect()
}

/// Where copies come from on average, tested against all places being equally likely.
fn mean_place(credits: &[Credit]) -> Finding {
    let places: Vec<_> = credits.iter().filter_map(Credit::mean_place).collect();
    let total: Credit = credits.iter().cloned().sum();
    let test = stats::chi_squared(&total.0);
    let effect = Effect {
        observations: places.len(),
        size: total.mean_place(),
        interval: stats::bootstrap(&places, stats::mean),
        p: test.map(|test| test.p),
    };
    let middle_place = (total.0.len() + 1) as f64 / 2.0;
    let mut finding = Finding::new(effect)
        .with(Metric::Chance, Some(middle_place))
        .with(Metric::Chi2, test.map(|test| test.statistic));
    let shares = total.shares().filter(|_| test.is_some());
    finding.metrics.set_list(Metric::Shares, shares.as_deref());
    finding
}

pub fn cost(inputs: &[Input]) -> Finding {
    let mut all_copied = Vec::new();
    let mut all_uncopied = Vec::new();
    let mut tasks = 0;
    let mut tasks_larger = 0;
    for input in inputs {
        let scored = input.answers.scored();
        let errors: Vec<_> = scored.iter().map(ScoredQuery::absolute_error).collect();
        let mut copied = Vec::new();
        let mut uncopied = Vec::new();
        // Centred, so that a hard task that is often copied does not pass for a cost of copying.
        for (scored, z_score) in scored.iter().zip(z_scores(&errors).unwrap_or_default()) {
            let group = if is_copy(scored) {
                &mut copied
            } else {
                &mut uncopied
            };
            group.push(z_score);
        }
        if let Some((copied_mean, uncopied_mean)) = stats::mean(&copied).zip(stats::mean(&uncopied))
        {
            tasks += 1;
            tasks_larger += usize::from(copied_mean > uncopied_mean);
            all_copied.extend(copied);
            all_uncopied.extend(uncopied);
        }
    }
    Finding::of_groups(all_copied, all_uncopied)
        .with_count(Metric::Tasks, tasks)
        .with_count(Metric::TasksLarger, tasks_larger)
}
