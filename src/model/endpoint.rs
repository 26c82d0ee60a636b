//! A model behind an OpenAI-compatible server.

use super::{Completion, Model, Request, Sink};
use crate::cases::{Api, EndpointCase};
use crate::engine::stop;
use crate::support::http::{Reply, Retry, excerpt};
use anyhow::{Context, Result, bail, ensure};
use reqwest::blocking::Client;
use serde_json::{Value, json};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;

const MAX_REPLY_BYTES: u64 = 1 << 20;

pub struct Endpoint<'a> {
    case: &'a EndpointCase,
    client: Client,
    key: Option<String>,
}

impl<'a> Endpoint<'a> {
    pub fn new(case: &'a EndpointCase) -> Result<Self> {
        let read_key = |name: &String| {
            let key = std::env::var(name).unwrap_or_default().trim().to_string();
            ensure!(
                !key.is_empty(),
                "the variable {name}, which should hold the endpoint's key, is not set"
            );
            Ok(key)
        };
        let key = case.key_env.as_ref().map(read_key).transpose()?;
        // A redirect could carry the key, or the prompts, to another host.
        let client = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .build()?;
        Ok(Self { case, client, key })
    }

    fn ask(&self, request: &Request) -> Result<Completion> {
        ensure!(
            request.pattern.is_none(),
            "an endpoint cannot give constrained answers"
        );
        // Stop strings are applied here: a server would stop at a leading line break.
        let mut body = json!({ "model": self.case.model, "max_tokens": request.max_new_tokens, "temperature": 0 });
        let path = match self.case.api {
            Api::Completions => {
                body["prompt"] = json!(request.prompt);
                "completions"
            }
            Api::Chat => {
                body["messages"] = json!([{ "role": "user", "content": request.prompt }]);
                "chat/completions"
            }
        };
        let fields = body.as_object_mut().expect("an object");
        fields.extend(self.case.parameters.clone());
        fields.retain(|_, value| !value.is_null());

        let url = format!("{}/{path}", self.case.url.trim_end_matches('/'));
        let post = || {
            let post = self
                .client
                .post(&url)
                .timeout(Duration::from_secs(self.case.timeout_s))
                .json(&body);
            match &self.key {
                Some(key) => post.bearer_auth(key),
                None => post,
            }
        };
        let retry = Retry {
            retries: self.case.retries,
            first_wait: Duration::from_millis(500),
            max_bytes: MAX_REPLY_BYTES,
        };
        let mut completion = retry.send(post, |reply| self.read(reply))?;
        if let Some(end) = stop::find(answer_part(&completion.text), &request.stop) {
            completion
                .text
                .truncate(completion.text.len() - answer_part(&completion.text).len() + end);
            completion.cut = false;
        }
        Ok(completion)
    }

    fn read(&self, reply: &Reply) -> Result<Completion> {
        // Parsing first undoes any escapes that would hide an echoed key.
        let parsed = serde_json::from_slice::<Value>(&reply.body);
        let shown = || {
            let text = parsed.as_ref().map_or_else(
                |_| String::from_utf8_lossy(&reply.body).into(),
                Value::to_string,
            );
            excerpt(&self.redact(&text))
        };
        ensure!(
            !reply.status.is_redirection(),
            "{}: redirects are not followed",
            reply.status
        );
        ensure!(reply.status.is_success(), "{}: {}", reply.status, shown());
        let choice = parsed
            .as_ref()
            .map_or(&Value::Null, |json| &json["choices"][0]);
        let message = &choice["message"];
        let reasoning = message["reasoning_content"]
            .as_str()
            .or(message["reasoning"].as_str());
        let cut = match choice["finish_reason"].as_str() {
            Some("error" | "abort" | "content_filter") => {
                bail!("the server did not finish: {}", shown())
            }
            reason => reason == Some("length"),
        };
        let text = match self.case.api {
            Api::Completions => choice["text"].as_str(),
            // A model that spends all its tokens on reasoning has no content.
            Api::Chat => message["content"]
                .as_str()
                .or((cut || reasoning.is_some()).then_some("")),
        };
        let text = text.with_context(|| format!("the reply holds no completion: {}", shown()))?;
        Ok(Completion {
            text: self.redact(text),
            cut,
            reasoning: reasoning.map(|text| self.redact(text)),
        })
    }

    fn redact(&self, text: &str) -> String {
        self.key
            .as_ref()
            .map_or_else(|| text.to_string(), |key| text.replace(key, "[key]"))
    }
}

/// What follows any reasoning that the server left in the text.
fn answer_part(text: &str) -> &str {
    match text.rsplit_once("</think>") {
        Some((_, answer)) => answer,
        None if text.trim_start().starts_with("<think>") => "",
        None => text,
    }
}

impl Model for Endpoint<'_> {
    /// The first request that fails for good ends the work. Those in flight are still kept.
    fn complete(&self, requests: &[Request], sink: &mut Sink) -> Result<()> {
        let next = &AtomicUsize::new(0);
        let (sender, outcomes) = mpsc::channel();
        std::thread::scope(|scope| {
            for sender in vec![sender; self.case.concurrency.min(requests.len())] {
                scope.spawn(move || {
                    loop {
                        let index = next.fetch_add(1, Ordering::Relaxed);
                        let Some(request) = requests.get(index) else {
                            return;
                        };
                        let outcome = self.ask(request);
                        if outcome.is_err() {
                            next.store(requests.len(), Ordering::Relaxed);
                        }
                        if sender.send((index, outcome)).is_err() {
                            return;
                        }
                    }
                });
            }
            let mut result = Ok(());
            for (index, outcome) in outcomes {
                match outcome {
                    Ok(completion) => sink(index, Ok(completion))?,
                    Err(error) => result = result.and(Err(error)),
                }
            }
            result.with_context(|| format!("the request to {} failed", self.case.url))
        })
    }
}
