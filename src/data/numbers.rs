//! Reads a column of numbers, whose decimal mark is decided by the column as a whole.

use super::sheet::Record;
use super::{Fault, quoted};
use crate::cases::DecimalMark::{self, Comma, Point};
use crate::chemistry::quantity::MAX_MAGNITUDE;

/// The number, if the cell is one under this decimal mark.
fn read_as(cell: &str, mark: DecimalMark) -> Option<f64> {
    let (decimal, grouping) = if mark == Point {
        ('.', ',')
    } else {
        (',', '.')
    };
    let cell = cell.replace(['−', '–'], "-");
    let (whole, fraction) = cell.split_once(decimal).unwrap_or((&cell, ""));
    let groups: Vec<_> = whole
        .split([grouping, ' ', '\u{a0}', '\u{202f}', '\'', '’'])
        .collect();
    let lead = groups[0].trim_start_matches(['-', '+']);
    let in_threes = (1..=3).contains(&lead.len())
        && !lead.starts_with('0')
        && groups[1..].iter().all(|one| one.len() == 3);
    if groups.len() > 1 && !in_threes {
        return None;
    }
    let plain = if cell.contains(decimal) {
        format!("{}.{fraction}", groups.concat())
    } else {
        groups.concat()
    };
    plain
        .parse()
        .ok()
        .filter(|number: &f64| number.abs() <= MAX_MAGNITUDE)
}

/// A CID as plain digits, if a spreadsheet formatted it as `27,914` or `702.0`. Other ids stay.
pub fn plain_id(cell: &str) -> String {
    let is_formatted =
        !cell.contains(char::is_alphabetic) && !cell.bytes().all(|byte| byte.is_ascii_digit());
    let readings = [Point, Comma]
        .into_iter()
        .filter(|_| is_formatted)
        .filter_map(|mark| read_as(cell, mark));
    let whole = readings
        .filter(|number| number.fract() == 0.0 && *number < 1e15)
        .max_by(f64::total_cmp);
    whole.map_or_else(|| cell.to_string(), |number| number.to_string())
}

pub fn read_column(records: &[Record], given: Option<DecimalMark>) -> Result<Vec<f64>, Fault> {
    let only_under = |mark, other| {
        records
            .iter()
            .find(|one| read_as(&one.value, mark).is_some() && read_as(&one.value, other).is_none())
    };
    let has_commas = records.iter().any(|one| one.value.contains(','));
    let shown = match given {
        None if has_commas => match (only_under(Point, Comma), only_under(Comma, Point)) {
            (Some(point), Some(comma)) => {
                let (value, other) = (quoted(&comma.value), point.line);
                return Err((
                    comma.line,
                    format!("{value} has a decimal comma, but line {other} has a decimal point"),
                ));
            }
            (point, comma) => point.map(|_| Point).or(comma.map(|_| Comma)),
        },
        None => Some(Point),
        given => given,
    };
    let read = |record: &Record| {
        let cell = &record.value;
        let number = read_as(cell, shown.unwrap_or(Point));
        // Among decimal commas, `1.234` is as likely a slip as it is a thousand and more.
        let is_open = match shown {
            None => cell.contains(','),
            Some(Comma) => given.is_none() && cell.contains('.') && !cell.contains(','),
            Some(Point) => false,
        };
        match number {
            Some(number) if !is_open => Ok(number),
            Some(_) => Err((
                record.line,
                format!(
                    "{} may be a fraction or thousands: set `columns: {{ decimal: comma }}` or `point` in the property's case file",
                    quoted(cell)
                ),
            )),
            None if cell.is_empty() => Err((record.line, "the value is empty".to_string())),
            None => Err((
                record.line,
                format!("the value {} is not a number", quoted(cell)),
            )),
        }
    };
    records.iter().map(read).collect()
}
