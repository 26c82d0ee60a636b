//! Chooses among the values of a reply that marks none as its answer.

use super::super::{Answer, AnswerReader, Candidate, Located, Unanswered};
use super::phrases::{after_inabilities, is_filler};
use super::role::ValueUse;
use super::statement::{Statement, agree, is_rounding_of};
use crate::support::static_regex;

impl AnswerReader<'_> {
    /// None if the reply states no value.
    pub(super) fn conclusion(&self, reply: &str) -> Option<Located> {
        let plain = self.plain(reply);
        let mut statements = self.statements(&plain.text);
        // After "I cannot", a value that nothing presents as the answer is some other molecule's.
        if after_inabilities(reply).next().is_some() {
            statements.retain(|statement| statement.role != ValueUse::Unknown);
        }
        let rules = [last_statement, only_value, closing_result, no_telling];
        let chosen = rules.into_iter().find_map(|rule| rule(&statements))?;
        Some(plain.choose(chosen))
    }

    /// A value that follows its mark at once is the answer, whatever comes after it.
    pub(super) fn read_marked_text(&self, text: &str) -> Located {
        // N/A, or unknown
        let gives_up = static_regex!(
            r"(?i)^\W*(?:n/?a\b|unknown|unable|cannot|not (?:available|known|possible))"
        );

        let mut plain = self.plain(text);
        plain.text = without_opening_brackets(&plain.text);
        let first_number = self.quantities.scan(&plain.text).next();
        // `4 peaks`. If the property has a unit, the word may be another one.
        if self.property.is_regression()
            && self.property.unit.is_none()
            && self.candidates(&plain.text).is_empty()
            && !plain.text.trim().contains(['=', '\n'])
            && let Some(first) = first_number
            && is_filler(&plain.text[..first.span.start])
        {
            plain.text.truncate(first.span.end);
        }
        let statements = self.statements(&plain.text);
        let opening = statements.first().filter(|first| first.opens_text);
        match opening {
            Some(opening) => Some(plain.choose(opening.candidate.clone())),
            None if gives_up.is_match(text) => None,
            None => self.conclusion(text),
        }
        .unwrap_or_else(|| Located::at_end(text, Unanswered::NoValue))
    }
}

/// `(B) since` and `(156 °C)` are answers, and no remarks.
fn without_opening_brackets(text: &str) -> String {
    match text.split_once('(') {
        Some((before, rest)) if is_filler(before) => {
            format!("{before} {}", rest.replacen(')', ",", 1))
        }
        _ => text.into(),
    }
}

/// The last value that is declared, or said of the asked molecule.
fn last_statement(statements: &[Statement]) -> Option<Candidate> {
    let mut chosen: Option<&Statement> = None;
    for statement in statements {
        let is_statement = matches!(statement.role, ValueUse::Declared | ValueUse::Described);
        if is_statement && chosen.is_none_or(|earlier| !only_comments_on(statement, earlier)) {
            chosen = Some(statement);
        }
    }
    let chosen = chosen?;
    // "Its boiling point is 117" may have been a step on the way to a later result.
    let last = statements.last()?;
    let is_overtaken = chosen.role == ValueUse::Described
        && !last.is_in_list
        && !is_rounding_of(&chosen.candidate, &last.candidate);
    match last.role {
        ValueUse::Concluded if is_overtaken => Some(last.candidate.clone()),
        ValueUse::Result if is_overtaken => no_telling(statements),
        _ => Some(chosen.candidate.clone()),
    }
}

/// A range around an answer, a bound on it, or its value in another unit does not replace it.
fn only_comments_on(later: &Statement, earlier: &Statement) -> bool {
    let Ok(Answer {
        value, range: None, ..
    }) = &earlier.candidate.answer
    else {
        return false;
    };
    match &later.candidate.answer {
        Ok(Answer {
            range: Some(range), ..
        }) => value
            .number()
            .is_some_and(|number| (range.low..=range.high).contains(&number)),
        Ok(answer) => {
            answer.converted_digit.is_some() && agree(&earlier.candidate, &later.candidate)
        }
        Err(Unanswered::Bound) => later.role == ValueUse::Described,
        Err(_) => false,
    }
}

/// All that the reply states is one value.
fn only_value(statements: &[Statement]) -> Option<Candidate> {
    let first = &statements.first()?.candidate;
    let all_agree = statements
        .iter()
        .all(|other| agree(first, &other.candidate));
    all_agree.then(|| first.clone())
}

/// The reply's working ends in a value.
fn closing_result(statements: &[Statement]) -> Option<Candidate> {
    let last = statements
        .last()
        .filter(|last| matches!(last.role, ValueUse::Concluded | ValueUse::Result))?;
    Some(last.candidate.clone())
}

fn no_telling(statements: &[Statement]) -> Option<Candidate> {
    Some(Candidate {
        answer: Err(Unanswered::Ambiguous),
        ..statements.last()?.candidate.clone()
    })
}
