//! A table of several models' predictions, with the true values in it or in a second file.

use super::header::{self, Column};
use super::numbers;
use super::predictions::{Found, Predictions};
use super::records::{self, Layout, Records};
use super::row::Record;
use super::table::Table;
use super::values::not_measured;
use crate::cases::{Columns, DecimalMark, Property};
use crate::support::text::suggestion;
use anyhow::{Context, Result, bail, ensure};
use csv::StringRecord;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

/// The last words of headers that are about a row, and predict nothing.
#[rustfmt::skip]
const BOOKKEEPING: [&str; 15] = [
    "", "id", "cid", "index", "idx", "row", "unnamed", "split", "fold", "set", "name", "cas", "unit",
    "units", "relation",
];
const REPEAT_HEADERS: [&str; 6] = ["repeat", "rep", "replicate", "run", "seed", "iteration"];
const SUBJECT_HEADERS: [&str; 5] = ["dataset", "data_set", "task", "property", "endpoint"];
const NAMED_BY: &str = "`--truth` and `--smiles`";

/// The names of columns, where the usual ones do not serve.
#[derive(Default)]
pub struct ModelColumns {
    /// In a long table, the models to keep. Empty for all.
    pub models: Vec<String>,
    pub model: Option<String>,
    pub prediction: Option<String>,
    pub repeat: Option<String>,
}

/// A file with all its cells.
pub struct WholeFile {
    pub path: String,
    file: Records,
}

impl WholeFile {
    /// Its value column is the property's.
    pub fn with_truth(path: &str, property: &Property) -> Result<Self> {
        let variables = BTreeSet::new();
        let layout = Layout::of_property(property, &variables);
        Self::read(
            path,
            Layout {
                value: Column::named(layout.value.name()),
                ..layout
            },
        )
    }

    /// `property` gives its filters and the way that it is written.
    pub fn without_truth(path: &str, property: &Property) -> Result<Self> {
        let variables = BTreeSet::new();
        let columns = Columns {
            relation: Some(String::new()),
            ..property.columns.clone()
        };
        let layout = Layout {
            columns: &columns,
            value: Column::named(columns.smiles.as_deref().unwrap_or("smiles")),
            ..Layout::of_property(property, &variables)
        };
        Self::read(path, layout)
    }

    fn read(path: &str, layout: Layout) -> Result<Self> {
        let layout = Layout {
            keeps_all_cells: true,
            named_by: NAMED_BY,
            ..layout
        };
        let mut file = records::read(Path::new(""), path, &layout)?;
        file.records.retain(|record| !record.is_filtered());
        ensure!(
            !file.records.is_empty(),
            "{path}: there are no rows, or `--where` keeps none"
        );
        Ok(Self {
            path: path.into(),
            file,
        })
    }

    fn measured(&self) -> impl Iterator<Item = &str> {
        let cells = self.file.records.iter().map(|record| &*record.value);
        cells.filter(|cell| not_measured(cell).is_none())
    }

    /// Whether the true values are mostly words, or only 0 and 1.
    pub fn has_classes(&self) -> bool {
        let numbers: Vec<_> = self.measured().filter_map(number_in).collect();
        let is_binary = numbers.iter().all(|number| [0.0, 1.0].contains(number));
        is_binary || numbers.len() * 2 < self.measured().count()
    }

    /// In lower case, and with `1.0` as `1`.
    pub fn distinct_values(&self) -> BTreeSet<String> {
        let label = |cell: &str| {
            cell.parse()
                .map_or(cell.to_lowercase(), |number: f64| number.to_string())
        };
        self.measured().map(label).collect()
    }

    /// The true values of the molecules that are wanted.
    pub fn truths(&self, property: &Property, is_wanted: impl Fn(&str) -> bool) -> Result<Table> {
        // A long table gives each truth once for each model and repeat.
        let mut seen = HashSet::new();
        let records = self.file.records.iter();
        let distinct = records.filter(|&record| {
            seen.insert((
                &record.smiles,
                &record.value,
                &record.unit,
                &record.relation,
            ))
        });
        let without_cells = |record: &Record| Record {
            cells: Vec::new(),
            ..record.clone()
        };
        let records: Vec<_> = distinct
            .filter(|record| is_wanted(&record.smiles))
            .map(without_cells)
            .collect();
        ensure!(
            !records.is_empty(),
            "{}: none of its molecules has a prediction",
            self.path
        );
        let file = Records {
            records,
            columns_in_use: self.file.columns_in_use.clone(),
            ..Records::default()
        };
        Table::of_records(file, property, self.path.clone())
    }

    /// Also gives the headers of the columns that hold no predictions.
    pub fn predictions(
        &self,
        columns: &ModelColumns,
        property: &Property,
    ) -> Result<(Predictions, Vec<String>)> {
        let find = || {
            let header = &self.file.header;
            self.check_one_property()?;
            let repeat = match &columns.repeat {
                Some(name) => Some(Column::named(name).index_in(header)?),
                None => REPEAT_HEADERS
                    .iter()
                    .find_map(|name| Column::named(name).index_in(header).ok()),
            };
            let model = Column::new(columns.model.as_deref(), "model").optional_index_in(header)?;
            let (mut by_model, ignored) = match model {
                Some(model) => (self.long(model, repeat, columns)?, Vec::new()),
                None => self.wide(repeat, columns, property)?,
            };
            for name in &columns.models {
                let known = by_model.keys().copied();
                ensure!(
                    by_model.contains_key(&**name),
                    "there is no model `{name}`{}",
                    suggestion(name, known)
                );
            }
            by_model.retain(|name, _| {
                columns.models.is_empty() || columns.models.iter().any(|wanted| wanted == name)
            });
            ensure!(!by_model.is_empty(), "no other column holds predictions");
            Ok((by_model, ignored))
        };
        let (by_model, ignored) = find().with_context(|| self.path.clone())?;
        let mut predictions = Predictions::default();
        for (name, column) in by_model {
            predictions.add(name, column, property.columns.decimal, &self.path)?;
        }
        Ok((predictions, ignored))
    }

    /// A model that only told two properties apart would seem to have skill on both.
    fn check_one_property(&self) -> Result<()> {
        for (index, name) in self.file.header.iter().enumerate() {
            let mut cells = self
                .column(index, None)
                .filter(|found| found.record.exclusion.is_none());
            if SUBJECT_HEADERS.contains(&&*header::variable_name(name))
                && !self.file.indices_in_use.contains(&index)
                && let Some(first) = cells.next()
                && let Some(other) = cells.find(|found| found.text != first.text)
            {
                bail!(
                    "`{name}` is `{0}` in some rows and `{1}` in others. Audit one at a time, with \
                     `--where {name}={0}`",
                    first.text,
                    other.text
                );
            }
        }
        Ok(())
    }

    /// The cells of one column.
    fn column(&self, index: usize, repeat: Option<usize>) -> impl Iterator<Item = Found<'_>> {
        let unit = header::unit_column(&self.file.header, index);
        self.file.records.iter().map(move |record| Found {
            record,
            text: record.cell(Some(index)),
            unit: record.cell(unit),
            repeat: record.cell(repeat),
        })
    }

    fn long(
        &self,
        model: usize,
        repeat: Option<usize>,
        columns: &ModelColumns,
    ) -> Result<ByModel<'_>> {
        let prediction = Column::named(columns.prediction.as_deref().unwrap_or("prediction"));
        let prediction = prediction.index_in(&self.file.header);
        let prediction =
            prediction.context("a table with a column of models needs `--prediction-column`")?;
        let mut by_model = ByModel::new();
        for found in self.column(prediction, repeat) {
            // In a row with extra cells, the model's name may have moved.
            if found.record.exclusion.is_none() {
                by_model
                    .entry(found.record.cell(Some(model)))
                    .or_default()
                    .push(found);
            }
        }
        Ok(by_model)
    }

    fn wide(
        &self,
        repeat: Option<usize>,
        columns: &ModelColumns,
        property: &Property,
    ) -> Result<(ByModel<'_>, Vec<String>)> {
        let header = &self.file.header;
        let vocabulary = property.vocabulary(&[]);
        let is_value =
            |cell: &&str| number_in(cell).is_some() || vocabulary.class_named(cell).is_some();
        let mut by_model = ByModel::new();
        let mut ignored = Vec::new();
        for (index, name) in header.iter().map(str::trim).enumerate() {
            if self.file.indices_in_use.contains(&index) || Some(index) == repeat {
                continue;
            }
            let cells = || {
                self.column(index, None)
                    .map(|found| found.text)
                    .filter(|cell| not_measured(cell).is_none())
            };
            let has_values = cells().filter(is_value).count() * 2 > cells().count();
            let is_named = columns.models.iter().any(|wanted| wanted == name);
            if is_named || (has_values && !is_bookkeeping(header, index)) {
                let earlier = by_model.insert(name, self.column(index, repeat).collect());
                ensure!(earlier.is_none(), "two columns are named `{name}`");
            } else if !name.is_empty() && columns.models.is_empty() {
                ignored.push(name.into());
            }
        }
        Ok((by_model, ignored))
    }
}

type ByModel<'a> = BTreeMap<&'a str, Vec<Found<'a>>>;

/// The number that a cell begins with, under either decimal mark.
fn number_in(cell: &str) -> Option<f64> {
    let first_word = cell.split([' ', '%']).next()?;
    numbers::parse(first_word, DecimalMark::Point)
        .or_else(|| numbers::parse(first_word, DecimalMark::Comma))
}

fn is_bookkeeping(header: &StringRecord, index: usize) -> bool {
    let name = header::variable_name(&header[index]);
    name.starts_with("unnamed")
        || BOOKKEEPING.contains(&name.rsplit('_').next().unwrap_or_default())
}
