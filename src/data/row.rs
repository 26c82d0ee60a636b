//! One row of data, before and after its meaning is checked.

use crate::chemistry::molecule::GraphHash;
use crate::chemistry::value::Value;

/// The cells that we use, as text.
pub struct Record {
    pub line: u64,
    pub cid: Option<String>,
    /// Without any name or CXSMILES suffix. An error says why a record has no structure.
    pub smiles: Result<String, String>,
    pub value: String,
    pub relation: String,
    pub unit: String,
    /// One for each of `Records::variables`.
    pub cells: Vec<String>,
    /// The first column of `where` in which it has another value, and that value.
    pub mismatch: Option<String>,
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
