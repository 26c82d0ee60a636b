//! An answer that is given as a field of a JSON object.

use super::PropertyName;
use crate::support::static_regex;
use serde_json::{Deserializer, Value as Json};

/// In order of preference, after which comes a key that names the property.
const ANSWER_KEYS: [&str; 7] = [
    "final_answer",
    "answer",
    "prediction",
    "predicted_value",
    "estimate",
    "value",
    "result",
];

/// Each outermost JSON object of a text, with its position.
pub fn objects(text: &str) -> Vec<(usize, Json)> {
    let object_start = static_regex!(r#"\{\s*""#);
    let mut objects = Vec::new();
    let mut position = 0;
    while let Some(start) = object_start.find_at(text, position) {
        let mut values = Deserializer::from_str(&text[start.start()..]).into_iter();
        position = start.end();
        if let Some(Ok(object)) = values.next() {
            objects.push((start.start(), object));
            position = start.start() + values.byte_offset();
        }
    }
    objects
}

/// The field at a path such as `result.value`, as text.
pub fn field_at(object: &Json, path: &str) -> Option<String> {
    if let Some(value) = object.get(path) {
        return Some(with_unit(value, object));
    }
    let (outer, inner) = path.split_once('.')?;
    field_at(object.get(outer)?, inner)
}

/// The field that holds the answer, as text.
pub fn answer_field(object: &Json, name: &PropertyName) -> Option<String> {
    let fields = object.as_object()?;
    let is_key = |key: &str, wanted: &str| key.replace(' ', "_").eq_ignore_ascii_case(wanted);
    let by_key = |wanted| fields.iter().find(|(key, _)| is_key(key, wanted));
    let by_name = || {
        fields
            .iter()
            .find(|(key, _)| name.is_in(key) && !key.contains("unit"))
    };
    let (key, value) = ANSWER_KEYS.into_iter().find_map(by_key).or_else(by_name)?;
    if value.is_object() {
        return answer_field(value, name);
    }
    let text = with_unit(value, object);
    // The key may name a temperature's scale, as `boiling_point_K` does.
    let scale = static_regex!(r"(?i)[_ (°](?<scale>k|f|kelvin|fahrenheit)\)?$");
    Some(match scale.captures(key) {
        Some(found) => format!("{text} {}", found["scale"].to_uppercase()),
        None => text,
    })
}

fn with_unit(value: &Json, object: &Json) -> String {
    let unit = object["unit"].as_str().or(object["units"].as_str());
    let value = value
        .as_str()
        .map_or_else(|| value.to_string(), String::from);
    format!("{value} {}", unit.unwrap_or_default())
}
