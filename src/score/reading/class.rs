//! Finds the classes that a text gives. A class's name is often an ordinary word too, so where it
//! stands decides.

use super::{Answer, AnswerReader, Candidate};
use crate::cases::Property;
use crate::chemistry::classes::{Mention, Vocabulary};
use crate::chemistry::quantity::lead_in;
use crate::chemistry::value::Value;

/// Ways to say each side of a yes-or-no task.
const YES: [&str; 3] = ["yes", "true", "1"];
const NO: [&str; 3] = ["no", "false", "0"];
/// Words after which a bare label is a choice: "the answer is B".
#[rustfmt::skip]
const CHOOSING_WORDS: [&str; 18] = [
    "is", "be", "answer", "option", "choice", "class", "category", "say", "choose", "select",
    "probably", "likely", "so", "therefore", "thus", "hence", "or", "and",
];
/// Words with which a sentence goes on after a bare label: "B because it is flat".
const REASON_WORDS: [&str; 8] = ["because", "since", "as", "given", "due", "is", "or", "and"];

/// The property's own names for its classes, and then its data's labels and the words for truth.
pub(super) fn vocabulary_of(property: &Property, classes_in_data: &[String]) -> Vocabulary {
    let mut vocabulary = property.vocabulary(classes_in_data);
    // Where a number can stand for a class by its size, it is no label.
    if !property.class_limits.is_empty() {
        return vocabulary;
    }
    for (label, class) in &property.labels {
        vocabulary.add_name(label, class);
    }
    let class_of = |words: [&str; 3]| {
        let class = words.iter().find_map(|word| vocabulary.class_named(word));
        class.map(String::from)
    };
    // `1` alone may be the second of several classes, or the worse of two.
    let is_yes_or_no = |class: &&String| YES.contains(&&*class.to_lowercase());
    let (yes, no) = (class_of(YES), class_of(NO));
    if let (Some(yes), Some(no), None) = (
        yes.as_ref().filter(is_yes_or_no),
        no,
        vocabulary.class_named("2"),
    ) {
        YES.iter().for_each(|word| vocabulary.add_name(word, yes));
        NO.iter().for_each(|word| vocabulary.add_name(word, &no));
    }
    vocabulary
}

impl AnswerReader<'_> {
    pub(super) fn class_candidates(&self, text: &str) -> Vec<Candidate> {
        let mut mentions = self.vocabulary.mentions(text);
        mentions.retain(|mention| {
            let name = &text[mention.start..mention.end];
            if is_bare_label(name) {
                return stands_apart(name, lead_in(&text[..mention.start]), &text[mention.end..]);
            }
            // The 1 of `HIV-1`.
            !name.split('-').any(is_bare_label) || self.vocabulary.class_named(name).is_some()
        });
        let candidate = |Mention { class, start, end }| Candidate {
            span: start..end,
            answer: Ok(Value::Class(class.into()).into()),
            has_unit: false,
        };
        mentions.into_iter().map(candidate).collect()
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

/// A name that says nothing by itself, and that most texts hold: "no", "a" or "1".
pub(super) fn is_bare_label(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_letter = name.len() == 1 && name.starts_with(char::is_alphabetic);
    is_letter || name.parse::<i32>().is_ok() || YES.contains(&&*name) || NO.contains(&&*name)
}

/// Whether a bare label is a clause of its own, or is named as a choice.
fn stands_apart(name: &str, before: &str, after: &str) -> bool {
    let is_space = |character| matches!(character, ' ' | '*' | '_');
    let is_hyphenated = before.ends_with('-');
    let before = before.trim_end_matches(is_space);
    let last_word = before.rsplit(|last: char| !last.is_alphanumeric()).next();
    let last_word = last_word.unwrap_or_default().to_lowercase();
    let opens = last_word.is_empty() && !is_hyphenated || CHOOSING_WORDS.contains(&&*last_word);

    let rest = after.trim_start_matches(is_space);
    let next_word = rest.split(|next: char| !next.is_alphanumeric()).next();
    let next_word = next_word.unwrap_or_default();
    // `1. First`, `1.5` and `C-H` go on.
    let is_number = name.starts_with(|first: char| first.is_ascii_digit());
    let has_item = after.strip_prefix(['.', ')']).is_some_and(|item| {
        item.trim_start_matches(' ')
            .starts_with(|first| first != '\n')
    });
    let is_list_marker = is_number && has_item && (before.is_empty() || before.ends_with('\n'));
    let is_joined = after.starts_with(['-', '=', '\'', '’', '%']);
    let closes = (next_word.is_empty() || REASON_WORDS.contains(&next_word))
        && !is_joined
        && !is_list_marker;
    opens && closes
}
