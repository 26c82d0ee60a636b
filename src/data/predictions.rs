//! A table of molecules and the values that some system predicted for them.

use super::header::Column;
use super::numbers;
use super::records::{self, Layout};
use crate::cases::{Columns, TableCase};
use crate::chemistry::molecule::canonical_smiles;
use crate::support::number::format_number;
use anyhow::Result;
use rayon::prelude::*;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::OnceLock;

/// The distinct cells of each molecule's rows.
type Cells = HashMap<String, BTreeSet<String>>;

pub struct Predictions {
    by_smiles: Cells,
    /// Made only if the table spells a query in another way.
    by_canonical_smiles: OnceLock<Cells>,
}

impl Predictions {
    pub fn load(root: &Path, path: &str, table: &TableCase) -> Result<Self> {
        let columns = Columns {
            smiles: table.smiles.clone(),
            sheet: table.sheet.clone(),
            decimal: table.decimal,
            unit: table.unit.clone(),
            relation: Some(String::new()),
            ..Columns::default()
        };
        let layout = Layout {
            columns: &columns,
            value: Column::named(table.column.as_deref().unwrap_or("prediction")),
            has_unit: true,
            takes_percentages: true,
            filters: Vec::new(),
            variables: &BTreeSet::new(),
            named_by: "`table: { column: NAME, smiles: NAME }` in the model's case file",
        };
        let mut records = records::read(root, path, &layout)?.records;
        for damaged in records
            .iter_mut()
            .filter(|record| record.exclusion.is_some())
        {
            damaged.value.clear();
        }
        let numbers = numbers::read_column(&records, table.decimal, path)?;

        let mut by_smiles = Cells::new();
        for (record, number) in records.into_iter().zip(numbers) {
            let cell = match (number.map(format_number), &*record.unit) {
                (Some(number), "") => number,
                (Some(number), unit) => format!("{number} [{unit}]"),
                (None, _) => record.value,
            };
            let cells = by_smiles.entry(record.smiles).or_default();
            cells.extend((!cell.is_empty()).then_some(cell));
        }
        Ok(Self {
            by_smiles,
            by_canonical_smiles: OnceLock::new(),
        })
    }

    /// The prediction as the text of an answer. Rows that disagree give `1 or 2`, which is
    /// ambiguous. None if no row has the molecule.
    pub fn answer_for(&self, smiles: &str) -> Option<String> {
        let cells = self.by_smiles.get(smiles).or_else(|| {
            let index = self
                .by_canonical_smiles
                .get_or_init(|| self.canonical_index());
            index.get(&canonical_smiles(smiles))
        })?;
        Some(Vec::from_iter(cells.iter().cloned()).join(" or "))
    }

    fn canonical_index(&self) -> Cells {
        let respelled: Vec<_> = self
            .by_smiles
            .par_iter()
            .map(|(smiles, cells)| (canonical_smiles(smiles), cells))
            .collect();
        let mut index = Cells::new();
        for (canonical, cells) in respelled {
            index
                .entry(canonical)
                .or_default()
                .extend(cells.iter().cloned());
        }
        index
    }
}
