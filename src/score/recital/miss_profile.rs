//! The last-digit probe as a histogram. It needs only answers and truths, which a snapshot holds.

use super::last_digit::{AnswerAndTruth, Comparand, JudgedDigit, judge_digits};
use super::share::Trial;
use crate::chemistry::value::Scale;
use crate::data::DataDigits;

pub struct MissProfile {
    /// How many answers miss by each number of steps, from `-MAX_STEPS` to `MAX_STEPS`.
    pub counts: Vec<usize>,
    /// The matches that skill and round numbers would give, beside so many near misses.
    pub lucky_matches: f64,
    /// How many of the data's last digits a step leaves out, since the answers are rounded.
    pub dropped_digits: i32,
}

impl MissProfile {
    pub const MAX_STEPS: usize = 10;

    /// `truths` stand in for the data. `answers` must hold none that is copied from an example.
    pub fn of(answers: &[AnswerAndTruth], truths: Vec<f64>, scale: Scale) -> Option<Self> {
        let digits = DataDigits::new(truths, scale);
        let reading = |&numbers| Comparand::new(numbers, &digits, scale);
        let readings: Vec<_> = answers.iter().filter_map(reading).collect();
        if readings.is_empty() {
            return None;
        }
        // The digit that shows the most recital, as in the probe. Among equals, the finest.
        let least_share = |digit: &JudgedDigit| digit.trials.recited_share().interval.low;
        let judged = judge_digits(&readings, digits.spread).into_iter();
        let clearest = judged.min_by(|a, b| least_share(b).total_cmp(&least_share(a)))?;
        Some(Self::at_digit(&readings, &clearest))
    }

    fn at_digit(readings: &[Comparand], digit: &JudgedDigit) -> Self {
        let mut counts = vec![0; 2 * Self::MAX_STEPS + 1];
        for reading in readings
            .iter()
            .filter(|one| one.can_be_judged(digit.dropped))
        {
            let miss = reading.miss(digit.dropped);
            if miss.abs() <= Self::MAX_STEPS as f64 {
                counts[(miss + Self::MAX_STEPS as f64) as usize] += 1;
            }
        }
        // Recital makes no near miss, and each stands for as many lucky matches as its odds.
        let near_misses = digit.trials.trials.iter().filter(|trial| !trial.is_match);
        Self {
            counts,
            lucky_matches: near_misses.map(Trial::lucky_odds).sum::<f64>() + 0.0,
            dropped_digits: digit.dropped,
        }
    }

    pub fn matches(&self) -> usize {
        self.counts[Self::MAX_STEPS]
    }
}
