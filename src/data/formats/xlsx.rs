//! Excel workbooks.

use super::limits::{MAX_TITLE_ROWS, check_row_count, check_size};
use super::{IsHeader, RawRow, Sheet};
use crate::support::number::{format_number, round_significant};
use crate::support::text::MAX_DATA_BYTES;
use anyhow::{Context, Result, bail, ensure};
use calamine::{DataRef, Reader, Xlsx};
use csv::StringRecord;
use std::io::{self, Cursor, Read};

/// Excel shows no more, and its formulas leave noise in the rest.
const EXCEL_DIGITS: usize = 15;

/// What a case file says about a workbook.
#[derive(Clone, Copy, Default)]
pub struct WorkbookSettings<'a> {
    pub sheet: Option<&'a str>,
    pub has_decimal_comma: bool,
}

pub struct Worksheet {
    name: String,
    /// Those that have any cell.
    rows: Vec<RawRow>,
}

/// The sheet that the settings name, or else all of them.
pub fn read(bytes: &[u8], settings: WorkbookSettings) -> Result<Vec<Worksheet>> {
    check_unpacked_size(bytes)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).context("not a readable workbook")?;
    let mut names = workbook.sheet_names();
    if let Some(wanted) = settings.sheet {
        let all = names.join("`, `");
        names.retain(|name| name == wanted);
        ensure!(
            !names.is_empty(),
            "there is no sheet `{wanted}`, only `{all}`"
        );
    }

    let mut text_bytes = 0;
    let mut sheets = Vec::new();
    for name in names {
        // A chart has a tab, and no cells.
        let mut cells = match workbook.worksheet_cells_reader(&name) {
            Err(calamine::XlsxError::NotAWorksheet(_)) => continue,
            cells => cells?,
        };
        let mut rows: Vec<RawRow> = Vec::new();
        while let Some(cell) = cells.next_cell()? {
            let text = text_of(cell.get_value(), settings);
            if text.is_empty() {
                continue;
            }
            let (row_index, column) = cell.get_position();
            let line = u64::from(row_index) + 1;
            if rows.last().is_none_or(|row| row.line != line) {
                check_row_count(rows.len())?;
                rows.push(RawRow::new(line, StringRecord::new()));
            }
            let row = &mut rows.last_mut().expect("just pushed").cells;
            let gap = (column as usize).checked_sub(row.len());
            let gap = gap.with_context(|| format!("the cells of row {line} are out of order"))?;
            // Shared strings and gaps take far more room here than in the file.
            text_bytes += (text.len() + gap * size_of::<usize>()) as u64;
            check_size(text_bytes)?;
            row.extend(std::iter::repeat_n("", gap));
            row.push_field(&text);
        }
        sheets.push(Worksheet { name, rows });
    }
    Ok(sheets)
}

/// An archive's stated sizes can be wrong, so its files are unpacked to count them.
fn check_unpacked_size(bytes: &[u8]) -> Result<()> {
    let mut archive =
        zip::ZipArchive::new(Cursor::new(bytes)).context("not a readable workbook")?;
    let stated = archive.decompressed_size().unwrap_or_default();
    check_size(stated.try_into().unwrap_or(u64::MAX))?;
    let mut total = 0;
    for index in 0..archive.len() {
        let mut file = archive.by_index(index)?.take(MAX_DATA_BYTES + 1 - total);
        total += io::copy(&mut file, &mut io::sink())?;
        check_size(total)?;
    }
    Ok(())
}

/// A cell as a CSV file would hold it.
fn text_of(cell: &DataRef, settings: WorkbookSettings) -> String {
    match cell {
        DataRef::Float(number) => {
            let text = format_number(round_significant(*number, EXCEL_DIGITS));
            if settings.has_decimal_comma {
                text.replace('.', ",")
            } else {
                text
            }
        }
        DataRef::Int(number) => number.to_string(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::SharedString(text) => text.to_string(),
        // Its number of days must not pass for a value.
        DataRef::DateTime(_) => "a date".into(),
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}

pub fn sheet<'a>(sheets: &'a [Worksheet], is_header: IsHeader) -> Result<Option<Sheet<'a>>> {
    let mut with_header = sheets.iter().filter_map(|sheet| {
        let mut first_rows = sheet.rows.iter().take(MAX_TITLE_ROWS);
        Some((sheet, first_rows.position(|row| is_header(&row.cells))?))
    });
    let Some((sheet, header_index)) = with_header.next() else {
        return Ok(None);
    };
    if let Some((other, _)) = with_header.next() {
        bail!(
            "the sheets `{}` and `{}` both have these columns; name one with `sheet`, beside the \
             names of the columns",
            sheet.name,
            other.name
        );
    }
    let copy = |row: &RawRow| RawRow::new(row.line, row.cells.clone());
    Ok(Some(Sheet {
        header: copy(&sheet.rows[header_index]),
        rows: Box::new(sheet.rows[header_index + 1..].iter().map(copy).map(Ok)),
    }))
}
