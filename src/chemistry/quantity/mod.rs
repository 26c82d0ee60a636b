//! Finds the quantities in free text. Models' answers and PubChem's statements share it.

pub mod units;

use crate::chemistry::value::significant;
use regex::{Captures, Regex};
use std::ops::Range;
use std::sync::LazyLock;
use units::{Dimension, Unit};

/// Larger numbers would overflow the statistics, and measure nothing.
pub const MAX_MAGNITUDE: f64 = 1e100;

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("valid"));
        &*PATTERN
    }};
}
pub(crate) use pattern;

/// A number or a range, with its unit.
#[derive(Clone, Debug)]
pub struct Quantity {
    pub span: Range<usize>,
    pub low: f64,
    pub high: f64,
    pub unit: Option<Unit>,
    /// It is a limit, as in `>300`, and not a value.
    pub is_bound: bool,
}

impl Quantity {
    pub fn middle(&self) -> f64 {
        if self.low == self.high {
            self.low
        } else {
            significant((self.low + self.high) / 2.0, 12)
        }
    }

    pub fn has(&self, dimension: Dimension) -> bool {
        self.unit.is_some_and(|unit| unit.dimension == dimension)
    }
}

/// Reads the quantities of one property.
pub struct Reader {
    spelling: Option<String>,
    pub target: Option<Unit>,
}

impl Reader {
    pub fn new(unit: Option<&str>) -> Self {
        let spelling = unit.map(normalise);
        let target = spelling
            .as_deref()
            .map(|spelling| match units::at_start(spelling, None) {
                Some((unit, length))
                    if length == spelling.len() && unit.dimension != Dimension::Foreign =>
                {
                    unit
                }
                _ => units::CUSTOM,
            });
        Self {
            spelling: spelling.filter(|_| target == Some(units::CUSTOM)),
            target,
        }
    }

    /// The quantity in the property's unit, if it can be. One with no unit is taken as it is.
    pub fn convert(&self, quantity: &Quantity, molar_mass: Option<f64>) -> Option<Quantity> {
        let in_degrees = quantity.has(Dimension::Angle)
            && self
                .target
                .is_some_and(|to| to.dimension == Dimension::Temperature);
        let Some(unit) = quantity.unit.filter(|_| !in_degrees) else {
            return Some(quantity.clone());
        };
        let convert = |value| unit.convert(value, self.target?, molar_mass);
        Some(Quantity {
            low: convert(quantity.low)?,
            high: convert(quantity.high)?,
            ..quantity.clone()
        })
    }

    /// The unit that `text` starts with, after any space or bracket, and where it ends.
    pub fn unit_at(&self, text: &str) -> Option<(Unit, usize)> {
        let start = text.trim_start_matches([' ', '[', '(']);
        let own = self.spelling.as_deref();
        let (unit, length) = units::at_start(start, own)?;
        let unit = if own == Some(&start[..length]) {
            units::CUSTOM
        } else {
            unit
        };
        let end = text.len() - start.len() + length;
        let opened = text[..end].contains(['[', '(']) && start.len() < text.len();
        match (opened, text[end..].starts_with([']', ')'])) {
            (false, _) => Some((unit, end)),
            (true, closed) => closed.then_some((unit, end + 1)),
        }
    }

    /// Every quantity in text that has been through `normalise`. Numbers in names are not among them.
    pub fn scan(&self, text: &str) -> Vec<Quantity> {
        let (mut found, mut at) = (Vec::new(), 0);
        while let Some(start) = pattern!(r"[-+]?\.?[0-9]")
            .find_at(text, at)
            .map(|digit| digit.start())
        {
            match self.quantity_at(text, start) {
                Some(quantity) => {
                    at = quantity.span.end;
                    found.push(quantity);
                }
                None => {
                    at = start
                        + pattern!(r"^[-+]?[0-9.,/'-]*")
                            .find(&text[start..])
                            .map_or(1, |run| run.len().max(1))
                }
            }
        }
        found
    }

    fn quantity_at(&self, text: &str, start: usize) -> Option<Quantity> {
        let before = &text[..start];
        if before.ends_with(|c: char| c.is_alphanumeric() || ")]_^".contains(c)) {
            return None;
        }
        let (mut low, length) = number(&text[start..])?;
        let mut end = start + length;
        end += pattern!(r"^ ?(?:±|\+/-|\+-|\+ or -) ?[0-9]*\.?[0-9]+")
            .find(&text[end..])
            .map_or(0, |margin| margin.len());
        let mut unit = self.unit_at(&text[end..]);
        end += unit.map_or(0, |(_, length)| length);

        let mut high = low;
        let between = pattern!(r"(?i)\bbetween $").is_match(tail(before));
        let link = pattern!(r"(?i)^(?: ?(?:-|—|~) ?| ?to ?|( and ))").captures(&text[end..]);
        if let Some(link) = link.filter(|link| between || link.get(1).is_none())
            && let Some((second, length)) = number(&text[end + link[0].len()..])
        {
            let second_text = &text[end + link[0].len()..][..length];
            let second_end = end + link[0].len() + length;
            let second_unit = self.unit_at(&text[second_end..]);
            let agree = |(one, _): (Unit, usize)| {
                one.dimension == Dimension::Angle
                    || second_unit.is_none_or(|(other, _)| one == other)
            };
            if unit.is_none_or(agree) {
                let first_text = &text[start..start + number(&text[start..])?.1];
                (low, high) = range(first_text, low, second_text, second);
                unit = second_unit.or(unit);
                end = second_end + second_unit.map_or(0, |(_, length)| length);
            }
        }
        // A locant, an ordinal, a fraction, a date or a CAS number.
        if unit.is_none() && pattern!(r"^(?:'?-?\(?[A-Za-z]|[-/,.:][0-9]|')").is_match(&text[end..])
        {
            return None;
        }
        let is_bound = pattern!(
            r"(?i)(?:[<>≤≥]=?|\b(?:above|below|over|under|exceeds|up to|at least|at most|than|than or equal to)) ?$"
        );
        let is_bound = is_bound.is_match(tail(before));
        Some(Quantity {
            span: start..end,
            low: low.min(high),
            high: low.max(high),
            unit: unit.map(|(unit, _)| unit),
            is_bound,
        })
    }
}

/// Enough of the text before a number to see the words that lead to it.
pub fn tail(text: &str) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(40))..]
}

/// Reads `158-60` as 158 to 160, and `1-2X10-3` as thousandths.
fn range(first_text: &str, first: f64, second_text: &str, second: f64) -> (f64, f64) {
    let exponent = |text| {
        NUMBER
            .captures(text)
            .and_then(|parts| Some(exponent_of(&parts)?.to_string()))
    };
    if let (None, Some(exponent)) = (exponent(first_text), exponent(second_text)) {
        let shared = format!("{first}e{exponent}").parse().unwrap_or(first);
        return (if shared <= second { shared } else { first }, second);
    }
    let whole_digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let omitted = whole_digits(first_text).saturating_sub(whole_digits(second_text));
    let full = format!("{}{second_text}", &first_text[..omitted])
        .parse()
        .unwrap_or(second);
    (
        first,
        if second < first && full > first && full - first < 10.0 {
            full
        } else {
            second
        },
    )
}

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let digits = r"(?<grouped>[1-9][0-9]{0,2}(?:,[0-9]{3})+\b(?:\.[0-9]+)?)|(?<plain>[0-9]*[.,][0-9]+|[0-9]+)";
    let exponent = r"[eE](?<e>[-+]?[0-9]+)| ?[xX×*.] ?10(?:\^\(?(?<raised>[-+]?[0-9]+)\)?|(?<signed>[-+][0-9]+))";
    let power = r"10\^\(?(?<power>[-+]?[0-9]+)\)?";
    Regex::new(&format!(
        "^(?<sign>[-+]?)(?:{power}|(?:{digits})(?:{exponent})?)"
    ))
    .expect("valid")
});

fn exponent_of<'a>(parts: &Captures<'a>) -> Option<&'a str> {
    ["power", "e", "raised", "signed"]
        .into_iter()
        .find_map(|name| parts.name(name))
        .map(|found| found.as_str())
}

/// The number that `text` starts with, and its length.
fn number(text: &str) -> Option<(f64, usize)> {
    let parts = NUMBER.captures(text).filter(|_| !text.starts_with(','))?;
    let grouped = parts
        .name("grouped")
        .map(|digits| digits.as_str().replace(',', ""));
    let digits = grouped
        .or(parts
            .name("plain")
            .map(|digits| digits.as_str().replace(',', ".")))
        .unwrap_or("1".into());
    let value: f64 = format!(
        "{}{digits}e{}",
        &parts["sign"],
        exponent_of(&parts).unwrap_or("0")
    )
    .parse()
    .ok()?;
    (value.abs() <= MAX_MAGNITUDE).then_some((value + 0.0, parts[0].len()))
}

/// One spelling for the signs, spaces and markup that do not change a quantity.
pub fn normalise(text: &str) -> String {
    const RAISED: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺";
    let text = pattern!(r"\^\{?\\circ\}?|\\degree").replace_all(text, "°");
    let text = pattern!(r"\\(?:text|mathrm|mathbf|boxed)|\\[,;!()\[\]]|\*\*|[${}`Â]")
        .replace_all(&text, "");
    let text = text
        .replace("\\times", "×")
        .replace("\\cdot", ".")
        .replace('℃', "°C")
        .replace('℉', "°F");
    let text = pattern!(r"10([⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺])").replace_all(&text, "10^$1");
    let plain = |c: char| match c {
        '−' | '–' | '‐' | '‑' | '‒' => '-',
        'º' | '˚' => '°',
        'µ' | 'μ' => 'u',
        '·' | '⋅' => '.',
        '\u{212b}' => 'Å',
        '\n' => '\n',
        c if c.is_whitespace() => ' ',
        c => RAISED
            .chars()
            .zip("0123456789-+".chars())
            .find(|(raised, _)| *raised == c)
            .map_or(c, |(_, low)| low),
    };
    let text: String = text.chars().map(plain).collect();
    let text = pattern!(r"(\p{L})\^(-?[0-9])").replace_all(&text, "$1$2");
    let text = pattern!(r"(\p{L})\*(\p{L})").replace_all(&text, "$1.$2");
    let text = pattern!(r"(?i)\b(?:minus|negative) ([0-9])").replace_all(&text, "-$1");
    let text = pattern!(r"(\p{L}) / (\p{L})").replace_all(&text, "$1/$2");
    pattern!(" {2,}").replace_all(&text, " ").into_owned()
}
