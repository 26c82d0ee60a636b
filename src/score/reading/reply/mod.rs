//! A chat model's answer is its conclusion, wherever that stands.
//!
//! A `marked` answer decides. Without one, each value gets a `role` from its `context`: the signs
//! of `working` rule it out, and `claims` make it a `statement`. `conclusion` chooses among those.

mod claims;
mod conclusion;
mod context;
mod json;
mod marked;
mod name;
mod phrases;
mod role;
mod statement;
mod working;

pub(super) use name::PropertyName;
pub(super) use phrases::first_words;

use super::{AnswerReader, Located, Unanswered};

impl AnswerReader<'_> {
    pub(super) fn read_reply(&self, reply: &str) -> Located {
        let rules = [Self::in_own_format, Self::marked_answer, Self::conclusion];
        let located = rules.into_iter().find_map(|rule| rule(self, reply));
        located.unwrap_or_else(|| Located::at_end(reply, reason_for_no_value(reply)))
    }
}

fn reason_for_no_value(reply: &str) -> Unanswered {
    let is_help = |rest: &str| {
        [" help", " assist", " comply"]
            .iter()
            .any(|verb| rest.starts_with(verb))
    };
    if phrases::after_inabilities(reply).any(is_help) {
        Unanswered::Refused
    } else {
        Unanswered::NoValue
    }
}
