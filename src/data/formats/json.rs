//! JSON Lines, or one JSON array. Each object is a row, and each key that any has is a column.

use super::limits::check_row_count;
use super::{IsHeader, RawRow, Sheet};
use crate::support::place::Place;
use crate::support::static_regex;
use anyhow::Result;
use csv::StringRecord;
use regex::Captures;
use serde_json::{Deserializer, Map, Value as Json};

type Object = Map<String, Json>;

pub fn sheet<'a>(text: &'a str, path: &'a str, is_header: IsHeader) -> Result<Option<Sheet<'a>>> {
    let text = with_null_for_nan(text);
    let mut keys = Object::new();
    let mut rows = Vec::new();
    for_each_object(&text, path, |line, mut object| {
        check_row_count(rows.len())?;
        for key in object.keys() {
            keys.entry(key).or_insert(Json::Null);
        }
        let cells = keys.keys().map(|key| text_of(object.swap_remove(key)));
        rows.push(RawRow::new(line, cells.collect()));
        Ok(())
    })?;
    let header = StringRecord::from_iter(keys.keys());
    Ok(is_header(&header).then(|| Sheet {
        header: RawRow::new(1, header),
        rows: Box::new(rows.into_iter().map(Ok)),
    }))
}

/// Python writes `NaN`, which JSON lacks.
fn with_null_for_nan(text: &str) -> std::borrow::Cow<'_, str> {
    if !text.contains("NaN") && !text.contains("Infinity") {
        return text.into();
    }
    let string_or_nan = static_regex!(r#""(?:[^"\\]|\\.)*"|(NaN|-?Infinity)"#);
    string_or_nan.replace_all(text, |found: &Captures| match found.get(1) {
        Some(_) => "null".to_string(),
        None => found[0].to_string(),
    })
}

/// With the line on which each begins.
fn for_each_object(
    text: &str,
    path: &str,
    mut visit: impl FnMut(u64, Object) -> Result<()>,
) -> Result<()> {
    let is_between_objects =
        |character: char| character.is_whitespace() || "[,]".contains(character);
    let mut rest = text;
    let mut line = 1;
    loop {
        let start = rest.trim_start_matches(is_between_objects);
        line += rest[..rest.len() - start.len()].matches('\n').count() as u64;
        let mut objects = Deserializer::from_str(start).into_iter::<Object>();
        let Some(object) = objects.next() else {
            return Ok(());
        };
        let object = object.map_err(|cause| {
            let place = Place::new(path, line + cause.line().saturating_sub(1) as u64);
            let cause = cause.to_string();
            let cause = cause.split(" at line ").next().unwrap_or_default();
            place.error(format!("each row must be a JSON object: {cause}"))
        })?;
        visit(line, object)?;
        let (read, after) = start.split_at(objects.byte_offset());
        line += read.matches('\n').count() as u64;
        rest = after;
    }
}

fn text_of(value: Option<Json>) -> String {
    match value {
        None | Some(Json::Null) => String::new(),
        Some(Json::String(text)) => text,
        Some(other) => other.to_string(),
    }
}
