//! What a tokenizer does with text that it has no token for.

use super::vocabulary::Vocabulary;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};

/// A hieroglyph, which only a tokenizer that falls back on bytes can spell.
const RARE_TEXT: &str = "\u{13000}";

pub struct UnknownToken {
    /// None for a tokenizer that just drops such text.
    id: Option<u32>,
}

impl UnknownToken {
    /// None for a tokenizer that spells any text, or that fails on what it cannot spell.
    pub fn of(vocabulary: &Vocabulary) -> Option<Self> {
        let ids = vocabulary.encode(RARE_TEXT, false).ok()?;
        let text_of = |ids: &[u32]| vocabulary.decode(ids).unwrap_or_default();
        if text_of(&ids).contains(RARE_TEXT) {
            return None;
        }
        // Beside it there may be a token for the start of a word, or for one of the bytes.
        let is_unknown = |&id: &u32| text_of(&[id]).contains(|one: char| one.is_ascii_graphic());
        let id = ids.into_iter().find(is_unknown);
        Some(Self { id })
    }

    /// Those that the known tokens of `text` do not give back, apart from white space.
    pub fn characters_lost(&self, vocabulary: &Vocabulary, text: &str) -> Result<BTreeSet<char>> {
        let mut known = vocabulary.encode(text, false)?;
        known.retain(|&id| Some(id) != self.id);
        let kept = count_characters(&vocabulary.decode(&known)?);
        let mut written = count_characters(&vocabulary.normalize(text)?);
        written.retain(|character, count| kept.get(character) < Some(count));
        Ok(written.into_keys().collect())
    }
}

fn count_characters(text: &str) -> BTreeMap<char, usize> {
    let mut counts = BTreeMap::new();
    // SentencePiece writes a space as ▁.
    for character in text
        .chars()
        .filter(|&one| !one.is_whitespace() && one != '▁')
    {
        *counts.entry(character).or_default() += 1;
    }
    counts
}
