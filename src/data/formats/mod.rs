//! Finds the table in a file of any format that we read.

mod delimited;
mod limits;
mod sdf;
mod sheet;
mod xlsx;

pub use sheet::{IsHeader, RawRow, Sheet};
pub use xlsx::WorkbookSettings;

use crate::support::text::MAX_DATA_BYTES;
use anyhow::{Context, Result, ensure};
use flate2::read::MultiGzDecoder;
use limits::{check_row_count, check_size};
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The endings under which a property's data file is looked for.
pub const ENDINGS: [&str; 7] = ["csv", "tsv", "xlsx", "sdf", "csv.gz", "tsv.gz", "sdf.gz"];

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
