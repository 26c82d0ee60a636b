//! One property's data file, as rows that can be asked about.

use super::left_out::{Counts, Exclusion, LeftOut, Reason};
use super::records::{self, Layout, Records};
use super::row::{Record, Row};
use super::source::Source;
use super::{repeats, values};
use crate::cases::Property;
use crate::chemistry::molecule;
use crate::chemistry::value::Value;
use crate::support::digest;
use crate::support::text::{counted, excerpt};
use anyhow::{Result, ensure};
use rayon::prelude::*;
use std::path::Path;

/// If a larger share of the measured rows cannot be read, a column is probably the wrong one.
const MAX_FAULT_SHARE: f64 = 0.05;
/// How many rows an error shows.
const SHOWN_ROWS: usize = 5;

pub struct Table {
    /// Relative to the project's root.
    pub path: String,
    /// One for each molecule, sorted by SMILES.
    pub rows: Vec<Row>,
    /// In the order of the file.
    pub left_out: Vec<LeftOut>,
    /// Those of the wanted variables that the file has a column for.
    pub variables: Vec<String>,
    /// Every variable that the file could give.
    pub offered_variables: Vec<String>,
    pub(super) columns_in_use: Vec<(&'static str, String)>,
}

impl Table {
    pub fn load(root: &Path, source: Source) -> Result<Self> {
        let property = source.property;
        let path = source.path(root)?;
        let file = records::read(
            root,
            &path,
            &Layout::of_property(property, source.variables),
        )?;
        Self::of_records(file, property, path)
    }

    pub(super) fn of_records(file: Records, property: &Property, path: String) -> Result<Self> {
        ensure!(
            !file.records.is_empty(),
            "{path}: there are no rows under the header"
        );

        let mut left_out = Vec::new();
        let mut leave_out = |line, exclusion| left_out.push(LeftOut { line, exclusion });
        let mut records = Vec::new();
        for mut record in file.records {
            match record.exclusion.take() {
                Some(exclusion) => leave_out(record.line, exclusion),
                None => records.push(record),
            }
        }
        let values = values::read(&records, property, &path)?;
        let outcomes: Vec<_> = (records.into_par_iter().zip(values))
            .map(|(record, value)| {
                (
                    record.line,
                    value.and_then(|value| row_of(record, value, &file.variables)),
                )
            })
            .collect();
        let mut rows = Vec::new();
        for (line, outcome) in outcomes {
            match outcome {
                Ok(row) => rows.push(row),
                Err(exclusion) => leave_out(line, exclusion),
            }
        }

        let mut table = Self {
            rows: repeats::merge(rows, property.scale, &mut left_out),
            path,
            left_out,
            variables: file.variables,
            offered_variables: file.offered_variables,
            columns_in_use: file.columns_in_use,
        };
        table.left_out.sort_by_key(|row| row.line);
        table.check_share_of_faults()?;
        Ok(table)
    }

    fn check_share_of_faults(&self) -> Result<()> {
        let reasons = || self.left_out.iter().map(|row| row.exclusion.reason);
        let is_measured =
            |reason: &Reason| !matches!(reason, Reason::Filtered | Reason::NotMeasured);
        let measured = self.rows.len() + reasons().filter(is_measured).count();
        let faults = reasons().filter(|reason| reason.is_fault()).count();
        let first_lines = |only_faults: bool| {
            let rows = self
                .left_out
                .iter()
                .filter(|row| !only_faults || row.exclusion.reason.is_fault());
            let lines: Vec<_> = rows
                .take(SHOWN_ROWS)
                .map(|row| row.describe(&self.path))
                .collect();
            lines.join("\n")
        };
        ensure!(
            faults as f64 <= MAX_FAULT_SHARE * measured as f64,
            "{}: {faults} of {} cannot be read, so a column may be the wrong one. `columns:` in \
             the property's case file names them, as `--truth` and `--smiles` do for `audit`. The first are:\n{}",
            self.path,
            counted(measured, "row"),
            first_lines(true)
        );
        ensure!(
            !self.rows.is_empty(),
            "{}: every row is left out ({}). The first are:\n{}",
            self.path,
            Counts::of(&self.left_out),
            first_lines(false)
        );
        Ok(())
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

fn row_of(record: Record, value: Value, variables: &[String]) -> Result<Row, Exclusion> {
    let smiles = record.smiles;
    if smiles.is_empty() {
        return Err(Reason::NoStructure.because("the SMILES is empty"));
    }
    let graph_hash = molecule::validate(&smiles).map_err(|cause| {
        Reason::InvalidSmiles.because(format!("invalid SMILES {}: {cause}", excerpt(&smiles, 60)))
    })?;
    if let Some(index) = record.cells.iter().position(String::is_empty) {
        let detail = format!("it has no `{}`, which a prompt shows", variables[index]);
        return Err(Reason::BlankCell.because(detail));
    }
    Ok(Row {
        line: record.line,
        cid: record.cid,
        smiles,
        other_spellings: Vec::new(),
        value,
        graph_hash,
        cells: record.cells,
    })
}
