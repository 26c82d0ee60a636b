//! One row of data, before and after its meaning is checked.

use super::left_out::Exclusion;
use crate::chemistry::molecule::GraphHash;
use crate::chemistry::value::Value;

/// The cells that we use, as text.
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
