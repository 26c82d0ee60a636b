//! Finds the table in a file of any format that we read.

mod delimited;
mod sdf;
mod xlsx;

use crate::support::text::MAX_DATA_BYTES;
use anyhow::{Context, Result, bail, ensure};
use csv::StringRecord;
use flate2::read::MultiGzDecoder;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The endings under which a property's data file is looked for.
pub const ENDINGS: [&str; 7] = ["csv", "tsv", "xlsx", "sdf", "csv.gz", "tsv.gz", "sdf.gz"];
const MAX_ROWS: usize = 5_000_000;
const MAX_TITLE_ROWS: usize = 100;

pub struct RawRow {
    /// Counted from one. In a workbook, the number of the row.
    pub line: u64,
    pub cells: StringRecord,
    /// Why a record of an SDF file has no structure.
    pub structure_fault: Option<String>,
}

impl RawRow {
    fn new(line: u64, cells: StringRecord) -> Self {
        Self {
            line,
            cells,
            structure_fault: None,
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

/// A file's contents, unpacked and decoded.
pub struct DataFile<'a> {
    /// As messages show it.
    path: &'a str,
    contents: Contents,
    /// Each byte that is not UTF-8 has become U+FFFD.
    pub has_undecodable_bytes: bool,
}

enum Contents {
    Delimited(String),
    Sdf(String),
    Workbook(Vec<xlsx::Worksheet>),
}

/// What a case file says about a workbook.
#[derive(Clone, Copy, Default)]
pub struct WorkbookSettings<'a> {
    pub sheet: Option<&'a str>,
    pub has_decimal_comma: bool,
}

impl<'a> DataFile<'a> {
    pub fn open(root: &Path, path: &'a str, settings: WorkbookSettings) -> Result<Self> {
        let name = path.to_lowercase();
        let unpacked_name = name.strip_suffix(".gz");
        let bytes = read_bytes(&root.join(path), unpacked_name.is_some());
        let bytes = bytes.with_context(|| path.to_string())?;

        let ending = unpacked_name.unwrap_or(&name).rsplit('.').next();
        if ending == Some("xlsx") {
            let sheets = xlsx::read(&bytes, settings).with_context(|| path.to_string())?;
            return Ok(Self {
                path,
                contents: Contents::Workbook(sheets),
                has_undecodable_bytes: false,
            });
        }
        let (text, _, has_undecodable_bytes) = encoding_rs::UTF_8.decode(&bytes);
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        ensure!(!text.trim().is_empty(), "{path}: the file is empty");
        let contents = if ending == Some("sdf") {
            check_row_count(text.matches("\n$$$$").count()).with_context(|| path.to_string())?;
            Contents::Sdf(text)
        } else {
            check_row_count(text.matches('\n').count()).with_context(|| path.to_string())?;
            Contents::Delimited(text)
        };
        Ok(Self {
            path,
            contents,
            has_undecodable_bytes,
        })
    }

    /// None if no row is a header.
    pub fn sheet(&self, is_header: IsHeader) -> Result<Option<Sheet<'_>>> {
        match &self.contents {
            Contents::Delimited(text) => Ok(delimited::sheet(text, self.path, is_header)),
            Contents::Sdf(text) => Ok(sdf::sheet(text, is_header)),
            Contents::Workbook(sheets) => {
                xlsx::sheet(sheets, is_header).with_context(|| self.path.to_string())
            }
        }
    }
}

fn read_bytes(path: &Path, is_packed: bool) -> Result<Vec<u8>> {
    let file = File::open(path).context("cannot read the file")?;
    check_size(file.metadata()?.len())?;
    let reader: Box<dyn Read> = if is_packed {
        Box::new(MultiGzDecoder::new(file))
    } else {
        Box::new(file)
    };
    let mut bytes = Vec::new();
    let read = reader.take(MAX_DATA_BYTES + 1).read_to_end(&mut bytes);
    check_size(read.context("cannot read the file")? as u64)?;
    Ok(bytes)
}

fn check_size(bytes: u64) -> Result<()> {
    if bytes > MAX_DATA_BYTES {
        bail!("the file, or what it unpacks to, is larger than the limit of 1 GiB");
    }
    Ok(())
}

fn check_row_count(rows: usize) -> Result<()> {
    ensure!(
        rows <= MAX_ROWS + MAX_TITLE_ROWS,
        "the file has more than the limit of {MAX_ROWS} rows"
    );
    Ok(())
}
