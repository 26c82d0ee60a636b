//! Recital of a computed property, seen in twins.
//!
//! A calculator is right to the last digit too. But it is also right about a twin, which no table
//! holds, and memory is not.

use super::share::{RecitedShare, Trial, Trials};
use crate::chemistry::value::Value;
use crate::score::metrics::copying::could_be_copied;
use crate::score::metrics::twins::{TwinPair, pairs};
use crate::score::{Query, TestAnswers};
use crate::support::stats::Interval;

pub fn recited_share(answers: &TestAnswers) -> Option<RecitedShare> {
    let pairs = pairs(answers);
    if pairs.is_empty() {
        return None;
    }
    let predicted = answers.queries.iter().filter_map(Query::predicted);
    let all_answers: Vec<_> = predicted.filter_map(Value::number).collect();

    let mut trials = Vec::new();
    let mut unjudged_matches = 0;
    let mut kept = 0;
    for pair in &pairs {
        // An isomer among the examples has the same weight, and the twin has another.
        if could_be_copied(answers, &answers.queries[pair.query_index]) {
            unjudged_matches += usize::from(pair.is_original_exact() && !pair.is_twin_exact());
            continue;
        }
        match (pair.is_original_exact(), pair.is_twin_exact()) {
            (true, true) => kept += 1,
            (false, false) => {}
            (is_lost, _) => trials.push(Trial {
                query_index: pair.query_index,
                is_match: is_lost,
                chance: Interval::between(0.5, chance_of_loss(pair, &all_answers)),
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

/// If only one of the two is exact, the chance that it is the original. It is above a half where
/// the model likes the original's value better than the twin's, as it may a count of 0.
fn chance_of_loss(pair: &TwinPair, all_answers: &[f64]) -> f64 {
    let odds_of_guessing = |truth: f64| {
        let is_match = |answer: &&f64| pair.matches(**answer, truth);
        // The query's own answer is among them, and must not count.
        let own_match = usize::from(is_match(&&pair.original_answer));
        let matches = all_answers.iter().filter(is_match).count() - own_match;
        let misses = all_answers.len() - 1 - matches;
        // With one more of each, two values that are never given count as equally liked.
        (matches + 1) as f64 / (misses + 1) as f64
    };
    let original = odds_of_guessing(pair.original_truth);
    let twin = odds_of_guessing(pair.twin_truth);
    f64::max(0.5, original / (original + twin))
}
