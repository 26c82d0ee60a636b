//! How large a data file may be.

use crate::support::text::MAX_DATA_BYTES;
use anyhow::{Context, Result, bail, ensure};
use std::io::Read;

const MAX_ROWS: usize = 5_000_000;
pub const MAX_TITLE_ROWS: usize = 100;

pub fn check_size(bytes: u64) -> Result<()> {
    if bytes > MAX_DATA_BYTES {
        bail!("the file, or what it unpacks to, is larger than the limit of 1 GiB");
    }
    Ok(())
}

/// The size of a stream. It is read without being kept, so that a refusal takes no memory.
pub fn measure(mut stream: impl Read, has_line_rows: bool) -> Result<usize> {
    let mut buffer = vec![0; 1 << 16];
    let mut size = 0;
    let mut line_feeds = 0;
    let mut returns = 0;
    loop {
        let length = stream.read(&mut buffer).context("cannot read the file")?;
        if length == 0 {
            return Ok(size);
        }
        size += length;
        check_size(size as u64)?;
        if has_line_rows {
            let count = |wanted| {
                buffer[..length]
                    .iter()
                    .filter(|&&byte| byte == wanted)
                    .count()
            };
            line_feeds += count(b'\n');
            returns += count(b'\r');
            check_row_count(line_feeds.max(returns))?;
        }
    }
}

pub fn check_row_count(rows: usize) -> Result<()> {
    ensure!(
        rows <= MAX_ROWS + MAX_TITLE_ROWS,
        "the file has more than the limit of {MAX_ROWS} rows"
    );
    Ok(())
}
