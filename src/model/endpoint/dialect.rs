//! Which fields a service takes. A run starts with all of them, and learns from what is refused.

use super::served::{Body, LIMIT_FIELDS, ServedModel};
use crate::cases::Api;
use crate::completion::Request;
use serde_json::json;

/// Each penalty that a server may apply unasked, and the value that turns it off. vLLM's is last,
/// so that it is the last to go if an error quotes the whole request.
const PENALTIES: [(&str, u8); 5] = [
    // llama.cpp.
    ("dry_multiplier", 0),
    ("repeat_penalty", 1),
    // OpenAI's own.
    ("frequency_penalty", 0),
    ("presence_penalty", 0),
    // vLLM, which otherwise takes it from the model's generation_config.json.
    ("repetition_penalty", 1),
];

/// What errors say when they refuse a token limit, or its size.
const LIMIT_NAMES: [&str; 4] = [
    "max_tokens",
    "max_completion_tokens",
    "max_new_tokens",
    "max_output_tokens",
];

/// What they say when the prompt and the limit together are too much. The second is Groq's.
pub const NO_ROOM: [&str; 2] = ["context length", "tokens per minute"];

#[derive(Clone, PartialEq)]
pub struct Dialect {
    pub penalties: Vec<(&'static str, u8)>,
    /// None leaves the limit to the service.
    pub limit_field: Option<&'static str>,
    pub takes_temperature: bool,
    /// Ollama applies the chat template to `/v1/completions`, so its own API is used instead.
    pub uses_ollama_api: bool,
    /// The service has answered a request in it.
    pub has_worked: bool,
}

impl Default for Dialect {
    fn default() -> Self {
        Self {
            penalties: PENALTIES.to_vec(),
            limit_field: Some(LIMIT_FIELDS[0]),
            takes_temperature: true,
            uses_ollama_api: false,
            has_worked: false,
        }
    }
}

impl Dialect {
    /// OpenAI refuses fields that it does not know, and has no hidden penalty.
    pub fn of_openai(api: Api) -> Self {
        Self {
            penalties: Vec::new(),
            limit_field: Some(match api {
                Api::Completions => "max_tokens",
                Api::Chat => "max_completion_tokens",
            }),
            ..Self::default()
        }
    }

    /// vLLM refuses a limit that is above the context, and by itself allows all that fits.
    pub fn of_vllm(has_default_limit: bool) -> Self {
        Self {
            limit_field: (!has_default_limit).then_some(LIMIT_FIELDS[0]),
            penalties: vec![("repetition_penalty", 1)],
            ..Self::default()
        }
    }

    /// Stop strings are not sent, since a server would stop in reasoning or in leading space.
    pub fn body(&self, request: &Request, model: &ServedModel) -> Body {
        let request = Request {
            prompt: model.spelled(&request.prompt),
            ..request.clone()
        };
        let mut body = Body::new();
        body.insert("model".into(), json!(model.name));
        match model.api {
            Api::Completions => body.insert("prompt".into(), json!(request.prompt)),
            Api::Chat => body.insert("messages".into(), request.messages()),
        };
        if let (Some(field), None) = (self.limit_field, model.own_limit_field()) {
            body.insert(field.into(), json!(request.max_new_tokens));
        }
        if self.takes_temperature {
            body.insert("temperature".into(), json!(0));
        }
        for &(penalty, neutral_value) in &self.penalties {
            body.insert(penalty.into(), json!(neutral_value));
        }
        body.extend(model.parameters.clone());
        body.retain(|_, value| !value.is_null());
        body
    }

    pub fn is_greedy(&self, model: &ServedModel) -> bool {
        match model.parameters.get("temperature") {
            Some(temperature) => temperature.as_f64() == Some(0.0),
            None => self.takes_temperature,
        }
    }

    /// What later requests start from, once this one has worked. Whether the limit fits depends on
    /// the prompt, so each tries it.
    pub fn proven(&self, first_tried: &Self) -> Self {
        Self {
            limit_field: self.limit_field.or(first_tried.limit_field),
            has_worked: true,
            ..self.clone()
        }
    }

    /// The dialect to try after this error. None if there is nothing left to change.
    pub fn after_refusal(&self, error: &str, model: &ServedModel) -> Option<Self> {
        let error = letters_of(error);
        let is_named = |field: &str| error.contains(&letters_of(field));
        let is_blamed = |field: &str| is_named(field) && !model.sets(field);
        // Without a limit, a completion would get 16 tokens.
        let limit_can_change = model.api == Api::Chat
            && self.limit_field.is_some()
            && !LIMIT_FIELDS.iter().any(|field| model.sets(field));

        let mut next = self.clone();
        if let Some(index) = self.penalties.iter().position(|(name, _)| is_blamed(name)) {
            next.penalties.remove(index);
        } else if limit_can_change && NO_ROOM.into_iter().any(is_named) {
            next.limit_field = None;
        } else if limit_can_change && LIMIT_NAMES.into_iter().any(is_named) {
            next.limit_field =
                (self.limit_field == Some(LIMIT_FIELDS[0])).then_some(LIMIT_FIELDS[1]);
        } else if self.takes_temperature && is_blamed("temperature") {
            next.takes_temperature = false;
        } else if !self.has_worked {
            // Some services do not say which field they do not know.
            next.penalties.clear();
        }
        (next != *self).then_some(next)
    }
}

/// Errors spell a field as `presence_penalty`, `presencePenalty` or `Presence penalty`.
fn letters_of(text: &str) -> String {
    text.to_lowercase().replace(['_', ' '], "")
}
