//! Files that we do not read, and what to do with each.

use crate::chemistry::molecule;
use anyhow::{Result, bail};

const UNPACK: &str = "unpack it, and give the file inside";
const SAVE_AS: &str = "save it as .xlsx or .csv";

/// A file's first bytes, what it then is, and the way out.
const SIGNATURES: [(&[u8], &str, &str); 9] = [
    (
        b"\xd0\xcf\x11\xe0",
        "an .xls workbook, or one with a password",
        SAVE_AS,
    ),
    (b"PK\x03\x04", "a zip archive", UNPACK),
    (b"\x1f\x8b", "packed with gzip", "end its name in .gz"),
    (b"BZh9", "packed with bzip2", UNPACK),
    (b"\xfd7zXZ", "packed with xz", UNPACK),
    (b"\x28\xb5\x2f\xfd", "packed with zstd", UNPACK),
    (b"PAR1", "a Parquet file", "end its name in .parquet"),
    (b"ARROW1", "an Arrow file", "save it as .parquet or .csv"),
    (
        b"version https://git-lfs",
        "a pointer of Git LFS",
        "run `git lfs pull`",
    ),
];

pub fn check(bytes: &[u8], ending: &str) -> Result<()> {
    let found = SIGNATURES
        .iter()
        .find(|(start, ..)| bytes.starts_with(start));
    match (found, ending) {
        (_, "xls" | "xlsb" | "xlsm" | "ods") => {
            bail!("an .{ending} workbook is not read; {SAVE_AS}")
        }
        (Some((b"PK\x03\x04", ..)), "xlsx") | (None, _) => Ok(()),
        (Some((_, kind, remedy)), _) => {
            bail!("this is {kind}, which is not read as it is; {remedy}")
        }
    }
}

pub fn starts_with_smiles(text: &str) -> bool {
    let first_word = text.trim_start().split([' ', '\t', ',', ';', '\n']).next();
    first_word.is_some_and(|word| molecule::validate(word).is_ok())
}
