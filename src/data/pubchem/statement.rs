//! Reads one of PubChem's free-text statements.
//!
//! A wrong value is much worse than a dropped one, so every word and number must be accounted
//! for: as the value, as a standard condition, or as a word known to change nothing.

use crate::cases::{Kind, Property, PubChem, Scale};
use crate::chemistry::quantity::units::{CELSIUS, Dimension, MM_HG};
use crate::chemistry::quantity::{Quantity, Reader, normalise, pattern, tail};
use crate::chemistry::value::Value;
use crate::score::answer::Vocabulary;
use anyhow::{Context, Result, anyhow, bail, ensure};
use regex::{Regex, RegexBuilder};
use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;

const STANDARD_MM_HG: RangeInclusive<f64> = 745.0..=775.0;
const STANDARD_CELSIUS: RangeInclusive<f64> = 15.0..=30.0;
/// Quantities that span decades change fast with temperature.
const STANDARD_CELSIUS_LOG: RangeInclusive<f64> = 19.5..=25.5;
const MAX_RANGE_CELSIUS: f64 = 15.0;
const NEUTRAL_WORDS: &str = "a about approx approximately around at ca circa exp experimental in is lit measured of the value";

pub struct StatementReader<'a> {
    property: &'a Property,
    source: &'a PubChem,
    quantities: Reader,
    vocabulary: Vocabulary,
    words: HashSet<String>,
    require: Option<Regex>,
    reject: Option<Regex>,
    ignore: Option<Regex>,
}

fn words_of(text: &str) -> impl Iterator<Item = String> {
    pattern!(r"[\p{L}\p{N}]+")
        .find_iter(text)
        .map(|word| word.as_str().to_lowercase())
}

impl<'a> StatementReader<'a> {
    pub fn new(property: &'a Property) -> Result<Self> {
        let source = property
            .pubchem
            .as_ref()
            .with_context(|| format!("{} has no `pubchem` key", property.name))?;
        let compile = |source: &Option<String>| {
            source
                .as_ref()
                .map(|one| RegexBuilder::new(one).case_insensitive(true).build())
                .transpose()
        };
        // A label's own unit and conditions must not make a stray unit or number look harmless.
        let name = pattern!(r" (?:in \S+|at [0-9].*)$").replace(&property.label, "");
        let known = [
            NEUTRAL_WORDS,
            &name,
            source.heading.as_deref().unwrap_or_default(),
            &source.words.join(" "),
        ]
        .join(" ");
        Ok(Self {
            property,
            source,
            quantities: Reader::new(property.unit.as_deref()),
            vocabulary: Vocabulary::new(&property.classes, property),
            words: words_of(&known).collect(),
            require: compile(&source.require)?,
            reject: compile(&source.reject)?,
            ignore: compile(&source.ignore)?,
        })
    }

    /// The value, or the reason to leave the statement out. `name` is its entry's name, if any.
    pub fn read(&self, name: &str, text: &str, molar_mass: Option<f64>) -> Result<Value> {
        ensure!(
            self.source
                .entry
                .as_ref()
                .is_none_or(|wanted| wanted == name),
            "another kind of entry: {name}"
        );
        ensure!(text.len() <= 5000, "too long to be a statement of a value");
        let text = normalise(text);
        let estimate =
            pattern!(r"(?i)\b(?:est|estd|estimat\w*|calc\w*|predict\w*|extrapolat\w*|computed)\b");
        ensure!(
            !estimate.is_match(&format!("{name} {text}")),
            "estimated, not measured"
        );
        let credit = pattern!(
            r"\([A-Z][A-Za-z]+, [12][0-9]{3}\)|\[(?:[A-Z]{4,}|Merck Index|\w+ MSDS)\]|- (?:Less dense|Denser|Heavier|Lighter) than .*"
        );
        let text = credit.replace_all(&text, " ");
        // A closing note such as `/Hydrochloride/` is about the whole text, not its last clause.
        if let Some(note) = pattern!(r" /([^/0-9]+)/ *$").captures(&text) {
            self.ensure_harmless(&note[1])?;
        }
        if self.property.kind == Kind::Regression {
            return self.number(name, &text, molar_mass).map(Value::Number);
        }
        if self.property.classes.is_empty() {
            ensure!(
                text.contains(char::is_alphabetic) && text.len() <= 80,
                "not the name of a class"
            );
            return Ok(Value::Class(text.trim().to_lowercase()));
        }
        self.class(&text).or_else(|reason| {
            self.vocabulary
                .of_number(
                    self.number(name, &text, None)
                        .map_err(|_| anyhow!("{reason}"))?,
                )
                .ok_or(reason)
        })
    }

    fn ensure_harmless(&self, text: &str) -> Result<()> {
        words_of(text)
            .find(|word| !self.words.contains(word))
            .map_or(Ok(()), |word| bail!("qualified by `{word}`"))
    }

    fn applies(&self, name: &str, clause: &str) -> Result<()> {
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

    fn without_ignored(&self, text: &str) -> String {
        self.ignore.as_ref().map_or(text.into(), |ignore| {
            ignore.replace_all(text, " ").into_owned()
        })
    }

    fn class(&self, text: &str) -> Result<Value> {
        let text = self.without_ignored(text);
        // With a requirement, such as "in water", each comma starts a statement about something else.
        let clauses = text.split(|c| c == ';' || (c == ',' && self.require.is_some()));
        let (usable, refused): (Vec<_>, Vec<_>) =
            clauses.partition(|clause| self.applies("", clause).is_ok());
        let classes: BTreeSet<_> = usable
            .iter()
            .flat_map(|clause| self.vocabulary.mentions(clause))
            .map(|(class, _)| class)
            .collect();
        match Vec::from_iter(classes)[..] {
            [class] => Ok(Value::Class(class.into())),
            [] => refused
                .iter()
                .try_for_each(|clause| self.applies("", clause))
                .and(Err(anyhow!("names no class"))),
            ref several => bail!("names several classes: {}", several.join(", ")),
        }
    }

    fn number(&self, name: &str, text: &str, molar_mass: Option<f64>) -> Result<f64> {
        // Reference temperatures and standards are not conditions: `20/4 °C`, `20 °C/D`, `water = 1`.
        let text = pattern!(r"(?i)\b(water|air) ?= ?1(?:\.0+)?\b").replace_all(text, "$1");
        let text =
            pattern!(r"([0-9]) ?(?:°C)?/[0-9]{1,2}(?:\.[0-9])? ?°C").replace_all(&text, "$1 °C");
        let clauses = self.clauses(&text);
        let (mut values, mut first_reason) = (Vec::new(), None);
        for clause in &clauses {
            match self
                .applies(name, clause)
                .and_then(|()| self.clause(&self.without_ignored(clause), molar_mass))
            {
                Ok(found) => values.push(found),
                // A clause with no number of its own may qualify its neighbour: `120 °C; decomposes`.
                Err(reason)
                    if !clause.contains(|c: char| c.is_ascii_digit()) && self.is_temperature() =>
                {
                    return Err(reason);
                }
                Err(reason) => first_reason = first_reason.or(Some(reason)),
            }
        }
        let nearest = values
            .iter()
            .map(|&(_, distance)| distance)
            .min_by(f64::total_cmp);
        values.retain(|&(_, distance)| Some(distance) == nearest);
        let Some(&(value, _)) = values.first() else {
            return Err(first_reason.unwrap_or_else(|| anyhow!("no value")));
        };
        ensure!(
            values.iter().all(|&(other, _)| self.agree(value, other)),
            "several different values"
        );
        ensure!(
            self.source.plausible.hold(value) && self.property.is_possible(value),
            "implausible value"
        );
        Ok(value)
    }

    /// Splits at semicolons, and at a comma between two values that each carry their own remarks.
    fn clauses<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let (mut clauses, mut start) = (Vec::new(), 0);
        for mark in pattern!(r"\[[^\]]*\]|(;)|(?i:c\.|cup\)?)(,) -?[0-9]").captures_iter(text) {
            if let Some(mark) = mark.get(1).or(mark.get(2)) {
                clauses.push(&text[start..mark.start()]);
                start = mark.end();
            }
        }
        clauses.push(&text[start..]);
        clauses.retain(|clause| !clause.trim().is_empty());
        clauses
    }

    fn is_temperature(&self) -> bool {
        self.quantities
            .target
            .is_some_and(|unit| unit.dimension == Dimension::Temperature)
    }

    fn agree(&self, one: f64, other: f64) -> bool {
        (one - other).abs()
            <= if self.is_temperature() {
                1.5
            } else {
                0.02 * one.abs().max(other.abs())
            }
    }

    /// The value, and how far from 25 °C it was measured.
    fn clause(&self, clause: &str, molar_mass: Option<f64>) -> Result<(f64, f64)> {
        ensure!(
            !pattern!(r"(?i)\bdec(?:omp\w*)?\b").is_match(clause),
            "decomposes"
        );
        // `Vapor pressure, kPa at 20 °C: 10` names its unit first.
        let heading = pattern!(r"^([^,:0-9]+), ?([^:]+?)( at [^:]+)?: ?([-0-9.]+) *$")
            .captures(clause.trim());
        let reordered = heading.map(|parts| {
            format!(
                "{} {} {}{}",
                &parts[1],
                &parts[4],
                &parts[2],
                parts.get(3).map_or("", |at| at.as_str())
            )
        });
        let clause = reordered.as_deref().unwrap_or(clause);

        let found = self.quantities.scan(clause);
        ensure!(!found.is_empty(), "no value");
        ensure!(
            !found.iter().any(|one| one.is_bound),
            "a bound, not a value"
        );
        let (mut values, mut distance, mut others, mut at) = (Vec::new(), 0.0, String::new(), 0);
        for quantity in &found {
            let before = &clause[at..quantity.span.start];
            // `- 5 °C` has either a detached sign or a dash.
            ensure!(!before.trim_end().ends_with('-'), "a detached minus sign");
            others.extend([before, " "]);
            at = quantity.span.end;
            let is_condition =
                pattern!(r"(?i)(?:\bat|@) ?$").is_match(tail(before)) && !values.is_empty();
            match self
                .quantities
                .convert(quantity, molar_mass)
                .filter(|_| !is_condition)
            {
                Some(value) => values.push(value),
                None => distance += self.condition(quantity)?,
            }
        }
        others.push_str(&clause[at..]);
        self.ensure_harmless(&others)?;
        ensure!(
            !others.contains(['<', '>', '≤', '≥', '+', '?', '%']),
            "a bound or a doubt, not a value"
        );
        Ok((self.settle(&values)?, distance))
    }

    /// Checks that a quantity is a standard condition, and gives its distance from 25 °C.
    fn condition(&self, quantity: &Quantity) -> Result<f64> {
        let as_unit = |target| quantity.unit?.convert(quantity.middle(), target, None);
        if let Some(pressure) = as_unit(MM_HG) {
            ensure!(
                STANDARD_MM_HG.contains(&pressure),
                "not at standard pressure"
            );
            return Ok(0.0);
        }
        let celsius =
            as_unit(CELSIUS).context("another quantity, or a unit that cannot be converted")?;
        let standard = if self.property.scale == Scale::Log10 {
            STANDARD_CELSIUS_LOG
        } else {
            STANDARD_CELSIUS
        };
        ensure!(standard.contains(&celsius), "not at room temperature");
        Ok((celsius - 25.0).abs())
    }

    /// One value from a clause's statements of it, which may be in several units.
    fn settle(&self, values: &[Quantity]) -> Result<f64> {
        let in_own_unit = values.iter().find(|one| one.unit == self.quantities.target);
        let chosen = in_own_unit.or(values.first()).context("no value")?;
        let needs_unit = self.quantities.target.is_some() && !self.source.unit_optional;
        let lacks_unit = |one: &Quantity| {
            one.unit.is_none() || (self.is_temperature() && one.has(Dimension::Angle))
        };
        ensure!(!(needs_unit && values.iter().any(lacks_unit)), "no unit");
        ensure!(
            values
                .iter()
                .all(|other| self.agree(chosen.middle(), other.middle())),
            "several different values"
        );
        let widest = if self.is_temperature() {
            MAX_RANGE_CELSIUS
        } else {
            0.25 * chosen.middle().abs()
        };
        ensure!(chosen.high - chosen.low <= widest, "too wide a range");
        let value = if self.property.magnitude {
            chosen.middle().abs()
        } else {
            chosen.middle()
        };
        Ok(match chosen.unit {
            Some(_) if self.is_temperature() && chosen.unit != self.quantities.target => {
                (value * 100.0).round() / 100.0 + 0.0
            }
            _ => value,
        })
    }
}
