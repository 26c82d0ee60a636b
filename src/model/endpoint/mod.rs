//! A model behind an OpenAI-compatible server.

mod api_key;
mod reply;

use super::Model;
use super::cache::{Cache, Retention};
use crate::cases::{Api, EndpointCase};
use crate::completion::{Completion, Request, Sink};
use crate::support::http::{self, Retry};
use crate::support::{digest, workers};
use anyhow::{Context, Result, ensure};
use api_key::ApiKey;
use reqwest::blocking::Client;
use serde_json::{Map, Value as Json, json};
use std::path::{Path, PathBuf};
use std::time::Duration;

const MAX_REPLY_BYTES: u64 = 1 << 20;
const FIRST_WAIT: Duration = Duration::from_millis(500);

pub struct Endpoint<'a> {
    case: &'a EndpointCase,
    /// The model's case name under the project's root. Only its own runs resume one another.
    owner: PathBuf,
}

impl<'a> Endpoint<'a> {
    pub fn new(case: &'a EndpointCase, name: &str, root: &Path) -> Self {
        Self {
            case,
            owner: root.join(name),
        }
    }

    fn url(&self) -> String {
        let path = match self.case.api {
            Api::Completions => "completions",
            Api::Chat => "chat/completions",
        };
        format!("{}/{path}", self.case.url.trim_end_matches('/'))
    }

    /// Stop strings are not sent, since a server would stop at a leading line break.
    fn body(&self, request: &Request) -> Map<String, Json> {
        let mut body = Map::new();
        body.insert("model".into(), json!(self.case.model));
        body.insert("max_tokens".into(), json!(request.max_new_tokens));
        body.insert("temperature".into(), json!(0));
        match self.case.api {
            Api::Completions => body.insert("prompt".into(), json!(request.prompt)),
            Api::Chat => {
                let message = json!({ "role": "user", "content": request.prompt });
                body.insert("messages".into(), json!([message]))
            }
        };
        body.extend(self.case.parameters.clone());
        body.retain(|_, value| !value.is_null());
        body
    }

    fn ask(&self, client: &Client, key: Option<&ApiKey>, request: &Request) -> Result<Completion> {
        let body = self.body(request);
        let retry = Retry {
            retries: self.case.retries,
            first_wait: FIRST_WAIT,
        };
        let answered = retry.run(|| {
            let timeout = Duration::from_secs(self.case.timeout_s);
            let mut post = client.post(self.url()).timeout(timeout).json(&body);
            if let Some(key) = key {
                post = post.bearer_auth(key.reveal());
            }
            reply::read(&http::fetch(post, MAX_REPLY_BYTES)?, self.case.api, key)
        });
        let completion =
            answered.with_context(|| format!("the request to {} failed", self.case.url))?;
        Ok(reply::cut_at_stop(completion, &request.stop))
    }
}

impl Model for Endpoint<'_> {
    /// The address stays out of snapshots: it differs between machines, and may be private.
    fn digest(&self) -> String {
        let case = self.case;
        digest::of(&(&case.model, case.api, &case.revision, &case.parameters))
    }

    fn open_cache(&self) -> Result<Cache> {
        let server = (self.url(), reply::RULES_VERSION);
        match &self.case.revision {
            Some(revision) => Cache::open(&(server, revision), Retention::Forever),
            None => Cache::open(
                &(server, self.owner.to_string_lossy()),
                Retention::UntilRunFinishes,
            ),
        }
    }

    fn cache_key(&self, request: &Request) -> Result<String> {
        ensure!(
            request.pattern.is_none(),
            "an endpoint cannot give constrained answers"
        );
        ensure!(
            !request.wants_likelihoods(),
            "an endpoint cannot give likelihoods"
        );
        Ok(digest::of(&(self.body(request), &request.stop)))
    }

    /// The first request that fails for good ends the work. Those in flight are still kept.
    fn complete(&self, requests: &[Request], sink: &mut Sink) -> Result<()> {
        let key = self
            .case
            .key_env
            .as_deref()
            .map(ApiKey::from_env)
            .transpose()?;
        // A redirect could carry the key, or the prompts, to another host.
        let client = http::client_builder()
            .redirect(reqwest::redirect::Policy::none())
            .build()?;
        let ask = |request: &Request| self.ask(&client, key.as_ref(), request);
        workers::run(requests, self.case.concurrency, ask, Result::is_err, sink)
    }
}
