//! Writes a snapshot as YAML in which every metric and every query is one line.

use super::Snapshot;
use crate::chemistry::value::written;
use serde_json::Value as Json;
use std::fmt::{self, Display, Formatter};

impl Display for Snapshot {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let json = serde_json::to_value(self).map_err(|_| fmt::Error)?;
        for (key, value) in json.as_object().into_iter().flatten() {
            match value {
                Json::Object(metrics) if key == "metrics" => {
                    writeln!(out, "{key}:")?;
                    metrics.iter().try_for_each(|(name, value)| {
                        writeln!(out, "  {name}: {}", inline(value))
                    })?;
                }
                Json::Array(lines) => {
                    writeln!(out, "{key}:")?;
                    lines
                        .iter()
                        .try_for_each(|line| writeln!(out, "- {}", inline(line)))?;
                }
                _ => writeln!(out, "{key}: {}", inline(value))?,
            }
        }
        Ok(())
    }
}

fn inline(value: &Json) -> String {
    match value {
        Json::Null | Json::Bool(_) => value.to_string(),
        Json::Number(number) => written(number.as_f64().unwrap_or_default()),
        Json::String(text) => quoted(text),
        Json::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(inline)).join(", ")),
        Json::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(key, value)| format!("{key}: {}", inline(value)));
            format!("{{{}}}", Vec::from_iter(fields).join(", "))
        }
    }
}

/// Escapes whatever could break a line, drive a terminal, or reorder text in a review. The list is
/// fixed, so that a new version of Unicode changes no snapshot.
fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | '\n' | '\r' | '\t' => c.escape_default().to_string(),
        '\0'..='\u{1f}'
        | '\u{7f}'..='\u{9f}'
        | '\u{61c}'
        | '\u{200b}'..='\u{200f}'
        | '\u{2028}'..='\u{202e}'
        | '\u{2060}'..='\u{2069}'
        | '\u{feff}'
        | '\u{fffe}'
        | '\u{ffff}' => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
