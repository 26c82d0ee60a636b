//! One row of data, before and after its meaning is checked.

use super::left_out::{Exclusion, Reason};
use crate::chemistry::molecule::GraphHash;
use crate::chemistry::value::Value;

/// The cells that we use, as text.
#[derive(Clone)]
pub struct Record {
    pub line: u64,
    pub cid: Option<String>,
    /// Without any name or CXSMILES suffix.
    pub smiles: String,
    pub value: String,
    pub relation: String,
    pub unit: String,
    /// One for each of `Records::variables`.
    pub cells: Vec<String>,
    /// The row is damaged, or does not match `where`.
    pub exclusion: Option<Exclusion>,
}

impl Record {
    pub fn is_filtered(&self) -> bool {
        self.exclusion
            .as_ref()
            .is_some_and(|exclusion| exclusion.reason == Reason::Filtered)
    }

    /// Empty for a column that the file or the row lacks.
    pub fn cell(&self, index: Option<usize>) -> &str {
        index
            .and_then(|index| self.cells.get(index))
            .map_or("", String::as_str)
    }
}

#[derive(Clone, Debug)]
pub struct Row {
    pub line: u64,
    pub cid: Option<String>,
    pub smiles: String,
    /// How the molecule's other rows spell it.
    pub other_spellings: Vec<String>,
    pub value: Value,
    pub graph_hash: GraphHash,
    /// One for each of `Table::variables`.
    pub cells: Vec<String>,
}
