//! The truth: `cases/data/<set>/<property>.csv`.

mod numbers;
pub mod pubchem;
mod sheet;

use crate::cases::{Columns, Kind, Property, suggestion};
use crate::chemistry::molecule;
use crate::chemistry::value::{Value, written};
use crate::score::answer::Vocabulary;
use crate::support::digest;
use anyhow::{Result, anyhow, bail, ensure};
use rayon::prelude::*;
use sheet::Record;
use std::path::Path;

/// Without `classes` in its property, a file with more distinct values than this is a mistake.
const MAX_CLASSES: usize = 100;

#[derive(Clone, Debug)]
pub struct Row {
    pub line: u64,
    pub cid: Option<String>,
    pub smiles: String,
    pub value: Value,
    /// Equal for all spellings of one molecule.
    pub skeleton: u64,
}

pub struct Table {
    /// Relative to the project's root.
    pub path: String,
    /// Sorted by SMILES, each once.
    pub rows: Vec<Row>,
}

impl Table {
    pub fn load(root: &Path, data_set: &str, stem: &str, property: &Property) -> Result<Self> {
        let path = format!("cases/data/{data_set}/{stem}.csv");
        if !root.join(&path).exists() {
            match (data_set, &property.pubchem) {
                ("pubchem", Some(_)) => bail!(
                    "{path} is missing: `molrecall data build {}` builds it",
                    property.name
                ),
                (_, Some(_)) => bail!(
                    "{path} is missing: add it, or run `molrecall data build {}` and set `data: pubchem`",
                    property.name
                ),
                _ => bail!("{path} is missing: it needs the columns smiles and value"),
            }
        }
        let records = sheet::read(root, &path, &property.columns)?;
        let values = match property.kind {
            Kind::Regression => numbers_of(&records, &property.columns, property),
            Kind::Classification => classes_of(&records, property),
        };
        let values = values.map_err(|(line, cause)| anyhow!("{path}:{line}: {cause}"))?;
        let row = |(record, value): (Record, Value)| {
            let Record {
                line, cid, smiles, ..
            } = record;
            match molecule::check(&smiles) {
                Ok(skeleton) => Ok(Row {
                    line,
                    cid,
                    smiles,
                    value,
                    skeleton,
                }),
                Err(cause) => bail!("{path}:{line}: invalid SMILES {}: {cause}", quoted(&smiles)),
            }
        };
        // Collected before the first error is taken, so that it is the first in the file.
        let rows: Vec<Result<Row>> = records.into_par_iter().zip(values).map(row).collect();
        let mut rows = rows.into_iter().collect::<Result<Vec<_>>>()?;
        ensure!(
            !rows.is_empty(),
            "{path}: there are no rows under the header"
        );
        // Which repeat stays must not depend on the order of the file, nor favour low values.
        let tie_break = |row: &Row| {
            (
                crate::support::random::Key(0)
                    .with(&row.smiles)
                    .with(&row.value.to_string()),
                row.cid.clone(),
            )
        };
        rows.par_sort_by(|a, b| {
            a.smiles
                .cmp(&b.smiles)
                .then_with(|| tie_break(a).cmp(&tie_break(b)))
        });
        rows.dedup_by(|a, b| a.smiles == b.smiles);
        Ok(Self { path, rows })
    }

    /// Of what the rows say, however the file was saved.
    pub fn digest(&self) -> String {
        digest::of(&Vec::from_iter(
            self.rows
                .iter()
                .map(|row| (&row.cid, &row.smiles, &row.value)),
        ))
    }
}

/// A line, and what is wrong on it.
type Fault = (u64, String);

fn quoted(cell: &str) -> String {
    format!("{:?}", cell.chars().take(60).collect::<String>())
}

fn numbers_of(
    records: &[Record],
    columns: &Columns,
    property: &Property,
) -> Result<Vec<Value>, Fault> {
    let numbers = numbers::read_column(records, columns.decimal)?;
    let checked = records.iter().zip(numbers).map(|(record, number)| {
        let number = if property.magnitude {
            number.abs()
        } else {
            number
        };
        if property.is_possible(number) {
            Ok(Value::Number(number))
        } else {
            let cause = "see `possible`, `count` and `scale` in its case file";
            Err((
                record.line,
                format!(
                    "{} is not a possible {}: {cause}",
                    written(number),
                    property.name
                ),
            ))
        }
    });
    checked.collect()
}

fn classes_of(records: &[Record], property: &Property) -> Result<Vec<Value>, Fault> {
    let mut classes = property.classes.clone();
    if classes.is_empty() {
        let distinct: std::collections::BTreeSet<_> =
            records.iter().map(|one| one.value.to_lowercase()).collect();
        classes.extend(distinct);
        if classes.len() > MAX_CLASSES {
            return Err((
                records[0].line,
                format!("the values make more than {MAX_CLASSES} classes"),
            ));
        }
    }
    let vocabulary = Vocabulary::new(&classes, property);
    let class = |record: &Record| match vocabulary.exactly(&record.value) {
        Some(class) => Ok(Value::Class(class.to_string())),
        None => {
            let hint = suggestion(&record.value, property.classes.iter().map(String::as_str));
            Err((
                record.line,
                format!("unknown class {}{hint}", quoted(&record.value)),
            ))
        }
    };
    records.iter().map(class).collect()
}
