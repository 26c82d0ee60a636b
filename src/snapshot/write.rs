//! Writes a snapshot as YAML in which every metric and every query is one line.

use super::format::{FORMAT, FORMAT_WITHOUT_REPEATS, Snapshot, StoredMetrics, TestSnapshot};
use crate::support::number::format_number;
use crate::support::terminal::is_control;
use serde::{Serialize, Serializer};
use serde_json::Value as Json;
use std::fmt::{self, Display, Formatter};

/// The text under insta's header.
impl Display for Snapshot {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let has_repeats =
            |test: &TestSnapshot| test.queries.iter().any(|line| !line.repeats.is_empty());
        let format = match self {
            Self::Test(test) if has_repeats(test) => FORMAT,
            _ => FORMAT_WITHOUT_REPEATS,
        };
        writeln!(out, "format: {format}")?;
        let json = serde_json::to_value(self).map_err(|_| fmt::Error)?;
        for (key, value) in json.as_object().into_iter().flatten() {
            match value {
                Json::Object(metrics) if key == "metrics" => {
                    writeln!(out, "{key}:")?;
                    for (name, value) in metrics {
                        writeln!(out, "  {name}: {}", on_one_line(value))?;
                    }
                }
                Json::Array(items) => {
                    writeln!(out, "{key}:")?;
                    for item in items {
                        writeln!(out, "- {}", on_one_line(item))?;
                    }
                }
                _ => writeln!(out, "{key}: {}", on_one_line(value))?,
            }
        }
        Ok(())
    }
}

impl Serialize for StoredMetrics {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

/// YAML's flow style.
fn on_one_line(value: &Json) -> String {
    match value {
        Json::Null | Json::Bool(_) => value.to_string(),
        Json::Number(number) => format_number(number.as_f64().unwrap_or_default()),
        Json::String(text) => quoted(text),
        Json::Array(items) => {
            let items: Vec<_> = items.iter().map(on_one_line).collect();
            format!("[{}]", items.join(", "))
        }
        Json::Object(fields) => {
            let fields: Vec<_> = fields
                .iter()
                .map(|(key, value)| format!("{key}: {}", on_one_line(value)))
                .collect();
            format!("{{{}}}", fields.join(", "))
        }
    }
}

fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(character.escape_default()),
            _ if is_control(character) => quoted += &format!("\\u{:04x}", u32::from(character)),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}
