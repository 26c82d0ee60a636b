//! A base model's answer is its first value. What follows is the next row or question.

use super::{AnswerReader, Candidate, Located, Unanswered};
use crate::support::static_regex;

impl AnswerReader<'_> {
    pub(super) fn read_continuation(&self, original: &str, is_cut_off: bool) -> Located {
        // A value in the next table row or the next question is about something else.
        let next_item = static_regex!(r"\n *(?:\||Question:|Q:|SMILES:)");

        let plain = self.plain(original);
        let own_length = next_item.find(&plain.text).map(|found| found.start());
        let text = &plain.text[..own_length.unwrap_or(plain.text.len())];
        let is_cut_off = is_cut_off && own_length.is_none();

        let candidates = self.candidates(text);
        let Some(mut first) = self.first_value(&candidates, text).cloned() else {
            let reason = match (candidates.is_empty(), is_cut_off) {
                (false, _) => Unanswered::WrongUnit,
                (true, true) => Unanswered::CutOff,
                (true, false) => Unanswered::NoValue,
            };
            return Located::at_end(original, reason);
        };
        if is_cut_off && could_continue(&first, text) {
            first.answer = Err(Unanswered::CutOff);
        } else if self.has_ambiguous_sign(&first, text) || self.lists_classes(&candidates, text) {
            first.answer = Err(Unanswered::Ambiguous);
        }
        plain.choose(first)
    }

    /// In a sentence, a number in the property's unit outranks an earlier one that has none. If the
    /// property has no unit, it is the other way round.
    fn first_value<'c>(&self, candidates: &'c [Candidate], text: &str) -> Option<&'c Candidate> {
        let mut usable = candidates
            .iter()
            .filter(|candidate| candidate.answer != Err(Unanswered::WrongUnit));
        let first = usable.next()?;
        let has_expected_form =
            |candidate: &&Candidate| candidate.has_unit == self.property.unit.is_some();
        let (before, from_first) = text.split_at(first.span.start);
        if has_expected_form(&first) || !before.contains(char::is_alphanumeric) {
            return Some(first);
        }
        let line_end = before.len() + from_first.find('\n').unwrap_or(from_first.len());
        let mut on_same_line = usable.take_while(|other| other.span.start < line_end);
        on_same_line.find(has_expected_form).or(Some(first))
    }

    /// `gas, liquid or solid` repeats the options, and chooses none.
    fn lists_classes(&self, candidates: &[Candidate], text: &str) -> bool {
        let comma_or_or = static_regex!(r"^ ?(?:[,/]|,? or) ?$");
        let [first, second, ..] = candidates else {
            return false;
        };
        !self.property.is_regression()
            && first.answer != second.answer
            && comma_or_or.is_match(&text[first.span.end..second.span.start])
    }
}

/// Whether more tokens could have changed it: its word, digits, exponent, range or unit.
fn could_continue(candidate: &Candidate, text: &str) -> bool {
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
    // `212 °` and `212 degrees` may go on to name a scale.
    let plain_degrees = static_regex!(r"(?i)(?:°|deg|degrees?)$");

    let written = &text[candidate.span.clone()];
    let after = &text[candidate.span.end..];
    if !written.contains(|character: char| character.is_ascii_digit()) {
        // `color` may be the start of `colorless`.
        after.is_empty()
    } else if candidate.has_unit && !plain_degrees.is_match(written) {
        open_range_or_unit.is_match(after)
    } else {
        open_number.is_match(after)
    }
}
