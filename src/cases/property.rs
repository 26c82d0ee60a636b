//! `cases/properties/*.yaml`: what is asked.

use super::yaml::{Case, File};
use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A property of molecules.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Property {
    #[serde(skip)]
    pub name: String,
    /// What prompts call it.
    pub label: String,
    /// What the table prompt calls it, if that differs.
    pub table_label: Option<String>,
    #[serde(default)]
    pub family: Family,
    #[serde(default)]
    pub kind: Kind,
    /// The unit of the data. Answers in other units are converted to it.
    pub unit: Option<String>,
    #[serde(default)]
    pub scale: Scale,
    /// Answers outside are counted as impossible, and still scored.
    #[serde(default)]
    pub possible: Bounds,
    /// The property counts something, so a fraction is impossible.
    #[serde(default)]
    pub count: bool,
    /// The sign is a convention, and is dropped.
    #[serde(default)]
    pub magnitude: bool,
    /// The range of random example values. By default, the pool's.
    #[serde(default)]
    pub random: Bounds,
    /// The exact change when OH replaces a hydrogen on a carbon. It turns on the twin probe.
    pub twin_change: Option<f64>,
    /// The classes that the data may hold. By default, its distinct values.
    #[serde(default)]
    pub classes: Vec<String>,
    /// Other ways to say each class.
    #[serde(default)]
    pub synonyms: BTreeMap<String, Vec<String>>,
    /// Ascending limits between `classes`, by which a number stands for a class.
    #[serde(default)]
    pub class_limits: Vec<f64>,
    #[serde(default)]
    pub columns: Columns,
    pub pubchem: Option<PubChem>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    Computed,
    #[default]
    Experimental,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Regression,
    Classification,
}

/// The scale on which errors are measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    #[default]
    Linear,
    Log10,
}

impl Scale {
    /// None for a value that has no logarithm.
    pub fn apply(self, value: f64) -> Option<f64> {
        match self {
            Self::Linear => Some(value),
            Self::Log10 => (value > 0.0).then(|| libm::log10(value)),
        }
    }

    pub fn undo(self, scaled: f64) -> f64 {
        match self {
            Self::Linear => scaled,
            Self::Log10 => libm::exp10(scaled),
        }
    }
}

/// Inclusive limits.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bounds {
    pub min: Option<f64>,
    pub max: Option<f64>,
}

impl Bounds {
    pub fn hold(&self, value: f64) -> bool {
        self.min.is_none_or(|min| value >= min) && self.max.is_none_or(|max| value <= max)
    }

    pub fn are_ordered(&self) -> bool {
        self.min
            .iter()
            .chain(&self.max)
            .all(|&limit| limit.is_finite() && self.hold(limit))
    }
}

/// The headers of the data file's columns, where they are not `smiles`, `value` and `cid`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Columns {
    pub smiles: Option<String>,
    pub value: Option<String>,
    pub cid: Option<String>,
    /// Needed only when the values leave it open, as `1,234` does.
    pub decimal: Option<DecimalMark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DecimalMark {
    Point,
    Comma,
}

/// Where `molrecall data build` finds the property. Give `heading` or `property`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PubChem {
    /// A heading of the annotation service.
    pub heading: Option<String>,
    /// A name in the property service.
    pub property: Option<String>,
    /// Also build the query sets `first_100` and `random`.
    #[serde(default)]
    pub named_sets: bool,
    /// Only entries of this name count.
    pub entry: Option<String>,
    /// A regular expression that a statement must match.
    pub require: Option<String>,
    /// A regular expression that a statement must not match.
    pub reject: Option<String>,
    /// A regular expression for text that is removed before a statement is read.
    pub ignore: Option<String>,
    /// Words that may stand beside a value, besides the label's. Any other word drops it.
    #[serde(default)]
    pub words: Vec<String>,
    /// A number with no unit is in the property's unit.
    #[serde(default)]
    pub unit_optional: bool,
    /// Values outside are taken for mistakes, and dropped.
    #[serde(default)]
    pub plausible: Bounds,
}

impl Property {
    pub fn is_possible(&self, value: f64) -> bool {
        self.possible.hold(value)
            && (!self.count || value.fract() == 0.0)
            && self.scale.apply(value).is_some()
    }
}

impl Case for Property {
    const FOLDER: &str = "properties";

    fn settle(&mut self, name: &str, file: File) -> Result<()> {
        self.name = name.into();
        file.ensure(
            name != "analysis",
            "label",
            "`analysis` is kept for the tests that span properties",
        )?;
        file.ensure(
            !self.label.trim().is_empty(),
            "label",
            "`label` must not be empty",
        )?;
        for (key, bounds) in [("possible", self.possible), ("random", self.random)] {
            file.ensure(
                bounds.are_ordered(),
                key,
                "`min` and `max` must be numbers, in that order",
            )?;
        }
        let scalable = self
            .random
            .min
            .iter()
            .chain(&self.random.max)
            .all(|&end| self.scale.apply(end).is_some());
        file.ensure(
            scalable,
            "random",
            "on a log10 scale, `random` must be above zero",
        )?;
        let changes = self
            .twin_change
            .is_none_or(|change| change.is_normal() && self.kind == Kind::Regression);
        file.ensure(
            changes,
            "twin_change",
            "`twin_change` needs a regression, and a number other than zero",
        )?;
        let classed = self.kind == Kind::Classification || self.classes.is_empty();
        file.ensure(classed, "classes", "`classes` needs `kind: classification`")?;
        for class in self.synonyms.keys() {
            file.known("class", class, self.classes.iter().map(String::as_str))?;
        }
        let limits = &self.class_limits;
        let divide =
            limits.is_empty() || (limits.len() + 1 == self.classes.len() && limits.is_sorted());
        file.ensure(
            divide,
            "class_limits",
            "`class_limits` must ascend, one between each two classes",
        )?;
        let Some(pubchem) = &self.pubchem else {
            return Ok(());
        };
        let one = pubchem.heading.is_some() != pubchem.property.is_some();
        file.ensure(
            one,
            "pubchem",
            "give exactly one of `heading` and `property`",
        )?;
        let plain = pubchem
            .property
            .iter()
            .all(|name| name.chars().all(char::is_alphanumeric));
        file.ensure(plain, "property", "`property` must be one name")?;
        for (key, pattern) in [
            ("require", &pubchem.require),
            ("reject", &pubchem.reject),
            ("ignore", &pubchem.ignore),
        ] {
            regex::Regex::new(pattern.as_deref().unwrap_or_default())
                .map_err(|error| file.error(key, error))?;
        }
        Ok(())
    }
}
