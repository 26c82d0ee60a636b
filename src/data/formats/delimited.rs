//! CSV and its relatives, as spreadsheets and R save them.

use super::limits::MAX_TITLE_ROWS;
use super::{IsHeader, RawRow, Sheet};
use crate::data::left_out::Reason;
use crate::support::place::Place;
use anyhow::{Context, Result};
use csv::{ReaderBuilder, StringRecord};

const SEPARATORS: [u8; 5] = *b",;\t| ";
/// So many rows show whether each begins with a name.
const SAMPLE_ROWS: usize = 100;

struct Delimited<'a> {
    text: &'a str,
    path: &'a str,
    separator: u8,
    width: usize,
}

/// Tries each separator in turn.
pub fn sheet<'a>(text: &'a str, path: &'a str, is_header: IsHeader) -> Option<Sheet<'a>> {
    SEPARATORS.into_iter().find_map(|separator| {
        let mut records = ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes())
            .into_records();
        // Any title has words with spaces between them.
        let title_rows = if separator == b' ' { 1 } else { MAX_TITLE_ROWS };
        let mut header = records
            .by_ref()
            .take(title_rows)
            .flatten()
            .find(is_header)?;
        let header_line = line_of(&header, text);

        let mut file = Delimited {
            text,
            path,
            separator,
            width: header.len(),
        };
        let first: Vec<_> = records.by_ref().take(SAMPLE_ROWS).collect();
        if separator == b' ' && !first.iter().flatten().any(|row| row.len() >= file.width) {
            return None;
        }
        if file.has_row_names(&Vec::from_iter(first.iter().flatten())) {
            header = std::iter::once("").chain(&header).collect();
            file.width += 1;
        }

        let mut records = first.into_iter().chain(records).peekable();
        let rows_of_next = move || {
            let record = records.next()?.with_context(|| path.to_string());
            let next = records.peek().and_then(|next| next.as_ref().ok());
            let end = next.map_or(text.len(), start_of);
            Some(match record.and_then(|record| file.rows_of(record, end)) {
                Ok(rows) => rows.into_iter().map(Ok).collect(),
                Err(cause) => vec![Err(cause)],
            })
        };
        Some(Sheet {
            header: RawRow::new(header_line, header),
            rows: Box::new(std::iter::from_fn(rows_of_next).flatten()),
        })
    })
}

impl Delimited<'_> {
    /// R gives the column of row names no header. A decimal comma would add a cell too.
    fn has_row_names(&self, rows: &[&StringRecord]) -> bool {
        let has_one_more = |row: &&StringRecord| row.len() == self.width + 1;
        let fills_last = |row: &&StringRecord| !row[self.width].trim().is_empty();
        let is_named = |(number, row): (usize, &&StringRecord)| {
            let is_quoted = self.text[start_of(row)..].trim_start().starts_with('"');
            self.separator != b',' || is_quoted || row[0] == number.to_string()
        };
        let names: std::collections::HashSet<_> = rows.iter().map(|row| &row[0]).collect();
        rows.iter().all(has_one_more)
            && rows.iter().any(fills_last)
            && names.len() == rows.len()
            && (1..).zip(rows).all(is_named)
    }

    /// A record is one row, unless a stray quote has made it swallow others. It ends at `end`.
    fn rows_of(&self, record: StringRecord, end: usize) -> Result<Vec<RawRow>> {
        let first_line = line_of(&record, self.text);
        if !record.as_slice().contains('\n') {
            return Ok(vec![self.row(first_line, record)]);
        }
        let written = self.text[start_of(&record)..end].trim_matches('\n');
        let lines = (first_line..).zip(written.lines());
        let unquoted: Vec<_> = lines
            .filter(|(_, line)| !line.trim().is_empty())
            .map(|(number, line)| {
                self.row(number, line.split(char::from(self.separator)).collect())
            })
            .collect();
        let whole_count = unquoted
            .iter()
            .filter(|row| row.cells.len() == self.width)
            .count();

        // Prose has commas, but no tabs.
        let has_tabs = self.separator == b'\t';
        let fault = if has_tabs && whole_count == unquoted.len() {
            return Ok(unquoted);
        } else if end == self.text.len() && written.matches('"').count() % 2 == 1 {
            "a quote is never closed".into()
        } else if whole_count > 2 && whole_count * 5 >= unquoted.len() * 4 {
            let count = unquoted.len();
            format!("a quote opens a cell that takes in {count} rows; remove it, or close it")
        } else {
            return Ok(vec![self.row(first_line, record)]);
        };
        Err(Place::new(self.path, first_line).error(fault))
    }

    fn row(&self, line: u64, cells: StringRecord) -> RawRow {
        let has_extra = cells
            .iter()
            .skip(self.width)
            .any(|cell| !cell.trim().is_empty());
        let detail =
            "the row has more cells than the header; a value that holds the separator needs quotes";
        RawRow {
            fault: has_extra.then(|| Reason::ExtraCells.because(detail)),
            ..RawRow::new(line, cells)
        }
    }
}

fn start_of(row: &StringRecord) -> usize {
    row.position()
        .map_or(0, |position| position.byte() as usize)
}

/// The reader places a row at the empty lines before it, so those are counted here.
fn line_of(row: &StringRecord, text: &str) -> u64 {
    let bytes = text[start_of(row)..].bytes();
    let empty_lines = bytes.take_while(|&byte| byte == b'\n').count();
    row.position().map_or(1, |position| position.line()) + empty_lines as u64
}
