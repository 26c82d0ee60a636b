//! What each record's value cell says: a true value, or a reason to leave the row out.

use super::left_out::{Exclusion, Reason};
use super::numbers;
use super::row::Record;
use crate::cases::Property;
use crate::chemistry::quantity::QuantityReader;
use crate::chemistry::units::Unit;
use crate::chemistry::value::Value;
use crate::support::number::format_number;
use crate::support::place::Place;
use crate::support::text::{excerpt, suggestion};
use anyhow::{Result, anyhow};
use std::collections::{BTreeSet, HashMap};

/// Without `classes` in its property, a file with more distinct values than this is a mistake.
const MAX_CLASSES: usize = 100;
/// How tools and people write that nothing was measured, in lower case.
const NOT_MEASURED: [&str; 12] = [
    "", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none", "nd", "n.d.",
];
const BOUND_SIGNS: [char; 5] = ['<', '>', '≤', '≥', '~'];
const BOUND_WORDS: [&str; 4] = ["gt", "lt", "ge", "le"];

pub type Outcome = Result<Value, Exclusion>;

/// One outcome for each record. A fault that leaves a whole column open to doubt is an error.
pub fn read(records: &[Record], property: &Property, path: &str) -> Result<Vec<Outcome>> {
    if property.is_regression() {
        read_numbers(records, property, path)
    } else {
        read_classes(records, property, path)
    }
}

fn quoted(cell: &str) -> String {
    excerpt(cell, 60)
}

pub fn not_measured(cell: &str) -> Option<Exclusion> {
    let is_missing = NOT_MEASURED
        .iter()
        .any(|word| cell.eq_ignore_ascii_case(word));
    is_missing.then(|| Reason::NotMeasured.because(format!("the value is {}", quoted(cell))))
}

fn bound(record: &Record) -> Option<Exclusion> {
    let relation = record.relation.trim_matches(['\'', '"']);
    let detail = if record.value.starts_with(BOUND_SIGNS) {
        format!("the value is {}", quoted(&record.value))
    } else if relation.contains(BOUND_SIGNS) || BOUND_WORDS.contains(&&*relation.to_lowercase()) {
        format!("the relation is {}", quoted(relation))
    } else {
        return None;
    };
    Some(Reason::Bound.because(detail))
}

fn read_numbers(records: &[Record], property: &Property, path: &str) -> Result<Vec<Outcome>> {
    let cells: Vec<_> = records
        .iter()
        .map(|record| (record.line, &*record.value))
        .collect();
    let numbers = numbers::read_column(&cells, property.columns.decimal, path)?;
    let mut units = Units::new(property);
    let mut outcomes = Vec::with_capacity(records.len());
    for (record, number) in records.iter().zip(numbers) {
        let unreadable = |detail: String| Err(Reason::UnreadableValue.because(detail));
        let outcome = match (
            not_measured(&record.value).or_else(|| bound(record)),
            number,
        ) {
            (Some(exclusion), _) => Err(exclusion),
            (None, None) if record.value.ends_with('%') => unreadable(format!(
                "the value {} is a percentage; give the property `unit: \"%\"`",
                quoted(&record.value)
            )),
            (None, None) => unreadable(format!(
                "the value {} is not a number",
                quoted(&record.value)
            )),
            (None, Some(number)) => {
                let converted = units.convert(number, record);
                let number =
                    converted.map_err(|cause| Place::new(path, record.line).error(cause))?;
                let number = property.apply_sign_convention(number);
                if property.is_possible(number) {
                    Ok(Value::Number(number))
                } else {
                    unreadable(format!(
                        "{} is not a possible {}: see `possible`, `count` and `scale` in its case \
                         file",
                        format_number(number),
                        property.name
                    ))
                }
            }
        };
        outcomes.push(outcome);
    }
    Ok(outcomes)
}

/// Brings the values of a file that has a unit column into the property's unit.
struct Units<'a> {
    /// The property's unit. If it has none, that of the first row, which all others must share.
    spelling: Option<&'a str>,
    is_given: bool,
    /// Each spelling's unit, and the unit that is wanted. None if it is unknown.
    parsed: HashMap<&'a str, Option<(Unit, Unit)>>,
}

impl<'a> Units<'a> {
    fn new(property: &'a Property) -> Self {
        Self {
            spelling: property.unit.as_deref(),
            is_given: property.unit.is_some(),
            parsed: HashMap::new(),
        }
    }

    fn convert(&mut self, number: f64, record: &'a Record) -> Result<f64> {
        let written = record.unit.as_str();
        if written.is_empty() {
            return Ok(number);
        }
        let own = *self.spelling.get_or_insert(written);
        if written == own {
            return Ok(number);
        }
        let units = *self.parsed.entry(written).or_insert_with(|| {
            let reader = QuantityReader::new(Some(own));
            reader.unit_named(written).zip(reader.target)
        });
        let converted = units
            .filter(|(from, to)| self.is_given || from == to)
            .and_then(|(from, to)| from.convert(number, to, None));
        let written = quoted(written);
        converted.ok_or_else(|| match self.is_given {
            true => anyhow!(
                "the unit {written} cannot be converted to {own}; `where` in the property's case \
                 file can leave such rows out"
            ),
            false => anyhow!(
                "the unit is {written} here and {} above; give the property a `unit`",
                quoted(own)
            ),
        })
    }
}

fn read_classes(records: &[Record], property: &Property, path: &str) -> Result<Vec<Outcome>> {
    let word_of = |record: &Record| {
        for (label, word) in &property.labels {
            let is_labelled = numbers::cell_is(&record.value, label, property.columns.decimal);
            if is_labelled.map_err(|cause| Place::new(path, record.line).error(cause))? {
                return Ok(word.clone());
            }
        }
        anyhow::Ok(record.value.clone())
    };
    // A class may be called "none", and a listed one anything.
    let is_missing = |cell: &str| not_measured(cell).filter(|_| !cell.eq_ignore_ascii_case("none"));

    let mut classes_in_data = BTreeSet::new();
    if property.classes.is_empty() {
        let measured = records
            .iter()
            .filter(|record| is_missing(&record.value).is_none());
        classes_in_data.extend(measured.map(|record| record.value.to_lowercase()));
        // Beside `+`, a dash is a class.
        if classes_in_data.contains("+") && records.iter().any(|record| record.value == "-") {
            classes_in_data.insert("-".into());
        }
    }
    if classes_in_data.len() > MAX_CLASSES {
        let cause = format!("the values make more than {MAX_CLASSES} classes");
        return Err(Place::new(path, records[0].line).error(cause));
    }
    let vocabulary = property.vocabulary(&Vec::from_iter(classes_in_data));
    let outcome = |record: &Record| {
        Ok(match vocabulary.class_named(&word_of(record)?) {
            Some(class) => Ok(Value::Class(class.into())),
            None => Err(not_measured(&record.value).unwrap_or_else(|| {
                let hint = suggestion(&record.value, property.classes.iter().map(String::as_str));
                Reason::UnreadableValue
                    .because(format!("unknown class {}{hint}", quoted(&record.value)))
            })),
        })
    };
    records.iter().map(outcome).collect()
}
