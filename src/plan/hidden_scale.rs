//! A linear scale that does not give away which property its numbers are of.

use crate::chemistry::value::Scale;
use crate::support::number::{order_of_magnitude, power_of_ten, round_significant};
use crate::support::random::Seed;
use crate::support::stats;

/// None is round, or the factor between two usual units.
const FACTORS: [f64; 6] = [1.3, 1.7, 2.3, 2.9, 3.7, 4.3];
/// Past these, a product holds only the noise of arithmetic.
const DIGITS: usize = 12;

#[derive(Clone, Copy)]
pub struct HiddenScale {
    pub factor: f64,
    offset: f64,
}

impl HiddenScale {
    /// Puts the pool around a thousand or two. It looks at the pool only coarsely, so that a new row changes
    /// no prompt. `scaled_pool` is on the scoring scale.
    pub fn new(scaled_pool: &[f64], scale: Scale, seed: Seed) -> Self {
        let mut rng = seed.with_text("hidden scale").rng();
        let factor = FACTORS[rng.below(FACTORS.len())];
        if scale == Scale::Log10 {
            // An offset would swamp the small values.
            return Self {
                factor,
                offset: 0.0,
            };
        }
        let spread = stats::standard_deviation(scaled_pool).and_then(order_of_magnitude);
        let step = power_of_ten(spread.unwrap_or_default() + 1);
        let centre = (stats::mean(scaled_pool).unwrap_or_default() / step).round() * step;
        let factor = factor * 100.0 / step;
        Self {
            factor,
            offset: (1000 + rng.below(1000)) as f64 - (centre * factor).round(),
        }
    }

    /// Every digit is kept, so that a model that undoes the scale can still be seen to recite.
    pub fn apply(self, number: f64) -> f64 {
        round_significant(number * self.factor + self.offset, DIGITS)
    }

    pub fn undo(self, number: f64) -> f64 {
        let without_offset = round_significant(number - self.offset, DIGITS - 4);
        round_significant(without_offset / self.factor, 7)
    }
}
