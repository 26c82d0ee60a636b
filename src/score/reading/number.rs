//! Picks the asked quantity from among the numbers in an answer.

use super::{Answer, AnswerReader, Passage};
use crate::chemistry::quantity::{Quantity, lead_in};
use crate::chemistry::units::Dimension;
use crate::chemistry::value::{Scale, Value};
use crate::support::number::round_significant;
use crate::support::static_regex;
use crate::support::stats::Interval;
use regex::Captures;

const COUNT_WORDS: [&str; 13] = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve",
];

impl AnswerReader<'_> {
    pub(super) fn read_number(&self, passage: Passage) -> Option<Answer> {
        let mut text = hide_smiles(passage.text);
        if self.property.count {
            text = count_words_as_digits(&text);
        }
        let quantity = self.choose_quantity(&text)?;
        let text_before = &text[..quantity.span.start];
        let text_after = &text[quantity.span.end..];

        // `- 5` at the very start may be a list item or a negative number.
        let has_ambiguous_sign = text_before.trim_start_matches(' ') == "- "
            && self.property.possible.contains(-quantity.range.low);
        let is_unfinished = passage.is_cut_off && could_continue(&quantity, text_after);
        if quantity.is_bound || has_ambiguous_sign || is_unfinished {
            return None;
        }

        let signed = |number| self.property.apply_sign_convention(number);
        let range = Interval::between(signed(quantity.range.low), signed(quantity.range.high));
        let is_range = range.low != range.high;
        let centre = match self.property.scale {
            Scale::Log10 if is_range => geometric_centre(range)?,
            _ => signed(quantity.midpoint()),
        };
        Some(Answer {
            value: Value::Number(centre),
            range: is_range.then_some(range),
            converted_digit: quantity.converted_digit,
            text_after: text_after.into(),
        })
    }

    /// The first quantity that could be the asked one, in the property's unit.
    fn choose_quantity(&self, text: &str) -> Option<Quantity> {
        let mut candidates = self
            .quantities
            .scan(text)
            .filter(|quantity| self.could_be_the_value(quantity, text))
            .filter_map(|quantity| self.quantities.convert(&quantity, None));
        let first = candidates.next()?;
        let (before, from_first) = text.split_at(first.span.start);
        let is_in_sentence = before.contains(char::is_alphanumeric);
        if first.unit.is_some() || !is_in_sentence {
            return Some(first);
        }
        // In a sentence, a number that has the right unit outranks an earlier one that has none.
        let line_end = before.len() + from_first.find('\n').unwrap_or(from_first.len());
        let mut on_same_line = candidates.take_while(|other| other.span.start < line_end);
        Some(
            on_same_line
                .find(|other| other.unit.is_some())
                .unwrap_or(first),
        )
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
            return !rest_of_element.is_match(after);
        }
        let is_condition = self.property.label != "pH" && ph_condition.is_match(before);
        !is_condition
            && !numbered_label.is_match(before)
            && !self.is_list_marker(quantity, before, after)
            && !self.counts_something_else(after)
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
        let next_word = static_regex!(r"^ \p{L}[\w-]*");
        let next_four_words = static_regex!(r"^(?: [\w-]+){1,4}");
        // A word that goes on with the sentence, or starts a new one.
        let linking_word = static_regex!(
            r"(?x)
              ^(?i:at|in|and|or|for|which|is|as|with|when|on|by|so|but)$
            | ^(?i:because|based|according|since|units?)$
            | ^[A-Z]"
        );
        // `OH`, or `H-bond`
        let chemical_symbol = static_regex!(r"^[A-Z]{1,2}(?:-|$)");

        let Some(word) = next_word
            .find(after)
            .map(|found| found.as_str().trim_start())
        else {
            return false;
        };
        if linking_word.is_match(word) && !chemical_symbol.is_match(word) {
            return false;
        }
        let names_asked_count = |words: regex::Match| {
            words
                .as_str()
                .to_lowercase()
                .contains(&self.counted_thing())
        };
        !(self.property.count && next_four_words.find(after).is_some_and(names_asked_count))
    }

    /// The stem of what the property counts: "donor", for "Hydrogen Bond Donor Count".
    fn counted_thing(&self) -> String {
        let label = self.property.label.to_lowercase();
        let mut words = label.split_whitespace();
        let last_noun = words.rfind(|word| !["count", "number"].contains(word));
        last_noun.unwrap_or_default().chars().take(8).collect()
    }
}

/// The centre on a log scale: 316.228, for 100 to 1000. A range that reaches zero has none.
fn geometric_centre(range: Interval) -> Option<f64> {
    let centre = range.low.sqrt() * range.high.sqrt();
    (range.low > 0.0).then(|| round_significant(centre, 6))
}

/// The ring closures of a SMILES would be read as numbers.
fn hide_smiles(text: &str) -> String {
    let smiles = static_regex!(r"^[\[A-Za-z][-BCNOPSFIHbcnopslri0-9\[\]()=#@+/\\%.,]+$");
    let mut hidden = String::with_capacity(text.len());
    for word_and_space in text.split_inclusive(char::is_whitespace) {
        let word = word_and_space.trim_end();
        let atom_count = word.matches(['C', 'c', 'N', 'O']).count();
        let is_smiles = atom_count >= 2 && smiles.is_match(word);
        hidden.push_str(if is_smiles { "…" } else { word });
        hidden.push_str(&word_and_space[word.len()..]);
    }
    hidden
}

fn count_words_as_digits(text: &str) -> String {
    // "No, it has two" does not start with a count, so that "No," is matched whole and left alone.
    let word = static_regex!(r"(?i)\bno[,.]|[\w-]+");
    let as_digits = |found: &Captures| {
        let count = match found[0].to_lowercase().as_str() {
            "no" | "none" => Some(0),
            other => COUNT_WORDS
                .iter()
                .position(|&count_word| count_word == other),
        };
        count.map_or_else(|| found[0].to_string(), |count| count.to_string())
    };
    word.replace_all(text, as_digits).into_owned()
}

/// Whether more tokens could have changed the quantity: its digits, exponent, range or unit.
fn could_continue(quantity: &Quantity, text_after: &str) -> bool {
    // The end of `100 °C to`, or of `1 g/`
    let open_range_or_unit = static_regex!(r"^ ?(?:[-/]|to?) ?-?$");
    let open_number = static_regex!(
        r"(?x)^(?:
            [.,]                        # 18.
          | [-+eE\ ±~^(]*               # 1.2e-
          | \s?[xX×*]\ ?1?0?[-+^(]*     # 1.2 × 10^
          | \ ?(?:to|and)\ -?           # 78 to
          | \ ?[\w°/]*                  # 212 deg
        )$"
    );
    let has_whole_unit = quantity.unit.is_some() && !quantity.has_dimension(Dimension::Angle);
    let unfinished = if has_whole_unit {
        open_range_or_unit
    } else {
        open_number
    };
    unfinished.is_match(text_after)
}
