//! Reads one of PubChem's free-text statements.
//!
//! A wrong value is much worse than a dropped one, so every word and number must be accounted for:
//! as the value, as a standard condition, or as a word known to change nothing.

mod clauses;
mod doubts;
mod number;

use crate::cases::{Property, PubChem};
use crate::chemistry::classes::Vocabulary;
use crate::chemistry::quantity::{QuantityReader, normalise};
use crate::chemistry::value::Value;
use crate::support::static_regex;
use anyhow::{Context, Result, bail, ensure};
use regex::{Regex, RegexBuilder};
use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

const MAX_STATEMENT_BYTES: usize = 5000;
const MAX_CLASS_NAME_BYTES: usize = 80;
const NEUTRAL_WORDS: &str = "a about approx approximately around at ca circa exp experimental \
                             in is lit measured of the value";

pub struct StatementReader<'a> {
    property: &'a Property,
    source: &'a PubChem,
    quantities: QuantityReader,
    vocabulary: Vocabulary,
    harmless_words: HashSet<String>,
    require: Option<Regex>,
    reject: Option<Regex>,
    ignore: Option<Regex>,
}

fn lower_case_words(text: &str) -> impl Iterator<Item = String> {
    let word = static_regex!(r"[\p{L}\p{N}]+");
    word.find_iter(text)
        .map(|found| found.as_str().to_lowercase())
}

impl<'a> StatementReader<'a> {
    pub fn new(property: &'a Property) -> Result<Self> {
        // The end of "Density in g/mL", or of "Vapor Pressure at 25 °C".
        let unit_or_condition = static_regex!(r" (?:in \S+|at [0-9].*)$");

        let source = property
            .pubchem
            .as_ref()
            .with_context(|| format!("{} has no `pubchem` key", property.name))?;
        let compile = |pattern: &Option<String>| match pattern {
            Some(pattern) => RegexBuilder::new(pattern)
                .case_insensitive(true)
                .build()
                .map(Some),
            None => Ok(None),
        };
        // A label's own unit and conditions must not make a stray unit or number look harmless.
        let label = unit_or_condition.replace(&property.label, "");
        let heading = source.heading.as_deref().unwrap_or_default();
        let harmless = [NEUTRAL_WORDS, &label, heading, &source.words.join(" ")].join(" ");
        Ok(Self {
            property,
            source,
            quantities: QuantityReader::new(property.unit.as_deref()),
            vocabulary: property.vocabulary(&[]),
            harmless_words: lower_case_words(&harmless).collect(),
            require: compile(&source.require)?,
            reject: compile(&source.reject)?,
            ignore: compile(&source.ignore)?,
        })
    }

    /// The value, or the reason to leave the statement out. `name` is its entry's name, if any.
    pub fn read(&self, name: &str, text: &str, molar_mass: Option<f64>) -> Result<Value> {
        let estimate = static_regex!(
            r"(?i)\b(?:est|estd|estimat\w*|calc\w*|predict\w*|extrapolat\w*|computed)\b"
        );
        let credit_or_gloss = static_regex!(
            r"(?x)
              \([A-Z][A-Za-z]+,\ [12][0-9]{3}\)                     # (NTP, 1992)
            | \[(?:[A-Z]{4,}|Merck\ Index|\w+\ MSDS)\]              # [HSDB]
            | -\ (?:Less\ dense|Denser|Heavier|Lighter)\ than\ .*   # - Denser than water
            "
        );
        // ` /Hydrochloride/` or ` /60% solution/`, but not ` /-37 °C/`
        let closing_note = static_regex!(r" /(?<note>[^/]*(?:\p{L}{3}|%)[^/]*|[^/0-9]+)/\.? *$");

        ensure!(
            self.source
                .entry
                .as_ref()
                .is_none_or(|wanted| wanted == name),
            "another kind of entry: {name}"
        );
        ensure!(
            text.len() <= MAX_STATEMENT_BYTES,
            "too long to be a statement of a value"
        );
        let text = normalise(text);
        ensure!(
            !estimate.is_match(name) && !estimate.is_match(&text),
            "estimated, not measured"
        );
        let text = credit_or_gloss.replace_all(&text, " ");
        // A closing note is about the whole text, not its last clause.
        if let Some(found) = closing_note.captures(&text) {
            self.ensure_harmless(&found["note"])?;
        }

        if self.property.is_regression() {
            return self.read_number(name, &text, molar_mass).map(Value::Number);
        }
        if self.property.classes.is_empty() {
            let is_name = text.contains(char::is_alphabetic) && text.len() <= MAX_CLASS_NAME_BYTES;
            ensure!(is_name, "not the name of a class");
            return Ok(Value::Class(text.trim().to_lowercase()));
        }
        self.read_class(&text).or_else(|reason| {
            let number = self.read_number(name, &text, None).ok();
            number
                .and_then(|number| self.property.class_of_number(number))
                .ok_or(reason)
        })
    }

    fn read_class(&self, text: &str) -> Result<Value> {
        let text = self.without_ignored(text);
        // With a requirement, such as "in water", each comma starts a statement about something
        // else.
        let ends_clause =
            |character| character == ';' || (character == ',' && self.require.is_some());
        let mut classes = BTreeSet::new();
        let mut first_reason = None;
        for clause in text.split(ends_clause) {
            match self.ensure_applies("", clause) {
                Ok(()) => classes.extend(
                    self.vocabulary
                        .mentions(clause)
                        .iter()
                        .map(|mention| mention.class),
                ),
                Err(reason) => first_reason = first_reason.or(Some(reason)),
            }
        }
        match (&Vec::from_iter(classes)[..], first_reason) {
            (&[class], _) => Ok(Value::Class(class.into())),
            ([], Some(reason)) => Err(reason),
            ([], None) => bail!("names no class"),
            (several, _) => bail!("names several classes: {}", several.join(", ")),
        }
    }

    fn ensure_harmless(&self, text: &str) -> Result<()> {
        match lower_case_words(text).find(|word| !self.harmless_words.contains(word)) {
            Some(word) => bail!("qualified by `{word}`"),
            None => Ok(()),
        }
    }

    /// Checks a clause against the property's `require` and `reject`.
    fn ensure_applies(&self, name: &str, clause: &str) -> Result<()> {
        if let Some(require) = &self.require {
            ensure!(
                require.is_match(clause.trim()) || require.is_match(name),
                "does not say `{require}`"
            );
        }
        match self.reject.as_ref().and_then(|reject| reject.find(clause)) {
            Some(found) => bail!("qualified by `{}`", found.as_str()),
            None => Ok(()),
        }
    }

    fn without_ignored<'t>(&self, text: &'t str) -> Cow<'t, str> {
        match &self.ignore {
            Some(ignore) => ignore.replace_all(text, " "),
            None => text.into(),
        }
    }
}
