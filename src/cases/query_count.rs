//! How many molecules a test asks about.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Error, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};
use std::borrow::Cow;
use std::fmt;

pub const MAX_QUERIES: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QueryCount {
    Number(usize),
    All,
}

/// An error from a visitor has the value's line. One from an untagged enum would not.
struct CountVisitor;

impl Visitor<'_> for CountVisitor {
    type Value = QueryCount;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "a number of queries from 1 to {MAX_QUERIES}, or `all`")
    }

    fn visit_u64<E: Error>(self, count: u64) -> Result<QueryCount, E> {
        match usize::try_from(count) {
            Ok(count @ 1..=MAX_QUERIES) => Ok(QueryCount::Number(count)),
            _ => Err(E::invalid_value(Unexpected::Unsigned(count), &self)),
        }
    }

    fn visit_str<E: Error>(self, word: &str) -> Result<QueryCount, E> {
        match word {
            "all" => Ok(QueryCount::All),
            _ => Err(E::invalid_value(Unexpected::Str(word), &self)),
        }
    }
}

impl<'de> Deserialize<'de> for QueryCount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(CountVisitor)
    }
}

impl JsonSchema for QueryCount {
    fn schema_name() -> Cow<'static, str> {
        "QueryCount".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "anyOf": [
                { "type": "integer", "minimum": 1, "maximum": MAX_QUERIES },
                { "const": "all" },
            ]
        })
    }
}
