//! Finds the names of classes in text, in any case, singular or plural, and never under a negation
//! or a doubt.

use crate::support::static_regex;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// These deny or doubt all the rest of their clause.
const DOUBTS: [&str; 15] = [
    "not",
    "never",
    "neither",
    "nor",
    "hardly",
    "cannot",
    "unlikely",
    "improbable",
    "doubt",
    "doubtful",
    "unclear",
    "whether",
    "if",
    "than",
    "instead",
];
/// These deny only the next few words: "with no polar group it is insoluble".
const NEGATIONS: [&str; 3] = ["no", "non", "without"];
const NEGATION_REACH: usize = 3;
/// These also cast doubt back, as in "a gas is unlikely".
const LATE_DOUBTS: [&str; 4] = ["unlikely", "improbable", "doubtful", "?"];
/// A clause is followed no further, which keeps the work linear.
const MAX_CLAUSE_WORDS: usize = 20;
const CONJUNCTIONS: [&str; 10] = [
    "but",
    "and",
    "so",
    "because",
    "since",
    "which",
    "therefore",
    "thus",
    "hence",
    "making",
];

/// The classes of one property, and the phrases that name them.
pub struct Vocabulary {
    classes: Vec<String>,
    /// Longest first, so that "slightly soluble" is found before "soluble".
    phrases: Vec<Phrase>,
}

struct Phrase {
    words: Vec<String>,
    class_index: usize,
}

/// A class that a text asserts.
#[derive(Clone, Copy)]
pub struct Mention<'a> {
    pub class: &'a str,
    /// Where its name stands in the text.
    pub start: usize,
    pub end: usize,
}

impl Vocabulary {
    pub fn new(classes: &[String], synonyms: &BTreeMap<String, Vec<String>>) -> Self {
        let mut phrases = Vec::new();
        for (class_index, class) in classes.iter().enumerate() {
            let other_names = synonyms.get(class).into_iter().flatten();
            for name in std::iter::once(class).chain(other_names) {
                phrases.push(Phrase {
                    words: word_stems(name),
                    class_index,
                });
            }
        }
        phrases.retain(|phrase| !phrase.words.is_empty());
        phrases.sort_by_key(|phrase| Reverse(phrase.words.len()));
        Self {
            classes: classes.to_vec(),
            phrases,
        }
    }

    /// Adds another name for a class, unless that already names one.
    pub fn add_name(&mut self, name: &str, class: &str) {
        let class_index = self
            .classes
            .iter()
            .position(|known| known.eq_ignore_ascii_case(class));
        if let (Some(class_index), None) = (class_index, self.class_named(name)) {
            let words = word_stems(name);
            let position = self
                .phrases
                .partition_point(|other| other.words.len() >= words.len());
            if !words.is_empty() {
                self.phrases.insert(position, Phrase { words, class_index });
            }
        }
    }

    /// The class that the whole text names.
    pub fn class_named(&self, text: &str) -> Option<&str> {
        if text.is_empty() {
            return None;
        }
        let lower_case = text.to_lowercase();
        if let Some(class) = self
            .classes
            .iter()
            .find(|class| class.to_lowercase() == lower_case)
        {
            return Some(class);
        }
        let words = word_stems(text);
        let phrase = self.phrases.iter().find(|phrase| phrase.words == words)?;
        Some(&self.classes[phrase.class_index])
    }

    /// Each class that the text asserts, in order.
    pub fn mentions(&self, text: &str) -> Vec<Mention<'_>> {
        let words = split_words(text);
        let mut mentions = Vec::new();
        let mut index = 0;
        while index < words.len() {
            let (before, rest) = words.split_at(index);
            let Some(phrase) = self.phrases.iter().find(|phrase| phrase.starts(rest)) else {
                index += 1;
                continue;
            };
            index += phrase.words.len();
            if let Some(class_index) = self.asserted(phrase, before, &words[index..]) {
                let class = &self.classes[class_index];
                let not = before.last().filter(|_| class_index != phrase.class_index);
                mentions.push(Mention {
                    class,
                    start: not.unwrap_or(&rest[0]).start,
                    end: words[index - 1].end,
                });
            }
        }
        mentions
    }

    /// The class that a phrase asserts among these words. Of two classes, "not" one is the other.
    fn asserted(&self, phrase: &Phrase, before: &[Word], after: &[Word]) -> Option<usize> {
        let mut lead = clause_of(before.iter().rev());
        let is_reversed = self.classes.len() == 2 && matches!(lead.first(), Some(&"not" | &"non"));
        if is_reversed {
            lead.remove(0);
        }
        let rest = clause_of(after.iter()).len();
        let is_among = |list: &[&str], stem: &str| list.contains(&stem);
        let is_doubted = lead.iter().any(|stem| is_among(&DOUBTS, stem))
            || lead
                .iter()
                .take(NEGATION_REACH)
                .any(|stem| is_among(&NEGATIONS, stem))
            || after
                .iter()
                .take(rest + 1)
                .any(|word| is_among(&LATE_DOUBTS, &word.stem));
        (!is_doubted).then_some(phrase.class_index ^ usize::from(is_reversed))
    }
}

impl Phrase {
    fn starts(&self, words: &[Word]) -> bool {
        let stems = words.iter().map(|word| &word.stem);
        stems.take(self.words.len()).eq(&self.words)
    }
}

/// The stems up to the first punctuation or conjunction.
fn clause_of<'a>(words: impl Iterator<Item = &'a Word>) -> Vec<&'a str> {
    let ends_clause = |found: &str| {
        !found.starts_with(char::is_alphanumeric)
            || CONJUNCTIONS.iter().any(|word| stem(word) == found)
    };
    let stems = words.take(MAX_CLAUSE_WORDS).map(|word| word.stem.as_str());
    stems.take_while(|stem| !ends_clause(stem)).collect()
}

/// A word or a punctuation mark.
struct Word {
    /// In lower case, and the same for the singular and the plural.
    stem: String,
    start: usize,
    end: usize,
}

fn split_words(text: &str) -> Vec<Word> {
    let word_pattern = static_regex!(
        r"(?x)
          \w+n['’]t                       # isn't
        | \B-?[0-9]+(?:\.[0-9]+)?\b       # -1
        | -{0,8}\w(?:[-\w]*\w)?[-+]*      # non-soluble, or CNS+
        | [^\w\s] | \n                    # punctuation
        "
    );
    let mut words = Vec::new();
    for found in word_pattern.find_iter(text) {
        let mut push = |stem| {
            words.push(Word {
                stem,
                start: found.start(),
                end: found.end(),
            })
        };
        let lower_case = found.as_str().to_lowercase();
        if lower_case.ends_with("n't") || lower_case.ends_with("n’t") {
            push("not".to_string());
        } else if lower_case.starts_with('-') || lower_case.ends_with('-') {
            // This is a sign, and part of a label. A hyphen inside a word joins two words.
            push(lower_case);
        } else {
            lower_case.split(['-', '_']).map(stem).for_each(push);
        }
    }
    words
}

fn word_stems(text: &str) -> Vec<String> {
    split_words(text)
        .into_iter()
        .map(|word| word.stem)
        .collect()
}

/// Not always a real word, but the same for a word and its plural: "gas" and "gases" give "ga".
fn stem(word: &str) -> String {
    let mut stem = word.to_string();
    if word.len() < 3 {
        return stem;
    }
    for (ending, replacement) in [("ies", "y"), ("ses", "s"), ("se", "s"), ("s", "")] {
        if let Some(start) = stem.strip_suffix(ending) {
            stem = format!("{start}{replacement}");
        }
    }
    stem
}
