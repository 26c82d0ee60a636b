//! Whether some words name the asked property, or another one.

use crate::cases::Property;
use crate::support::static_regex;

/// Words of a label that many properties share.
const GENERIC_WORDS: [&str; 9] = [
    "point",
    "count",
    "number",
    "constant",
    "index",
    "value",
    "temperature",
    "class",
    "form",
];
/// A word is known by this many letters, so "boiling" also matches "boils".
const STEM_LETTERS: usize = 4;
/// Other words for what a stem names.
const SYNONYMS: [(&str, &str); 4] = [
    ("weig", "mass"),
    ("mass", "weig"),
    ("area", "psa"),
    ("ster", "chir"),
];

pub struct PropertyName {
    /// The starts of the words that tell it from other properties: "boil", for "Boiling Point".
    stems: Vec<String>,
    /// "bp", for "Boiling Point".
    initials: String,
    /// In lower case.
    label: String,
}

impl PropertyName {
    pub fn of(property: &Property) -> Self {
        // What follows the name proper in "Density in g/mL" or "Heat of Combustion (kJ/mol)".
        let qualifier = static_regex!(r" (?:in|at|relative to) .*|\(.*");

        let label = property.label.to_lowercase();
        let words = words_of(&qualifier.replace(&label, ""));
        let is_telling = |word: &&String| !GENERIC_WORDS.contains(&word.as_str());
        let telling = words.iter().rfind(is_telling).or(words.last());
        let stem: String = telling
            .iter()
            .flat_map(|word| word.chars())
            .take(STEM_LETTERS)
            .collect();
        let synonyms = SYNONYMS.iter().filter(|(known, _)| *known == stem);
        let mut stems: Vec<_> = synonyms.map(|(_, other)| other.to_string()).collect();
        stems.extend((!stem.is_empty()).then_some(stem));

        let initials = words
            .iter()
            .filter(|word| !["of", "count"].contains(&word.as_str()));
        Self {
            stems,
            initials: initials.filter_map(|word| word.chars().next()).collect(),
            label,
        }
    }

    pub fn is_in(&self, text: &str) -> bool {
        words_of(&text.to_lowercase()).iter().any(|word| {
            let has_stem = |stem: &String| match stem.len() {
                ..STEM_LETTERS => word == stem,
                _ => word.starts_with(stem),
            };
            self.stems.iter().any(has_stem) || (word.len() > 1 && *word == self.initials)
        })
    }

    /// Whether the last quantity that the text names is another one, as in "its molar mass is".
    pub fn is_other_in(&self, text: &str) -> bool {
        let quantity = static_regex!(
            r"(?ix)\b(?:
                (?:molecular|molar|formula)\ (?:weight|mass) | mw
              | (?:boil|melt)(?:ing|s) | flash | decomposes
              | density | log\ ?p | pka | t?psa | donors? | acceptors?
              | confidence | uncertainty | error | deviation
            )\b"
        );
        // These share their last word with the molecular weight.
        let isotopic_mass = static_regex!(r"monoisotopic|exact mass|nominal mass");
        if isotopic_mass.is_match(text) && !isotopic_mass.is_match(&self.label) {
            return true;
        }
        let last = quantity.find_iter(text).last();
        last.is_some_and(|name| !self.is_in(&text[name.start()..]))
    }
}

/// "log P", "cLogP" and "XLogP3" all give the word "logp".
fn words_of(lower_case: &str) -> Vec<String> {
    let logarithm = static_regex!(r"\b[acx]?log ?([a-z])[0-9]?\b");
    logarithm
        .replace_all(lower_case, "log$1")
        .split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}
