//! A table of molecules and the values that some systems predicted for them.

use super::header::Column;
use super::numbers;
use super::records::{self, Layout};
use super::row::Record;
use crate::cases::{Columns, DecimalMark, TableCase};
use crate::chemistry::molecule::canonical_smiles;
use crate::support::number::format_number;
use crate::support::parallel;
use anyhow::Result;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::OnceLock;

#[derive(Default)]
pub struct Predictions {
    /// The names of the systems.
    pub models: Vec<String>,
    /// One for each model.
    pub repeat_counts: Vec<usize>,
    by_smiles: HashMap<String, Vec<Entry>>,
    /// Each molecule's spellings. Made only if the table spells a query in another way.
    by_canonical_smiles: OnceLock<HashMap<String, Vec<String>>>,
}

struct Entry {
    model: usize,
    repeat: usize,
    text: String,
}

/// Where one model's cell stands in a record.
pub(super) struct Found<'a> {
    pub record: &'a Record,
    pub text: &'a str,
    pub unit: &'a str,
    pub repeat: &'a str,
}

impl Predictions {
    /// Those of the one model of a case file.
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
            keeps_all_cells: true,
            named_by: "`table: { column: NAME, smiles: NAME }` in the model's case file",
        };
        let file = records::read(root, path, &layout)?;
        let repeat = Column::new(table.repeat.as_deref(), "repeat").optional_index_in(&file.header);
        let repeat = repeat.map_err(|cause| cause.context(path.to_string()))?;
        let found = file.records.iter().map(|record| Found {
            record,
            text: &record.value,
            unit: &record.unit,
            repeat: record.cell(repeat),
        });
        let mut predictions = Self::default();
        predictions.add("", found.collect(), table.decimal, path)?;
        Ok(predictions)
    }

    pub(super) fn add(
        &mut self,
        name: &str,
        column: Vec<Found>,
        decimal: Option<DecimalMark>,
        path: &str,
    ) -> Result<()> {
        let cells: Vec<_> = column
            .iter()
            .map(|found| (found.record.line, found.text))
            .collect();
        let numbers = numbers::read_column(&cells, decimal, path)?;
        let mut positions = HashMap::new();
        for (found, number) in column.into_iter().zip(numbers) {
            let text = match (number.map(format_number), found.unit) {
                _ if found.record.exclusion.is_some() => String::new(),
                (Some(number), "") => number,
                (Some(number), unit) => format!("{number} [{unit}]"),
                (None, _) => found.text.into(),
            };
            let next = positions.len();
            let repeat = *positions.entry(found.repeat).or_insert(next);
            let entries = self
                .by_smiles
                .entry(found.record.smiles.clone())
                .or_default();
            entries.push(Entry {
                model: self.models.len(),
                repeat,
                text,
            });
        }
        self.models.push(name.into());
        self.repeat_counts.push(positions.len());
        Ok(())
    }

    /// For a case file's one model. None if no row has the molecule.
    pub fn only_answer(&self, smiles: &str, repeat: usize) -> Option<String> {
        Some(self.rows_of(smiles)?.answer(0, repeat))
    }

    /// None if no row has the molecule. Call this outside any parallel loop, since it may run one.
    pub fn rows_of(&self, smiles: &str) -> Option<MoleculeRows<'_>> {
        let own = self.by_smiles.get(smiles).map_or(&[][..], Vec::as_slice);
        let mut spellings = vec![own];
        if own.chunk_by(|a, b| a.model == b.model).count() < self.models.len() {
            let index = self
                .by_canonical_smiles
                .get_or_init(|| self.canonical_index());
            let others = index.get(&canonical_smiles(smiles))?.iter();
            spellings.extend(others.map(|spelling| &self.by_smiles[spelling][..]));
        }
        Some(MoleculeRows { spellings })
    }

    fn canonical_index(&self) -> HashMap<String, Vec<String>> {
        let with_canonical = |(smiles, _): (&String, _)| (canonical_smiles(smiles), smiles.clone());
        let pairs = parallel::map(&self.by_smiles, with_canonical);
        let mut index: HashMap<_, Vec<_>> = HashMap::new();
        for (canonical, smiles) in pairs {
            index.entry(canonical).or_default().push(smiles);
        }
        index
    }
}

/// All that a table says about one molecule.
pub struct MoleculeRows<'a> {
    /// The query's own comes first, and outranks the others. Each is in the order of the models.
    spellings: Vec<&'a [Entry]>,
}

impl MoleculeRows<'_> {
    /// The prediction as the text of an answer. Rows that disagree give `1 or 2`, which is ambiguous.
    pub fn answer(&self, model: usize, repeat: usize) -> String {
        let of_model = |index: usize| {
            let entries = self.spellings[index];
            let first_from = |model| entries.partition_point(|entry| entry.model < model);
            &entries[first_from(model)..first_from(model + 1)]
        };
        let used = if of_model(0).is_empty() {
            self.spellings.len()
        } else {
            1
        };
        let entries = (0..used).flat_map(of_model);
        let of_repeat = entries.filter(|entry| entry.repeat == repeat && !entry.text.is_empty());
        let texts: BTreeSet<_> = of_repeat.map(|entry| &*entry.text).collect();
        Vec::from_iter(texts).join(" or ")
    }
}
