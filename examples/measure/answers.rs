//! What the answer reader makes of some replies.

use anyhow::Result;
use molrecall::internals::{AnswerReader, Completion, Project, Property, TextKind, find_case};
use serde_json::{Value, json};

#[derive(serde::Deserialize)]
pub struct Reply {
    /// A bundled property. Without one, the reply may give any number in any unit.
    property: Option<String>,
    text: String,
}

pub fn read(replies: Vec<Reply>) -> Result<Value> {
    let project = Project::load(".".as_ref())?;
    let any_number = Property::default();
    let mut readings = Vec::new();
    for Reply { property, text } in replies {
        let property = match property {
            Some(name) => find_case(&project.properties, &name)?,
            None => &any_number,
        };
        let completion = Completion {
            text,
            ..Completion::default()
        };
        let reading = AnswerReader::new(property, &[]).read(&completion, TextKind::Reply);
        readings.push(match reading.answer {
            Ok(answer) => json!({ "value": answer.value, "position": reading.position }),
            Err(reason) => json!({ "reason": format!("{reason:?}"), "position": reading.position }),
        });
    }
    Ok(json!(readings))
}
