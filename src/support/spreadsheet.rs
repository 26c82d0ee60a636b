//! CSV that is safe to open in a spreadsheet.

use super::terminal;

const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// The rows as CSV. Text that would run as a formula gets a leading apostrophe.
pub fn to_csv<Row>(rows: impl IntoIterator<Item = Row>) -> anyhow::Result<String>
where
    Row: IntoIterator<Item = String>,
{
    let mut csv = csv::Writer::from_writer(Vec::new());
    for row in rows {
        csv.write_record(row.into_iter().map(|cell| as_text(terminal::escape(&cell))))?;
    }
    Ok(String::from_utf8(csv.into_inner()?)?)
}

fn as_text(cell: String) -> String {
    let starts_formula =
        cell.trim_start().starts_with(FORMULA_STARTS) || cell.starts_with(['\t', '\r']);
    let is_number = cell.trim_matches(' ').parse().is_ok_and(f64::is_finite);
    if starts_formula && !is_number {
        format!("'{cell}")
    } else {
        cell
    }
}
