//! Units, and conversions between them. `spellings` has the simple ones, and `parse` joins those
//! into products, quotients and powers.

mod parse;
mod spellings;

pub use parse::{WrittenUnit, at_start, whole};

use crate::support::number::round_significant;

/// The powers of mass, length, time, amount, temperature, current, angle and fraction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dimension([i8; 8]);

impl Dimension {
    const NONE: Self = Self([0; 8]);
    const MASS: Self = Self::base(0);
    const LENGTH: Self = Self::base(1);
    const TIME: Self = Self::base(2);
    const AMOUNT: Self = Self::base(3);
    pub const TEMPERATURE: Self = Self::base(4);
    const CURRENT: Self = Self::base(5);
    pub const ANGLE: Self = Self::base(6);
    const FRACTION: Self = Self::base(7);

    const VOLUME: Self = Self::NONE.times(Self::LENGTH, 3);
    const FORCE: Self = Self::MASS.times(Self::LENGTH, 1).times(Self::TIME, -2);
    pub const PRESSURE: Self = Self::FORCE.times(Self::LENGTH, -2);
    const ENERGY: Self = Self::FORCE.times(Self::LENGTH, 1);
    const MOLAR_MASS: Self = Self::MASS.times(Self::AMOUNT, -1);

    const fn base(index: usize) -> Self {
        let mut powers = [0; 8];
        powers[index] = 1;
        Self(powers)
    }

    const fn times(mut self, other: Self, power: i8) -> Self {
        let mut index = 0;
        while index < self.0.len() {
            self.0[index] += other.0[index] * power;
            index += 1;
        }
        self
    }
}

/// A number in this unit is `number * factor + offset` in SI units, but for temperatures in °C.
#[derive(Clone, Copy, Debug)]
pub struct Unit {
    pub dimension: Dimension,
    factor: f64,
    offset: f64,
}

const fn unit(dimension: Dimension, factor: f64) -> Unit {
    Unit {
        dimension,
        factor,
        offset: 0.0,
    }
}

pub const CELSIUS: Unit = unit(Dimension::TEMPERATURE, 1.0);
pub const MM_HG: Unit = unit(Dimension::PRESSURE, 101_325.0 / 760.0);
/// A property's unit that cannot be parsed. No real unit has this dimension.
pub const CUSTOM: Unit = unit(Dimension([i8::MIN / 2; 8]), 1.0);
/// A unit in a text that cannot be parsed.
pub const UNKNOWN: Unit = unit(Dimension([i8::MAX / 2; 8]), 1.0);

/// Two spellings of one unit can differ in the last bits of their factors.
impl PartialEq for Unit {
    fn eq(&self, other: &Self) -> bool {
        let has_same_size = (self.factor / other.factor - 1.0).abs() < 1e-12;
        self.dimension == other.dimension && has_same_size && self.offset == other.offset
    }
}

impl Unit {
    /// In a product, a temperature is a difference, so its offset goes.
    fn times(self, other: Self, power: i8) -> Self {
        let factor = self.factor * other.factor.powi(power.into());
        unit(self.dimension.times(other.dimension, power), factor)
    }

    /// `molar_mass`, in g/mol, lets amounts per mass and per mole be converted.
    pub fn convert(self, number: f64, target: Self, molar_mass: Option<f64>) -> Option<f64> {
        if self == target {
            return Some(number);
        }
        let mut in_base_unit = number * self.factor + self.offset;
        if self.dimension != target.dimension {
            let kilograms_per_mole = molar_mass? / 1000.0;
            if self.dimension.times(Dimension::MOLAR_MASS, 1) != target.dimension {
                return None;
            }
            in_base_unit *= kilograms_per_mole;
        }
        let converted = (in_base_unit - target.offset) / target.factor;
        // Offsets that cancel leave noise where there should be zero.
        if self.dimension == Dimension::TEMPERATURE && converted.abs() < 1e-9 {
            return Some(0.0);
        }
        // Six digits hide the noise of the conversion.
        Some(round_significant(converted, 6))
    }
}
