//! Units, their spellings, and conversions between them.

use crate::support::number::round_significant;
use Dimension::*;
use std::collections::HashMap;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dimension {
    Temperature,
    Pressure,
    MolarMass,
    MassPerVolume,
    MolesPerVolume,
    MolarEnergy,
    EnergyPerMass,
    Viscosity,
    Tension,
    Volatility,
    Fraction,
    Area,
    Angle,
    /// Known, so that its number is not taken for the asked one, but never converted.
    Unrelated,
    /// A property's unit that the table lacks.
    Custom,
}

/// A number in this unit is `number * factor + offset` in its dimension's base unit.
#[derive(Clone, Copy, Debug, PartialEq)]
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

pub const CELSIUS: Unit = unit(Temperature, 1.0);
const FAHRENHEIT: Unit = Unit {
    dimension: Temperature,
    factor: 5.0 / 9.0,
    offset: -160.0 / 9.0,
};
const KELVIN: Unit = Unit {
    dimension: Temperature,
    factor: 1.0,
    offset: -273.15,
};
pub const MM_HG: Unit = unit(Pressure, 101_325.0 / 760.0);
pub const CUSTOM: Unit = unit(Custom, 1.0);

/// A space in a spelling may be left out.
#[rustfmt::skip]
const SPELLINGS: &[(Unit, &[&str])] = &[
    (CELSIUS, &[
        "° C", "C", "deg C", "deg. C", "degree C", "degrees C", "degree Celsius", "degrees Celsius",
        "degrees centigrade", "° Celsius", "Celsius",
    ]),
    (FAHRENHEIT, &[
        "° F", "F", "deg F", "deg. F", "degree F", "degrees F", "degree Fahrenheit",
        "degrees Fahrenheit", "° Fahrenheit", "Fahrenheit",
    ]),
    (KELVIN, &["K", "° K", "deg K", "degrees K", "degrees Kelvin", "kelvin", "kelvins"]),
    (MM_HG, &["mm Hg", "mm of Hg", "torr", "mm"]),
    (unit(Pressure, 1e-3), &["mPa"]),
    (unit(Pressure, 1e-6), &["uPa"]),
    (unit(Pressure, 1.0), &["Pa", "pascal", "pascals"]),
    (unit(Pressure, 1e2), &["hPa", "mbar", "millibar"]),
    (unit(Pressure, 1e3), &["kPa"]),
    (unit(Pressure, 1e5), &["bar"]),
    (unit(Pressure, 1e6), &["MPa"]),
    (unit(Pressure, 101_325.0), &["atm", "atmosphere", "atmospheres"]),
    (unit(Pressure, 6894.757), &["psi", "psia", "lb/sq in"]),
    (unit(MolarMass, 1.0), &[
        "g/mol", "g/mole", "g mol-1", "g.mol-1", "grams/mol", "grams/mole", "grams per mole",
        "gram per mole", "g per mole", "Da", "dalton", "daltons", "amu", "u", "atomic mass units",
        "kg/kmol",
    ]),
    (unit(MolarMass, 1e3), &["kDa", "kg/mol"]),
    (unit(MassPerVolume, 1e3), &[
        "g/mL", "g/cm3", "g/cc", "g/cu cm", "g cm-3", "g.cm-3", "g mL-1", "kg/L", "kg/dm3",
        "grams per milliliter", "grams per millilitre", "grams per cubic centimeter",
        "grams per cubic centimetre",
    ]),
    (unit(MassPerVolume, 10.0), &["g/100 mL", "g/100 cc", "g/dL"]),
    (unit(MassPerVolume, 1.0), &[
        "g/L", "g L-1", "kg/m3", "kg/cu m", "kg m-3", "mg/mL", "g/dm3", "grams per liter",
        "grams per litre",
    ]),
    (unit(MassPerVolume, 1e-2), &["mg/100 mL", "mg/dL"]),
    (unit(MassPerVolume, 1e-3), &["mg/L", "mg L-1", "mg.L-1", "ug/mL", "ug.mL-1", "g/m3", "g/cu m"]),
    (unit(MassPerVolume, 1e-6), &["ug/L", "ng/mL", "ng.mL-1", "mg/m3", "mg/cu m"]),
    (unit(MassPerVolume, 16.018_46), &["lb/ft3", "lb/cu ft"]),
    (unit(MassPerVolume, 119.826_4), &["lb/gal"]),
    (unit(MolesPerVolume, 1.0), &["mol/L", "M", "mol/dm3"]),
    (unit(MolesPerVolume, 1e-3), &["mmol/L", "mM"]),
    (unit(MolesPerVolume, 1e-6), &["umol/L", "uM"]),
    (unit(MolesPerVolume, 1e-9), &["nmol/L", "nM"]),
    (unit(MolesPerVolume, 1e-12), &["pmol/L", "pM"]),
    (unit(MolarEnergy, 1.0), &["J/mol", "J/mole", "kJ/kmol", "J mol-1"]),
    (unit(MolarEnergy, 1e-3), &["J/kmol"]),
    (unit(MolarEnergy, 1e3), &["kJ/mol", "kJ/mole", "kJ mol-1", "kilojoules per mole"]),
    (unit(MolarEnergy, 1e6), &["MJ/mol"]),
    (unit(MolarEnergy, 4.184), &["cal/mol", "cal/mole", "gcal/gmole"]),
    (unit(MolarEnergy, 4184.0), &["kcal/mol", "kcal/mole", "kcal mol-1", "kg cal/g mol wt"]),
    (unit(MolarEnergy, 96_485.33), &["eV"]),
    (unit(EnergyPerMass, 1e-3), &["J/kg"]),
    (unit(EnergyPerMass, 1.0), &["J/g", "kJ/kg"]),
    (unit(EnergyPerMass, 1e3), &["kJ/g", "MJ/kg"]),
    (unit(EnergyPerMass, 4.184), &["cal/g", "kcal/kg"]),
    (unit(EnergyPerMass, 4184.0), &["kcal/g"]),
    (unit(EnergyPerMass, 2.326), &["Btu/lb"]),
    (unit(Viscosity, 1.0), &[
        "mPa.s", "mPa s", "mPa-s", "mPa.sec", "mPa-sec", "mPa sec", "cP", "centipoise",
        "centipoises", "mN.s/m2", "mN.s/sq m",
    ]),
    (unit(Viscosity, 1e3), &["Pa.s", "Pa s", "Pa-s", "Pa.sec", "Pa-sec"]),
    (unit(Viscosity, 1e-3), &["uPa.s", "uPa s", "uPa-s"]),
    (unit(Viscosity, 100.0), &["poise", "P"]),
    (unit(Viscosity, 0.1), &["millipoise", "millipoises"]),
    (unit(Tension, 1.0), &["mN/m", "mN m-1", "dyn/cm", "dyne/cm", "dynes/cm", "mJ/m2"]),
    (unit(Tension, 1e3), &["N/m", "J/m2"]),
    (unit(Volatility, 1.0), &[
        "atm.m3/mol", "atm m3/mol", "atm-m3/mol", "atm-m3/mole", "atm-cu m/mol", "atm-cu m/mole",
        "atm cu m/mol", "atm cu m/mole",
    ]),
    (unit(Volatility, 1.0 / 101_325.0), &["Pa.m3/mol", "Pa m3/mol", "Pa-m3/mol", "Pa-cu m/mol"]),
    (unit(Volatility, 1e-3), &["L.atm/mol", "L atm/mol", "atm.L/mol", "atm/M"]),
    (unit(Fraction, 1.0), &["ppm", "ppmv", "parts per million"]),
    (unit(Fraction, 1e-3), &["ppb", "parts per billion"]),
    (unit(Fraction, 1e4), &["%", "percent"]),
    (unit(Area, 1.0), &["Å2", "Ų", "A2", "square angstroms"]),
    (unit(Area, 100.0), &["nm2"]),
    (unit(Angle, 1.0), &["°", "deg", "degree", "degrees"]),
    (unit(Unrelated, 1.0), &[
        "mm2/s", "sq mm/s", "m2/s", "cSt", "centistokes", "M/atm", "mol/L/atm", "nm", "cm", "m",
        "g", "kg", "mg", "mL", "L", "mol", "kJ", "kcal", "J", "h", "min", "s",
    ]),
];

/// A unit as it stands in a text.
#[derive(Clone, Copy)]
pub struct WrittenUnit {
    pub unit: Unit,
    pub length: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Case {
    Any,
    Exact,
}

/// The longest unit that `text` starts with. `custom` spells a unit that the table lacks.
pub fn at_start(text: &str, custom: Option<&str>) -> Option<WrittenUnit> {
    let custom = custom.map(|spelling| (CUSTOM, spelling));
    let known = spellings_with_initial(text).iter().copied();
    let matches = custom
        .into_iter()
        .chain(known)
        .filter_map(|(unit, spelling)| {
            let (length, case) = match length_at_start(text, spelling, Case::Exact) {
                Some(length) => (length, Case::Exact),
                // Case tells mM from mm, and mPa from MPa. Otherwise `MM HG` is `mm Hg`.
                None if spelling.len() > 2 => {
                    (length_at_start(text, spelling, Case::Any)?, Case::Any)
                }
                None => return None,
            };
            Some((WrittenUnit { unit, length }, case))
        });
    let best = matches.max_by_key(|&(written, case)| (written.length, case));
    best.map(|(written, _)| written)
}

/// The spellings that begin with the same character as `text`, in either case.
fn spellings_with_initial(text: &str) -> &'static [(Unit, &'static str)] {
    type Index = HashMap<Option<char>, Vec<(Unit, &'static str)>>;
    fn initial(text: &str) -> Option<char> {
        text.chars().next().map(|first| first.to_ascii_lowercase())
    }
    static BY_INITIAL: LazyLock<Index> = LazyLock::new(|| {
        let mut index = Index::new();
        for &(unit, spellings) in SPELLINGS {
            for spelling in spellings {
                index
                    .entry(initial(spelling))
                    .or_default()
                    .push((unit, spelling));
            }
        }
        index
    });
    BY_INITIAL.get(&initial(text)).map_or(&[], Vec::as_slice)
}

/// The length of `spelling` at the start of `text`, if it stands there as a whole unit.
fn length_at_start(text: &str, spelling: &str, case: Case) -> Option<usize> {
    let mut rest = text;
    for wanted in spelling.chars() {
        let is_wanted = |found: char| match case {
            Case::Exact => found == wanted,
            Case::Any => found.eq_ignore_ascii_case(&wanted),
        };
        rest = match rest.strip_prefix(is_wanted) {
            Some(after) => after,
            None if wanted == ' ' => rest,
            None => return None,
        };
    }
    // `g/cm` is not grams, but `20 °C/D` and `20 °C/4 °C` are temperatures.
    let divisor = rest.strip_prefix('/').unwrap_or_default();
    let is_divided = divisor.starts_with(char::is_lowercase) && !spelling.contains('°');
    let is_whole = !rest.starts_with(char::is_alphanumeric) && !is_divided;
    is_whole.then_some(text.len() - rest.len())
}

impl Unit {
    /// `molar_mass`, in g/mol, lets amounts per mass and per mole be converted.
    pub fn convert(self, number: f64, target: Self, molar_mass: Option<f64>) -> Option<f64> {
        if self == target {
            return Some(number);
        }
        let in_base_unit = number * self.factor + self.offset;
        let in_target_base_unit = match (self.dimension, target.dimension) {
            (from, to) if from == to => in_base_unit,
            (EnergyPerMass, MolarEnergy) | (MolesPerVolume, MassPerVolume) => {
                in_base_unit * molar_mass?
            }
            _ => return None,
        };
        let converted = (in_target_base_unit - target.offset) / target.factor;
        // Offsets that cancel leave noise where there should be zero.
        if self.dimension == Temperature && converted.abs() < 1e-9 {
            return Some(0.0);
        }
        // Six digits hide the noise of the conversion.
        Some(round_significant(converted, 6))
    }
}
