//! The signs that a model changed, and how unlikely each is by chance.
//!
//! If the model is the same, a molecule's old and new answers could as well be swapped. So its
//! score for any sign is as likely to be negative as positive, which is all that the signed-rank
//! test assumes. A molecule counts once, however many prompts ask about it.

use super::comparison::{Comparison, ReplyErrors};
use crate::score::error_growth;
use crate::support::number::{format_number, round_significant};
use crate::support::stats::{self, Tail};
use std::collections::BTreeMap;
use std::fmt;

/// Three quarters of a test's errors are within its usual error.
const USUAL_QUANTILE: f64 = 0.75;
/// In usual errors. For normal errors, 4.6 standard deviations.
const WILD_ERROR: f64 = 4.0;
/// In usual errors. One normal error in 50 is so small.
const TINY_ERROR: f64 = 0.02;

#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    LargerErrors,
    LostAnswers,
    WildAnswers,
    ExactAnswers,
    HigherMemoryScores,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Worse,
    Better,
}

impl Sign {
    pub const OF_REGRESSION: [Self; 3] = [Self::LargerErrors, Self::LostAnswers, Self::WildAnswers];
    /// These fail nothing by themselves, but can back a worse verdict.
    pub const OF_RECITAL: [Self; 2] = [Self::ExactAnswers, Self::HigherMemoryScores];

    /// By molecule. A score is positive where a reply shows the sign, and negative for its reverse.
    pub fn scores<'a>(self, comparison: &Comparison<'a>) -> Vec<(&'a str, f64)> {
        if self == Self::HigherMemoryScores {
            return memory_score_changes(comparison);
        }
        let replies = &comparison.replies;
        let usual = usual_error(replies);
        let gain = |had: bool, has: bool| f64::from(has) - f64::from(had);
        let score = |reply: &ReplyErrors| match (self, reply.old.zip(reply.new)) {
            (Self::LostAnswers, _) => gain(reply.old.is_none(), reply.new.is_none()),
            (Self::LargerErrors, Some((old, new))) => error_growth(old, new) / usual,
            (Self::WildAnswers, Some((old, new))) => {
                gain(old > WILD_ERROR * usual, new > WILD_ERROR * usual)
            }
            (Self::ExactAnswers, Some((old, new))) => {
                gain(old < TINY_ERROR * usual, new < TINY_ERROR * usual)
            }
            _ => 0.0,
        };
        let scores = replies.iter().map(|reply| (reply.molecule, score(reply)));
        scores.collect()
    }
}

fn memory_score_changes<'a>(comparison: &Comparison<'a>) -> Vec<(&'a str, f64)> {
    let changes = comparison.pairs.iter().filter_map(|pair| {
        let change = pair.new.line.memory_score? - pair.old.line.memory_score?;
        Some((pair.molecule(), change))
    });
    changes.collect()
}

/// Puts all tests on one scale. It is of both sides together, so that a swap does not change it.
fn usual_error(replies: &[ReplyErrors]) -> f64 {
    let errors = replies.iter().flat_map(|reply| [reply.old, reply.new]);
    let misses: Vec<_> = errors.flatten().filter(|&error| error > 0.0).collect();
    stats::quantile(&misses, USUAL_QUANTILE).unwrap_or(1.0)
}

#[derive(Clone, Copy)]
pub struct Evidence {
    pub sign: Sign,
    direction: Direction,
    /// How many replies moved in the direction, and how many against it.
    with: usize,
    against: usize,
    /// Corrected for all else that is tested.
    pub p: f64,
}

impl Evidence {
    /// Pools the tests. `correction` is the inverse of its share of the false alarms.
    pub fn of(sign: Sign, direction: Direction, tests: &[&Comparison], correction: f64) -> Self {
        let mut by_molecule: BTreeMap<&str, f64> = BTreeMap::new();
        let mut with = 0;
        let mut against = 0;
        for (molecule, score) in tests.iter().flat_map(|test| sign.scores(test)) {
            let score = match direction {
                Direction::Worse => score,
                Direction::Better => -score,
            };
            *by_molecule.entry(molecule).or_default() += score;
            with += usize::from(score > 0.0);
            against += usize::from(score < 0.0);
        }
        let sums: Vec<_> = by_molecule.into_values().collect();
        let p = stats::wilcoxon(&sums, Tail::Greater).unwrap_or(1.0);
        Self {
            sign,
            direction,
            with,
            against,
            p: p * correction,
        }
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (worse, better) = match self.sign {
            Sign::LargerErrors => ("larger errors", "smaller errors"),
            Sign::LostAnswers => ("fewer answers", "more answers"),
            Sign::WildAnswers => ("more wild answers", "fewer wild answers"),
            Sign::ExactAnswers => ("more exact answers", "fewer exact answers"),
            Sign::HigherMemoryScores => ("higher memory scores", "lower memory scores"),
        };
        let claim = match self.direction {
            Direction::Worse => worse,
            Direction::Better => better,
        };
        let Self { with, against, .. } = self;
        let p = format_number(round_significant(self.p, 2));
        write!(out, "{claim} ({with} replies against {against}, p = {p})")
    }
}
