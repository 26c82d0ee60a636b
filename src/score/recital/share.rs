//! From matches and misses to the share of answers that are recited.
//!
//! Recital turns a query into a match, whatever skill would have made of it. So the question is how
//! many matches must be taken away before the rest look like luck.

use crate::support::stats::{self, Event, Interval};

/// The chance that is left in each tail of a 95% interval.
const TAIL: f64 = 0.025;
/// A match on a round number is usually likelier than this, and any other less likely.
const UNLIKELY: f64 = 0.2;

/// A query that either matches, or misses in a way that shows how easy a match would have been.
#[derive(Clone, Copy)]
pub struct Trial {
    pub query_index: usize,
    pub is_match: bool,
    /// The least and the most that the chance of a match can be, with no recital.
    pub chance: Interval,
}

pub struct Trials {
    pub trials: Vec<Trial>,
    /// Matches that are no evidence either way, such as the value of an example.
    pub unjudged_matches: usize,
    /// All the answers, most of which miss by too much to be trials.
    pub answer_count: usize,
}

#[derive(Clone, Debug)]
pub struct RecitedShare {
    pub estimate: f64,
    pub interval: Interval,
    /// The chance of so many matches with no recital.
    pub p: f64,
    pub matches: usize,
    pub misses: usize,
    /// The indices of the queries that are probably recited, ascending.
    pub marked: Vec<usize>,
    /// The matches that skill and round numbers would give, beside so many near misses.
    pub lucky_matches: f64,
    /// How many answers miss by each number of last digits. Empty for twins.
    pub misses_by_step: Vec<usize>,
}

impl RecitedShare {
    pub fn is_marked(&self, query_index: usize) -> bool {
        self.marked.binary_search(&query_index).is_ok()
    }
}

impl Trials {
    pub fn recited_share(&self) -> RecitedShare {
        let (mut matches, misses): (Vec<Trial>, Vec<Trial>) =
            self.trials.iter().partition(|trial| trial.is_match);
        // The luckiest-looking first.
        matches.sort_by(|a, b| b.chance.high.total_cmp(&a.chance.high));

        let fewest = matches.len() - most_lucky(&matches, &misses);
        let most = matches.len() - fewest_lucky(&matches, &misses) + self.unjudged_matches;
        // The queries are themselves a sample of the data.
        let interval = Interval {
            low: stats::wilson_interval(fewest, self.answer_count).low,
            high: stats::wilson_interval(most, self.answer_count).high,
        };

        let recital_odds = self.likeliest_recital_odds();
        let chance_of_recital = |trial: &Trial| recital_odds / (recital_odds + trial.lucky_odds());
        let recited: f64 = matches.iter().map(chance_of_recital).sum();
        let mut marked: Vec<_> = matches
            .iter()
            .filter(|trial| fewest > 0 && chance_of_recital(trial) > 0.5)
            .map(|trial| trial.query_index)
            .collect();
        marked.sort_unstable();

        let weight_of_matches: usize = matches.iter().map(|trial| trial.event().weight).sum();
        let tail = |least| stats::upper_tail(self.trials.iter().map(Trial::event), least);
        RecitedShare {
            estimate: (recited / self.answer_count as f64).clamp(interval.low, interval.high),
            interval,
            // Lancaster's mid-p. With a few trials, the plain tail is far above the true rate.
            p: (tail(weight_of_matches) + tail(weight_of_matches + 1)) / 2.0,
            matches: matches.len(),
            misses: misses.len(),
            marked,
            // Recital makes no near miss, and each stands for as many lucky matches as its odds.
            lucky_matches: misses.iter().map(Trial::lucky_odds).sum::<f64>() + 0.0,
            misses_by_step: Vec::new(),
        }
    }

    /// Recital adds the same amount to each trial's odds of a match. This is the amount under which
    /// the trials are likeliest.
    fn likeliest_recital_odds(&self) -> f64 {
        let likelihood_slope = |added: f64| -> f64 {
            let of_trial = |trial: &Trial| {
                let odds = trial.lucky_odds() + added;
                f64::from(trial.is_match) / odds - 1.0 / (1.0 + odds)
            };
            self.trials.iter().map(of_trial).sum()
        };
        if likelihood_slope(0.0) <= 0.0 {
            return 0.0;
        }
        let mut bracket = Interval::between(1e-9, 1e9);
        for _ in 0..50 {
            let middle = (bracket.low * bracket.high).sqrt();
            if likelihood_slope(middle) > 0.0 {
                bracket.low = middle;
            } else {
                bracket.high = middle;
            }
        }
        bracket.low
    }
}

impl Trial {
    /// An unlikely match counts double. Finer weights would only follow the noise in the chances.
    fn event(&self) -> Event {
        let chance = self.chance.high;
        let weight = if chance < UNLIKELY { 2 } else { 1 };
        Event { weight, chance }
    }

    fn lucky_odds(&self) -> f64 {
        self.chance.high / (1.0 - self.chance.high)
    }
}

/// The most matches that luck could have given, beside these misses.
fn most_lucky(matches: &[Trial], misses: &[Trial]) -> usize {
    let mean_chances = mean_chances(matches, misses, |trial| trial.chance.high);
    let is_plausible = |&lucky: &usize| {
        stats::binomial_tail(lucky, lucky + misses.len(), mean_chances[lucky]) > TAIL
    };
    (1..=matches.len()).rfind(is_plausible).unwrap_or(0)
}

/// The fewest matches that luck could have given, beside these misses.
fn fewest_lucky(matches: &[Trial], misses: &[Trial]) -> usize {
    let mut unluckiest_first = matches.to_vec();
    unluckiest_first.reverse();
    let mean_chances = mean_chances(&unluckiest_first, misses, |trial| trial.chance.low);
    let is_plausible = |&lucky: &usize| {
        let chance_of_miss = 1.0 - mean_chances[lucky];
        stats::binomial_tail(misses.len(), lucky + misses.len(), chance_of_miss) > TAIL
    };
    (0..matches.len())
        .find(is_plausible)
        .unwrap_or(matches.len())
}

/// The mean chance of the misses together with the first 0, 1, 2… of the matches. A binomial with
/// that chance has wider tails than the trials have, so it errs towards a wider interval.
fn mean_chances(matches: &[Trial], misses: &[Trial], chance: fn(&Trial) -> f64) -> Vec<f64> {
    let mut total: f64 = misses.iter().map(chance).sum();
    let mut means = vec![total / misses.len().max(1) as f64];
    for (trial, count) in matches.iter().zip(misses.len() + 1..) {
        total += chance(trial);
        means.push(total / count as f64);
    }
    means
}
