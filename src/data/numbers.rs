//! Numbers in cells. The decimal mark of the values is decided by their column as a whole.

use crate::cases::DecimalMark::{self, Comma, Point};
use crate::chemistry::quantity::MAX_MAGNITUDE;
use crate::support::place::Place;
use crate::support::text::excerpt;
use anyhow::{Result, ensure};

/// What can stand between thousands under either decimal mark.
const SPACES_AND_APOSTROPHES: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// A cell, and its line.
pub type Cell<'a> = (u64, &'a str);

/// The number of each cell that is one.
pub fn read_column(
    cells: &[Cell],
    given_mark: Option<DecimalMark>,
    path: &str,
) -> Result<Vec<Option<f64>>> {
    let mark = match given_mark {
        Some(mark) => Some(mark),
        None => infer_mark(cells, path)?,
    };
    let read = |&(line, cell): &Cell| {
        let is_ambiguous = match mark {
            None => cell.contains(','),
            // Among decimal commas, `1.234` is as likely a slip as it is a thousand and more.
            Some(Comma) => given_mark.is_none() && cell.contains('.') && !cell.contains(','),
            Some(Point) => false,
        };
        match parse(cell, mark.unwrap_or(Point)) {
            Some(_) if is_ambiguous => Err(Place::new(path, line).error(ambiguity(cell))),
            number => Ok(number),
        }
    };
    cells.iter().map(read).collect()
}

fn ambiguity(cell: &str) -> String {
    format!(
        "{} may be a fraction or thousands: set `decimal: comma` or `decimal: point`, under a \
         property's `columns` or a model's `table`, or give `audit` its `--decimal`",
        excerpt(cell, 60)
    )
}

/// Whether a cell holds what a case file names. Case does not matter, nor do ChEMBL's quotes around
/// `'='`, and `1.0` is `1`. It is an error if the answer depends on what a comma means.
pub fn cell_is(cell: &str, wanted: &str, given_mark: Option<DecimalMark>) -> Result<bool> {
    let bare = |text: &str| text.trim().trim_matches('\'').to_lowercase();
    if bare(cell) == bare(wanted) {
        return Ok(true);
    }
    let Ok(wanted) = wanted.trim().parse::<f64>() else {
        return Ok(false);
    };
    let readings = [Point, Comma].map(|mark| Some(parse(cell.trim(), mark)? == wanted));
    Ok(match readings {
        [Some(with_point), Some(with_comma)] => {
            let is_open = given_mark.is_none() && cell.contains(',');
            ensure!(!is_open || with_point == with_comma, ambiguity(cell));
            if given_mark == Some(Comma) {
                with_comma
            } else {
                with_point
            }
        }
        [with_point, with_comma] => with_point.or(with_comma).unwrap_or(false),
    })
}

/// None if every value reads under both marks, as `1,234` does.
fn infer_mark(cells: &[Cell], path: &str) -> Result<Option<DecimalMark>> {
    if !cells.iter().any(|(_, cell)| cell.contains(',')) {
        return Ok(Some(Point));
    }
    let first_that_needs = |mark, other| {
        let needs = |(_, cell): &&Cell| parse(cell, mark).is_some() && parse(cell, other).is_none();
        cells.iter().find(needs)
    };
    match (
        first_that_needs(Point, Comma),
        first_that_needs(Comma, Point),
    ) {
        (Some((line_with_point, _)), Some(&(line, cell))) => {
            Err(Place::new(path, line).error(format!(
                "{} has a decimal comma, but line {line_with_point} has a decimal point",
                excerpt(cell, 60),
            )))
        }
        (Some(_), None) => Ok(Some(Point)),
        (None, Some(_)) => Ok(Some(Comma)),
        (None, None) => Ok(None),
    }
}

/// The number, if the cell is one under this decimal mark.
pub fn parse(cell: &str, mark: DecimalMark) -> Option<f64> {
    let (decimal, thousands) = match mark {
        Point => ('.', ','),
        Comma => (',', '.'),
    };
    let cell = cell.trim_start_matches(['=', ' ']).replace(['−', '–'], "-");
    let (whole, fraction) = match cell.split_once(decimal) {
        Some((whole, fraction)) => (whole, Some(fraction)),
        None => (cell.as_str(), None),
    };
    let is_separator =
        |character| character == thousands || SPACES_AND_APOSTROPHES.contains(&character);
    let groups: Vec<_> = whole.split(is_separator).collect();
    if groups.len() > 1 && !are_thousands(&groups) {
        return None;
    }
    let mut plain = groups.concat();
    if let Some(fraction) = fraction {
        plain.push('.');
        plain.push_str(fraction);
    }
    plain
        .parse()
        .ok()
        .filter(|number: &f64| number.abs() <= MAX_MAGNITUDE)
}

fn are_thousands(groups: &[&str]) -> bool {
    let first = groups[0].trim_start_matches(['-', '+']);
    let first_fits = (1..=3).contains(&first.len()) && !first.starts_with('0');
    first_fits && groups[1..].iter().all(|group| group.len() == 3)
}

/// A CID as plain digits, if a spreadsheet formatted it as `27,914` or `702.0`. Other ids stay.
pub fn plain_id(cell: &str) -> String {
    if cell.contains(char::is_alphabetic) || cell.bytes().all(|byte| byte.is_ascii_digit()) {
        return cell.into();
    }
    let whole_number = [Point, Comma]
        .into_iter()
        .filter_map(|mark| parse(cell, mark))
        .filter(|number| number.fract() == 0.0 && *number < 1e15)
        .max_by(f64::total_cmp);
    whole_number.map_or_else(|| cell.into(), |number| number.to_string())
}
