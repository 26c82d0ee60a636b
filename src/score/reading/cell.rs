//! A cell of a table of predictions. `#DIV/0!` and "timeout after 30 s" hold digits, and no value.

use super::{Answer, AnswerReader, Located, Unanswered};
use crate::chemistry::quantity::Quantity;
use crate::chemistry::value::Value;

/// What may stand before a value.
const SIGNS: [char; 9] = ['=', '~', '≈', '<', '>', '≤', '≥', '\'', ' '];

impl AnswerReader<'_> {
    /// A cell may also hold a whole reply, if that marks its answer.
    pub(super) fn read_cell(&self, cell: &str) -> Located {
        // Nearly every cell is a plain number, and a table can have millions.
        if let (true, Some(quantity)) = (
            self.property.is_regression(),
            Quantity::of_plain_number(cell),
        ) {
            return Located {
                answer: self.answer_of(&quantity),
                position: 0,
            };
        }
        let text = self.plain(cell).text;
        // That is how rows that disagree are joined.
        let readings: Vec<_> = text
            .split(" or ")
            .map(|text| self.whole_value(text.trim()))
            .collect();
        let value = |reading: &Result<Answer, _>| reading.clone().map(|answer| answer.value);
        let answer = match &readings[..] {
            [first, others @ ..] if others.iter().all(|other| value(other) == value(first)) => {
                first.clone()
            }
            _ => Err(Unanswered::Ambiguous),
        };
        let marked = answer.is_err().then(|| self.marked_answer(cell));
        marked.flatten().unwrap_or(Located {
            answer,
            position: 0,
        })
    }

    fn whole_value(&self, text: &str) -> Result<Answer, Unanswered> {
        if !self.property.is_regression() {
            if let Some(class) = self.vocabulary.class_named(text.trim_end_matches('.')) {
                return Ok(Value::Class(class.into()).into());
            }
            let number = self.whole_number(text)?.value.number();
            let class = number.and_then(|number| self.property.class_of_number(number));
            return class.map(Answer::from).ok_or(Unanswered::NoValue);
        }
        self.whole_number(text)
    }

    fn whole_number(&self, text: &str) -> Result<Answer, Unanswered> {
        let quantity = self.quantities.scan(text).next();
        let is_first = |span_start| text[..span_start].trim_start_matches(SIGNS).is_empty();
        let quantity = quantity.filter(|quantity| is_first(quantity.span.start));
        let quantity = quantity.ok_or(Unanswered::NoValue)?;
        match text[quantity.span.end..].trim() {
            "" | "." => self.answer_of(&quantity),
            // A column of units gave it, and it may say anything, such as "log units".
            unit if unit.starts_with('[') && unit.ends_with(']') => match self.property.unit {
                None => self.answer_of(&quantity),
                Some(_) => Err(Unanswered::WrongUnit),
            },
            _ => Err(Unanswered::NoValue),
        }
    }
}
