//! The simple units, their prefixes, and all the ways to write them.

use super::{CELSIUS, Dimension as D, MM_HG, Unit, unit};
use std::collections::HashMap;
use std::sync::LazyLock;

const FAHRENHEIT: Unit = Unit {
    dimension: D::TEMPERATURE,
    factor: 5.0 / 9.0,
    offset: -160.0 / 9.0,
};
const KELVIN: Unit = Unit {
    offset: -273.15,
    ..CELSIUS
};
const MOLAR_ENERGY: D = D::ENERGY.times(D::AMOUNT, -1);
const VISCOSITY: D = D::PRESSURE.times(D::TIME, 1);
const POWER: D = D::ENERGY.times(D::TIME, -1);
const VOLTAGE: D = POWER.times(D::CURRENT, -1);
const AREA: D = D::NONE.times(D::LENGTH, 2);

/// The symbol, the name and the power of ten. `K` is a common slip for `k`.
const PREFIXES: [(char, &str, i32); 13] = [
    ('m', "milli", -3),
    ('f', "femto", -15),
    ('p', "pico", -12),
    ('n', "nano", -9),
    ('u', "micro", -6),
    ('c', "centi", -2),
    ('d', "deci", -1),
    ('h', "hecto", 2),
    ('k', "kilo", 3),
    ('K', "kilo", 3),
    ('M', "mega", 6),
    ('G', "giga", 9),
    ('T', "tera", 12),
];

/// A unit, the prefixes that it takes, its symbols, and its names, which also have plurals. A space
/// in a spelling may be left out. Of two units with one spelling, the first is the usual one.
#[rustfmt::skip]
const UNITS: &[(Unit, &str, &[&str], &[&str])] = &[
    (CELSIUS, "", &["° C", "C", "deg C", "deg. C", "degree C", "degrees C"], &[
        "degree Celsius", "degrees Celsius", "degrees centigrade", "° Celsius", "Celsius",
    ]),
    (FAHRENHEIT, "", &["° F", "F", "deg F", "deg. F", "degree F", "degrees F"], &[
        "degree Fahrenheit", "degrees Fahrenheit", "° Fahrenheit", "Fahrenheit",
    ]),
    (KELVIN, "", &["K", "° K", "deg K", "degrees K"], &["degrees Kelvin", "kelvin"]),
    (MM_HG, "", &["mm Hg", "mm of Hg", "mm"], &["millimeters of mercury", "millimetres of mercury"]),
    (MM_HG, "m", &["Torr"], &["torr"]),
    (unit(D::PRESSURE, 1.0), "numhkKMG", &["Pa"], &["pascal"]),
    (unit(D::PRESSURE, 1e5), "umk", &["bar"], &["bar"]),
    (unit(D::PRESSURE, 101_325.0), "", &["atm"], &["atmosphere"]),
    (unit(D::PRESSURE, 6894.757), "", &["psi", "psia", "lb/sq in"], &[]),
    (unit(D::MASS, 1e-3), "fpnumkK", &["g"], &["gram", "gramme"]),
    (unit(D::MASS, 1e-9), "", &["mcg"], &[]),
    (unit(D::MASS, 0.453_592_37), "", &["lb"], &["pound"]),
    (unit(D::MOLAR_MASS, 1e-3), "kKM", &["Da"], &["dalton"]),
    (unit(D::MOLAR_MASS, 1e-3), "", &["amu", "u"], &["atomic mass unit"]),
    (unit(D::LENGTH, 1.0), "fpnumcdk", &["m"], &["meter", "metre"]),
    (unit(D::LENGTH, 1e-6), "", &[], &["micron"]),
    (unit(D::LENGTH, 1e-10), "", &["Å"], &["angstrom", "ångström"]),
    (unit(D::LENGTH, 0.3048), "", &["ft"], &[]),
    (unit(AREA, 1e-20), "", &["Ų", "A2"], &[]),
    (unit(D::VOLUME, 1e-3), "fpnumd", &["L", "l"], &["liter", "litre"]),
    (unit(D::VOLUME, 1e-6), "", &["cc"], &[]),
    (unit(D::VOLUME, 0.003_785_411_784), "", &["gal"], &["gallon"]),
    (unit(D::AMOUNT, 1.0), "fpnumk", &["mol", "mole"], &["mole"]),
    (unit(D::AMOUNT, 1.0), "", &["gmole", "g mol wt"], &[]),
    (unit(D::AMOUNT.times(D::VOLUME, -1), 1e3), "fpnum", &["M"], &["molar"]),
    (unit(D::TIME, 1.0), "fpnum", &["s", "sec"], &["second"]),
    (unit(D::TIME, 60.0), "", &["min"], &["minute"]),
    (unit(D::TIME, 3600.0), "", &["h", "hr", "hrs"], &["hour"]),
    (unit(D::TIME, 86_400.0), "", &["d"], &["day"]),
    (unit(D::TIME, 31_557_600.0), "", &["yr"], &["year"]),
    (unit(D::NONE.times(D::TIME, -1), 1.0), "kKMGT", &["Hz"], &["hertz"]),
    (unit(D::NONE.times(D::LENGTH, -1), 100.0), "", &[], &["wavenumber"]),
    (unit(D::FORCE, 1.0), "pnumk", &["N"], &["newton"]),
    (unit(D::FORCE, 1e-5), "", &["dyn"], &["dyne"]),
    (unit(D::ENERGY, 1.0), "numkKMG", &["J"], &["joule"]),
    (unit(D::ENERGY, 4.184), "kK", &["cal"], &["calorie"]),
    (unit(D::ENERGY, 4.184), "", &["gcal"], &[]),
    (unit(D::ENERGY, 4184.0), "", &["kg cal"], &[]),
    (unit(D::ENERGY, 1e-7), "", &[], &["erg"]),
    (unit(D::ENERGY, 1_055.055_852_62), "", &["Btu"], &[]),
    // Chemists give these for one molecule, and mean the same as an energy for a mole.
    (unit(MOLAR_ENERGY, 96_485.33), "mkM", &["eV"], &["electron volt"]),
    (unit(MOLAR_ENERGY, 2_625_499.64), "", &["Ha", "Eh"], &["hartree"]),
    (unit(D::ENERGY, 1.602_176_634e-19), "mkM", &["eV"], &["electron volt"]),
    (unit(VISCOSITY, 0.1), "umc", &["P"], &["poise"]),
    (unit(AREA.times(D::TIME, -1), 1e-4), "c", &["St"], &["stokes"]),
    (unit(POWER, 1.0), "umkM", &["W"], &["watt"]),
    (unit(D::CURRENT, 1.0), "num", &["A"], &["ampere"]),
    (unit(VOLTAGE, 1.0), "umk", &["V"], &["volt"]),
    (unit(D::CURRENT.times(VOLTAGE, -1), 1.0), "um", &["S"], &["siemens"]),
    (unit(VOLTAGE.times(D::TIME, 1).times(AREA, -1), 1.0), "um", &["T"], &["tesla"]),
    (unit(D::CURRENT.times(D::TIME, 1).times(D::LENGTH, 1), 3.335_641e-30), "", &["D"], &["debye"]),
    (unit(D::FRACTION, 1e-6), "", &["ppm", "ppmv"], &["parts per million"]),
    (unit(D::FRACTION, 1e-9), "", &["ppb"], &["parts per billion"]),
    (unit(D::FRACTION, 1e-2), "", &["%"], &["percent", "per cent"]),
    (unit(D::ANGLE, 1.0), "", &["°", "deg"], &["degree"]),
    (unit(D::ANGLE, 57.295_779_513), "", &["rad"], &["radian"]),
];

/// After a number, these are more often an element, a label or a word.
const DOUBTFUL: [&str; 12] = [
    "N", "W", "A", "V", "S", "T", "D", "d", "l", "St", "Ha", "us",
];

pub struct Spelling {
    pub text: String,
    pub unit: Unit,
    pub is_doubtful: bool,
}

/// The spellings that begin with the same character as `text`, in either case.
pub fn with_initial_of(text: &str) -> &'static [Spelling] {
    fn initial(text: &str) -> Option<char> {
        text.chars().next().map(|first| first.to_ascii_lowercase())
    }
    static BY_INITIAL: LazyLock<HashMap<Option<char>, Vec<Spelling>>> = LazyLock::new(|| {
        let mut index: HashMap<_, Vec<_>> = HashMap::new();
        for spelling in all() {
            index
                .entry(initial(&spelling.text))
                .or_default()
                .push(spelling);
        }
        index
    });
    BY_INITIAL.get(&initial(text)).map_or(&[], Vec::as_slice)
}

fn all() -> Vec<Spelling> {
    let mut all = Vec::new();
    for &(simple, prefixes, symbols, names) in UNITS {
        let mut add = |symbol_prefix: &str, name_prefix: &str, unit| {
            let symbols = symbols
                .iter()
                .map(|symbol| format!("{symbol_prefix}{symbol}"));
            let names = names
                .iter()
                .flat_map(|name| ["", "s"].map(|plural| format!("{name_prefix}{name}{plural}")));
            all.extend(symbols.chain(names).map(|text| Spelling {
                is_doubtful: DOUBTFUL.contains(&&*text),
                text,
                unit,
            }));
        };
        add("", "", simple);
        for (symbol, name, power) in PREFIXES {
            if prefixes.contains(symbol) {
                let factor = simple.factor * 10f64.powi(power);
                add(
                    &symbol.to_string(),
                    &format!("{name} "),
                    unit(simple.dimension, factor),
                );
            }
        }
    }
    all
}
