//! Excel workbooks.

use super::limits::{MAX_TITLE_ROWS, check_row_count, check_size};
use super::{IsHeader, RawRow, Sheet};
use crate::support::number::{format_number, round_significant};
use crate::support::text::MAX_DATA_BYTES;
use anyhow::{Context, Result, bail, ensure};
use calamine::{DataRef, DataType, Dimensions, Reader, Style, Xlsx, XlsxError};
use csv::StringRecord;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Cursor, Read};

/// Excel shows no more, and its formulas leave noise in the rest.
const EXCEL_DIGITS: usize = 15;

/// About what a cell takes in memory, beside its text.
const CELL_BYTES: usize = 64;
/// Stands for a formula that a script wrote, and that no spreadsheet has worked out since.
pub const UNCALCULATED: &str = "#UNCALCULATED!";

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// What a case file says about a workbook.
#[derive(Clone, Copy, Default)]
pub struct WorkbookSettings<'a> {
    pub sheet: Option<&'a str>,
    pub has_decimal_comma: bool,
}

pub struct Worksheet {
    name: String,
    /// Those that are not empty, in order.
    cells: BTreeMap<Position, String>,
}

/// A row and a column, from zero.
type Position = (u32, u32);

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

    // A chart has a tab, and no cells.
    names.retain(|name| {
        let cells = workbook.worksheet_cells_reader(name);
        !matches!(cells, Err(XlsxError::NotAWorksheet(_)))
    });
    check_text_size(&mut workbook, &names)?;
    let read_sheet = |name: String| {
        let cells = cells_of(&mut workbook, &name, settings);
        let cells = cells.with_context(|| format!("in the sheet `{name}`"))?;
        Ok(Worksheet { name, cells })
    };
    names.into_iter().map(read_sheet).collect()
}

/// Shared strings take far more room in cells than in the file.
fn check_text_size(workbook: &mut Workbook, names: &[String]) -> Result<()> {
    let mut size = 0;
    for name in names {
        let mut cells = workbook.worksheet_cells_reader(name)?;
        while let Some(cell) = cells.next_cell()? {
            size += cell.get_value().get_string().map_or(0, str::len) as u64;
            check_size(size)?;
            check_row_count(cell.get_position().0 as usize)?;
        }
    }
    Ok(())
}

fn cells_of(
    workbook: &mut Workbook,
    name: &str,
    settings: WorkbookSettings,
) -> Result<BTreeMap<Position, String>> {
    let mut cells = BTreeMap::new();
    let mut has_valueless_cell = false;
    let mut reader = workbook.worksheet_cells_reader(name)?;
    let is_percentage: Vec<_> = reader.styles().iter().map(is_percentage).collect();
    while let Some((cell, style)) = reader.next_cell_with_style_id()? {
        let text = match (cell.get_value(), is_percentage.get(style)) {
            (DataRef::Float(share), Some(true)) => {
                text_of(&DataRef::Float(share * 100.0), settings) + "%"
            }
            (value, _) => text_of(value, settings),
        };
        has_valueless_cell |= *cell.get_value() == DataRef::Empty;
        if !text.is_empty() {
            cells.insert(cell.get_position(), text);
        }
    }
    drop(reader);

    if has_valueless_cell {
        let mut reader = workbook.worksheet_cells_reader(name)?;
        while let Some(cell) = reader.next_cell_with_formula()? {
            if cell.formula.is_some() && cell.value == DataRef::Empty {
                cells.insert(cell.pos, UNCALCULATED.into());
            }
        }
    }
    fill_merged(&mut cells, &workbook.merge_cells_by_sheet_name(name)?)?;
    Ok(cells)
}

/// A `%` outside quotes multiplies by 100. Excel's own formats 9 and 10 have one.
fn is_percentage(style: &Style) -> bool {
    style.number_format.as_ref().is_some_and(|format| {
        let code = format.format_code.replace("\\%", "");
        let mut unquoted = code.split('"').step_by(2);
        matches!(format.format_id, Some(9 | 10)) || unquoted.any(|part| part.contains('%'))
    })
}

/// A cell that is merged down a column is shown in each of its rows, and stored in the first.
fn fill_merged(cells: &mut BTreeMap<Position, String>, regions: &[Dimensions]) -> Result<()> {
    let rows: BTreeSet<_> = cells.keys().map(|&(row, _)| row).collect();
    let mut copies = Vec::new();
    let mut size = 0;
    for &Dimensions { start, end } in regions
        .iter()
        .filter(|region| region.start.0 < region.end.0)
    {
        if let Some(text) = cells.get(&start) {
            let below = rows.range(start.0 + 1..=end.0);
            size += below.clone().count() * (text.len() + CELL_BYTES);
            check_size(size as u64)?;
            copies.push((text.clone(), start.1, below));
        }
    }
    for (text, column, below) in copies {
        cells.extend(below.map(|&row| ((row, column), text.clone())));
    }
    Ok(())
}

impl Worksheet {
    /// Those that have any cell. Columns that have none are left out, however far apart the rest are.
    fn rows(&self) -> impl Iterator<Item = RawRow> {
        let columns: BTreeSet<_> = self.cells.keys().map(|&(_, column)| column).collect();
        let mut cells = self.cells.iter().peekable();
        std::iter::from_fn(move || {
            let &(&(row, _), _) = cells.peek()?;
            let mut record = StringRecord::new();
            for &column in &columns {
                if cells
                    .peek()
                    .is_none_or(|((next_row, _), _)| *next_row != row)
                {
                    break;
                }
                let cell = cells.next_if(|&(&position, _)| position == (row, column));
                record.push_field(cell.map_or("", |(_, text)| text));
            }
            Some(RawRow::new(u64::from(row) + 1, record))
        })
    }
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
        let mut rows = sheet.rows();
        let header = rows
            .by_ref()
            .take(MAX_TITLE_ROWS)
            .find(|row| is_header(&row.cells))?;
        Some((sheet, header, rows))
    });
    let Some((sheet, header, rows)) = with_header.next() else {
        return Ok(None);
    };
    if let Some((other, ..)) = with_header.next() {
        bail!(
            "the sheets `{}` and `{}` both have these columns; name one with `sheet`, beside the \
             names of the columns",
            sheet.name,
            other.name
        );
    }
    Ok(Some(Sheet {
        header,
        rows: Box::new(rows.map(Ok)),
    }))
}
