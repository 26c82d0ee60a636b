//! The value of a property, and the scale on which its errors are measured.

use crate::support::number::format_number;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::fmt;

#[derive(Clone, Debug, PartialEq, PartialOrd, Serialize)]
#[serde(untagged)]
pub enum Value {
    Number(f64),
    Class(String),
}

impl Value {
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Class(_) => None,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => out.write_str(&format_number(*number)),
            Self::Class(class) => out.write_str(class),
        }
    }
}

/// Each distinct value with its count, most frequent first. Ties are in the values' own order.
pub fn by_frequency<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<(&'a Value, usize)> {
    count_each(values.into_iter().collect())
}

/// Not generic, so that its sorts are compiled once.
fn count_each(mut values: Vec<&Value>) -> Vec<(&Value, usize)> {
    values.sort_by(|a, b| a.partial_cmp(b).expect("values are finite"));
    let groups = values.chunk_by(|a, b| a == b);
    let mut counted: Vec<_> = groups.map(|same| (same[0], same.len())).collect();
    counted.sort_by_key(|&(_, count)| Reverse(count));
    counted
}

pub fn most_frequent<'a>(values: impl IntoIterator<Item = &'a Value>) -> Option<&'a Value> {
    by_frequency(values).first().map(|&(value, _)| value)
}

/// The scale on which errors are measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    #[default]
    Linear,
    Log10,
}

impl Scale {
    /// None for a number that has no logarithm.
    pub fn apply(self, number: f64) -> Option<f64> {
        match self {
            Self::Linear => Some(number),
            Self::Log10 => (number > 0.0).then(|| libm::log10(number)),
        }
    }

    /// None for a class, too.
    pub fn apply_to(self, value: &Value) -> Option<f64> {
        self.apply(value.number()?)
    }

    /// The answer less the truth. For classes, 0 if it is right and 1 if not. None for a number that
    /// has no logarithm, on a log10 scale.
    pub fn error(self, answer: &Value, truth: &Value) -> Option<f64> {
        match (answer, truth) {
            (Value::Number(answer), Value::Number(truth)) => {
                Some(self.apply(*answer)? - self.apply(*truth)?)
            }
            _ => Some(f64::from(answer != truth)),
        }
    }

    pub fn undo(self, scaled: f64) -> f64 {
        match self {
            Self::Linear => scaled,
            Self::Log10 => libm::exp10(scaled),
        }
    }
}
