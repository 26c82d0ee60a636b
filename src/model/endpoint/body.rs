//! The body of a request to an OpenAI-compatible service.

use super::dialect::Dialect;
use crate::cases::{Api, EndpointCase};
use crate::completion::Request;
use crate::completion::galactica::mark_sequences;
use serde_json::{Map, Value as Json, json};

pub type Body = Map<String, Json>;

/// The fields in which services take a token limit.
pub const LIMIT_FIELDS: [&str; 2] = ["max_tokens", "max_completion_tokens"];

/// A model, as a service knows it.
pub struct ServedModel {
    name: String,
    pub api: Api,
    parameters: Body,
    is_galactica: bool,
}

impl ServedModel {
    pub fn named(name: &str, api: Api) -> Self {
        Self {
            name: name.into(),
            api,
            parameters: Body::new(),
            is_galactica: name.to_lowercase().contains("galactica"),
        }
    }

    pub fn of_endpoint(case: &EndpointCase) -> Self {
        let by_name = Self::named(&case.model, case.api);
        Self {
            parameters: case.parameters.clone(),
            is_galactica: case.galactica.unwrap_or(by_name.is_galactica),
            ..by_name
        }
    }

    /// What follows `/v1/` in the address.
    pub fn path(&self) -> &'static str {
        match self.api {
            Api::Completions => "completions",
            Api::Chat => "chat/completions",
        }
    }

    /// Whether the user's `parameters` decide this field.
    pub fn sets(&self, field: &str) -> bool {
        self.parameters.contains_key(field)
    }

    /// The field of `parameters` that holds a token limit, which then replaces ours.
    pub fn own_limit_field(&self) -> Option<&'static str> {
        let has_value = |field: &&str| self.parameters.get(*field).is_some_and(Json::is_number);
        LIMIT_FIELDS.into_iter().find(has_value)
    }

    /// Stop strings are not sent, since a server would stop in reasoning or in leading space.
    pub fn body(&self, request: &Request, dialect: &Dialect) -> Body {
        let mut request = request.clone();
        if self.is_galactica {
            request.prompt = mark_sequences(&request.prompt).into_owned();
        }

        let mut body = Body::new();
        body.insert("model".into(), json!(self.name));
        match self.api {
            Api::Completions => body.insert("prompt".into(), json!(request.prompt)),
            Api::Chat => body.insert("messages".into(), request.messages()),
        };
        if let (Some(field), None) = (dialect.limit_field, self.own_limit_field()) {
            body.insert(field.into(), json!(request.max_new_tokens));
        }
        if dialect.takes_temperature {
            body.insert("temperature".into(), json!(0));
        }
        for &(penalty, neutral_value) in &dialect.penalties {
            body.insert(penalty.into(), json!(neutral_value));
        }
        body.extend(self.parameters.clone());
        body.retain(|_, value| !value.is_null());
        body
    }

    pub fn is_greedy(&self, dialect: &Dialect) -> bool {
        match self.parameters.get("temperature") {
            Some(temperature) => temperature.as_f64() == Some(0.0),
            None => dialect.takes_temperature,
        }
    }
}
