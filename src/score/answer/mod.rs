//! Reads the value out of what a model wrote.

mod class;
mod number;

pub use class::Vocabulary;

use crate::cases::{Kind, Property};
use crate::chemistry::quantity::{Reader, normalise, pattern};
use crate::chemistry::value::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub value: Value,
    /// The two ends, if the answer was a range. Its value is then their middle.
    pub range: Option<[f64; 2]>,
    /// The text after the value.
    pub rest: String,
}

pub struct AnswerReader<'a> {
    property: &'a Property,
    quantities: Reader,
    vocabulary: Vocabulary,
}

impl<'a> AnswerReader<'a> {
    pub fn new(property: &'a Property, classes: &[String]) -> Self {
        let classes = if property.classes.is_empty() {
            classes
        } else {
            &property.classes
        };
        Self {
            property,
            quantities: Reader::new(property.unit.as_deref()),
            vocabulary: Vocabulary::new(classes, property),
        }
    }

    /// `cut` says that the token limit ended the text.
    pub fn read(&self, text: &str, cut: bool) -> Option<Answer> {
        let text = text.rsplit("</think>").next()?;
        let (text, thinks) = text
            .split_once("<think>")
            .map_or((text, false), |(said, _)| (said, true));
        let text = pattern!(r"\[START_\w+\].*?(?:\[END_\w+\]|$|\n)").replace_all(text, " … ");
        let text = normalise(&text);
        // A value in the next row or the next question is about something else.
        let moves_on = pattern!(r"\n *(?:\||Question:|Q:|SMILES:)").find(&text);
        let (own, later) = text.split_at(moves_on.map_or(text.len(), |found| found.start()));
        let cut = cut && later.is_empty() && !thinks;
        let number = || number::read(own, cut, self.property, &self.quantities);
        let mut answer = match self.property.kind {
            Kind::Regression => number()?,
            Kind::Classification => self.vocabulary.first(own, cut).or_else(|| {
                let answer = number()?;
                Some(Answer {
                    value: self.vocabulary.of_number(answer.value.number()?)?,
                    range: None,
                    ..answer
                })
            })?,
        };
        answer.rest.push_str(later);
        Some(answer)
    }
}
