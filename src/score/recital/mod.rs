//! Whether answers come from memory. docs/recital.md explains each probe.

mod heaping;
mod last_digit;
pub mod likelihood;
mod share;
mod twins;

pub use share::RecitedShare;

use super::TestAnswers;
use crate::cases::AnswerForm;

/// For each property. All the tests that are made, under all its prompts, share it.
pub const FALSE_ALARM_RATE: f64 = 0.002;
/// An interval that reaches this far cannot exclude that most answers are recited.
const USELESS_BOUND: f64 = 0.5;

/// What the answers alone show.
pub enum Recital {
    Measured { probe: Probe, share: RecitedShare },
    Hidden(Obstacle),
}

pub enum Probe {
    LastDigit,
    Twins,
}

/// Why the answers cannot show recital.
pub enum Obstacle {
    /// The answers are classes or ranges.
    NoDigits,
    /// The property can be calculated, and no twin was asked about.
    NoTwins,
    /// Skill could be right to the last digit, or there are too few answers to say that it is not.
    TooCoarseOrFew,
}

impl Recital {
    pub fn of(answers: &TestAnswers) -> Self {
        if !answers.is_regression() || answers.answer_form != AnswerForm::Value {
            return Self::Hidden(Obstacle::NoDigits);
        }
        let (probe, share) = if !answers.property.is_calculable() {
            (Probe::LastDigit, last_digit::recited_share(answers))
        } else if answers.has_twins() {
            (Probe::Twins, twins::recited_share(answers))
        } else {
            return Self::Hidden(Obstacle::NoTwins);
        };
        match share {
            Some(share) if share.interval.low > 0.0 || share.interval.high < USELESS_BOUND => {
                Self::Measured { probe, share }
            }
            _ => Self::Hidden(Obstacle::TooCoarseOrFew),
        }
    }

    pub fn share(&self) -> Option<&RecitedShare> {
        match self {
            Self::Measured { share, .. } => Some(share),
            Self::Hidden(_) => None,
        }
    }
}
