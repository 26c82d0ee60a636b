//! Finds the table in a file as a spreadsheet saves it.

use super::fault::{FaultKind, RowFault};
use super::numbers::plain_id;
use crate::cases::Columns;
use crate::support::place::Place;
use crate::support::text;
use anyhow::{Context, Result, ensure};
use csv::{ReaderBuilder, StringRecord, StringRecordsIntoIter};
use std::path::Path;

const MAX_ROWS: usize = 5_000_000;
const MAX_TITLE_ROWS: usize = 100;
const SEPARATORS: [u8; 4] = *b",;\t|";

/// One row's cells, before their meaning is checked.
pub struct Record {
    pub line: u64,
    pub cid: Option<String>,
    pub smiles: String,
    pub value: String,
}

impl Record {
    pub fn fault(&self, kind: FaultKind) -> RowFault {
        RowFault {
            line: self.line,
            kind,
        }
    }
}

/// The columns to read from a file.
pub struct Layout<'a> {
    pub smiles: Column<'a>,
    pub value: Column<'a>,
    pub cid: Column<'a>,
    /// The key and case file in which they are named, for messages.
    pub named_by: &'a str,
}

impl<'a> Layout<'a> {
    pub fn of_truths(columns: &'a Columns) -> Self {
        Self {
            smiles: Column::new(columns.smiles.as_deref(), "smiles"),
            value: Column::new(columns.value.as_deref(), "value"),
            cid: Column::new(columns.cid.as_deref(), "cid"),
            named_by: "`columns:` in the property's case file",
        }
    }
}

pub fn read(root: &Path, path: &str, layout: &Layout) -> Result<Vec<Record>> {
    let text = read_within_limits(&root.join(path), path)?;
    let Layout {
        smiles,
        value,
        cid,
        named_by,
    } = layout;

    let is_header = |row: &StringRecord| smiles.is_in(row) && value.is_in(row);
    let (header, rows) = find_header(&text, is_header).ok_or_else(|| {
        Place::new(path, 1).error(format!(
            "no header row has the columns `{}` and `{}`; {named_by} can name others",
            smiles.name(),
            value.name()
        ))
    })?;
    let at_header = |cause| Place::new(path, line_of(&header, &text)).error(cause);
    let smiles_index = smiles.index_in(&header).map_err(at_header)?;
    let value_index = value.index_in(&header).map_err(at_header)?;
    let has_cid = cid.given_name.is_some() || cid.is_in(&header);
    let cid_index = has_cid
        .then(|| cid.index_in(&header))
        .transpose()
        .map_err(at_header)?;

    let mut records = Vec::new();
    let mut last_row = None;
    for row in rows {
        let row = row.with_context(|| path.to_string())?;
        let is_blank = |cell: &str| cell.trim().is_empty();
        if row.iter().all(is_blank) || row == header {
            continue;
        }
        let line = line_of(&row, &text);
        if !row.iter().skip(header.len()).all(is_blank) {
            return Err(Place::new(path, line).error(
                "the row has more cells than the header; a value that holds the \
                    separator needs quotes",
            ));
        }
        let cell = |index| row.get(index).unwrap_or_default().trim();
        records.push(Record {
            line,
            cid: cid_index
                .map(|index| plain_id(cell(index)))
                .filter(|cid| !cid.is_empty()),
            smiles: cell(smiles_index).into(),
            value: cell(value_index).into(),
        });
        last_row = Some(row);
    }
    if let Some(row) = last_row.filter(|row| has_unclosed_quote(row, &text)) {
        return Err(Place::new(path, line_of(&row, &text)).error("a quote is never closed"));
    }
    Ok(records)
}

/// The text, with every line ending as `\n`.
fn read_within_limits(file: &Path, path: &str) -> Result<String> {
    let text = text::read_large(file, path)?;
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    ensure!(!text.trim().is_empty(), "{path}: the file is empty");
    let line_count = text.bytes().filter(|&byte| byte == b'\n').count();
    ensure!(
        line_count <= MAX_ROWS + MAX_TITLE_ROWS,
        "{path}: the file has more than the limit of {MAX_ROWS} rows"
    );
    Ok(text)
}

/// Tries each separator in turn. Returns the header, and the rows under it.
fn find_header(
    text: &str,
    is_header: impl Fn(&StringRecord) -> bool,
) -> Option<(StringRecord, StringRecordsIntoIter<&[u8]>)> {
    SEPARATORS.into_iter().find_map(|separator| {
        let mut rows = ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes())
            .into_records();
        let header = rows
            .by_ref()
            .take(MAX_TITLE_ROWS)
            .flatten()
            .find(&is_header)?;
        Some((header, rows))
    })
}

/// The text from the start of a row to the end of the file.
fn text_from<'a>(row: &StringRecord, text: &'a str) -> &'a [u8] {
    let start = row.position().map_or(0, |position| position.byte());
    &text.as_bytes()[start as usize..]
}

/// The reader places a row at the empty lines before it, so those are counted here.
fn line_of(row: &StringRecord, text: &str) -> u64 {
    let empty_lines = text_from(row, text)
        .iter()
        .take_while(|&&byte| byte == b'\n')
        .count();
    row.position().map_or(1, |position| position.line()) + empty_lines as u64
}

/// An unclosed quote swallows every later row into one cell of the last row.
fn has_unclosed_quote(last_row: &StringRecord, text: &str) -> bool {
    let quotes = text_from(last_row, text)
        .iter()
        .filter(|&&byte| byte == b'"')
        .count();
    last_row.as_slice().contains('\n') && quotes % 2 == 1
}

/// A column that we look for. Its default name always works, so that one property can serve both a
/// user's file and a built one.
pub struct Column<'a> {
    given_name: Option<&'a str>,
    default_name: &'a str,
}

impl<'a> Column<'a> {
    pub fn new(given_name: Option<&'a str>, default_name: &'a str) -> Self {
        Self {
            given_name,
            default_name,
        }
    }

    fn name(&self) -> &str {
        self.given_name.unwrap_or(self.default_name)
    }

    fn is_in(&self, header: &StringRecord) -> bool {
        !self.indices_in(header).is_empty()
    }

    fn index_in(&self, header: &StringRecord) -> Result<usize> {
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

    fn indices_in(&self, header: &StringRecord) -> Vec<usize> {
        let indices_of = |name| -> Vec<_> {
            (0..header.len())
                .filter(|&index| is_same_name(&header[index], name))
                .collect()
        };
        let indices = indices_of(self.name());
        if indices.is_empty() {
            indices_of(self.default_name)
        } else {
            indices
        }
    }
}

/// Case and spacing do not matter.
fn is_same_name(cell: &str, name: &str) -> bool {
    let cell = cell.to_lowercase();
    cell.split_whitespace()
        .eq(name.to_lowercase().split_whitespace())
}
