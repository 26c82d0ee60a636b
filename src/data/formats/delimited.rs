//! CSV and its relatives, as a spreadsheet saves them.

use super::limits::MAX_TITLE_ROWS;
use super::{IsHeader, RawRow, Sheet};
use crate::support::place::Place;
use anyhow::{Context, Result};
use csv::{ReaderBuilder, StringRecord};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// Tries each separator in turn.
pub fn sheet<'a>(text: &'a str, path: &'a str, is_header: IsHeader) -> Option<Sheet<'a>> {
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
            .find(is_header)?;
        let width = header.len();

        let mut rows = rows.peekable();
        let checked_rows = std::iter::from_fn(move || {
            let row = rows.next()?.with_context(|| path.to_string());
            let is_last = rows.peek().is_none();
            Some(row.and_then(|row| check(row, width, is_last, text, path)))
        });
        Some(Sheet {
            header: RawRow::new(line_of(&header, text), header),
            rows: Box::new(checked_rows),
        })
    })
}

fn check(row: StringRecord, width: usize, is_last: bool, text: &str, path: &str) -> Result<RawRow> {
    let line = line_of(&row, text);
    let fault = if row.iter().skip(width).any(|cell| !cell.trim().is_empty()) {
        "the row has more cells than the header; a value that holds the separator needs quotes"
    } else if is_last && has_unclosed_quote(&row, text) {
        "a quote is never closed"
    } else {
        return Ok(RawRow::new(line, row));
    };
    Err(Place::new(path, line).error(fault))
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
