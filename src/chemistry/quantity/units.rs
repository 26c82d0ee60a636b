//! Units, their spellings, and conversions between them.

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
    Foreign,
    /// A property's unit that this table lacks.
    Custom,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    pub dimension: Dimension,
    factor: f64,
    offset: f64,
}

use Dimension::*;

const fn unit(dimension: Dimension, factor: f64) -> Unit {
    Unit {
        dimension,
        factor,
        offset: 0.0,
    }
}

pub const CELSIUS: Unit = unit(Temperature, 1.0);
pub const MM_HG: Unit = unit(Pressure, 101_325.0 / 760.0);
pub const CUSTOM: Unit = unit(Custom, 1.0);

/// Spellings are separated by `|`, and a space in one may be left out.
#[rustfmt::skip]
const TABLE: &[(Unit, &str)] = &[
    (CELSIUS, "° C|C|deg C|deg. C|degree C|degrees C|degree Celsius|degrees Celsius|degrees centigrade|° Celsius|Celsius"),
    (Unit { dimension: Temperature, factor: 5.0 / 9.0, offset: -160.0 / 9.0 },
        "° F|F|deg F|deg. F|degree F|degrees F|degree Fahrenheit|degrees Fahrenheit|° Fahrenheit|Fahrenheit"),
    (Unit { dimension: Temperature, factor: 1.0, offset: -273.15 }, "K|° K|deg K|degrees K|degrees Kelvin|kelvin|kelvins"),
    (MM_HG, "mm Hg|mm of Hg|torr|mm"),
    (unit(Pressure, 1e-3), "mPa"), (unit(Pressure, 1e-6), "uPa"), (unit(Pressure, 1.0), "Pa|pascal|pascals"),
    (unit(Pressure, 1e2), "hPa|mbar|millibar"), (unit(Pressure, 1e3), "kPa"), (unit(Pressure, 1e5), "bar"),
    (unit(Pressure, 1e6), "MPa"), (unit(Pressure, 101_325.0), "atm|atmosphere|atmospheres"),
    (unit(Pressure, 6894.757), "psi|psia|lb/sq in"),
    (unit(MolarMass, 1.0), "g/mol|g/mole|g mol-1|g.mol-1|grams/mol|grams/mole|grams per mole|gram per mole|g per mole|Da|dalton|daltons|amu|u|atomic mass units|kg/kmol"),
    (unit(MolarMass, 1e3), "kDa|kg/mol"),
    (unit(MassPerVolume, 1e3), "g/mL|g/cm3|g/cc|g/cu cm|g cm-3|g.cm-3|g mL-1|kg/L|kg/dm3|grams per milliliter|grams per millilitre|grams per cubic centimeter|grams per cubic centimetre"),
    (unit(MassPerVolume, 10.0), "g/100 mL|g/100 cc|g/dL"),
    (unit(MassPerVolume, 1.0), "g/L|g L-1|kg/m3|kg/cu m|kg m-3|mg/mL|g/dm3|grams per liter|grams per litre"),
    (unit(MassPerVolume, 1e-2), "mg/100 mL|mg/dL"), (unit(MassPerVolume, 1e-3), "mg/L|mg L-1|ug/mL|g/m3|g/cu m"),
    (unit(MassPerVolume, 1e-6), "ug/L|ng/mL|mg/m3|mg/cu m"),
    (unit(MassPerVolume, 16.018_46), "lb/ft3|lb/cu ft"), (unit(MassPerVolume, 119.826_4), "lb/gal"),
    (unit(MolesPerVolume, 1.0), "mol/L|M|mol/dm3"), (unit(MolesPerVolume, 1e-3), "mmol/L|mM"),
    (unit(MolesPerVolume, 1e-6), "umol/L|uM"), (unit(MolesPerVolume, 1e-9), "nmol/L|nM"),
    (unit(MolarEnergy, 1.0), "J/mol|J/mole|kJ/kmol|J mol-1"), (unit(MolarEnergy, 1e-3), "J/kmol"),
    (unit(MolarEnergy, 1e3), "kJ/mol|kJ/mole|kJ mol-1|kilojoules per mole"), (unit(MolarEnergy, 1e6), "MJ/mol"),
    (unit(MolarEnergy, 4.184), "cal/mol|cal/mole|gcal/gmole"), (unit(MolarEnergy, 4184.0), "kcal/mol|kcal/mole|kcal mol-1|kg cal/g mol wt"),
    (unit(MolarEnergy, 96_485.33), "eV"),
    (unit(EnergyPerMass, 1e-3), "J/kg"), (unit(EnergyPerMass, 1.0), "J/g|kJ/kg"), (unit(EnergyPerMass, 1e3), "kJ/g|MJ/kg"),
    (unit(EnergyPerMass, 4.184), "cal/g|kcal/kg"), (unit(EnergyPerMass, 4184.0), "kcal/g"), (unit(EnergyPerMass, 2.326), "Btu/lb"),
    (unit(Viscosity, 1.0), "mPa.s|mPa s|mPa-s|mPa.sec|mPa-sec|mPa sec|cP|centipoise|centipoises|mN.s/m2|mN.s/sq m"),
    (unit(Viscosity, 1e3), "Pa.s|Pa s|Pa-s|Pa.sec|Pa-sec"), (unit(Viscosity, 1e-3), "uPa.s|uPa s|uPa-s"),
    (unit(Viscosity, 100.0), "poise|P"), (unit(Viscosity, 0.1), "millipoise|millipoises"),
    (unit(Tension, 1.0), "mN/m|mN m-1|dyn/cm|dyne/cm|dynes/cm|mJ/m2"), (unit(Tension, 1e3), "N/m|J/m2"),
    (unit(Volatility, 1.0), "atm.m3/mol|atm m3/mol|atm-m3/mol|atm-m3/mole|atm-cu m/mol|atm-cu m/mole|atm cu m/mol|atm cu m/mole"),
    (unit(Volatility, 1.0 / 101_325.0), "Pa.m3/mol|Pa m3/mol|Pa-m3/mol|Pa-cu m/mol"), (unit(Volatility, 1e-3), "L.atm/mol|L atm/mol|atm.L/mol|atm/M"),
    (unit(Fraction, 1.0), "ppm|ppmv|parts per million"), (unit(Fraction, 1e-3), "ppb|parts per billion"), (unit(Fraction, 1e4), "%|percent"),
    (unit(Area, 1.0), "Å2|Ų|A2|square angstroms"), (unit(Area, 100.0), "nm2"),
    (unit(Angle, 1.0), "°|deg|degree|degrees"),
    (unit(Foreign, 1.0), "mm2/s|sq mm/s|m2/s|cSt|centistokes|M/atm|mol/L/atm|nm|cm|m|g|kg|mg|mL|L|mol|kJ|kcal|J|h|min|s"),
];

/// The length of `spelling` at the start of `text`, if it stands there as a whole unit.
fn length_at(text: &str, spelling: &str, exact_case: bool) -> Option<usize> {
    let mut rest = text;
    for wanted in spelling.chars() {
        let same = |c: char| c == wanted || (!exact_case && c.eq_ignore_ascii_case(&wanted));
        rest = match rest.strip_prefix(same) {
            Some(after) => after,
            None if wanted == ' ' => rest,
            None => return None,
        };
    }
    // `g/cm` is not grams, but `20 °C/D` and `20 °C/4 °C` are temperatures.
    let divided = rest
        .strip_prefix('/')
        .is_some_and(|next| next.starts_with(char::is_lowercase))
        && !spelling.contains('°');
    (!rest.starts_with(char::is_alphanumeric) && !divided).then_some(text.len() - rest.len())
}

/// The longest unit that `text` starts with, and its length. `own` is the asked property's unit.
pub fn at_start(text: &str, own: Option<&str>) -> Option<(Unit, usize)> {
    static SPELLINGS: LazyLock<Vec<(Unit, &str)>> = LazyLock::new(|| {
        TABLE
            .iter()
            .flat_map(|&(unit, all)| all.split('|').map(move |one| (unit, one)))
            .collect()
    });
    let spellings = own
        .map(|own| (CUSTOM, own))
        .into_iter()
        .chain(SPELLINGS.iter().copied());
    let found = spellings.flat_map(|(unit, spelling)| {
        // Case tells mM from mm, and mPa from MPa; otherwise `MM HG` is `mm Hg`.
        let cases = [true, false]
            .into_iter()
            .filter(move |&exact| exact || spelling.len() > 2);
        cases.filter_map(move |exact| Some((length_at(text, spelling, exact)?, exact, unit)))
    });
    found
        .max_by_key(|&(length, exact, _)| (length, exact))
        .map(|(length, _, unit)| (unit, length))
}

impl Unit {
    /// `molar_mass`, in g/mol, lets amounts per mass and per mole be converted.
    pub fn convert(self, value: f64, target: Self, molar_mass: Option<f64>) -> Option<f64> {
        let base = value * self.factor + self.offset;
        let base = match (self.dimension, target.dimension) {
            _ if self == target => return Some(value),
            (from, to) if from == to => base,
            (EnergyPerMass, MolarEnergy) | (MolesPerVolume, MassPerVolume) => base * molar_mass?,
            _ => return None,
        };
        // Six digits hide the noise of the conversion, and a bare zero hides that of the offsets.
        let converted = (base - target.offset) / target.factor;
        let is_noise = self.dimension == Temperature && converted.abs() < 1e-9;
        Some(if is_noise {
            0.0
        } else {
            crate::chemistry::value::significant(converted, 6)
        })
    }
}
