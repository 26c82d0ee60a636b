//! Reads the value out of what a model wrote.

mod class;
mod number;

use crate::cases::Property;
use crate::chemistry::classes::Vocabulary;
use crate::chemistry::quantity::{QuantityReader, normalise};
use crate::chemistry::value::Value;
use crate::completion::Finish;
use crate::support::static_regex;
use crate::support::stats::Interval;

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub value: Value,
    /// If the answer was a range, its value is the centre on the scoring scale.
    pub range: Option<Interval>,
    /// If it was given in another unit, the size of its last digit in the property's.
    pub converted_digit: Option<f64>,
    pub text_after: String,
}

impl From<Value> for Answer {
    fn from(value: Value) -> Self {
        Self {
            value,
            range: None,
            converted_digit: None,
            text_after: String::new(),
        }
    }
}

pub struct AnswerReader<'a> {
    property: &'a Property,
    quantities: QuantityReader,
    vocabulary: Vocabulary,
}

/// The part of a completion in which a value may stand.
#[derive(Clone, Copy)]
struct Passage<'a> {
    text: &'a str,
    /// The token limit ended it, so its last word may be unfinished.
    is_cut_off: bool,
}

impl<'a> AnswerReader<'a> {
    pub fn new(property: &'a Property, classes_in_data: &[String]) -> Self {
        Self {
            property,
            quantities: QuantityReader::new(property.unit.as_deref()),
            vocabulary: property.vocabulary(classes_in_data),
        }
    }

    pub fn read(&self, text: &str, finish: Finish) -> Option<Answer> {
        // [START_SMILES]C1CC1[END_SMILES], which may be unfinished.
        let tagged_sequence = static_regex!(r"\[START_\w+\].*?(?:\[END_\w+\]|$|\n)");
        // A value in the next table row or the next question is about something else.
        let next_item = static_regex!(r"\n *(?:\||Question:|Q:|SMILES:)");

        let after_reasoning = text.rsplit("</think>").next()?;
        let visible = after_reasoning.split("<think>").next()?;
        let ends_in_reasoning = visible.len() < after_reasoning.len();

        let text = normalise(&tagged_sequence.replace_all(visible, " … "));
        let own_length = next_item
            .find(&text)
            .map_or(text.len(), |found| found.start());
        let (own_text, later_items) = text.split_at(own_length);
        let passage = Passage {
            text: own_text,
            is_cut_off: finish == Finish::Length && later_items.is_empty() && !ends_in_reasoning,
        };

        let mut answer = if self.property.is_regression() {
            self.read_number(passage)?
        } else {
            self.read_class(passage)
                .or_else(|| self.read_number_as_class(passage))?
        };
        answer.text_after.push_str(later_items);
        Some(answer)
    }
}
