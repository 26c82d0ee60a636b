//! A table as a file has it, whatever the format.

use crate::data::left_out::Exclusion;
use anyhow::Result;
use csv::StringRecord;

pub struct RawRow {
    /// Counted from one. In a workbook, the number of the row.
    pub line: u64,
    pub cells: StringRecord,
    /// Why its cells cannot be trusted.
    pub fault: Option<Exclusion>,
}

impl RawRow {
    pub(super) fn new(line: u64, cells: StringRecord) -> Self {
        Self {
            line,
            cells,
            fault: None,
        }
    }

    pub fn cell(&self, index: usize) -> &str {
        self.cells.get(index).unwrap_or_default().trim()
    }
}

pub type Rows<'a> = Box<dyn Iterator<Item = Result<RawRow>> + 'a>;

pub struct Sheet<'a> {
    pub header: RawRow,
    pub rows: Rows<'a>,
}

/// Tells a header from the rows above it.
pub type IsHeader<'a> = &'a dyn Fn(&StringRecord) -> bool;
