//! Parquet files. A row's number stands in for its line.

use super::limits::{check_row_count, check_size};
use super::{IsHeader, RawRow, Sheet};
use anyhow::{Context, Result};
use csv::StringRecord;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::{Field, Row};
use std::fs::File;
use std::path::Path;

pub struct Table(SerializedFileReader<File>);

impl Table {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).context("cannot read the file")?;
        let reader = SerializedFileReader::new(file).context("not a readable Parquet file")?;
        let groups = reader.metadata().row_groups();
        let total = |of: fn(&_) -> i64| groups.iter().map(of).fold(0, i64::saturating_add);
        check_row_count(total(|group| group.num_rows()).try_into()?)?;
        check_size(total(|group| group.total_byte_size()).try_into()?)?;
        Ok(Self(reader))
    }

    pub fn sheet<'a>(&'a self, path: &'a str, is_header: IsHeader) -> Result<Option<Sheet<'a>>> {
        let columns = self.0.metadata().file_metadata().schema().get_fields();
        let header: StringRecord = columns.iter().map(|column| column.name()).collect();
        if !is_header(&header) {
            return Ok(None);
        }
        let unreadable =
            move || format!("{path}: cannot read the rows; save it with snappy or zstd");
        let rows = self.0.get_row_iter(None).with_context(unreadable)?;
        let raw_row = move |(line, row): (u64, parquet::errors::Result<Row>)| {
            let row = row.with_context(unreadable)?;
            let cells = row.get_column_iter().map(|(_, field)| text_of(field));
            Ok(RawRow::new(line, cells.collect()))
        };
        Ok(Some(Sheet {
            header: RawRow::new(1, header),
            rows: Box::new((1..).zip(rows).map(raw_row)),
        }))
    }
}

/// A cell as a CSV file would hold it.
fn text_of(field: &Field) -> String {
    match field {
        Field::Null => String::new(),
        Field::Str(text) => text.clone(),
        Field::Bytes(bytes) => String::from_utf8_lossy(bytes.data()).into(),
        // As an f64, it would gain digits that nobody measured.
        Field::Float(number) => number.to_string(),
        Field::Double(number) => number.to_string(),
        other => other.to_string(),
    }
}
