//! The values that examples show in place of their own: random ones, and ranges.

use super::Draw;
use crate::cases::Property;
use crate::chemistry::value::{Scale, Value};
use crate::support::number::{format_number, last_digit_power, round_significant};
use crate::support::random::Rng;

/// A uniform draw, written as finely as the true value so that it looks like data.
pub fn random_value(truth: &Value, property: &Property, draw: &Draw, mut rng: Rng) -> Value {
    let Some(truth) = truth.number() else {
        return Value::Class(draw.classes[rng.below(draw.classes.len())].clone());
    };
    let scale = property.scale;
    let pool = &draw.scaled_pool;
    let given = |limit: Option<f64>| scale.apply(limit?);
    let low = given(property.random.min).unwrap_or(pool[0]);
    let high = given(property.random.max).unwrap_or(pool[pool.len() - 1]);
    // A count is rounded down, so it needs one more to reach its highest value.
    let width = high - low + f64::from(property.count);
    let drawn = low + rng.fraction() * width;

    Value::Number(match scale {
        Scale::Log10 => round_significant(scale.undo(drawn), 3),
        Scale::Linear if property.count => drawn.floor(),
        Scale::Linear => {
            let decimals = -last_digit_power(truth) as usize;
            format!("{drawn:.decimals$}").parse().unwrap_or(drawn)
        }
    })
}

/// The round bin that holds a value, as in "50 to 100". None for a class.
pub fn range_around(value: &Value, property: &Property, draw: &Draw) -> Option<String> {
    let scale = property.scale;
    let scaled = scale.apply_to(value)?;
    let width = match scale {
        Scale::Log10 => 1.0,
        Scale::Linear if property.count => bin_width(&draw.scaled_pool).max(1.0),
        Scale::Linear => bin_width(&draw.scaled_pool),
    };
    // Rounding to 12 digits keeps a value on an edge from falling into the bin below.
    let bin = round_significant(scaled / width, 12).floor();
    let edge = |bin: f64| format_number(round_significant(scale.undo(bin * width), 12));
    Some(format!("{} to {}", edge(bin), edge(bin + 1.0)))
}

/// The largest of 1, 2 or 5 times a power of ten that is within half the interquartile range.
fn bin_width(sorted: &[f64]) -> f64 {
    let interquartile_range = sorted[sorted.len() * 3 / 4] - sorted[sorted.len() / 4];
    let widest = interquartile_range / 2.0;
    let power_of_ten = libm::exp10(libm::log10(widest).floor());
    [5.0, 2.0, 1.0]
        .into_iter()
        .map(|step| step * power_of_ten)
        .find(|&width| width > 0.0 && width <= widest)
        .unwrap_or(1.0)
}
