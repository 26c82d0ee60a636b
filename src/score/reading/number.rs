//! Finds the numbers in a text that could be the asked quantity.

use super::reply::first_words;
use super::{Answer, AnswerReader, Candidate, Unanswered};
use crate::chemistry::quantity::{Quantity, lead_in};
use crate::chemistry::units::{self, Dimension, Unit};
use crate::chemistry::value::{Scale, Value};
use crate::support::number::round_significant;
use crate::support::static_regex;
use crate::support::stats::Interval;

impl AnswerReader<'_> {
    pub(super) fn number_candidates(&self, text: &str) -> Vec<Candidate> {
        let candidate = |mut quantity: Quantity| {
            let before = lead_in(&text[..quantity.span.start]);
            // A symbol that we do not know is no reason to take the number as it stands.
            let after = text[quantity.span.end..].trim_start_matches(' ');
            let has_unknown_symbol = after
                .strip_prefix('\\')
                .is_some_and(|name| name.starts_with(char::is_uppercase));
            if has_unknown_symbol && quantity.unit.is_none() {
                quantity.unit = Some(units::UNKNOWN);
            }
            quantity.unit = quantity
                .unit
                .or_else(|| unit_named_before(before, self.quantities.target));
            Candidate {
                answer: self.answer_of(&quantity),
                has_unit: quantity.unit.is_some(),
                span: quantity.span,
            }
        };
        self.quantities
            .scan(text)
            .filter(|quantity| self.could_be_the_value(quantity, text))
            .map(candidate)
            .collect()
    }

    /// `- 5` at the very start may be a list item or a negative number.
    pub(super) fn has_ambiguous_sign(&self, candidate: &Candidate, text: &str) -> bool {
        let could_be_negative = candidate.answer.as_ref().is_ok_and(|answer| {
            let low = answer
                .range
                .map(|range| range.low)
                .or(answer.value.number());
            low.is_some_and(|low| self.property.possible.contains(-low))
        });
        could_be_negative && text[..candidate.span.start].trim_start_matches(' ') == "- "
    }

    /// The quantity in the property's unit.
    pub(super) fn answer_of(&self, quantity: &Quantity) -> Result<Answer, Unanswered> {
        let quantity = if self.property.takes_any_unit() {
            quantity.clone()
        } else {
            let converted = self.quantities.convert(quantity, None);
            converted.ok_or(Unanswered::WrongUnit)?
        };
        if quantity.is_bound {
            return Err(Unanswered::Bound);
        }
        let signed = |number| self.property.apply_sign_convention(number);
        let range = Interval::between(signed(quantity.range.low), signed(quantity.range.high));
        let is_range = range.low != range.high;
        let centre = match self.property.scale {
            Scale::Log10 if is_range => geometric_centre(range).ok_or(Unanswered::Bound)?,
            _ => signed(quantity.midpoint()),
        };
        Ok(Answer {
            range: is_range.then_some(range),
            converted_digit: quantity.converted_digit,
            ..Value::Number(centre).into()
        })
    }

    fn could_be_the_value(&self, quantity: &Quantity, text: &str) -> bool {
        // C, F and K are elements as well as units: `6 C atoms`, `3 C-F bonds`.
        let rest_of_element = static_regex!(r"^(?: atoms?\b|[-=][A-Z])");
        // `Step `
        let numbered_label = static_regex!(
            r"(?ix)\b(?:
                step|figure|fig\.|table|example|question|compound|cid|chapter|group|position|option
            )\ $"
        );
        // `at pH `
        let ph_condition = static_regex!(r"\bpH(?: of| ?=)? ?$");

        let before = lead_in(&text[..quantity.span.start]);
        let after = &text[quantity.span.end..];
        if quantity.unit.is_some() {
            return !rest_of_element.is_match(after) && !self.is_condition(quantity, before);
        }
        let is_condition = self.property.label != "pH" && ph_condition.is_match(before);
        !is_condition
            && !numbered_label.is_match(before)
            && !self.is_list_marker(quantity, before, after)
            && !self.counts_something_else(after)
    }

    /// `at 25 °C` and `at 1 atm`, unless the property is itself such a quantity.
    fn is_condition(&self, quantity: &Quantity, before: &str) -> bool {
        let at = static_regex!(r"(?i)(?:\b(?:at|under)|@) ?\(?$");
        let boils_at = static_regex!(r"(?i)\b(?:boil|melt|freez|ignit|flash|decompos)\w* at $");
        let is_other = |dimension| {
            quantity.has_dimension(dimension)
                && self
                    .quantities
                    .target
                    .is_none_or(|unit| unit.dimension != dimension)
        };
        (is_other(Dimension::TEMPERATURE) || is_other(Dimension::PRESSURE))
            && at.is_match(before)
            && !boils_at.is_match(before)
    }

    /// `2. Add them`, at the start of a line. Only `1.` can open a list on the first line.
    fn is_list_marker(&self, quantity: &Quantity, before: &str, after: &str) -> bool {
        let item_text = static_regex!(r"^[.)] +\S");
        let starts_line = before.trim_end_matches(' ').ends_with('\n');
        let opens_list =
            before.trim().is_empty() && quantity.range.low == 1.0 && !self.property.count;
        (starts_line || opens_list) && item_text.is_match(after)
    }

    /// Whether the words after a number make it a count, as in `6 carbon atoms`.
    fn counts_something_else(&self, after: &str) -> bool {
        // Of Chinese and Japanese words, only those for counting do that.
        let next_word =
            static_regex!(r"^ (?:[\p{Latin}\p{Greek}\p{Cyrillic}][\w-]*|[个個つ种種本万千])");
        // A word that goes on with the sentence, or starts a new one.
        let linking_word = static_regex!(
            r"(?x)
              ^(?i:at|in|and|or|for|which|is|as|with|when|on|by|so|but)$
            | ^(?i:because|based|according|since|units?|log|log10)$
            | ^(?:seems|appears|would|could|should|might|due|given|considering|though|while)$
            | ^(?:overall|here|using|dimensionless|unitless)$
            | ^[A-Z]"
        );
        // `OH`, `H-bond` or `CH3`
        let chemical_symbol = static_regex!(r"^[A-Z]{1,2}(?:[-0-9]|$)");

        let Some(word) = next_word
            .find(after)
            .map(|found| found.as_str().trim_start())
        else {
            return false;
        };
        if linking_word.is_match(word) && !chemical_symbol.is_match(word) {
            return false;
        }
        !(self.property.count && self.name.is_in(first_words(after)))
    }
}

/// The centre on a log scale: 316.228, for 100 to 1000. A range that reaches zero has none.
fn geometric_centre(range: Interval) -> Option<f64> {
    let centre = range.low.sqrt() * range.high.sqrt();
    (range.low > 0.0).then(|| round_significant(centre, 6))
}

/// The unit of `Boiling point (K): ` or of `in kelvin is `.
fn unit_named_before(before: &str, wanted: Option<Unit>) -> Option<Unit> {
    let named = static_regex!(r"(?:\(|\bin )(?<unit>[^():=]{1,24}?)\)? ?(?::|=|\bis) ?$");
    let spelling = named.captures(before)?.name("unit")?.as_str();
    // `(C)` and `(F)` can be elements, and `(s)` a state.
    let is_certain = spelling.len() > 1 || spelling == "K";
    let written = units::at_start(spelling, wanted)?;
    (is_certain && written.length == spelling.len()).then_some(written.unit)
}
