//! A model behind an OpenAI-compatible server.

mod api_key;
mod connection;
pub mod dialect;
mod likelihood;
mod ollama;
pub mod reply;
pub mod served;

use super::cache::{Cache, Retention};
use super::cost::{self, Budget};
use super::interface::Model;
use crate::cases::{Api, EndpointCase, ModelCase};
use crate::completion::{Request, Sink, Usage};
use crate::support::{digest, workers};
use anyhow::{Result, ensure};
use connection::Connection;
use dialect::Dialect;
use served::ServedModel;
use std::path::{Path, PathBuf};

pub struct Endpoint<'a> {
    file: &'a ModelCase,
    case: &'a EndpointCase,
    budget: Option<&'a Budget>,
    model: ServedModel,
    /// The model's case name under the project's root. Only its own runs resume one another.
    owner: PathBuf,
}

impl<'a> Endpoint<'a> {
    pub fn new(
        file: &'a ModelCase,
        case: &'a EndpointCase,
        root: &Path,
        budget: Option<&'a Budget>,
    ) -> Self {
        Self {
            file,
            case,
            budget,
            model: ServedModel::of_endpoint(case),
            owner: root.join(&file.name),
        }
    }
}

/// The address stays out of snapshots: it differs between machines, and may be private.
pub fn digest_of(case: &EndpointCase) -> String {
    digest::of(&(&case.model, case.api, &case.revision, &case.parameters))
}

impl Model for Endpoint<'_> {
    fn digest(&self) -> String {
        digest_of(self.case)
    }

    fn token_limit(&self, request: &Request) -> u64 {
        self.model.token_limit(request)
    }

    fn open_cache(&self) -> Result<Cache> {
        let server = (self.model.url(&self.case.url), reply::RULES_VERSION);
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
            request.system.is_none() || self.case.api == Api::Chat,
            "a `system` message needs `api: chat`"
        );
        ensure!(
            !request.wants_likelihoods() || self.file.gives_likelihoods(),
            "an endpoint gives likelihoods only with `likelihoods: true` in its file"
        );
        let body = Dialect::default().body(request, &self.model);
        let key = digest::of(&(body, &request.stop, &request.reasoning_marks));
        Ok(match (request.repeat, &request.continuations[..]) {
            (0, []) => key,
            more => digest::of(&(key, more)),
        })
    }

    /// The first request that fails for good ends the work. Those in flight are still kept.
    fn complete(&self, requests: &[Request], sink: &mut Sink) -> Result<()> {
        let connection = Connection::new(self.case, &self.model)?;
        let ask = |request: &Request| {
            let send = || {
                let mut completion = match request.wants_likelihoods() {
                    true => connection.likelihoods(request)?,
                    false => connection.ask(request)?,
                };
                if completion.usage == Usage::default() && self.file.price.is_some() {
                    completion.usage = cost::estimated_usage(request, &completion);
                }
                Ok(completion)
            };
            match self.budget.zip(self.file.price) {
                Some((budget, price)) => budget.spend(
                    price,
                    cost::greatest_usage(request, self.token_limit(request)),
                    send,
                ),
                None => send(),
            }
        };
        workers::run(requests, self.case.concurrency, ask, Result::is_err, sink)
    }
}
