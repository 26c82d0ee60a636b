//! Finds the quantities in free text. Models' answers and PubChem's statements share it.

mod latex;
mod normalise;
mod numeral;

pub use normalise::normalise;
pub use numeral::MAX_MAGNITUDE;

use super::units::{self, Dimension, Unit, WrittenUnit};
use crate::support::number::{last_significant_power, power_of_ten, round_significant};
use crate::support::static_regex;
use crate::support::stats::Interval;
use numeral::Numeral;
use std::ops::Range;

/// A number or a range, with its unit.
#[derive(Clone, Debug)]
pub struct Quantity {
    /// Where it stands in the text.
    pub span: Range<usize>,
    /// For a single number, the two ends are equal.
    pub range: Interval,
    pub unit: Option<Unit>,
    /// It is a limit, as in `>300`, and not a value.
    pub is_bound: bool,
    /// After a conversion, the size of the last digit that was written: 0.556, for 173 °F in °C.
    pub converted_digit: Option<f64>,
}

impl Quantity {
    /// None unless the whole text is a number as programs write it.
    pub fn of_plain_number(text: &str) -> Option<Self> {
        let number = text.parse::<f64>().ok()? + 0.0;
        (number.abs() <= MAX_MAGNITUDE).then(|| Self {
            span: 0..text.len(),
            range: Interval::between(number, number),
            unit: None,
            is_bound: false,
            converted_digit: None,
        })
    }

    pub fn midpoint(&self) -> f64 {
        let Interval { low, high } = self.range;
        if low == high {
            return low;
        }
        // Rounding hides the noise in the sum's last bits.
        round_significant((low + high) / 2.0, 12)
    }

    pub fn has_dimension(&self, dimension: Dimension) -> bool {
        self.unit.is_some_and(|unit| unit.dimension == dimension)
    }
}

/// Reads the quantities of one property.
pub struct QuantityReader {
    /// The property's unit.
    pub target: Option<Unit>,
    /// How the property writes that unit.
    spelling: Option<String>,
}

impl QuantityReader {
    pub fn new(unit: Option<&str>) -> Self {
        let spelling = unit.map(normalise);
        let parsed = |spelling: &str| units::whole(spelling.trim(), None).unwrap_or(units::CUSTOM);
        Self {
            target: spelling.as_deref().map(parsed),
            spelling,
        }
    }

    /// The unit that a text names as a whole, such as a cell of a column of units.
    pub fn unit_named(&self, text: &str) -> Option<Unit> {
        let text = normalise(text);
        if self.spelling.as_ref() == Some(&text) {
            return self.target;
        }
        units::whole(text.trim(), self.target)
    }

    pub fn is_for_temperature(&self) -> bool {
        self.target
            .is_some_and(|unit| unit.dimension == Dimension::TEMPERATURE)
    }

    /// The quantity in the property's unit, if it can be. One with no unit is taken as it is, and
    /// so is a temperature in plain "degrees".
    pub fn convert(&self, quantity: &Quantity, molar_mass: Option<f64>) -> Option<Quantity> {
        let is_plain_degrees =
            self.is_for_temperature() && quantity.has_dimension(Dimension::ANGLE);
        let Some(unit) = quantity.unit.filter(|_| !is_plain_degrees) else {
            return Some(quantity.clone());
        };
        let convert = |number| unit.convert(number, self.target?, molar_mass);
        let range = Interval {
            low: convert(quantity.range.low)?,
            high: convert(quantity.range.high)?,
        };
        let mut converted_digit = None;
        if Some(unit) != self.target {
            let written = quantity.range.low;
            let one_digit_up = convert(written + power_of_ten(last_significant_power(written)))?;
            converted_digit = Some(one_digit_up - range.low);
        }
        Some(Quantity {
            range,
            converted_digit,
            ..quantity.clone()
        })
    }

    /// Every quantity in text that has been through [`normalise`]. Numbers in names are passed
    /// over.
    pub fn scan(&self, text: &str) -> impl Iterator<Item = Quantity> {
        let number_start = static_regex!(r"[-+]?\.?[0-9]");
        // All of `1,2-` in `1,2-dichloroethane`.
        let digits_and_marks = static_regex!(r"^[-+]?[0-9.,/'-]*");
        let mut position = 0;
        std::iter::from_fn(move || {
            loop {
                let start = number_start.find_at(text, position)?.start();
                if let Some(quantity) = self.quantity_at(text, start) {
                    position = quantity.span.end;
                    return Some(quantity);
                }
                position = start + digits_and_marks.find(&text[start..])?.len();
            }
        })
    }

    fn quantity_at(&self, text: &str, start: usize) -> Option<Quantity> {
        // ± 2
        let margin = static_regex!(r"^ ?(?:±|\+/-|\+-|\+ or -) ?[0-9]*\.?[0-9]+");
        // What follows the first digits of `2-propanol`, `3rd`, `1/2` or `107-06-2`.
        let rest_of_name = static_regex!(r"^(?:'?-?\(?[A-Za-z]|[-/,.:][0-9]|')");
        // `> ` or `less than `
        let bound_marker = static_regex!(
            r"(?ix)
            (?: [<>≤≥]=?
              | \b(?:above|below|over|under|exceeds|up\ to|at\ least|at\ most)
              | \bthan(?:\ or\ equal\ to)?
            )\ ?$"
        );

        let before = lead_in(&text[..start]);
        let is_inside_name =
            before.ends_with(char::is_alphanumeric) || before.ends_with([')', ']', '_', '^']);
        if is_inside_name {
            return None;
        }
        let numeral = Numeral::at_start(&text[start..])?;
        let mut end = start + numeral.text.len();
        end += margin.find(&text[end..]).map_or(0, |found| found.len());
        let unit = self.unit_at_start(&text[end..]);
        end += unit.map_or(0, |written| written.length);

        let single = Quantity {
            span: start..end,
            range: Interval::between(numeral.value, numeral.value),
            unit: unit.map(|written| written.unit),
            is_bound: bound_marker.is_match(before),
            converted_digit: None,
        };
        let quantity = self.as_range(text, &numeral, &single).unwrap_or(single);
        let is_name = quantity.unit.is_none() && rest_of_name.is_match(&text[quantity.span.end..]);
        (!is_name).then_some(quantity)
    }

    /// The range that `first` begins, if a second number follows it.
    fn as_range(&self, text: &str, numeral: &Numeral, first: &Quantity) -> Option<Quantity> {
        let range_link = static_regex!(r"(?i)^(?: ?(?:-|—|~) ?| ?to ?| and )");
        let between = static_regex!(r"(?i)\bbetween $");

        let link = range_link.find(&text[first.span.end..])?.as_str();
        let before = lead_in(&text[..first.span.start]);
        if link.eq_ignore_ascii_case(" and ") && !between.is_match(before) {
            return None;
        }
        let mut end = first.span.end + link.len();
        let second = Numeral::at_start(&text[end..])?;
        end += second.text.len();
        let written_unit = self.unit_at_start(&text[end..]);
        end += written_unit.map_or(0, |written| written.length);

        let second_unit = written_unit.map(|written| written.unit);
        // `78°-80 °C` is one range, but `78 °C - 172 °F` is not.
        if let Some((first_unit, second_unit)) = first.unit.zip(second_unit)
            && first_unit != second_unit
            && first_unit.dimension != Dimension::ANGLE
        {
            return None;
        }
        Some(Quantity {
            span: first.span.start..end,
            range: numeral.range_to(&second),
            unit: second_unit.or(first.unit),
            is_bound: first.is_bound,
            converted_digit: None,
        })
    }

    /// The unit that `text` starts with. Its length includes any space or brackets around it.
    pub fn unit_at_start(&self, text: &str) -> Option<WrittenUnit> {
        let unopened = text.trim_start_matches([' ', '[', '(']);
        let readings = [
            units::at_start(unopened, self.target),
            self.own_unit_at_start(unopened),
        ];
        let WrittenUnit { unit, length } = readings
            .into_iter()
            .flatten()
            .max_by_key(|written| written.length)?;
        let opening = text.len() - unopened.len();
        let mut length = opening + length;
        let is_in_brackets = text[..opening].contains(['[', '(']);
        if is_in_brackets {
            text[length..].strip_prefix([']', ')'])?;
            length += 1;
        }
        Some(WrittenUnit { unit, length })
    }

    /// The property's own spelling is its unit, even if it cannot be parsed.
    fn own_unit_at_start(&self, text: &str) -> Option<WrittenUnit> {
        let spelling = self.spelling.as_deref()?;
        let length = spelling.len();
        let (written, rest) = text.split_at_checked(length)?;
        let unit = self.target?;
        let is_same = written == spelling
            || (unit == units::CUSTOM && written.eq_ignore_ascii_case(spelling));
        let goes_on = rest.starts_with(|next: char| next.is_alphanumeric() || next == '/');
        (is_same && !goes_on).then_some(WrittenUnit { unit, length })
    }
}

/// The end of the text before a number: enough to see the words that lead to it.
pub fn lead_in(text: &str) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(40))..]
}
