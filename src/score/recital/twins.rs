//! Recital of a computed property, seen in twins.
//!
//! A calculator is right to the last digit too. But it is also right about a twin, which no table
//! holds, and memory is not.

use super::share::{RecitedShare, Trial, Trials};
use crate::score::TestAnswers;
use crate::score::metrics::copying::could_be_copied;
use crate::score::metrics::twins::{TwinPair, pairs};
use crate::support::stats::{self, Interval};

pub fn recited_share(answers: &TestAnswers) -> Option<RecitedShare> {
    let pairs = pairs(answers);
    let exact_rate = stats::share(&pairs, TwinPair::is_original_exact)?;

    let mut trials = Vec::new();
    let mut unjudged_matches = 0;
    let mut kept = 0;
    for pair in &pairs {
        // An isomer among the examples has the same weight, and the twin has another.
        let is_copy = could_be_copied(answers, &answers.queries[pair.query_index]);
        if is_copy || !can_reach_twin(pair, &pairs, exact_rate) {
            unjudged_matches += usize::from(pair.is_original_exact() && !pair.is_twin_exact());
            continue;
        }
        match (pair.is_original_exact(), pair.is_twin_exact()) {
            (true, true) => kept += 1,
            (false, false) => {}
            (is_lost, _) => trials.push(Trial {
                query_index: pair.query_index,
                is_match: is_lost,
                chance: Interval::between(0.5, 0.5),
            }),
        }
    }
    let mut share = Trials {
        trials,
        unjudged_matches,
        answer_count: pairs.len(),
    }
    .recited_share();

    // A twin is a slightly harder sum, so a calculator that slips loses some too.
    let net_loss = share.matches.saturating_sub(share.misses);
    if 2 * net_loss < kept + share.matches {
        share.interval.low = 0.0;
        share.p = 1.0;
        share.marked.clear();
    }
    Some(share)
}

/// Whether the model is exact about the data's own molecules whose values are like this twin's, at
/// least half as often as about those on the original's side. One that cannot count past 1 is not,
/// and loses its twins with no memory.
fn can_reach_twin(pair: &TwinPair, all: &[TwinPair], overall_rate: f64) -> bool {
    let direction = (pair.twin_truth - pair.original_truth).signum();
    let exact_rate = |is_on_side: &dyn Fn(f64) -> bool| {
        let others = all
            .iter()
            .filter(|other| other.query_index != pair.query_index);
        let on_side = others.filter(|other| is_on_side(direction * other.original_truth));
        // With one more, a side that has no molecule counts as average.
        let outcomes = on_side.map(|other| f64::from(other.is_original_exact()));
        stats::mean_of(outcomes.chain([overall_rate]), |outcome| outcome)
    };
    let at_twin = exact_rate(&|truth| truth >= direction * pair.twin_truth);
    let at_original = exact_rate(&|truth| truth <= direction * pair.original_truth);
    at_twin >= at_original.map(|rate| rate / 2.0)
}
