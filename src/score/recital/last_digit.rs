//! Recital of a measured property, seen in the last digit.
//!
//! Nobody can predict the last digit of a measurement. Skill makes a narrow miss about as likely as
//! a match, and memory makes only the match. docs/recital.md has the method and its tests.

use super::heaping::{self, EVEN_CHANCE, Heap, MATCH_STEPS, NEAR_STEPS};
use super::share::{RecitedShare, Trial, Trials};
use crate::chemistry::value::Scale;
use crate::data::Peers;
use crate::plan::Example;
use crate::score::{Prediction, Query, TestAnswers};
use crate::support::number::{last_significant_power, power_of_ten};
use crate::support::stats::{self, Interval};
use std::collections::BTreeMap;

/// Until its misses show better, skill is taken to err by this share of the data's spread.
const ASSUMED_ERROR: f64 = 0.015;
/// Misses within this many steps show how fast errors thin out around zero.
const FITTED_STEPS: f64 = 10.0;
/// A rounded answer is not judged at a digit that is larger than this share of the data's spread.
const COARSEST_STEP: f64 = 1.0 / 15.0;
/// Even skill that is far finer than the last digit can miss it.
const MAX_CHANCE: f64 = 1.0 - 1e-6;

/// One answer, with the data's values of its size.
struct Comparand<'a> {
    query_index: usize,
    examples: &'a [Example],
    answer: f64,
    truth: f64,
    peers: &'a Peers,
    scale: Scale,
    /// How many of the data's digits it leaves out: 1, for 78.4 where the data has two decimals.
    dropped_digits: i32,
}

/// What the answers show at one digit.
struct JudgedDigit {
    /// How many of the data's last digits are left out.
    dropped: i32,
    trials: Trials,
}

/// The answers are held against the data at its last digit, and at any coarser digit to which many
/// of them are rounded. The digit that shows the most recital gives the share.
pub fn recited_share(answers: &TestAnswers) -> Option<RecitedShare> {
    if answers.scored().is_empty() {
        return None;
    }
    let readings = readings(answers);
    let predictions = answers.predictions();
    // Zero has no digits, and so no reading.
    let is_right_zero = |one: &&Prediction| one.own_error == 0.0 && one.value.number() == Some(0.0);
    let right_zeros = predictions.iter().filter(is_right_zero).count();
    let share_at = |mut digit: JudgedDigit| {
        digit.trials.unjudged_matches += right_zeros;
        digit.trials.answer_count = predictions.len();
        RecitedShare {
            misses_by_step: misses_by_step(&readings, digit.dropped),
            ..digit.trials.recited_share()
        }
    };
    let digits = judge_digits(&readings, answers.data_digits.spread);
    let shares: Vec<_> = digits.into_iter().map(share_at).collect();

    let p = stats::simes(shares.iter().map(|share| share.p).collect())?;
    // Among equals this takes the coarsest digit, whose upper bound covers the finer ones.
    let clearest = shares
        .into_iter()
        .max_by(|a, b| a.interval.low.total_cmp(&b.interval.low))?;
    Some(RecitedShare { p, ..clearest })
}

fn misses_by_step(readings: &[Comparand], dropped: i32) -> Vec<usize> {
    let mut counts = vec![0; 2 * FITTED_STEPS as usize + 1];
    for reading in readings.iter().filter(|one| one.can_be_judged(dropped)) {
        let miss = reading.miss(dropped);
        if miss.abs() <= FITTED_STEPS {
            counts[(miss + FITTED_STEPS) as usize] += 1;
        }
    }
    counts
}

fn judge_digits(readings: &[Comparand], spread: f64) -> Vec<JudgedDigit> {
    let mut error_scale = f64::INFINITY;
    let judge = |dropped| {
        // Skill that shows in the finer digits also helps with the coarser ones.
        error_scale = error_scale.min(fit_error_scale(readings, dropped, spread));
        judge_digit(readings, dropped, error_scale)
    };
    digits_to_drop(readings, spread)
        .into_iter()
        .map(judge)
        .collect()
}

fn readings<'a>(answers: &'a TestAnswers) -> Vec<Comparand<'a>> {
    let reading = |(query_index, query): (usize, &'a Query)| {
        let answer = answers.score(query)?.prediction.value.number()?;
        let mut reading = Comparand {
            query_index,
            examples: &query.examples,
            answer,
            truth: query.truth.number()?,
            peers: answers.data_digits.peers_of(answer)?,
            scale: answers.property.scale,
            dropped_digits: 0,
        };
        reading.set_last_digit(last_significant_power(answer));
        if let Some(size) = query.answer.as_ref()?.converted_digit {
            reading.set_last_digit((libm::log10(size) - 1e-3).ceil() as i32);
        }
        Some(reading)
    };
    let queries = answers.queries.iter().enumerate();
    queries.filter_map(reading).collect()
}

impl Comparand<'_> {
    fn set_last_digit(&mut self, power_of_ten: i32) {
        self.dropped_digits = (power_of_ten - self.peers.last_digit).max(0);
    }

    /// The answer less the truth, in whole steps. A match is 0.
    fn miss(&self, dropped: i32) -> f64 {
        let whole_steps = (self.steps_to_truth(dropped) - MATCH_STEPS).ceil();
        whole_steps.copysign(self.answer - self.truth)
    }

    /// The size of the data's last digit, once so many are dropped.
    fn step(&self, dropped: i32) -> f64 {
        power_of_ten(self.peers.last_digit + dropped)
    }

    /// The same, on the scoring scale.
    fn scaled_step(&self, dropped: i32) -> f64 {
        match self.scale {
            Scale::Linear => self.step(dropped),
            Scale::Log10 => self.step(dropped) / self.answer / std::f64::consts::LN_10,
        }
    }

    fn steps_to(&self, value: f64, dropped: i32) -> f64 {
        (value - self.answer).abs() / self.step(dropped)
    }

    fn steps_to_truth(&self, dropped: i32) -> f64 {
        self.steps_to(self.truth, dropped)
    }

    /// Whether a match would be evidence of recital.
    fn can_be_judged(&self, dropped: i32) -> bool {
        let examples = self.examples.iter();
        let could_be_copied = examples
            .filter_map(|example| example.value.number())
            .any(|value| self.steps_to(value, dropped.min(self.dropped_digits)) <= MATCH_STEPS);
        // On a log scale, the values near a single digit span whole decades.
        let is_single_digit = self.scale == Scale::Log10 && self.answer < 9.5 * self.step(dropped);
        !could_be_copied && !is_single_digit
    }
}

/// Ascending. It depends on how the answers are written, and never on whether they are right.
fn digits_to_drop(readings: &[Comparand], spread: f64) -> Vec<i32> {
    let mut counts: BTreeMap<i32, usize> = BTreeMap::new();
    for reading in readings {
        *counts.entry(reading.dropped_digits).or_default() += 1;
    }
    let mut chosen = Vec::new();
    let mut finer_answers = 0;
    for (dropped, count) in counts {
        // One answer in ten ends in a zero with no rounding at all.
        let is_common = count * 3 >= finer_answers;
        let is_fine = stats::share(readings, |reading| {
            reading.scaled_step(dropped) <= COARSEST_STEP * spread
        }) >= Some(0.5);
        if dropped == 0 || (is_common && is_fine) {
            chosen.push(dropped);
        }
        finer_answers += count;
    }
    if chosen.is_empty() {
        chosen.push(0);
    }
    chosen
}

/// The distance over which errors near zero become rarer by a factor of e, on the scoring scale.
/// It is the mean of an exponential distribution that is fitted to the misses, with far ones
/// censored. Matches are left out, since they may be recited.
fn fit_error_scale(readings: &[Comparand], dropped: i32, spread: f64) -> f64 {
    let mut total_distance = ASSUMED_ERROR * spread;
    let mut uncensored = 1.0;
    // An answer that is rounded further misses by its rounding.
    for reading in readings.iter().filter(|one| one.dropped_digits <= dropped) {
        let steps = reading.steps_to_truth(dropped);
        if steps > MATCH_STEPS {
            let past_first_step = (steps - 1.0).clamp(0.0, FITTED_STEPS);
            total_distance += past_first_step * reading.scaled_step(dropped);
            uncensored += f64::from(past_first_step < FITTED_STEPS);
        }
    }
    total_distance / uncensored
}

fn judge_digit(readings: &[Comparand], dropped: i32, error_scale: f64) -> JudgedDigit {
    let (judged, others): (Vec<_>, Vec<_>) = readings
        .iter()
        .partition(|reading| reading.can_be_judged(dropped));
    let heap = |reading: &&Comparand| {
        let other_values = reading.peers.other_than(reading.truth);
        Heap::new(reading.answer, reading.step(dropped), other_values)
    };
    let heaps: Vec<_> = judged.iter().map(heap).collect();

    let mut trials = Vec::new();
    for (reading, by_heaping) in judged.iter().zip(heaping::chances_of_match(&heaps)) {
        let steps = reading.steps_to_truth(dropped);
        if steps <= NEAR_STEPS {
            let steps_per_scale = reading.scaled_step(dropped) / error_scale;
            trials.push(Trial {
                query_index: reading.query_index,
                is_match: steps <= MATCH_STEPS,
                chance: Interval::between(by_heaping, with_skill(by_heaping, steps_per_scale)),
            });
        }
    }
    let is_match = |reading: &&&Comparand| reading.steps_to_truth(dropped) <= MATCH_STEPS;
    JudgedDigit {
        dropped,
        trials: Trials {
            trials,
            unjudged_matches: others.iter().filter(is_match).count(),
            answer_count: readings.len(),
        },
    }
}

/// The chance of a match, if errors thin out exponentially at this rate a step. That is a sharper
/// peak than a bell curve has, so it gives skill the benefit of the doubt.
fn with_skill(by_heaping: f64, rate: f64) -> f64 {
    let within = |steps: f64| -libm::expm1(-steps * rate);
    let by_skill = within(MATCH_STEPS) / within(NEAR_STEPS);
    let match_weight = by_heaping * by_skill / EVEN_CHANCE;
    let miss_weight = (1.0 - by_heaping) * (1.0 - by_skill) / (1.0 - EVEN_CHANCE);
    (match_weight / (match_weight + miss_weight)).min(MAX_CHANCE)
}
