//! The true values: `cases/data/<data set>/<property>.csv`, and the builder of PubChem's data set.

mod digits;
mod fault;
mod numbers;
mod predictions;
pub mod pubchem;
mod sheet;

pub use digits::{DataDigits, Peers};
pub use predictions::Predictions;

use crate::cases::{Kind, Property};
use crate::chemistry::molecule::{self, GraphHash};
use crate::chemistry::value::Value;
use crate::support::digest;
use crate::support::random::Seed;
use crate::support::text::suggestion;
use anyhow::{Result, anyhow, ensure};
use fault::{FaultKind, MAX_CLASSES, RowFault};
use rayon::prelude::*;
use sheet::{Layout, Record};
use std::collections::BTreeSet;
use std::path::Path;

#[derive(Clone, Debug)]
pub struct Row {
    pub line: u64,
    pub cid: Option<String>,
    pub smiles: String,
    pub value: Value,
    pub graph_hash: GraphHash,
}

pub struct Table {
    /// Relative to the project's root.
    pub path: String,
    /// Sorted by SMILES, each once.
    pub rows: Vec<Row>,
}

impl Table {
    pub fn load(root: &Path, data_set: &str, file_stem: &str, property: &Property) -> Result<Self> {
        let path = format!("cases/data/{data_set}/{file_stem}.csv");
        if !root.join(&path).exists() {
            return Err(missing_file(&path, data_set, property));
        }
        let records = sheet::read(root, &path, &Layout::of_truths(&property.columns))?;
        ensure!(
            !records.is_empty(),
            "{path}: there are no rows under the header"
        );
        let mut rows = parse_rows(records, property).map_err(|fault| fault.in_file(&path))?;

        // Which repeat stays must not depend on the order of the file, nor favour low values.
        let rank = |row: &Row| {
            Seed(0)
                .with_text(&row.smiles)
                .with_text(&row.value.to_string())
        };
        rows.par_sort_by(|a, b| {
            let by_smiles = a.smiles.cmp(&b.smiles);
            by_smiles
                .then_with(|| rank(a).cmp(&rank(b)))
                .then_with(|| a.cid.cmp(&b.cid))
        });
        rows.dedup_by(|a, b| a.smiles == b.smiles);
        Ok(Self { path, rows })
    }

    /// The digest of what the rows say, however the file was saved.
    pub fn digest(&self) -> String {
        let contents = self
            .rows
            .iter()
            .map(|row| (&row.cid, &row.smiles, &row.value));
        digest::of(&contents.collect::<Vec<_>>())
    }
}

fn missing_file(path: &str, data_set: &str, property: &Property) -> anyhow::Error {
    let build = format!("`molrecall data build {}`", property.name);
    match (&property.pubchem, data_set) {
        (Some(_), "pubchem") => anyhow!("{path} is missing: {build} builds it"),
        (Some(_), _) => {
            anyhow!("{path} is missing: add it, or run {build} and set `data: pubchem`")
        }
        (None, _) => anyhow!("{path} is missing: it needs the columns smiles and value"),
    }
}

fn parse_rows(records: Vec<Record>, property: &Property) -> Result<Vec<Row>, RowFault> {
    let values = match property.kind {
        Kind::Regression => parse_numbers(&records, property)?,
        Kind::Classification => parse_classes(&records, property)?,
    };
    let parse_row = |(record, value): (Record, Value)| {
        let Record {
            line, cid, smiles, ..
        } = record;
        match molecule::validate(&smiles) {
            Ok(graph_hash) => Ok(Row {
                line,
                cid,
                smiles,
                value,
                graph_hash,
            }),
            Err(cause) => Err(RowFault {
                line,
                kind: FaultKind::InvalidSmiles { smiles, cause },
            }),
        }
    };
    // All are collected before a fault is taken, so that it is the first in the file.
    let rows: Vec<_> = records.into_par_iter().zip(values).map(parse_row).collect();
    rows.into_iter().collect()
}

fn parse_numbers(records: &[Record], property: &Property) -> Result<Vec<Value>, RowFault> {
    let numbers = numbers::read_column(records, property.columns.decimal)?;
    let mut values = Vec::with_capacity(records.len());
    for (record, number) in records.iter().zip(numbers) {
        let number = property.apply_sign_convention(number);
        if !property.is_possible(number) {
            let property = property.name.clone();
            return Err(record.fault(FaultKind::Impossible { number, property }));
        }
        values.push(Value::Number(number));
    }
    Ok(values)
}

fn parse_classes(records: &[Record], property: &Property) -> Result<Vec<Value>, RowFault> {
    let mut classes_in_data = BTreeSet::new();
    if property.classes.is_empty() {
        classes_in_data.extend(records.iter().map(|record| record.value.to_lowercase()));
    }
    if classes_in_data.len() > MAX_CLASSES {
        return Err(records[0].fault(FaultKind::TooManyClasses));
    }
    let vocabulary = property.vocabulary(&Vec::from_iter(classes_in_data));
    let parse_class = |record: &Record| match vocabulary.class_named(&record.value) {
        Some(class) => Ok(Value::Class(class.into())),
        None => {
            let cell = record.value.clone();
            let hint = suggestion(&cell, property.classes.iter().map(String::as_str));
            Err(record.fault(FaultKind::UnknownClass { cell, hint }))
        }
    };
    records.iter().map(parse_class).collect()
}
