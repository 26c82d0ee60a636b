//! Reads the cells that we use from each row of a file, before their meaning is checked.

use super::formats::{DataFile, RawRow, UNCALCULATED, WorkbookSettings};
use super::header::{self, Column};
use super::left_out::{Exclusion, Reason};
use super::numbers::{cell_is, plain_id};
use super::row::Record;
use crate::cases::{Cells, Columns, DecimalMark, Property};
use crate::chemistry::molecule::without_suffix;
use crate::support::place::Place;
use anyhow::{Result, anyhow};
use csv::StringRecord;
use std::collections::BTreeSet;
use std::path::Path;

/// So many rows show which column holds the SMILES.
const SAMPLE_ROWS: usize = 100;

#[derive(Default)]
pub struct Records {
    pub header: StringRecord,
    /// The columns of the SMILES, the value, its unit and the like.
    pub indices_in_use: Vec<usize>,
    pub records: Vec<Record>,
    /// Those of the wanted variables that the file has a column for.
    pub variables: Vec<String>,
    /// The variables of all its columns, but for the value's.
    pub offered_variables: Vec<String>,
    /// What each column in use is for, and its header.
    pub columns_in_use: Vec<(&'static str, String)>,
}

/// What to read from a file.
pub struct Layout<'a> {
    pub columns: &'a Columns,
    pub value: Column<'a>,
    /// Whether a column of units, if there is one, is about the value.
    pub has_unit: bool,
    /// Without a unit to go by, `20%` could be 20 or 0.2.
    pub takes_percentages: bool,
    pub filters: Vec<(&'a str, &'a Cells)>,
    /// The columns that templates show.
    pub variables: &'a BTreeSet<String>,
    /// Each record then has all its cells, in place of those of the variables.
    pub keeps_all_cells: bool,
    /// The key and case file in which the columns are named, for messages.
    pub named_by: &'a str,
}

impl<'a> Layout<'a> {
    pub fn of_property(property: &'a Property, variables: &'a BTreeSet<String>) -> Self {
        let filters = property.filters.iter();
        Self {
            columns: &property.columns,
            value: Column::new(property.columns.value.as_deref(), "value"),
            has_unit: property.is_regression() && !property.dimensionless && !property.count,
            takes_percentages: property.is_regression() && property.unit.is_some(),
            filters: filters
                .map(|(name, cells)| (name.as_str(), cells))
                .collect(),
            variables,
            keeps_all_cells: false,
            named_by: "`columns:` in the property's case file",
        }
    }

    fn smiles(&self) -> Column<'_> {
        Column::new(self.columns.smiles.as_deref(), "smiles")
    }

    fn no_header(&self, path: &str, file: &DataFile) -> anyhow::Error {
        if file.lacks_header() {
            return Place::new(path, 1).error(format!(
                "the file begins with a molecule, and has no header. Add a first line that names \
                 its columns, such as `{}` and `{}`",
                self.smiles().name(),
                self.value.name()
            ));
        }
        let encoding = if file.has_undecodable_bytes {
            ". Some of the file is not UTF-8, so save it as UTF-8 if the header is right"
        } else {
            ""
        };
        Place::new(path, 1).error(format!(
            "no header row has the columns `{}` and `{}`; {} can name others{encoding}",
            self.smiles().name(),
            self.value.name(),
            self.named_by
        ))
    }
}

pub fn read(root: &Path, path: &str, layout: &Layout) -> Result<Records> {
    let settings = WorkbookSettings {
        sheet: layout.columns.sheet.as_deref(),
        has_decimal_comma: layout.columns.decimal == Some(DecimalMark::Comma),
    };
    let file = DataFile::open(root, path, settings)?;
    let has_both = |row: &StringRecord| layout.value.is_in(row) && layout.smiles().is_in(row);
    let has_value = |row: &StringRecord| layout.value.is_in(row) && row.len() > 1;
    let sheet = match file.sheet(&has_both)? {
        None if layout.columns.smiles.is_none() => file.sheet(&has_value)?,
        sheet => sheet,
    };
    let sheet = sheet.ok_or_else(|| layout.no_header(path, &file))?;
    let header = &sheet.header.cells;

    let is_filler = |row: &RawRow| {
        let is_blank = row.cells.iter().all(|cell| cell.trim().is_empty());
        (is_blank && row.fault.is_none()) || row.cells == *header
    };
    let mut rows = sheet.rows.filter(|row| !row.as_ref().is_ok_and(is_filler));
    let first_rows: Vec<_> = rows.by_ref().take(SAMPLE_ROWS).collect::<Result<_>>()?;
    let indices = Indices::find(header, &first_rows, layout)
        .map_err(|cause| Place::new(path, sheet.header.line).error(cause))?;

    let mut records = Vec::new();
    for row in first_rows.into_iter().map(Ok).chain(rows) {
        let row = row?;
        let record = indices
            .record(&row, layout)
            .map_err(|cause| Place::new(path, row.line).error(cause))?;
        if let Some(index) = indices.column_with(UNCALCULATED, &row, &record) {
            return Err(Place::new(path, row.line).error(format!(
                "the formula in the column `{}` has no stored value; open the workbook in a \
                 spreadsheet, and save it",
                &header[index]
            )));
        }
        if file.has_undecodable_bytes
            && let Some(index) = indices.column_with("\u{fffd}", &row, &record)
        {
            return Err(Place::new(path, row.line).error(format!(
                "this is not UTF-8 text, in the column `{}`; save the file as UTF-8",
                &header[index]
            )));
        }
        records.push(record);
    }
    let other_columns = (0..header.len()).filter(|&index| index != indices.value);
    Ok(Records {
        records,
        header: header.clone(),
        indices_in_use: indices
            .by_purpose()
            .map(|(_, index)| index)
            .chain(indices.filters.iter().copied())
            .collect(),
        offered_variables: other_columns
            .map(|index| header::variable_name(&header[index]))
            .collect(),
        columns_in_use: indices
            .by_purpose()
            .map(|(purpose, index)| (purpose, header[index].trim().into()))
            .collect(),
        variables: indices
            .variables
            .into_iter()
            .map(|(name, _)| name)
            .collect(),
    })
}

fn no_smiles(first_rows: &[RawRow], layout: &Layout) -> anyhow::Error {
    let mut cells = first_rows.iter().flat_map(|row| &row.cells);
    if cells.any(|cell| cell.starts_with("InChI=")) {
        return anyhow!(
            "the molecules are given as InChI, which is not read. Add a column of SMILES, for \
             example with RDKit's `MolFromInchi` and `MolToSmiles`"
        );
    }
    anyhow!(
        "no column holds SMILES; {} can name theirs",
        layout.named_by
    )
}

/// Where a layout's columns stand in one file.
struct Indices {
    smiles: usize,
    value: usize,
    cid: Option<usize>,
    relation: Option<usize>,
    unit: Option<usize>,
    filters: Vec<usize>,
    variables: Vec<(String, usize)>,
}

impl Indices {
    fn find(header: &StringRecord, first_rows: &[RawRow], layout: &Layout) -> Result<Self> {
        let columns = layout.columns;
        let value = layout.value.index_in(header)?;
        let smiles = if layout.smiles().is_in(header) {
            layout.smiles().index_in(header)?
        } else {
            header::smiles_column(header, first_rows)
                .map_err(|cause| anyhow!("{cause}; {} can name theirs", layout.named_by))?
                .ok_or_else(|| no_smiles(first_rows, layout))?
        };
        // An empty name says that the file has no such column, whatever its headers suggest.
        let companion = |name: &Option<String>, by_default: Option<usize>| match name.as_deref() {
            None => Ok(by_default),
            Some("") => Ok(None),
            Some(name) => Column::named(name).index_in(header).map(Some),
        };

        let mut variables = Vec::new();
        for variable in layout.variables {
            let index = match (variable.as_str(), &columns.name) {
                ("name", Some(name)) => Some(Column::new(Some(name), "name").index_in(header)?),
                _ => header::index_of_variable(header, variable)?,
            };
            // The value's own column would give the answer away.
            variables.extend(
                index
                    .filter(|&index| index != value)
                    .map(|index| (variable.clone(), index)),
            );
        }
        let filter_index = |(name, _): &(&str, _)| Column::named(name).index_in(header);
        Ok(Self {
            smiles,
            value,
            cid: Column::new(columns.cid.as_deref(), "cid").optional_index_in(header)?,
            relation: companion(&columns.relation, header::relation_column(header, value))?,
            unit: companion(
                &columns.unit,
                header::unit_column(header, value).filter(|_| layout.has_unit),
            )?,
            filters: layout
                .filters
                .iter()
                .map(filter_index)
                .collect::<Result<_>>()?,
            variables,
        })
    }

    fn mismatch(&self, row: &RawRow, layout: &Layout) -> Result<Option<Exclusion>> {
        for ((name, Cells(wanted)), &index) in std::iter::zip(&layout.filters, &self.filters) {
            let cell = row.cell(index);
            let is_wanted = |wanted: &String| cell_is(cell, wanted, layout.columns.decimal);
            let matches: Vec<_> = wanted.iter().map(is_wanted).collect::<Result<_>>()?;
            if !matches.contains(&true) {
                return Ok(Some(
                    Reason::Filtered.because(format!("`{name}` is {cell:?}")),
                ));
            }
        }
        Ok(None)
    }

    fn record(&self, row: &RawRow, layout: &Layout) -> Result<Record> {
        let optional = |index: Option<usize>| index.map_or("", |index| row.cell(index));
        // `20%` carries its unit.
        let (value, unit) = match row.cell(self.value).strip_suffix('%') {
            Some(number) if layout.takes_percentages => (number.trim_end(), "%"),
            _ => (row.cell(self.value), optional(self.unit)),
        };
        Ok(Record {
            line: row.line,
            cid: Some(plain_id(optional(self.cid))).filter(|cid| !cid.is_empty()),
            smiles: without_suffix(row.cell(self.smiles)).into(),
            value: value.into(),
            relation: optional(self.relation).into(),
            unit: unit.into(),
            cells: match layout.keeps_all_cells {
                true => row.cells.iter().map(|cell| cell.trim().into()).collect(),
                false => self
                    .variables
                    .iter()
                    .map(|&(_, index)| row.cell(index).into())
                    .collect(),
            },
            exclusion: match &row.fault {
                Some(fault) => Some(fault.clone()),
                None => self.mismatch(row, layout)?,
            },
        })
    }

    fn by_purpose(&self) -> impl Iterator<Item = (&'static str, usize)> {
        let columns = [
            ("SMILES", Some(self.smiles)),
            ("value", Some(self.value)),
            ("CID", self.cid),
            ("relation", self.relation),
            ("unit", self.unit),
        ];
        columns
            .into_iter()
            .filter_map(|(purpose, index)| Some((purpose, index?)))
    }

    /// The first cell in use that holds this sign of damage.
    fn column_with(&self, sign: &str, row: &RawRow, record: &Record) -> Option<usize> {
        if !row.cells.as_slice().contains(sign) {
            return None;
        }
        let mut in_use = self.filters.clone();
        if record.exclusion.is_none() {
            in_use.extend(self.by_purpose().map(|(_, index)| index));
            in_use.extend(self.variables.iter().map(|&(_, index)| index));
        }
        in_use.into_iter().find(|&index| {
            let cell = row.cell(index);
            let used_part = if index == self.smiles {
                without_suffix(cell)
            } else {
                cell
            };
            used_part.contains(sign)
        })
    }
}
