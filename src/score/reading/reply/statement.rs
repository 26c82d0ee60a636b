//! The values that a reply states, without its working.

use super::super::class::is_bare_label;
use super::super::{Answer, AnswerReader, Candidate, Unanswered};
use super::context;
use super::phrases::is_filler;
use super::role::{ValueUse, role_of, role_of_class};
use crate::chemistry::value::Value;
use crate::support::static_regex;

/// Two values that differ by no more than this share are one value, rounded or converted.
const ROUNDING_TOLERANCE: f64 = 0.01;

/// A candidate that is not mere working.
pub struct Statement {
    pub candidate: Candidate,
    pub role: ValueUse,
    /// Nothing but markup and hedges come before it.
    pub opens_text: bool,
    pub is_in_list: bool,
}

impl AnswerReader<'_> {
    pub(super) fn statements(&self, text: &str) -> Vec<Statement> {
        let candidates = self.candidates(text);
        let contexts = context::of_candidates(&candidates, text);
        let mut statements: Vec<Statement> = Vec::new();
        let mut previous = ValueUse::Unknown;
        for (index, (mut candidate, context)) in candidates.into_iter().zip(contexts).enumerate() {
            if let Some(last) = statements.last_mut()
                && are_alternatives(&last.candidate, &candidate, text)
            {
                if !agree(&last.candidate, &candidate) {
                    last.candidate.answer = Err(Unanswered::Ambiguous);
                }
                last.candidate.span.end = candidate.span.end;
                continue;
            }
            if self.has_ambiguous_sign(&candidate, text) {
                candidate.answer = Err(Unanswered::Ambiguous);
            }
            let name = &text[candidate.span.clone()];
            let role = match &candidate.answer {
                Ok(Answer {
                    value: Value::Class(_),
                    ..
                }) if !name.contains('.') => {
                    role_of_class(&context, is_bare_label(name), previous, &self.name)
                }
                _ => role_of(&context, previous, &self.name),
            };
            if !context.is_in_brackets {
                previous = role;
            }
            if role != ValueUse::Working {
                statements.push(Statement {
                    opens_text: index == 0 && is_filler(&text[..candidate.span.start]),
                    is_in_list: context.is_in_list,
                    candidate,
                    role,
                });
            }
        }
        self.drop_other_quantities(&mut statements);
        drop_bounds_on_the_way(&mut statements);
        statements
    }

    /// Beside a value in a fitting unit, one in a wrong unit or a stray number is something else.
    fn drop_other_quantities(&self, statements: &mut Vec<Statement>) {
        let fits = |statement: &Statement| {
            let candidate = &statement.candidate;
            candidate.answer != Err(Unanswered::WrongUnit)
                && (candidate.has_unit || self.property.unit.is_none())
        };
        let has_fitting = statements.iter().any(fits);
        statements.retain(|statement| {
            let is_stray = statement.role == ValueUse::Unknown
                || statement.candidate.answer == Err(Unanswered::WrongUnit);
            let is_claimed = statement.role == ValueUse::Declared || statement.opens_text;
            !has_fitting || fits(statement) || is_claimed || !is_stray
        });
    }
}

/// "It must be above 100 °C" is a step, if a value comes after it.
fn drop_bounds_on_the_way(statements: &mut Vec<Statement>) {
    let is_step = |statement: &Statement| {
        statement.candidate.answer == Err(Unanswered::Bound) && !statement.opens_text
    };
    if let Some(last_value) = statements
        .iter()
        .rposition(|statement| statement.candidate.answer.is_ok())
    {
        statements
            .extract_if(..last_value, |statement| is_step(statement))
            .for_each(drop);
    }
}

/// `78 or 80`, or `gas, liquid`.
fn are_alternatives(first: &Candidate, second: &Candidate, text: &str) -> bool {
    let or = static_regex!(
        r"^\)?(?:,? (?:or|and)(?: about| approximately| maybe| perhaps)? | ?[,/] ?)\(?$"
    );
    let link = &text[first.span.end..second.span.start];
    link.len() < 30 && or.is_match(link)
}

/// Whether they are the same, or the same in two units.
pub fn agree(first: &Candidate, second: &Candidate) -> bool {
    let (Ok(first), Ok(second)) = (&first.answer, &second.answer) else {
        return first.answer == second.answer || second.answer == Err(Unanswered::WrongUnit);
    };
    let is_converted = first.converted_digit.or(second.converted_digit);
    match (
        first.value.number().zip(second.value.number()),
        is_converted,
    ) {
        (Some((first, second)), Some(digit)) => {
            (first - second).abs() <= digit.abs().max(ROUNDING_TOLERANCE * first.abs())
        }
        _ => first.value == second.value,
    }
}

pub fn is_rounding_of(first: &Candidate, second: &Candidate) -> bool {
    let number = |candidate: &Candidate| candidate.answer.as_ref().ok()?.value.number();
    let is_near =
        |(first, second): (f64, f64)| (first - second).abs() <= ROUNDING_TOLERANCE * first.abs();
    agree(first, second) || number(first).zip(number(second)).is_some_and(is_near)
}
