//! `cases/properties/*.yaml`: what is asked.

use super::yaml::{Case, CaseFile};
use super::{Cells, Columns, Task};
use crate::chemistry::classes::Vocabulary;
use crate::chemistry::value::{Scale, Value};
use crate::support::names::is_plain_name;
use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};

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
    /// It is a pure number, so a value with a unit is never its answer.
    #[serde(default)]
    pub dimensionless: bool,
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
    /// The exact change when OH replaces a hydrogen on a carbon. It marks the property as one that
    /// can be calculated, and gives it twins even if no calculator reproduces its data.
    pub twin_change: Option<f64>,
    /// A set of molecules that no model can have seen, such as in-house ones. With `control: lab`,
    /// they are in the data file `PROPERTY@lab.csv`.
    #[serde(rename = "control")]
    pub control_set: Option<String>,
    #[serde(skip)]
    pub control: Option<Task>,
    /// The classes that the data may hold. By default, its distinct values.
    #[serde(default)]
    pub classes: Vec<String>,
    /// Other ways to say each class.
    #[serde(default)]
    pub synonyms: BTreeMap<String, Vec<String>>,
    /// Ascending limits between `classes`, by which a number stands for a class.
    #[serde(default)]
    pub class_limits: Vec<f64>,
    /// Words for the data's labels, as in `{ 0: inactive, 1: active }`. They make it a
    /// classification.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// Its file in a data set's folder. By default, the one that is named after it.
    pub file: Option<String>,
    #[serde(default)]
    pub columns: Columns,
    /// Only rows whose columns have these values are kept.
    #[serde(default, rename = "where")]
    pub filters: BTreeMap<String, Cells>,
    pub pubchem: Option<PubChem>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    Computed,
    #[default]
    Experimental,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Regression,
    Classification,
}

/// Inclusive limits.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bounds {
    pub min: Option<f64>,
    pub max: Option<f64>,
}

impl Bounds {
    pub fn contains(&self, number: f64) -> bool {
        self.min.is_none_or(|min| number >= min) && self.max.is_none_or(|max| number <= max)
    }

    /// The limits that are given.
    pub fn limits(&self) -> impl Iterator<Item = f64> {
        self.min.into_iter().chain(self.max)
    }

    /// Each limit is a number, and `min` is not above `max`.
    pub fn are_valid(&self) -> bool {
        self.limits()
            .all(|limit| limit.is_finite() && self.contains(limit))
    }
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
    pub fn is_regression(&self) -> bool {
        self.kind == Kind::Regression
    }

    /// Whether working it out from the structure can give every digit.
    pub fn is_calculable(&self) -> bool {
        self.family == Family::Computed || self.count || self.twin_change.is_some()
    }

    pub fn is_control(&self, task: &Task) -> bool {
        self.control.as_ref() == Some(task)
    }

    /// With no `unit`, an answer may be in any, unless the property can have none.
    pub fn takes_any_unit(&self) -> bool {
        self.unit.is_none() && !self.dimensionless && !self.count
    }

    pub fn is_possible(&self, number: f64) -> bool {
        let is_fractional_count = self.count && number.fract() != 0.0;
        self.possible.contains(number) && !is_fractional_count && self.scale.apply(number).is_some()
    }

    /// Drops the sign, if that is only a convention.
    pub fn apply_sign_convention(&self, number: f64) -> f64 {
        if self.magnitude { number.abs() } else { number }
    }

    /// `classes_in_data` serve if the case file lists none.
    pub fn vocabulary(&self, classes_in_data: &[String]) -> Vocabulary {
        let classes = if self.classes.is_empty() {
            classes_in_data
        } else {
            &self.classes
        };
        Vocabulary::new(classes, &self.synonyms)
    }

    /// The class that a number stands for, if there are `class_limits`.
    pub fn class_of_number(&self, number: f64) -> Option<Value> {
        if self.class_limits.is_empty() {
            return None;
        }
        let index = self.class_limits.partition_point(|&limit| limit <= number);
        Some(Value::Class(self.classes[index].clone()))
    }

    fn apply_labels(&mut self) {
        if !self.labels.is_empty() {
            self.kind = Kind::Classification;
        }
        if self.classes.is_empty() {
            let words: BTreeSet<_> = self.labels.values().cloned().collect();
            self.classes.extend(words);
        }
    }

    fn validate_numbers(&self, file: &CaseFile) -> Result<()> {
        for (key, bounds) in [("possible", self.possible), ("random", self.random)] {
            file.require(
                bounds.are_valid(),
                key,
                "`min` and `max` must be numbers, in that order",
            )?;
        }
        file.require(
            self.random
                .limits()
                .all(|limit| self.scale.apply(limit).is_some()),
            "random",
            "on a log10 scale, `random` must be above zero",
        )?;
        file.require(
            !self.dimensionless || self.unit.is_none(),
            "dimensionless",
            "a property that is `dimensionless` has no `unit`",
        )?;
        file.require(
            self.twin_change
                .is_none_or(|change| change.is_normal() && self.is_regression()),
            "twin_change",
            "`twin_change` needs a regression, and a number other than zero",
        )
    }

    fn validate_classes(&self, file: &CaseFile) -> Result<()> {
        file.require(
            !self.is_regression() || self.classes.is_empty(),
            "classes",
            "`classes` needs `kind: classification`",
        )?;
        let classes = || self.classes.iter().map(String::as_str);
        for class in self.synonyms.keys() {
            file.at("synonyms")
                .require_known("class", class, classes())?;
        }
        for (label, class) in &self.labels {
            file.at("labels")
                .named(label)
                .require_known("class", class, classes())?;
        }
        let limits = &self.class_limits;
        let divides_classes = limits.len() + 1 == self.classes.len() && limits.is_sorted();
        file.require(
            limits.is_empty() || divides_classes,
            "class_limits",
            "`class_limits` must ascend, one between each two classes",
        )
    }
}

impl PubChem {
    fn validate(&self, file: &CaseFile) -> Result<()> {
        file.require(
            self.heading.is_some() != self.property.is_some(),
            "pubchem",
            "give exactly one of `heading` and `property`",
        )?;
        let property = self.property.as_deref().unwrap_or_default();
        file.require(
            property.chars().all(char::is_alphanumeric),
            "pubchem.property",
            "`property` must be one name",
        )?;
        for (key, pattern) in [
            ("pubchem.require", &self.require),
            ("pubchem.reject", &self.reject),
            ("pubchem.ignore", &self.ignore),
        ] {
            if let Some(pattern) = pattern {
                regex::Regex::new(pattern).map_err(|error| file.error_at(key, error))?;
            }
        }
        Ok(())
    }
}

impl Case for Property {
    const FOLDER: &str = "properties";
    const NOUN: &str = "property";

    fn validate(&mut self, name: &str, file: CaseFile) -> Result<()> {
        self.name = name.into();
        file.require(
            name != "analysis",
            "label",
            "`analysis` is kept for the tests that span properties",
        )?;
        file.require(
            !self.label.trim().is_empty(),
            "label",
            "`label` must not be empty",
        )?;
        file.require(
            self.file
                .as_ref()
                .is_none_or(|name| !name.contains(['/', '\\'])),
            "file",
            "`file` names a file in the data set's own folder",
        )?;
        file.require(
            self.control_set.as_deref().is_none_or(is_plain_name),
            "control",
            format!("`control` is a plain name, such as `lab` for the file {name}@lab.csv"),
        )?;
        self.control = self.control_set.clone().map(|set| Task {
            property: name.into(),
            query_set: Some(set),
        });
        self.apply_labels();
        self.validate_numbers(&file)?;
        self.validate_classes(&file)?;
        match &self.pubchem {
            Some(pubchem) => pubchem.validate(&file),
            None => Ok(()),
        }
    }
}
