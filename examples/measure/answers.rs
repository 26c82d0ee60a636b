//! What the answer reader makes of some replies.

use anyhow::Result;
use molrecall::internals::{
    AnswerReader, Completion, Project, Property, TextKind, check_text, find_case,
};
use serde_json::{Value, json};

#[derive(serde::Deserialize)]
pub struct Reply {
    /// A bundled property's name, or a whole property. Without one, any number in any unit is read.
    #[serde(default)]
    property: Value,
    text: String,
    #[serde(default)]
    is_continuation: bool,
}

pub fn read(replies: Vec<Reply>) -> Result<Value> {
    let project = Project::load(".".as_ref())?;
    let mut readings = Vec::new();
    for reply in replies {
        let property = match &reply.property {
            Value::String(name) => find_case(&project.properties, name)?,
            Value::Null => &Property::default(),
            whole => &check_text("own", &whole.to_string())?,
        };
        let kind = if reply.is_continuation {
            TextKind::Continuation
        } else {
            TextKind::Reply
        };
        let completion = Completion {
            text: reply.text,
            ..Completion::default()
        };
        let reading = AnswerReader::new(property, &[]).read(&completion, kind);
        readings.push(match reading.answer {
            Ok(answer) => json!({ "value": answer.value, "position": reading.position }),
            Err(reason) => json!({ "reason": format!("{reason:?}"), "position": reading.position }),
        });
    }
    Ok(json!(readings))
}
