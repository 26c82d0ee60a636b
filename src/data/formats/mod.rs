//! Finds the table in a file of any format that we read.

mod delimited;
mod json;
mod limits;
mod parquet;
mod sdf;
mod sheet;
mod unread;
mod xlsx;

pub use sheet::{IsHeader, RawRow, Sheet};
pub use xlsx::{UNCALCULATED, WorkbookSettings};

use anyhow::{Context, Result, ensure};
use flate2::read::MultiGzDecoder;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The endings under which a property's data file is looked for. A later group is tried only if no
/// file has an earlier one, since a file's source is often kept beside it.
pub const ENDINGS: [&[&str]; 3] = [
    &["csv", "tsv", "xlsx", "sdf", "csv.gz", "tsv.gz", "sdf.gz"],
    &["parquet", "jsonl", "ndjson", "json", "jsonl.gz", "json.gz"],
    &["txt", "smi", "xls", "ods", "zip"],
];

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
    Json(String),
    Parquet(parquet::Table),
    Workbook(Vec<xlsx::Worksheet>),
}

impl<'a> DataFile<'a> {
    pub fn open(root: &Path, path: &'a str, settings: WorkbookSettings) -> Result<Self> {
        let (contents, has_undecodable_bytes) =
            read(&root.join(path), settings).with_context(|| path.to_string())?;
        Ok(Self {
            path,
            contents,
            has_undecodable_bytes,
        })
    }

    /// None if no row is a header.
    pub fn sheet(&self, is_header: IsHeader) -> Result<Option<Sheet<'_>>> {
        let path = self.path;
        match &self.contents {
            Contents::Delimited(text) => Ok(delimited::sheet(text, path, is_header)),
            Contents::Sdf(text) => Ok(sdf::sheet(text, is_header)),
            Contents::Json(text) => json::sheet(text, path, is_header),
            Contents::Parquet(table) => table.sheet(path, is_header),
            Contents::Workbook(sheets) => {
                xlsx::sheet(sheets, is_header).with_context(|| path.to_string())
            }
        }
    }

    /// Whether its first word is a SMILES, as in a `.smi` file.
    pub fn lacks_header(&self) -> bool {
        matches!(&self.contents, Contents::Delimited(text) if unread::starts_with_smiles(text))
    }
}

/// Also says whether some bytes were not UTF-8.
fn read(path: &Path, settings: WorkbookSettings) -> Result<(Contents, bool)> {
    let name = path.to_string_lossy().to_lowercase();
    let unpacked_name = name.strip_suffix(".gz");
    let ending = unpacked_name.unwrap_or(&name).rsplit('.').next();
    let ending = ending.unwrap_or_default();
    if ending == "parquet" {
        return Ok((Contents::Parquet(parquet::Table::open(path)?), false));
    }

    let open = || -> Result<Box<dyn Read>> {
        let file = File::open(path).context("cannot read the file")?;
        limits::check_size(file.metadata()?.len())?;
        Ok(match unpacked_name {
            Some(_) => Box::new(MultiGzDecoder::new(file)),
            None => Box::new(file),
        })
    };
    let has_line_rows = !matches!(ending, "xlsx" | "sdf" | "json");
    let mut bytes = Vec::with_capacity(limits::measure(open()?, has_line_rows)?);
    open()?
        .read_to_end(&mut bytes)
        .context("cannot read the file")?;
    unread::check(&bytes, ending)?;
    if ending == "xlsx" {
        return Ok((Contents::Workbook(xlsx::read(&bytes, settings)?), false));
    }

    let (text, _, has_undecodable_bytes) = encoding_rs::UTF_8.decode(&bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    ensure!(!text.trim().is_empty(), "the file is empty");
    let contents = match ending {
        "sdf" => {
            limits::check_row_count(text.matches("\n$$$$").count())?;
            Contents::Sdf(text)
        }
        "jsonl" | "ndjson" | "json" => Contents::Json(text),
        _ => Contents::Delimited(text),
    };
    Ok((contents, has_undecodable_bytes))
}
