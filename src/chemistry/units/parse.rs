//! Reads a unit as factors with prefixes and powers: `kJ.mol-1`, `J/(mol K)` or `grams per litre`.
//!
//! Text can often be read in several ways: `ms-1` is a speed or a rate, and `Cl` is no unit at all.
//! So every reading is found, and a doubtful one counts only if it fits the unit that is wanted.

use super::spellings::with_initial_of;
use super::{Dimension, Unit, unit};
use std::cmp::Reverse;

const MAX_FACTORS: u8 = 5;
const ONE: Unit = unit(Dimension::NONE, 1.0);

/// What can stand before a factor. An empty one joins the factors of `kJmol-1`.
const DIVIDERS: [&str; 5] = ["/", " / ", "/ ", " /", " per "];
const MULTIPLIERS: [&str; 8] = [".", " . ", " .", ". ", "-", " × ", " ", ""];
const POWERS_BEFORE: [(&str, i8); 6] = [
    ("square ", 2),
    ("sq ", 2),
    ("cubic ", 3),
    ("cu ", 3),
    ("reciprocal ", -1),
    ("inverse ", -1),
];
const POWERS_AFTER: [(&str, i8); 2] = [(" squared", 2), (" cubed", 3)];

/// A unit as it stands in a text.
#[derive(Clone, Copy)]
pub struct WrittenUnit {
    pub unit: Unit,
    pub length: usize,
}

/// One way to read the start of a text.
#[derive(Clone, Copy)]
struct Reading {
    unit: Unit,
    length: usize,
    factor_count: u8,
    /// Chemists write `J/mol K`, so all that follows a slash divides.
    is_dividing: bool,
    is_in_brackets: bool,
    is_doubtful: bool,
    /// How far its letters are from their proper case.
    case_slips: u8,
}

/// The longest unit that `text` starts with.
pub fn at_start(text: &str, wanted: Option<Unit>) -> Option<WrittenUnit> {
    let mut readings = readings_of(text);
    readings.retain(|reading| reading.fits(wanted) || !reading.is_doubtful);
    // A unit that is spelled rightly is never taken for another that would fit, as `nm` for `nM`.
    let rank = |reading: &Reading| {
        let fit = (
            reading.case_slips,
            !reading.fits(wanted),
            reading.factor_count,
        );
        (Reverse(reading.length), fit)
    };
    let Reading { unit, length, .. } = readings.into_iter().min_by_key(rank)?;

    // `g/cup` is not grams, but `20 °C/D` and `20 °C/4 °C` are temperatures.
    let divisor = text[length..].strip_prefix('/').unwrap_or_default();
    let is_divided = divisor.starts_with(char::is_lowercase) && !text[..length].contains('°');
    (!is_divided).then_some(WrittenUnit { unit, length })
}

/// The unit of a text that is known to be one, such as a property's `unit`.
pub fn whole(text: &str, wanted: Option<Unit>) -> Option<Unit> {
    // PubChem's `760 mm` is a pressure, but a unit that is given as `mm` is a length.
    let is_mercury = |reading: &Reading| text == "mm" && reading.unit == super::MM_HG;
    let readings = readings_of(text.strip_prefix('1').unwrap_or(text));
    let length = text.len() - usize::from(text.starts_with('1'));
    let of_whole = readings
        .into_iter()
        .filter(|reading| reading.length == length);
    let rank = |reading: &Reading| {
        (
            reading.case_slips,
            !reading.fits(wanted),
            is_mercury(reading),
            reading.factor_count,
        )
    };
    of_whole.min_by_key(rank).map(|reading| reading.unit)
}

fn readings_of(text: &str) -> Vec<Reading> {
    let mut unfinished = vec![Reading {
        unit: ONE,
        length: 0,
        factor_count: 0,
        is_dividing: false,
        is_in_brackets: false,
        is_doubtful: false,
        case_slips: 0,
    }];
    let mut readings = Vec::new();
    let mut next = 0;
    while let Some(&reading) = unfinished.get(next) {
        next += 1;
        let ends_word = !text[reading.length..].starts_with(char::is_alphanumeric);
        if reading.factor_count > 0 && ends_word && !reading.is_in_brackets {
            readings.push(reading);
        }
        if reading.factor_count < MAX_FACTORS {
            reading.extend_into(&mut unfinished, text);
        }
    }
    readings
}

impl Reading {
    fn fits(&self, wanted: Option<Unit>) -> bool {
        wanted.is_some_and(|unit| unit.dimension == self.unit.dimension)
    }

    /// Adds each reading that has one more factor.
    fn extend_into(self, readings: &mut Vec<Self>, text: &str) {
        let is_first = self.factor_count == 0;
        let (dividers, multipliers) = match is_first {
            true => (&["/", "per "][..], &[""][..]),
            false => (&DIVIDERS[..], &MULTIPLIERS[..]),
        };
        for link in dividers.iter().chain(multipliers) {
            let Some(after_link) = text[self.length..].strip_prefix(link) else {
                continue;
            };
            let divides = dividers.contains(link);
            let unopened = after_link.strip_prefix('(').filter(|_| divides);
            let mut start = unopened.unwrap_or(after_link);
            let mut before = Self {
                is_dividing: self.is_dividing || divides,
                is_in_brackets: self.is_in_brackets || unopened.is_some(),
                ..self
            };
            // `g/100 mL`. After a temperature, `/100 mm` is the pressure at which it was taken.
            if let Some(rest) = start.strip_prefix("100")
                && divides
                && self.unit.dimension != Dimension::TEMPERATURE
            {
                before.unit.factor /= 100.0;
                start = rest.trim_start_matches(' ');
            }
            for factor in factors_at(start) {
                let end = text.len() - start.len() + factor.length;
                readings.extend(before.with(&factor, link, divides, text, end));
            }
        }
    }

    fn with(
        self,
        factor: &Factor,
        link: &str,
        divides: bool,
        text: &str,
        end: usize,
    ) -> Option<Self> {
        let is_first = self.factor_count == 0;
        let is_negative = factor.power < 0;
        // In `1 mM-3 mM`, the 3 ends a range.
        let so_far = text[..end].trim_end_matches(['-', '1', '2', '3', '4']);
        if is_negative && text[end..].trim_start_matches(' ').starts_with(so_far) {
            return None;
        }
        // `°C` is no product.
        if link.is_empty() && self.unit.dimension == Dimension::ANGLE {
            return None;
        }
        let is_temperature = |unit: Unit| unit.dimension == Dimension::TEMPERATURE;
        let is_doubtful = if is_first {
            // `per mole` alone, and `C2`.
            factor.is_doubtful
                || link == "per "
                || (is_temperature(factor.unit) && factor.power > 1)
        } else if divides {
            // `°C/D` names the line of sodium.
            is_temperature(self.unit) && factor.is_doubtful
        } else if is_negative {
            false
        } else {
            // The next word of a sentence, or the F of `C-F`.
            let is_loose = matches!(link, "" | ". ")
                || (factor.is_capital && link != "." && !self.is_dividing);
            self.is_doubtful || factor.is_doubtful || is_loose || is_temperature(self.unit)
        };

        let power = if self.is_dividing {
            -factor.power.abs()
        } else {
            factor.power
        };
        let closes = self.is_in_brackets && text[end..].starts_with(')');
        Some(Self {
            unit: if is_first && power == 1 {
                factor.unit
            } else {
                self.unit.times(factor.unit, power)
            },
            length: end + usize::from(closes),
            factor_count: self.factor_count + 1,
            is_in_brackets: self.is_in_brackets && !closes,
            is_doubtful,
            case_slips: self.case_slips + factor.case_slips,
            ..self
        })
    }
}

/// A simple unit, and its power.
#[derive(Clone, Copy)]
struct Factor {
    unit: Unit,
    power: i8,
    length: usize,
    is_doubtful: bool,
    case_slips: u8,
    /// It is one capital letter, as an element is.
    is_capital: bool,
}

fn factors_at(text: &str) -> Vec<Factor> {
    let with_word = |&(word, power): &(&str, i8)| Some((length_at_start(text, word)?, power));
    let (start, power_before) = POWERS_BEFORE.iter().find_map(with_word).unwrap_or((0, 1));
    let mut factors = Vec::new();
    for spelling in with_initial_of(&text[start..]) {
        let Some(length) = length_at_start(&text[start..], &spelling.text) else {
            continue;
        };
        let (written, rest) = text[start..].split_at(length);
        let is_miscased = written.replace(' ', "") != spelling.text.replace(' ', "");
        // The first letter tells mPa from MPa. In `MPA.S` it cannot, and milli is the usual one.
        let keeps_initial = spelling
            .text
            .starts_with(&written[..written.ceil_char_boundary(1)]);
        let case_slips = match is_miscased {
            false => 0,
            true if keeps_initial && written.contains(char::is_lowercase) => 1,
            true => 2,
        };
        let plain = Factor {
            unit: spelling.unit,
            power: power_before,
            length: start + length,
            is_doubtful: spelling.is_doubtful || (is_miscased && length <= 2),
            case_slips,
            is_capital: length == 1 && written.starts_with(char::is_uppercase),
        };
        factors.push(plain);
        factors.extend(power_at(rest).map(|(length, power)| Factor {
            power,
            length: plain.length + length,
            ..plain
        }));
    }
    factors
}

/// The length and the value of `2`, `-1` or ` squared`.
fn power_at(text: &str) -> Option<(usize, i8)> {
    if let Some((word, power)) = POWERS_AFTER.iter().find(|(word, _)| text.starts_with(word)) {
        return Some((word.len(), *power));
    }
    let length = 1 + usize::from(text.starts_with('-'));
    let power: i8 = text.get(..length)?.parse().ok()?;
    let rest = &text[length..];
    let starts_number = |text: &str| text.starts_with(|next: char| next.is_ascii_digit());
    let goes_on = starts_number(rest) || rest.strip_prefix('.').is_some_and(starts_number);
    (matches!(power, -4..=-1 | 2..=4) && !goes_on).then_some((length, power))
}

/// The length of `spelling` at the start of `text`, in any case, with or without its spaces.
fn length_at_start(text: &str, spelling: &str) -> Option<usize> {
    let mut rest = text;
    for wanted in spelling.chars() {
        rest = match rest.strip_prefix(|found: char| found.eq_ignore_ascii_case(&wanted)) {
            Some(after) => after,
            None if wanted == ' ' => rest,
            None => return None,
        };
    }
    Some(text.len() - rest.len())
}
