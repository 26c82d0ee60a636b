//! A completion's text without its markup, and the way back to the original.

use super::{AnswerReader, Candidate, Located};
use crate::chemistry::quantity::normalise;
use crate::support::static_regex;
use regex::Captures;

const COUNT_WORDS: [&str; 13] = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve",
];

pub(super) struct Plain<'t> {
    original: &'t str,
    pub text: String,
}

impl AnswerReader<'_> {
    pub(super) fn plain<'t>(&self, original: &'t str) -> Plain<'t> {
        let mut text = hide_smiles(&normalise(&without_tags(original)));
        if self.property.count {
            text = count_words_as_digits(&text);
        }
        Plain { original, text }
    }
}

impl Plain<'_> {
    /// Takes a candidate as the answer.
    pub fn choose(&self, candidate: Candidate) -> Located {
        let first_word = static_regex!(r"[0-9]+(?:\.[0-9]+)?|\w+");
        let Candidate { span, answer, .. } = candidate;

        // Markup never changes digits or words, so the same occurrence is sought in the original.
        let word = first_word.find(&self.text[span.clone()]);
        let word = word.map_or("", |word| word.as_str());
        let later_occurrences = self.text[span.start..]
            .matches(word)
            .count()
            .saturating_sub(1);
        let found = self.original.rmatch_indices(word).nth(later_occurrences);
        Located {
            position: found.map_or(self.original.len(), |(position, _)| position),
            answer: answer.map(|mut answer| {
                answer.text_after = self.text[span.end..].into();
                answer
            }),
        }
    }
}

fn without_tags(text: &str) -> String {
    // [START_SMILES]C1CC1[END_SMILES], which may be unfinished.
    let tagged_sequence = static_regex!(r"\[START_\w+\].*?(?:\[END_\w+\]|$|\n)");
    // <b>, </NUMBER>, <|end|> or [/ANSWER]
    let tag = static_regex!(r"</?[A-Za-z][\w-]{0,30}>|<\|\w{1,30}\|>|(?i:\[/?answer\])");
    let stand_in = |found: &Captures| match &*found[0].to_lowercase() {
        "<sup>" => "^",
        // The 2 of H<sub>2</sub>O must stay inside its name.
        "</sup>" | "<sub>" | "</sub>" => "",
        _ => " ",
    };

    let text = tagged_sequence.replace_all(text, " … ");
    tag.replace_all(&text, stand_in).into_owned()
}

/// The ring closures of a SMILES would be read as numbers.
fn hide_smiles(text: &str) -> String {
    let smiles = static_regex!(r"^[\[A-Za-z][-BCNOPSFIHbcnopslri0-9\[\]()=#@+/\\%.,]+$");
    let mut hidden = String::with_capacity(text.len());
    for word_and_space in text.split_inclusive(char::is_whitespace) {
        let word = word_and_space.trim_end();
        let atom_count = word.matches(['C', 'c', 'N', 'O']).count();
        let without_stop = word.trim_end_matches(['.', ',']);
        if atom_count >= 2 && smiles.is_match(word) {
            hidden.push('…');
            hidden.push_str(&word_and_space[without_stop.len()..]);
        } else {
            hidden.push_str(word_and_space);
        }
    }
    hidden
}

fn count_words_as_digits(text: &str) -> String {
    // "No, it has two" and "this one" hold no count, so they are matched whole and left alone.
    let word =
        static_regex!(r"(?i)\bno[,.]|\b(?:this|that|which|each|any|no) one\b|\bone of\b|[\w-]+");
    let as_digits = |found: &Captures| {
        let count = match found[0].to_lowercase().as_str() {
            "no" | "none" => Some(0),
            other => COUNT_WORDS
                .iter()
                .position(|&count_word| count_word == other),
        };
        count.map_or_else(|| found[0].to_string(), |count| count.to_string())
    };
    word.replace_all(text, as_digits).into_owned()
}
