//! Picks the class that an answer chooses.

use super::{Answer, AnswerReader, Passage};
use crate::chemistry::classes::Mention;
use crate::chemistry::value::Value;
use crate::support::static_regex;

impl AnswerReader<'_> {
    /// The first class that is named.
    pub(super) fn read_class(&self, passage: Passage) -> Option<Answer> {
        let mentions = self.vocabulary.mentions(passage.text);
        if let [first, second, ..] = mentions[..]
            && self.are_alternatives(first, second, passage.text)
        {
            return None;
        }
        let first = mentions.first()?;
        let text_after = &passage.text[first.end..];
        // A word that the token limit ended may be the start of another: `color` of `colorless`.
        if passage.is_cut_off && text_after.is_empty() {
            return None;
        }
        Some(Answer {
            text_after: text_after.into(),
            ..Value::Class(first.class.into()).into()
        })
    }

    /// "pH 3.5" stands for "acidic".
    pub(super) fn read_number_as_class(&self, passage: Passage) -> Option<Answer> {
        let answer = self.read_number(passage)?;
        let value = self.property.class_of_number(answer.value.number()?)?;
        Some(Answer {
            value,
            range: None,
            ..answer
        })
    }

    /// `gas, liquid or solid` repeats the options, and chooses none.
    fn are_alternatives(&self, first: Mention, second: Mention, text: &str) -> bool {
        let comma_or_or = static_regex!(r"^ ?(?:[,/]|,? or) ?");
        let after_first = &text[first.end..second.end];
        let Some(link) = comma_or_or.find(after_first) else {
            return false;
        };
        first.class != second.class
            && self
                .vocabulary
                .class_named(&after_first[link.end()..])
                .is_some()
    }
}
