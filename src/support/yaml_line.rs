//! The line on which a part of a YAML document stands. serde_yaml tells only the place of an error,
//! so the document is read as far as that part, and refused there.

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use std::fmt;

/// One step into a mapping or a list.
#[derive(Clone, Debug)]
pub enum PathStep {
    /// A key, or an item that is this text.
    Name(String),
    Index(usize),
}

/// A part that the document leaves out has the line of the nearest part around it.
pub fn line_of(text: &str, path: &[PathStep]) -> u64 {
    let line_at_depth = |depth| {
        let document = serde_yaml::Deserializer::from_str(text);
        let error = Seek::Within(&path[..depth]).deserialize(document).err()?;
        let is_found = error.to_string().contains(FOUND);
        Some(error.location().filter(|_| is_found)?.line() as u64)
    };
    (1..=path.len()).rev().find_map(line_at_depth).unwrap_or(1)
}

/// Tells our refusal from that of a part which is no mapping or list.
const FOUND: &str = "the part that was sought";

#[derive(Clone, Copy)]
enum Seek<'a> {
    /// Follows a path, which is not empty.
    Within(&'a [PathStep]),
    /// Refuses this text, and no other.
    Text(&'a str),
    /// Refuses any mapping or list.
    Anything,
}

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self {
            Self::Text(_) => deserializer.deserialize_str(self),
            Self::Within(_) | Self::Anything => deserializer.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Seek<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a mapping or a list")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        match self {
            Self::Text(wanted) if wanted == text => Err(E::custom(FOUND)),
            _ => Ok(()),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        match self {
            Self::Anything => return Err(de::Error::custom(FOUND)),
            Self::Within([PathStep::Name(key)]) => {
                while entries.next_key_seed(Self::Text(key))?.is_some() {
                    entries.next_value::<IgnoredAny>()?;
                }
            }
            Self::Within([PathStep::Name(wanted), rest @ ..]) => {
                while let Some(key) = entries.next_key::<String>()? {
                    if key == *wanted {
                        return entries.next_value_seed(Self::Within(rest));
                    }
                    entries.next_value::<IgnoredAny>()?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        match self {
            Self::Anything => return Err(de::Error::custom(FOUND)),
            Self::Within([PathStep::Name(item)]) => {
                while items.next_element_seed(Self::Text(item))?.is_some() {}
            }
            Self::Within([PathStep::Index(index), rest @ ..]) => {
                for _ in 0..*index {
                    items.next_element::<IgnoredAny>()?;
                }
                let is_last_step = rest.is_empty();
                items.next_element_seed(if is_last_step {
                    Self::Anything
                } else {
                    Self::Within(rest)
                })?;
            }
            _ => {}
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "\
label: count the rules   # rules
text: |
  count: 1
examples:
  count: 2
models:
  - a
  - 7
rules:
  - { count: 3 }
  - model: a
    'count': 4
";

    #[test]
    fn a_part_is_found_by_its_path_and_not_by_its_word() {
        let step = |text: &str| {
            text.parse()
                .map_or(PathStep::Name(text.into()), PathStep::Index)
        };
        let line = |path: &str| line_of(TEXT, &Vec::from_iter(path.split('.').map(step)));
        let paths = [
            "examples.count",
            "rules",
            "rules.1",
            "rules.1.count",
            "models.a",
        ];
        assert_eq!(paths.map(line), [5, 9, 11, 12, 7]);
        let missing = ["count", "examples.values", "label.count", "rules.0.model"];
        assert_eq!(missing.map(line), [1, 4, 1, 10]);
        let number = ["models", "7"].map(|name| PathStep::Name(name.into()));
        assert_eq!(line_of(TEXT, &number), 8);
    }
}
