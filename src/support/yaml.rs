//! Limits on YAML, checked before it is read.

use super::place::Place;
use super::static_regex;
use anyhow::Result;
use serde::de::{
    self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};
use std::fmt;

/// serde_yaml's own limit.
const MAX_DEPTH: usize = 128;
/// The most that aliases may add to a file.
const MAX_ALIASED_BYTES: usize = 4 << 20;

/// Syntax errors are left for the real reading to report.
pub fn check_limits(path: &str, text: &str) -> Result<()> {
    if let Some(line) = line_that_is_too_deep(text) {
        let cause = format!("the YAML is nested deeper than the limit of {MAX_DEPTH} levels");
        return Err(Place::new(path, line).error(cause));
    }
    if let Some(line) = line_where_aliases_overflow(text) {
        let cause = "the YAML's aliases repeat more than the limit of 4 MiB";
        return Err(Place::new(path, line).error(cause));
    }
    Ok(())
}

/// serde_yaml counts depth only after a scan whose time grows with the square of the open brackets.
fn line_that_is_too_deep(text: &str) -> Option<u64> {
    let bracket_or_text = static_regex!(
        r#"(?xm)
        [\[\]{}]
        | "(?:[^"\\\n]|\\.)*"? | '[^'\n]*'?   # a quoted string
        | (?:^|\s)\#.*                        # a comment
        | \w["']                              # a quote inside a word, which opens no string
        "#
    );
    let mut depth = 0usize;
    for token in bracket_or_text.find_iter(text) {
        match token.as_str() {
            "[" | "{" => depth += 1,
            "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Some(text[..token.end()].lines().count() as u64);
        }
    }
    None
}

/// serde_yaml limits how often aliases are followed, but not how much each one copies.
fn line_where_aliases_overflow(text: &str) -> Option<u64> {
    let has_anchors = text.contains('&');
    if !has_anchors {
        return None;
    }
    // Without aliases, no file's values are twice the size of its text.
    let mut budget = Budget {
        bytes_left: Some(2 * text.len() + MAX_ALIASED_BYTES),
    };
    let error = budget
        .deserialize(serde_yaml::Deserializer::from_str(text))
        .err()?;
    let line = error
        .location()
        .map_or(1, |location| location.line() as u64);
    budget.bytes_left.is_none().then_some(line)
}

/// Visits every value, keeps none, and stops once they are too large together.
struct Budget {
    /// None once it has run out.
    bytes_left: Option<usize>,
}

impl Budget {
    fn spend<E: de::Error>(&mut self, text_bytes: usize) -> Result<(), E> {
        self.bytes_left = self
            .bytes_left
            .and_then(|left| left.checked_sub(1 + text_bytes));
        self.bytes_left
            .map(drop)
            .ok_or_else(|| E::custom("too large"))
    }
}

impl<'de> DeserializeSeed<'de> for &mut Budget {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident($($type:ty)?)),*) => {$(
        fn $method<E: de::Error>(self $(, _: $type)?) -> Result<(), E> {
            self.spend(0)
        }
    )*};
}

impl<'de> Visitor<'de> for &mut Budget {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("any YAML")
    }

    visit_scalars!(visit_unit(), visit_none(), visit_bool(bool), visit_f64(f64));
    visit_scalars!(
        visit_i64(i64),
        visit_u64(u64),
        visit_i128(i128),
        visit_u128(u128)
    );

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.spend(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(&mut *self)?.is_some() {}
        self.spend(0)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_key_seed(&mut *self)?.is_some() {
            entries.next_value_seed(&mut *self)?;
        }
        self.spend(0)
    }

    /// A value with a tag.
    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        let ((), value) = tagged.variant_seed(&mut *self)?;
        value.newtype_variant_seed(self)
    }
}
