//! How large a data file may be.

use crate::support::text::MAX_DATA_BYTES;
use anyhow::{Result, bail, ensure};

const MAX_ROWS: usize = 5_000_000;
pub const MAX_TITLE_ROWS: usize = 100;

pub fn check_size(bytes: u64) -> Result<()> {
    if bytes > MAX_DATA_BYTES {
        bail!("the file, or what it unpacks to, is larger than the limit of 1 GiB");
    }
    Ok(())
}

pub fn check_row_count(rows: usize) -> Result<()> {
    ensure!(
        rows <= MAX_ROWS + MAX_TITLE_ROWS,
        "the file has more than the limit of {MAX_ROWS} rows"
    );
    Ok(())
}
