//! Reading text files, and talking about text in messages.

use super::place::Place;
use anyhow::{Context, Result, ensure};
use std::path::Path;

/// Reads UTF-8, or whatever encoding a byte-order mark names.
pub fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        let good_part = text.split(char::REPLACEMENT_CHARACTER).next();
        let line = good_part.unwrap_or_default().matches('\n').count() as u64 + 1;
        let place = Place::new(path.display(), line);
        return Err(place.error("this is not UTF-8 text; save the file as UTF-8"));
    }
    Ok(text.into_owned())
}

/// The limit on a file of data or of answers.
pub const MAX_DATA_BYTES: u64 = 1 << 30;

/// Reads a text file that may have up to [`MAX_DATA_BYTES`].
pub fn read_large(file: &Path, shown_path: &str) -> Result<String> {
    let metadata = file
        .metadata()
        .with_context(|| format!("cannot read {shown_path}"))?;
    ensure!(
        metadata.len() <= MAX_DATA_BYTES,
        "{shown_path}: the file is larger than the limit of 1 GiB"
    );
    read(file)
}

/// The start of a text, in quotes and on one line.
pub fn excerpt(text: &str, max_characters: usize) -> String {
    let start: String = text.chars().take(max_characters).collect();
    format!("{start:?}")
}

/// "; did you mean `seed`?", for the nearest known name. Empty if no name is known.
pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    // The cost of the distance grows with the length, and no real name is this long.
    let name = &name[..name.floor_char_boundary(200)];
    let distance = |candidate: &&str| strsim::damerau_levenshtein(name, candidate);
    match known.into_iter().min_by_key(distance) {
        Some(nearest) => format!("; did you mean `{nearest}`?"),
        None => String::new(),
    }
}

/// "1 test", "2 tests".
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}
