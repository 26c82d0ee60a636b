//! A model, as a service knows it.

use crate::cases::{Api, EndpointCase};
use crate::completion::Request;
use crate::completion::galactica::mark_sequences;
use serde_json::{Map, Value as Json};

pub type Body = Map<String, Json>;

/// The fields in which services take a token limit.
pub const LIMIT_FIELDS: [&str; 2] = ["max_tokens", "max_completion_tokens"];

pub struct ServedModel {
    pub name: String,
    pub api: Api,
    pub parameters: Body,
    pub is_galactica: bool,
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

    /// A prompt as its tokenizer needs it.
    pub fn spelled(&self, prompt: &str) -> String {
        match self.is_galactica {
            true => mark_sequences(prompt).into_owned(),
            false => prompt.into(),
        }
    }

    /// What follows `/v1/` in the address.
    pub fn path(&self) -> &'static str {
        match self.api {
            Api::Completions => "completions",
            Api::Chat => "chat/completions",
        }
    }

    pub fn url(&self, base: &str) -> String {
        format!("{}/{}", base.trim_end_matches('/'), self.path())
    }

    /// The most tokens that a reply may have.
    pub fn token_limit(&self, request: &Request) -> u64 {
        let own = self
            .own_limit_field()
            .and_then(|field| self.parameters[field].as_u64());
        own.unwrap_or(request.max_new_tokens as u64)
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
}
