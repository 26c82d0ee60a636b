//! `cases/models/*.yaml`: who is asked.

use super::yaml::{Case, File};
use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// A model. Give exactly one of `hub`, `folder` and `endpoint`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelCase {
    #[serde(skip)]
    pub name: String,
    hub: Option<Hub>,
    /// A folder of model files, relative to the project's root.
    folder: Option<PathBuf>,
    endpoint: Option<EndpointCase>,
    /// Whether a local model uses its chat template. By default it does if it has one.
    pub chat: Option<bool>,
    /// When false, the model's tests are listed as ignored.
    #[serde(default = "super::yes")]
    pub default: bool,
    #[serde(default)]
    pub gate: Gate,
}

/// What a test does about a result that differs from its snapshot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    /// Fails on any difference.
    #[default]
    Exact,
    /// Fails only on a significant paired worsening, or on other questions.
    Significant,
}

/// A repository on huggingface.co.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hub {
    pub repo: String,
    /// A commit, for results that stay put, or a branch or tag.
    pub revision: String,
}

/// An OpenAI-compatible server.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EndpointCase {
    /// The address before `/completions`, which usually ends in `/v1`.
    pub url: String,
    pub model: String,
    #[serde(default)]
    pub api: Api,
    /// The environment variable that holds the key.
    pub key_env: Option<String>,
    /// Any text that changes when the served model does. With it, answers are cached.
    pub revision: Option<String>,
    /// The most requests in flight.
    #[serde(default = "four")]
    pub concurrency: usize,
    /// Seconds that one request may take.
    #[serde(default = "two_minutes")]
    pub timeout_s: u64,
    /// How often a request to a busy or unreachable server is tried again.
    #[serde(default = "five")]
    pub retries: u32,
    /// Fields added to each request's body. A null removes one.
    #[serde(default)]
    pub parameters: serde_json::Map<String, serde_json::Value>,
}

fn four() -> usize {
    4
}

fn five() -> u32 {
    5
}

fn two_minutes() -> u64 {
    120
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    #[default]
    Completions,
    Chat,
}

pub enum Source<'a> {
    Hub(&'a Hub),
    Folder(&'a Path),
    Endpoint(&'a EndpointCase),
}

impl ModelCase {
    fn sources(&self) -> impl Iterator<Item = Source<'_>> {
        let hub = self.hub.as_ref().map(Source::Hub);
        [
            hub,
            self.folder.as_deref().map(Source::Folder),
            self.endpoint.as_ref().map(Source::Endpoint),
        ]
        .into_iter()
        .flatten()
    }

    pub fn source(&self) -> Source<'_> {
        self.sources().next().expect("checked on loading")
    }
}

impl Case for ModelCase {
    const FOLDER: &str = "models";

    fn settle(&mut self, name: &str, file: File) -> Result<()> {
        self.name = name.into();
        file.ensure(
            self.sources().count() == 1,
            "folder",
            "give exactly one of `hub`, `folder` and `endpoint`",
        )?;
        if let Some(hub) = &self.hub {
            let parts: Vec<_> = hub.repo.split('/').collect();
            let plain = parts.len() == 2 && parts.into_iter().all(super::yaml::is_plain_name);
            file.ensure(plain, "repo", "`repo` must be OWNER/NAME")?;
        }
        let Some(endpoint) = &self.endpoint else {
            return Ok(());
        };
        let plain = reqwest::Url::parse(&endpoint.url).is_ok_and(|url| {
            let has_secrets =
                !url.username().is_empty() || url.password().is_some() || url.query().is_some();
            ["http", "https"].contains(&url.scheme()) && !has_secrets
        });
        file.ensure(
            plain,
            "url",
            "`url` must be an http or https address with no password or query",
        )?;
        let is_variable =
            |name: &String| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        file.ensure(
            endpoint.key_env.iter().all(is_variable),
            "key_env",
            "`key_env` names a variable; it is not the key",
        )?;
        file.ensure(
            (1..=256).contains(&endpoint.concurrency),
            "concurrency",
            "`concurrency` must be 1 to 256",
        )?;
        file.ensure(
            (1..=86_400).contains(&endpoint.timeout_s),
            "timeout_s",
            "`timeout_s` must be 1 to 86400",
        )?;
        file.ensure(
            self.chat.is_none(),
            "chat",
            "an endpoint takes `api: chat`, not `chat`",
        )
    }
}
