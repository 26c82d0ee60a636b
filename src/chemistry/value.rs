//! A property's value, and how numbers are written.

use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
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
            Self::Number(number) => out.write_str(&written(*number)),
            Self::Class(class) => out.write_str(class),
        }
    }
}

/// The shortest text that reads back as the number.
pub fn written(number: f64) -> String {
    if number == 0.0 || (1e-4..1e12).contains(&number.abs()) {
        format!("{}", number + 0.0)
    } else {
        format!("{number:e}")
    }
}

pub fn significant(number: f64, digits: usize) -> f64 {
    format!("{number:.*e}", digits - 1)
        .parse()
        .unwrap_or(number)
}

/// The power of ten of a number's last written digit. Whole numbers are written to the unit.
pub fn last_place(number: f64) -> i32 {
    let scientific = format!("{number:e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    let decimals = mantissa
        .split_once('.')
        .map_or(0, |(_, decimals)| decimals.len());
    (exponent.parse().unwrap_or(0) - decimals as i32).min(0)
}

/// The values, most frequent first, with their counts. Ties are in the values' own order.
pub fn by_frequency<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<(&'a Value, usize)> {
    let mut values = Vec::from_iter(values);
    values.sort_by(|a, b| a.partial_cmp(b).expect("values are finite"));
    let mut counted: Vec<_> = values
        .chunk_by(|a, b| a == b)
        .map(|same| (same[0], same.len()))
        .collect();
    counted.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_digits() {
        assert_eq!(
            [-0.0, 78.2, 6e-8, 1790.0].map(written),
            ["0", "78.2", "6e-8", "1790"]
        );
        assert_eq!([46.07, 100.0, 6.5e-8, 0.0].map(last_place), [-2, 0, -9, 0]);
        assert_eq!(significant(197.6111, 4), 197.6);
    }
}
