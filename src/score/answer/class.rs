//! Finds class names in text, whatever their case or number, and never under a negation.

use super::Answer;
use crate::cases::Property;
use crate::chemistry::quantity::pattern;
use crate::chemistry::value::Value;

const NEGATIONS: [&str; 9] = [
    "not", "no", "non", "never", "neither", "nor", "without", "hardly", "cannot",
];
/// How many words back a negation reaches, within its clause.
const NEGATION_REACH: usize = 3;

pub struct Vocabulary {
    classes: Vec<String>,
    /// Each phrase's words, and the index of its class.
    phrases: Vec<(Vec<String>, usize)>,
    limits: Vec<f64>,
}

/// The words and punctuation marks of a text, each with where it ends.
fn words(text: &str) -> Vec<(String, usize)> {
    // A sign is part of a label such as `CNS+` or `-1`, but a hyphen joins two words.
    let found =
        pattern!(r"\w+n['’]t|\B-?[0-9]+(?:\.[0-9]+)?\b|[-\w]*\w[-+]*|[^\w\s]").find_iter(text);
    let mut words = Vec::new();
    for word in found {
        let lower = word.as_str().to_lowercase();
        if lower.ends_with("n't") || lower.ends_with("n’t") {
            words.push(("not".to_string(), word.end()));
        } else if lower.starts_with('-') || lower.ends_with('-') {
            words.push((lower, word.end()));
        } else {
            words.extend(
                lower
                    .split(['-', '_'])
                    .map(|part| (singular(part), word.end())),
            );
        }
    }
    words
}

/// Not always a real word, but the same for a word and its plural.
fn singular(word: &str) -> String {
    if word.len() < 3 {
        return word.to_string();
    }
    let word = word
        .strip_suffix("ies")
        .map_or_else(|| word.to_string(), |stem| format!("{stem}y"));
    let word = word
        .strip_suffix("ses")
        .map_or(word.clone(), |stem| format!("{stem}s"));
    let word = word
        .strip_suffix("se")
        .map_or(word.clone(), |stem| format!("{stem}s"));
    word.strip_suffix('s').unwrap_or(&word).to_string()
}

fn bare_words(text: &str) -> Vec<String> {
    words(text).into_iter().map(|(word, _)| word).collect()
}

impl Vocabulary {
    pub fn new(classes: &[String], property: &Property) -> Self {
        let phrases = classes.iter().enumerate().flat_map(|(index, class)| {
            let synonyms = property.synonyms.get(class).into_iter().flatten();
            [class]
                .into_iter()
                .chain(synonyms)
                .map(move |phrase| (bare_words(phrase), index))
        });
        let mut phrases: Vec<_> = phrases.filter(|(words, _)| !words.is_empty()).collect();
        phrases.sort_by_key(|(words, _)| std::cmp::Reverse(words.len()));
        Self {
            classes: classes.to_vec(),
            phrases,
            limits: property.class_limits.clone(),
        }
    }

    /// The class that the whole text names.
    pub fn exactly(&self, text: &str) -> Option<&str> {
        let (lower, words) = (text.to_lowercase(), bare_words(text));
        let by_name = self
            .classes
            .iter()
            .position(|class| !lower.is_empty() && class.to_lowercase() == lower);
        let by_phrase = || {
            self.phrases
                .iter()
                .find(|(phrase, _)| *phrase == words)
                .map(|&(_, class)| class)
        };
        by_name
            .or_else(by_phrase)
            .map(|class| &*self.classes[class])
    }

    /// Each class that the text asserts, with where its name ends.
    pub fn mentions(&self, text: &str) -> Vec<(&str, usize)> {
        let (words, mut found, mut at) = (words(text), Vec::new(), 0);
        while at < words.len() {
            let starts_here = |phrase: &[String]| {
                words[at..]
                    .iter()
                    .map(|(word, _)| word)
                    .take(phrase.len())
                    .eq(phrase)
            };
            let Some((phrase, class)) = self.phrases.iter().find(|(phrase, _)| starts_here(phrase))
            else {
                at += 1;
                continue;
            };
            let earlier = words[..at]
                .iter()
                .rev()
                .map(|(word, _)| word.as_str())
                .take(NEGATION_REACH);
            let mut clause = earlier
                .take_while(|word| word.starts_with(char::is_alphanumeric) && *word != "but");
            if !clause.any(|word| NEGATIONS.contains(&word)) {
                found.push((&*self.classes[*class], words[at + phrase.len() - 1].1));
            }
            at += phrase.len();
        }
        found
    }

    pub(super) fn first(&self, text: &str, cut: bool) -> Option<Answer> {
        let mentions = self.mentions(text);
        // `gas, liquid or solid` repeats the options, and chooses none.
        if let [(first, from), (second, to), ..] = mentions[..] {
            let link = pattern!(r"^ ?(?:[,/]|,? or) ?").find(&text[from..to]);
            if first != second
                && link.is_some_and(|link| self.exactly(&text[from + link.len()..to]).is_some())
            {
                return None;
            }
        }
        // A word that the token limit ended may be the start of another: `color` of `colorless`.
        let (class, end) = mentions
            .into_iter()
            .next()
            .filter(|&(_, end)| !cut || end < text.len())?;
        Some(Answer {
            value: Value::Class(class.into()),
            range: None,
            rest: text[end..].into(),
        })
    }

    pub fn of_number(&self, number: f64) -> Option<Value> {
        let index = self.limits.partition_point(|&limit| limit <= number);
        (!self.limits.is_empty()).then(|| Value::Class(self.classes[index].clone()))
    }
}
