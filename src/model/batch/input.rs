//! The requests of a batch job.

use super::ids::{request_id, served_name};
use crate::cases::{Api, DEFAULT_CHAT_TOKENS, ModelCase};
use crate::completion::Request;
use crate::model::endpoint::dialect::Dialect;
use crate::model::endpoint::served::ServedModel;
use anyhow::Result;
use serde_json::{Value as Json, json};

pub const NEEDS_A_SOURCE: &str = "to print the requests of a batch job, put \
                              `endpoint: { model: NAME, api: chat }` beside `recorded`";

/// A job cannot be asked again in another form, so its service must be known beforehand.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Service {
    Openai,
    Vllm,
}

pub struct BatchInput<'a> {
    case: &'a ModelCase,
    model: ServedModel,
    service: Service,
}

impl<'a> BatchInput<'a> {
    pub fn new(case: &'a ModelCase, api: Api, service: Service) -> Result<Self> {
        case.file.require(
            case.chat_template.is_none(),
            "chat_template",
            "a batch job cannot carry a template: give it to the server that runs the job, and \
             put `chat: true` here",
        )?;
        let name =
            served_name(case).ok_or_else(|| case.file.error_at("recorded", NEEDS_A_SOURCE))?;
        let model = match case.endpoint() {
            Some(endpoint) => ServedModel::of_endpoint(endpoint),
            None => ServedModel::named(&name, api),
        };
        Ok(Self {
            case,
            model,
            service,
        })
    }

    pub fn line(&self, request: &Request) -> Json {
        let has_default_limit =
            self.case.max_new_tokens.is_none() && request.max_new_tokens == DEFAULT_CHAT_TOKENS;
        let dialect = match self.service {
            Service::Openai => Dialect::of_openai(self.model.api),
            Service::Vllm => Dialect::of_vllm(has_default_limit && self.model.api == Api::Chat),
        };
        json!({
            "custom_id": request_id(request, self.case),
            "method": "POST",
            "url": format!("/v1/{}", self.model.path()),
            "body": dialect.body(&self.case.adapt(request), &self.model),
        })
    }
}
