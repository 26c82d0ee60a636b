//! A model behind an OpenAI-compatible server.

mod api_key;
mod connection;
pub mod dialect;
mod ollama;
pub mod reply;
pub mod served;

use super::cache::{Cache, Retention};
use super::interface::Model;
use crate::cases::{Api, EndpointCase};
use crate::completion::{Request, Sink};
use crate::support::{digest, workers};
use anyhow::{Result, ensure};
use connection::Connection;
use dialect::Dialect;
use served::ServedModel;
use std::path::{Path, PathBuf};

pub struct Endpoint<'a> {
    case: &'a EndpointCase,
    model: ServedModel,
    /// The model's case name under the project's root. Only its own runs resume one another.
    owner: PathBuf,
}

impl<'a> Endpoint<'a> {
    pub fn new(case: &'a EndpointCase, name: &str, root: &Path) -> Self {
        Self {
            case,
            model: ServedModel::of_endpoint(case),
            owner: root.join(name),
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
            !request.wants_likelihoods(),
            "an endpoint cannot give likelihoods"
        );
        let body = Dialect::default().body(request, &self.model);
        let key = digest::of(&(body, &request.stop, &request.reasoning_marks));
        Ok(match request.repeat {
            0 => key,
            repeat => digest::of(&(key, repeat)),
        })
    }

    /// The first request that fails for good ends the work. Those in flight are still kept.
    fn complete(&self, requests: &[Request], sink: &mut Sink) -> Result<()> {
        let connection = Connection::new(self.case, &self.model)?;
        let ask = |request: &Request| connection.ask(request);
        workers::run(requests, self.case.concurrency, ask, Result::is_err, sink)
    }
}
