//! Picks the asked quantity from among the numbers in an answer.

use super::Answer;
use crate::cases::Property;
use crate::chemistry::quantity::{Quantity, Reader, pattern, tail};
use crate::chemistry::value::Value;
use regex::Captures;

const COUNTS: [&str; 13] = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve",
];

pub fn read(text: &str, cut: bool, property: &Property, reader: &Reader) -> Option<Answer> {
    let text = &hide_smiles(text);
    let text = &if property.count {
        spell_in_digits(text)
    } else {
        text.clone()
    };
    let candidates: Vec<_> = reader
        .scan(text)
        .iter()
        .filter(|found| is_a_value(found, text, property))
        .filter_map(|found| reader.convert(found, None))
        .collect();
    let first = candidates.first()?;
    // In a sentence, a number that has the right unit outranks an earlier one that has none.
    let opens = !text[..first.span.start].contains(char::is_alphanumeric);
    let same_line = |other: &&Quantity| !text[first.span.start..other.span.start].contains('\n');
    let with_unit = candidates
        .iter()
        .take_while(same_line)
        .find(|one| !opens && one.unit.is_some());
    let chosen = with_unit.unwrap_or(first);

    let rest = &text[chosen.span.end..];
    // `- 5` at the very start may be a list item or a negative number.
    let sign_is_open = text[..chosen.span.start].trim_start_matches(' ') == "- "
        && property.possible.hold(-chosen.low);
    if chosen.is_bound || sign_is_open || (cut && may_go_on(chosen, rest)) {
        return None;
    }
    let signed = |value: f64| {
        if property.magnitude {
            value.abs()
        } else {
            value
        }
    };
    let ends = [signed(chosen.low), signed(chosen.high)];
    let range = (ends[0] != ends[1]).then(|| [ends[0].min(ends[1]), ends[0].max(ends[1])]);
    Some(Answer {
        value: Value::Number(signed(chosen.middle())),
        range,
        rest: rest.to_string(),
    })
}

fn hide_smiles(text: &str) -> String {
    let hide = |word: &Captures| {
        let atoms = word[0].matches(['C', 'c', 'N', 'O']).count();
        let is_smiles = atoms >= 2
            && pattern!(r"^[\[A-Za-z][-BCNOPSFIHbcnopslri0-9\[\]()=#@+/\\%.,]+$")
                .is_match(&word[0]);
        if is_smiles {
            "…".to_string()
        } else {
            word[0].to_string()
        }
    };
    pattern!(r"\S+").replace_all(text, hide).into_owned()
}

fn spell_in_digits(text: &str) -> String {
    let digits = |word: &Captures| {
        let lower = word[0].to_lowercase();
        let count = COUNTS
            .iter()
            .position(|count| *count == lower)
            .or(["no", "none"].contains(&&*lower).then_some(0));
        // "No, it has two" starts with a word, not a count.
        count.map_or_else(|| word[0].to_string(), |count| count.to_string())
    };
    pattern!(r"(?i)\bno[,.]|[\w-]+")
        .replace_all(text, digits)
        .into_owned()
}

/// Not a list marker, a label's number, a condition, or a count of something else.
fn is_a_value(found: &Quantity, text: &str, property: &Property) -> bool {
    let (before, after) = (tail(&text[..found.span.start]), &text[found.span.end..]);
    if found.unit.is_some() {
        // C, F and K are elements as well as units.
        return !pattern!(r"^(?: atoms?\b|[-=][A-Z])").is_match(after);
    }
    let is_marker = pattern!(r"^[.)] +\S").is_match(after)
        && (before.trim_end_matches(' ').ends_with('\n')
            || (before.trim().is_empty() && found.low == 1.0 && !property.count));
    let is_labelled = pattern!(
        r"(?i)\b(?:step|figure|fig\.|table|example|question|compound|cid|chapter|group|position|option) $"
    );
    let is_condition = property.label != "pH" && pattern!(r"\bpH(?: of| ?=)? ?$").is_match(before);
    if is_marker || is_labelled.is_match(before) || is_condition {
        return false;
    }
    let Some(words) = pattern!(r"^ (\p{L}[\w-]*)(?: [\w-]+){0,3}").captures(after) else {
        return true;
    };
    let links = pattern!(
        r"^(?i:at|in|and|or|for|which|is|as|with|when|because|based|according|on|by|so|but|since|units?)$|^[A-Z]"
    );
    let subject = property
        .label
        .split_whitespace()
        .rev()
        .find(|word| !["count", "number"].contains(&&*word.to_lowercase()));
    let stem: String = subject
        .unwrap_or_default()
        .to_lowercase()
        .chars()
        .take(8)
        .collect();
    let names_subject = property.count && words[0].to_lowercase().contains(&stem);
    let is_abbreviation = pattern!(r"^[A-Z]{1,2}(?:-|$)").is_match(&words[1]);
    names_subject || (links.is_match(&words[1]) && !is_abbreviation)
}

/// Whether more tokens could have changed the quantity: its digits, exponent, range or unit.
fn may_go_on(found: &Quantity, rest: &str) -> bool {
    let has_whole_unit =
        found.unit.is_some() && !found.has(crate::chemistry::quantity::units::Dimension::Angle);
    if has_whole_unit {
        pattern!(r"^ ?(?:[-/]|to?) ?-?$").is_match(rest)
    } else {
        pattern!(r"^(?:[.,]|[-+eE ±~^(]*|\s?[xX×*] ?1?0?[-+^(]*| ?(?:to|and) -?| ?[\w°/]*)$")
            .is_match(rest)
    }
}
