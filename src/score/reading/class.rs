//! Finds the classes that a text names.

use super::{Answer, AnswerReader, Candidate};
use crate::chemistry::classes::Mention;
use crate::chemistry::value::Value;

impl AnswerReader<'_> {
    pub(super) fn class_candidates(&self, text: &str) -> Vec<Candidate> {
        let candidate = |Mention { class, start, end }| Candidate {
            span: start..end,
            answer: Ok(Value::Class(class.into()).into()),
            has_unit: false,
        };
        self.vocabulary
            .mentions(text)
            .into_iter()
            .map(candidate)
            .collect()
    }

    /// "pH 3.5" stands for "acidic".
    pub(super) fn numbers_as_classes(&self, text: &str) -> Vec<Candidate> {
        let mut candidates = self.number_candidates(text);
        for answer in candidates
            .iter_mut()
            .flat_map(|candidate| &mut candidate.answer)
        {
            let number = answer.value.number();
            if let Some(class) = number.and_then(|number| self.property.class_of_number(number)) {
                *answer = Answer::from(class);
            }
        }
        candidates
    }
}
