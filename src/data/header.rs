//! Finds the columns that we use among those of a header.

use super::formats::RawRow;
use crate::chemistry::molecule;
use anyhow::{Context, Result, bail, ensure};
use csv::StringRecord;

/// The last words of the headers of columns that say more about a value, as `Standard Units` does.
const RELATION_WORDS: [&str; 5] = ["relation", "qualifier", "operator", "modifier", "prefix"];
const UNIT_WORDS: [&str; 2] = ["unit", "units"];
const OWN_HEADERS: [&str; 4] = ["cid", "smiles", "value", "name"];
/// The share of a column's first cells that must be SMILES, for it to be found by them.
const MIN_SMILES_SHARE: f64 = 0.8;
/// Shorter cells, such as `N` and `CO`, can be SMILES by accident.
const MIN_TELLING_SMILES: usize = 3;

/// A column that we look for. In a file that has only our own headers, its default name works too,
/// so that one property can serve both a user's file and a built one.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    pub given_name: Option<&'a str>,
    default_name: &'a str,
}

impl<'a> Column<'a> {
    pub fn new(given_name: Option<&'a str>, default_name: &'a str) -> Self {
        Self {
            given_name,
            default_name,
        }
    }

    /// One that has no other name to fall back on.
    pub fn named(name: &'a str) -> Self {
        Self::new(Some(name), name)
    }

    pub fn name(&self) -> &'a str {
        self.given_name.unwrap_or(self.default_name)
    }

    pub fn is_in(&self, header: &StringRecord) -> bool {
        !self.indices_in(header).is_empty()
    }

    pub fn index_in(&self, header: &StringRecord) -> Result<usize> {
        let indices = self.indices_in(header);
        let &first = indices
            .first()
            .with_context(|| format!("there is no column `{}`", self.name()))?;
        ensure!(
            indices.len() == 1,
            "two columns are named `{}`",
            &header[first]
        );
        Ok(first)
    }

    /// None if it is absent, and no case file names it.
    pub fn optional_index_in(&self, header: &StringRecord) -> Result<Option<usize>> {
        let is_expected = self.given_name.is_some() || self.is_in(header);
        is_expected.then(|| self.index_in(header)).transpose()
    }

    fn indices_in(&self, header: &StringRecord) -> Vec<usize> {
        let named = |name| indices_where(header, |cell| is_same_name(cell, name));
        let indices = named(self.name());
        if indices.is_empty() && header.iter().all(|cell| OWN_HEADERS.contains(&cell)) {
            named(self.default_name)
        } else {
            indices
        }
    }
}

fn indices_where(header: &StringRecord, holds: impl Fn(&str) -> bool) -> Vec<usize> {
    (0..header.len())
        .filter(|&index| holds(&header[index]))
        .collect()
}

/// Case and spacing do not matter.
fn is_same_name(cell: &str, name: &str) -> bool {
    let cell = cell.to_lowercase();
    cell.split_whitespace()
        .eq(name.to_lowercase().split_whitespace())
}

fn words_of(name: &str) -> Vec<String> {
    name.split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// What a template calls a column: `iupac_name`, for `IUPAC Name`.
pub fn variable_name(header: &str) -> String {
    words_of(header).join("_")
}

pub fn index_of_variable(header: &StringRecord, variable: &str) -> Result<Option<usize>> {
    let variable = variable_name(variable);
    match indices_where(header, |cell| variable_name(cell) == variable)[..] {
        [] => Ok(None),
        [index] => Ok(Some(index)),
        _ => bail!("two columns are named `{variable}`"),
    }
}

/// The column that holds SMILES, whatever it is called. `first_rows` show which that is.
pub fn smiles_column(header: &StringRecord, first_rows: &[RawRow]) -> Result<Option<usize>> {
    let holds_smiles = |&index: &usize| {
        let cells = || {
            first_rows
                .iter()
                .map(|row| row.cell(index))
                .filter(|cell| !cell.is_empty())
        };
        let is_smiles = |cell: &&str| molecule::validate(molecule::without_suffix(cell)).is_ok();
        let valid: Vec<_> = cells().filter(is_smiles).collect();
        valid.iter().any(|cell| cell.len() >= MIN_TELLING_SMILES)
            && valid.len() as f64 >= MIN_SMILES_SHARE * cells().count() as f64
    };
    let mut indices: Vec<_> = (0..header.len()).filter(holds_smiles).collect();
    let says_smiles = |&index: &usize| header[index].to_lowercase().contains("smiles");
    if indices.iter().any(says_smiles) {
        indices.retain(says_smiles);
    }
    if let [first, second, ..] = indices[..] {
        bail!(
            "`{}` and `{}` both hold SMILES",
            &header[first],
            &header[second]
        );
    }
    Ok(indices.pop())
}

/// The column that says whether a value is exact or a bound.
pub fn relation_column(header: &StringRecord, value_index: usize) -> Option<usize> {
    // ChEMBL's relation also holds for the values that it derives, such as `pChEMBL Value`.
    let of_chembl =
        || indices_where(header, |cell| words_of(cell) == ["standard", "relation"]).pop();
    companion(header, value_index, &RELATION_WORDS).or_else(of_chembl)
}

pub fn unit_column(header: &StringRecord, value_index: usize) -> Option<usize> {
    companion(header, value_index, &UNIT_WORDS)
}

/// `IC50 units` goes with `IC50`, and a plain `units` with any value. The longer match wins.
fn companion(header: &StringRecord, value_index: usize, last_words: &[&str]) -> Option<usize> {
    let value_words = words_of(&header[value_index]);
    let shared_words = |index: usize| {
        let words = words_of(&header[index]);
        let (last, stem) = words.split_last()?;
        let is_companion = last_words.contains(&last.as_str()) && value_words.starts_with(stem);
        (is_companion && index != value_index).then_some((stem.len(), index))
    };
    Some((0..header.len()).filter_map(shared_words).max()?.1)
}
