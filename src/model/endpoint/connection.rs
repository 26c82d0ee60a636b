//! One run's requests to an endpoint, which are asked again until the service takes them.

use super::api_key::ApiKey;
use super::dialect::{Dialect, NO_ROOM};
use super::served::ServedModel;
use super::{likelihood, ollama, reply};
use crate::cases::{Api, EndpointCase};
use crate::completion::{Completion, Request};
use crate::support::http::{self, EXCERPT_CHARACTERS, Failure, HttpReply, Retry};
use crate::support::text::excerpt;
use anyhow::{Context, Result, anyhow};
use reqwest::StatusCode;
use reqwest::blocking::Client;
use serde_json::Value as Json;
use std::sync::Mutex;
use std::time::Duration;

const MAX_REPLY_BYTES: u64 = 1 << 20;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// The statuses with which a service refuses a field of a request.
const BAD_REQUEST: [StatusCode; 3] = [
    StatusCode::BAD_REQUEST,
    StatusCode::PAYLOAD_TOO_LARGE,
    StatusCode::UNPROCESSABLE_ENTITY,
];

pub struct Connection<'a> {
    case: &'a EndpointCase,
    model: &'a ServedModel,
    client: Client,
    key: Option<ApiKey>,
    /// What has worked for one request serves all the later ones.
    dialect: Mutex<Dialect>,
}

enum Exchange {
    Completed(Completion),
    AskAgainIn(Dialect),
}

impl<'a> Connection<'a> {
    pub fn new(case: &'a EndpointCase, model: &'a ServedModel) -> Result<Self> {
        let key_env = case.key_env.as_deref();
        Ok(Self {
            case,
            model,
            key: key_env.map(ApiKey::from_env).transpose()?,
            // A redirect could carry the key, or the prompts, to another host.
            client: http::client_builder()
                .redirect(reqwest::redirect::Policy::none())
                .build()?,
            dialect: Mutex::default(),
        })
    }

    pub fn ask(&self, request: &Request) -> Result<Completion> {
        let case = self.case;
        let first_tried = self.dialect.lock().expect("never poisoned").clone();
        let mut dialect = first_tried.clone();
        loop {
            let exchange = self.retry().run(|| self.exchange(request, &dialect));
            let exchange = if dialect.uses_ollama_api {
                exchange.context(
                    "Ollama applies the chat template to /v1/completions, and its own \
                     /api/generate failed. For a chat model, set `api: chat`",
                )
            } else {
                exchange.with_context(|| format!("the request to {} failed", case.url))
            };
            match exchange? {
                Exchange::Completed(mut completion) => {
                    self.learn(&first_tried, dialect.proven(&first_tried));
                    if dialect.limit_field != Dialect::default().limit_field {
                        reply::apply_limit(&mut completion, self.model.token_limit(request));
                    }
                    completion.is_sampled |= !dialect.is_greedy(self.model);
                    self.hide_key(&mut completion);
                    reply::apply_endings(&mut completion, request, case.api);
                    return Ok(completion);
                }
                Exchange::AskAgainIn(next) => dialect = next,
            }
        }
    }

    /// The values follow one another, so that a server's cache of prefixes holds their prompt.
    pub fn likelihoods(&self, request: &Request) -> Result<Completion> {
        let mut completion = Completion::default();
        let mut all = Vec::new();
        for value in &request.continuations {
            let body = Json::Object(likelihood::body(request, value, self.model));
            let exchange = || {
                let reply = self.post_to(&self.model.url(&self.case.url), &body)?;
                let json = serde_json::from_slice(&reply.body).unwrap_or_default();
                match reply.status.is_success() {
                    true => Ok(json),
                    false => Err(self.failure(&reply, &json)),
                }
            };
            let json = self.retry().run(exchange).with_context(|| {
                format!("the request to {} for likelihoods failed", self.case.url)
            })?;
            completion.usage.add(reply::usage(&json));
            all.push(likelihood::read(&json, request, value)?);
        }
        completion.log_likelihoods = likelihood::sums(&all)?;
        Ok(completion)
    }

    fn retry(&self) -> Retry {
        Retry {
            retries: self.case.retries,
            first_wait: FIRST_WAIT,
        }
    }

    fn learn(&self, used: &Dialect, next: Dialect) {
        let mut shared = self.dialect.lock().expect("never poisoned");
        // Another request may have learnt more in the meantime.
        if *shared == *used {
            *shared = next;
        }
    }

    fn exchange(&self, request: &Request, dialect: &Dialect) -> Result<Exchange, Failure> {
        let model = self.model;
        let reply = self.post(request, dialect)?;
        let mut json: Json = serde_json::from_slice(&reply.body).unwrap_or_default();
        if let Some(refusal) = reply::content_refusal(reply.status.as_u16(), &json) {
            return Ok(Exchange::Completed(refusal));
        }
        if BAD_REQUEST.contains(&reply.status)
            && let Some(next) = dialect.after_refusal(&String::from_utf8_lossy(&reply.body), model)
        {
            return Ok(Exchange::AskAgainIn(next));
        }
        if !reply.status.is_success() {
            return Err(self.failure(&reply, &json));
        }

        if dialect.uses_ollama_api {
            json = ollama::to_openai_reply(&json);
        } else if model.api == Api::Completions && ollama::is_from_ollama(&json) {
            return Ok(Exchange::AskAgainIn(Dialect {
                uses_ollama_api: true,
                ..dialect.clone()
            }));
        }
        reply::read(&json, model.api)
            .map(Exchange::Completed)
            .map_err(|problem| reply.failure(anyhow!("{problem}: {}", self.excerpt_of(&reply))))
    }

    fn post(&self, request: &Request, dialect: &Dialect) -> Result<HttpReply, Failure> {
        let body = dialect.body(request, self.model);
        let base = &self.case.url;
        let (url, body) = if dialect.uses_ollama_api {
            (
                ollama::url(base.trim_end_matches('/')),
                ollama::from_openai_body(body),
            )
        } else {
            (self.model.url(base), Json::Object(body))
        };
        self.post_to(&url, &body)
    }

    fn post_to(&self, url: &str, body: &Json) -> Result<HttpReply, Failure> {
        let mut post = self.client.post(url);
        if let Some(key) = &self.key {
            post = post.bearer_auth(key.reveal());
        }
        http::fetch(
            post.timeout(self.case.timeout()).json(body),
            MAX_REPLY_BYTES,
        )
    }

    fn failure(&self, reply: &HttpReply, json: &Json) -> Failure {
        let status = reply.status;
        if status.is_redirection() {
            return Failure::permanent(anyhow!("{status}: redirects are not followed"));
        }
        let mut cause = anyhow!("{status}: {}", self.excerpt_of(reply));
        let body = String::from_utf8_lossy(&reply.body);
        if BAD_REQUEST.contains(&status) && NO_ROOM.iter().any(|words| body.contains(words)) {
            cause = anyhow!(
                "{cause}. If the prompt itself fits, lower `max_new_tokens` in the model's file"
            );
        }
        // OpenAI reports an empty account as a rate limit, but waiting does not help.
        if json["error"]["code"] == "insufficient_quota" {
            return Failure::permanent(cause);
        }
        reply.failure(cause)
    }

    fn excerpt_of(&self, reply: &HttpReply) -> String {
        let mut text = match serde_json::from_slice::<Json>(&reply.body) {
            Ok(json) => json.to_string(),
            Err(_) => String::from_utf8_lossy(&reply.body).into_owned(),
        };
        // Before the text is shortened, which could leave half of the key.
        if let Some(key) = &self.key {
            text = key.hide(&text);
        }
        excerpt(&text, EXCERPT_CHARACTERS)
    }

    fn hide_key(&self, completion: &mut Completion) {
        if let Some(key) = &self.key {
            for text in completion
                .reasoning
                .iter_mut()
                .chain([&mut completion.text])
            {
                *text = key.hide_in_answer(text);
            }
        }
    }
}
