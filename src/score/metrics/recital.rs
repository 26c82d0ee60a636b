//! The metrics of the probes in `score::recital`.

use super::Metrics;
use super::baselines::Comparison;
use crate::cases::Metric;
use crate::score::TestAnswers;
use crate::score::recital::likelihood::LikelihoodTest;
use crate::score::recital::{FALSE_ALARM_RATE, Obstacle, Recital, RecitedShare};

const MAX_MARKED_PER_UNMARKED: usize = 4;

pub fn add(answers: &TestAnswers, recital: &Recital, metrics: &mut Metrics) {
    if matches!(
        recital,
        Recital::Hidden(Obstacle::NoDigits | Obstacle::NoTwins)
    ) {
        return;
    }
    let share = recital.share();
    metrics.set_estimate(
        Metric::Recited,
        share.map(|share| share.estimate),
        share.map(|share| share.interval),
    );
    metrics.set(Metric::RecitedP, share.map(|share| share.p));
    metrics.set(
        Metric::UnrecitedSkill,
        share.and_then(|share| unrecited_skill(answers, share)),
    );
    // The report plots these, so that it counts what the verdict counts.
    let is_plotted =
        |share: &&RecitedShare| share.p < FALSE_ALARM_RATE && !share.misses_by_step.is_empty();
    if let Some(share) = share.filter(is_plotted) {
        let counts: Vec<_> = share
            .misses_by_step
            .iter()
            .map(|&count| count as f64)
            .collect();
        metrics.set_list(Metric::LastDigitMisses, Some(&counts));
        metrics.set(Metric::LuckyMatches, Some(share.lucky_matches));
    }
}

pub fn add_likelihoods(answers: &TestAnswers, metrics: &mut Metrics) {
    if let Some(test) = LikelihoodTest::of(answers) {
        metrics.set(Metric::LikelihoodWins, Some(test.wins));
        metrics.set(Metric::LikelihoodP, Some(test.p));
    }
}

/// The skill on the queries that are not marked as recited.
pub fn unrecited_skill(answers: &TestAnswers, share: &RecitedShare) -> Option<f64> {
    let is_unmarked = |index: &usize| !share.is_marked(*index);
    let unmarked = (0..answers.queries.len()).filter(is_unmarked);
    let rest = answers.with_queries(unmarked.map(|index| answers.queries[index].clone()));
    // What is left of a table is the few answers that could not be judged, and those are exact too.
    let is_remnant = rest.scored().len() * MAX_MARKED_PER_UNMARKED < share.marked.len();
    if is_remnant {
        return None;
    }
    Comparison::with_baselines(&rest).skill()
}
