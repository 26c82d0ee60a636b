//! Reads the value out of what a model wrote. docs/answers.md states the same rules.

mod cell;
mod class;
mod continuation;
mod number;
mod plain;
mod reply;

use crate::cases::{AnswerFormat, Property};
use crate::chemistry::classes::Vocabulary;
use crate::chemistry::quantity::QuantityReader;
use crate::chemistry::value::Value;
use crate::completion::reasoning::{Reasoning, ReasoningMarks};
use crate::completion::{Completion, Finish};
use crate::support::stats::Interval;
use reply::PropertyName;
use std::ops::Range;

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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unanswered {
    CutOff,
    Refused,
    NoValue,
    Bound,
    Ambiguous,
    WrongUnit,
}

pub struct Reading {
    pub answer: Result<Answer, Unanswered>,
    /// Where the value stands in the completion's text. With no value, the end of the text.
    pub position: usize,
    /// The token limit came before the conclusion, and a higher one could reach it.
    pub needs_more_tokens: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TextKind {
    /// A base model goes on with the prompt. Its first value is its answer.
    Continuation,
    /// A chat model's answer is its conclusion.
    Reply,
    /// A table's cell is a value, and nothing else.
    Cell,
}

pub struct AnswerReader<'a> {
    property: &'a Property,
    name: PropertyName,
    quantities: QuantityReader,
    vocabulary: Vocabulary,
    pub reasoning_marks: Option<&'a ReasoningMarks>,
    pub own_format: Option<&'a AnswerFormat>,
}

/// Something that has the form of an answer, at its place in a plain text.
#[derive(Clone)]
struct Candidate {
    span: Range<usize>,
    answer: Result<Answer, Unanswered>,
    has_unit: bool,
}

/// What was read from a piece of a completion, and where in that piece.
struct Located {
    answer: Result<Answer, Unanswered>,
    position: usize,
}

impl Located {
    fn at_end(text: &str, reason: Unanswered) -> Self {
        Self {
            answer: Err(reason),
            position: text.len(),
        }
    }

    /// The same, in the text of which its piece begins at `start`.
    fn moved_by(self, start: usize) -> Self {
        Self {
            position: start + self.position,
            ..self
        }
    }
}

impl<'a> AnswerReader<'a> {
    pub fn new(property: &'a Property, classes_in_data: &[String]) -> Self {
        Self {
            property,
            name: PropertyName::of(property),
            quantities: QuantityReader::new(property.unit.as_deref()),
            vocabulary: class::vocabulary_of(property, classes_in_data),
            reasoning_marks: None,
            own_format: None,
        }
    }

    pub fn read(&self, completion: &Completion, kind: TextKind) -> Reading {
        let Completion { text, finish, .. } = completion;
        let spoken = Reasoning::new(self.reasoning_marks).spoken(text);
        let part = spoken.parts.last().cloned().unwrap_or_default();
        // What follows finished reasoning is a reply, whichever way the model was asked.
        let has_reasoned = completion.reasoning.is_some()
            || (spoken.has_reasoning && (part.is_empty() || !spoken.ends_in_reasoning));
        let is_reply = kind == TextKind::Reply || has_reasoned || self.own_format.is_some();

        let located = if *finish == Finish::Refused {
            Located::at_end(text, Unanswered::Refused)
        } else if kind == TextKind::Cell && !is_reply {
            self.read_cell(text)
        } else if is_reply && finish.is_cut_off() {
            Located::at_end(text, Unanswered::CutOff)
        } else if is_reply {
            self.read_reply(&text[part.clone()]).moved_by(part.start)
        } else {
            let is_cut_off = finish.is_cut_off() && !spoken.ends_in_reasoning;
            self.read_continuation(&text[part.clone()], is_cut_off)
                .moved_by(part.start)
        };
        Reading {
            answer: located.answer,
            position: located.position,
            needs_more_tokens: is_reply && *finish == Finish::Length,
        }
    }

    /// In order. A number stands for a class only in a text that names none.
    fn candidates(&self, plain: &str) -> Vec<Candidate> {
        if self.property.is_regression() {
            return self.number_candidates(plain);
        }
        let named = self.class_candidates(plain);
        if named.is_empty() && !self.property.class_limits.is_empty() {
            return self.numbers_as_classes(plain);
        }
        named
    }
}
