//! Finds the table in a file as a spreadsheet saves it.

use crate::cases::Columns;
use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord};
use std::path::Path;

const MAX_BYTES: u64 = 1 << 30;
const MAX_ROWS: usize = 5_000_000;
const MAX_TITLE_ROWS: usize = 100;
const SEPARATORS: [u8; 4] = *b",;\t|";

pub struct Record {
    pub line: u64,
    pub cid: Option<String>,
    pub smiles: String,
    pub value: String,
}

fn same_name(cell: &str, name: &str) -> bool {
    let words = |text: &str| {
        text.to_lowercase()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    words(cell) == words(name)
}

fn records(text: &str, separator: u8) -> csv::StringRecordsIntoIter<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
        .into_records()
}

/// The reader places a record at the empty lines before it, so those are counted here.
fn line_of(record: &StringRecord, text: &str) -> u64 {
    record.position().map_or(1, |at| {
        at.line()
            + text.as_bytes()[at.byte() as usize..]
                .iter()
                .take_while(|&&byte| byte == b'\n')
                .count() as u64
    })
}

pub fn read(root: &Path, path: &str, columns: &Columns) -> Result<Vec<Record>> {
    let size = root
        .join(path)
        .metadata()
        .with_context(|| format!("cannot read {path}"))?
        .len();
    ensure!(
        size <= MAX_BYTES,
        "{path}: the file is larger than the limit of 1 GiB"
    );
    let text = crate::support::text::read(&root.join(path))?
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    ensure!(!text.trim().is_empty(), "{path}: the file is empty");
    let lines = text.bytes().filter(|&byte| byte == b'\n').count();
    ensure!(
        lines <= MAX_ROWS + MAX_TITLE_ROWS,
        "{path}: the file has more than the limit of {MAX_ROWS} rows"
    );

    // The default names always work, so one property can serve a user's file and a built one.
    let names = [
        (&columns.smiles, "smiles"),
        (&columns.value, "value"),
        (&columns.cid, "cid"),
    ]
    .map(|(named, default)| Vec::from_iter(named.as_deref().into_iter().chain([default])));
    let places = |header: &StringRecord, names: &[&str]| -> Vec<usize> {
        let of =
            |name| Vec::from_iter((0..header.len()).filter(|&at| same_name(&header[at], name)));
        names
            .iter()
            .copied()
            .map(of)
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    };
    let found = SEPARATORS.into_iter().find_map(|separator| {
        let mut rest = records(&text, separator);
        let is_header = |row: &StringRecord| {
            names[..2]
                .iter()
                .all(|names| !places(row, names).is_empty())
        };
        let header = rest
            .by_ref()
            .take(MAX_TITLE_ROWS)
            .flatten()
            .find(is_header)?;
        Some((header, rest))
    });
    let Some((header, rest)) = found else {
        bail!(
            "{path}:1: no header row has the columns `{}` and `{}`; `columns:` in the property's case file can name others",
            names[0][0],
            names[1][0]
        )
    };
    let [smiles, value, cid] = names.each_ref().map(|names| places(&header, names));
    let header_line = line_of(&header, &text);
    if let Some(twice) = [&smiles, &value, &cid]
        .into_iter()
        .find(|found| found.len() > 1)
    {
        bail!(
            "{path}:{header_line}: two columns are named `{}`",
            &header[twice[0]]
        );
    }
    ensure!(
        columns.cid.is_none() || !cid.is_empty(),
        "{path}:{header_line}: there is no column `{}`",
        names[2][0]
    );

    let (mut table, mut last) = (Vec::new(), None);
    for row in rest {
        let row = row.with_context(|| path.to_string())?;
        let line = line_of(&row, &text);
        let cell = |at: usize| row.get(at).unwrap_or_default().trim();
        if (0..row.len()).all(|at| cell(at).is_empty()) || row == header {
            continue;
        }
        ensure!(
            (header.len()..row.len()).all(|at| cell(at).is_empty()),
            "{path}:{line}: the row has more cells than the header; a value that holds the separator needs quotes"
        );
        let cid = cid
            .first()
            .map(|&at| super::numbers::plain_id(cell(at)))
            .filter(|cid| !cid.is_empty());
        table.push(Record {
            line,
            cid,
            smiles: cell(smiles[0]).into(),
            value: cell(value[0]).into(),
        });
        last = row
            .position()
            .filter(|_| row.as_slice().contains('\n'))
            .map(|at| (line, at.byte() as usize));
    }
    // An unclosed quote swallows every later row into one cell.
    if let Some((line, start)) = last {
        ensure!(
            text[start..].matches('"').count().is_multiple_of(2),
            "{path}:{line}: a quote is never closed"
        );
    }
    Ok(table)
}
