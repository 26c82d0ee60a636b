//! Galactica was trained with one token for each character of a tagged sequence.

use crate::support::static_regex;
use regex::Captures;
use std::borrow::Cow;

/// Galactica's tokenizer splits on this and drops it.
pub const SPLIT_MARKER: &str = "SPL1T-TH1S-Pl3A5E";

/// Puts the marker before each character of a sequence, and before its end tag, as `galai` does.
pub fn mark_sequences(text: &str) -> Cow<'_, str> {
    // [START_SMILES]CCO[END_SMILES]
    let tagged_sequence = static_regex!(
        r"(?x)
        (?<start>\[START_(?:DNA|SMILES|I_SMILES|AMINO)\])
        (?<sequence>.*?)
        (?<end>\[END_(?:DNA|SMILES|I_SMILES|AMINO)\])"
    );
    tagged_sequence.replace_all(text, |found: &Captures| {
        let mut marked = found["start"].to_string();
        for character in found["sequence"].chars() {
            marked.push_str(SPLIT_MARKER);
            marked.push(character);
        }
        marked + SPLIT_MARKER + &found["end"]
    })
}
