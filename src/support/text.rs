//! Reading text files, and talking about text in messages.

use super::place::Place;
use anyhow::{Context, Result, ensure};
use std::path::Path;

/// A hint is given for at most one typo in so many characters.
const CHARACTERS_PER_TYPO: usize = 4;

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

/// The start of a text, with an ellipsis if there is more.
pub fn shortened(text: &str, max_characters: usize) -> String {
    let start: String = text.chars().take(max_characters).collect();
    let ellipsis = if start.len() < text.len() { "…" } else { "" };
    start + ellipsis
}

/// The start of a text, in quotes and on one line.
pub fn excerpt(text: &str, max_characters: usize) -> String {
    let start: String = text.chars().take(max_characters).collect();
    let ellipsis = if start.len() < text.len() { "…" } else { "" };
    format!("{start:?}{ellipsis}")
}

/// "; did you mean `seed`?", if a known name is close enough to be the one that was meant.
pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    // The cost of the distance grows with the length, and no real name is this long.
    let name = name[..name.floor_char_boundary(200)].to_lowercase();
    let max_edits = (name.chars().count() / CHARACTERS_PER_TYPO).max(1);
    let edits_to = |candidate: &&str| strsim::damerau_levenshtein(&name, &candidate.to_lowercase());
    match known.into_iter().min_by_key(edits_to) {
        Some(nearest) if edits_to(&nearest) <= max_edits => format!("; did you mean `{nearest}`?"),
        _ => String::new(),
    }
}

/// "a", "a and b", "a, b and c".
pub fn listed(items: &[impl AsRef<str>]) -> String {
    let items: Vec<_> = items.iter().map(AsRef::as_ref).collect();
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// "1 test", "2 tests".
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

#[cfg(test)]
mod tests {
    use super::suggestion;

    #[test]
    fn only_a_close_name_is_suggested() {
        let known = ["unit", "kind", "label", "max_new_tokens"];
        for far in ["cid", "id", "name", "temperature"] {
            assert_eq!(suggestion(far, known), "");
        }
        for (typo, meant) in [
            ("units", "unit"),
            ("Lable", "label"),
            ("maxNewTokens", known[3]),
        ] {
            assert_eq!(
                suggestion(typo, known),
                format!("; did you mean `{meant}`?")
            );
        }
    }
}
