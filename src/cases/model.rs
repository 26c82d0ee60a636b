//! `cases/models/*.yaml`: who is asked.

use super::yaml::{Case, CaseFile, is_plain_name};
use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use std::path::{Path, PathBuf};

/// Fields of a request that hold the question, or choose the model. `parameters` cannot set or
/// remove them.
const RESERVED_PARAMETERS: [&str; 5] = ["model", "models", "prompt", "prompt_embeds", "messages"];
/// Fields that `parameters` may only switch off, with what they would do.
const HARMFUL_PARAMETERS: [(&str, &str); 3] = [
    ("echo", "put the prompt into the answer"),
    ("truncate_prompt_tokens", "cut the prompt"),
    ("stream", "make the reply unreadable"),
];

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
    #[serde(default = "super::default_true")]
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
    /// Fails on a significant worsening, on a worse verdict, or on results that cannot be compared.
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
    #[serde(default = "default_concurrency")]
    pub concurrency: usize,
    /// Seconds that one request may take.
    #[serde(default = "default_timeout_s")]
    pub timeout_s: u64,
    /// How often a request to a busy or unreachable server is tried again.
    #[serde(default = "default_retries")]
    pub retries: u32,
    /// Fields added to each request's body. A null removes one.
    #[serde(default)]
    pub parameters: Map<String, Json>,
}

fn default_concurrency() -> usize {
    4
}

fn default_timeout_s() -> u64 {
    120
}

fn default_retries() -> u32 {
    5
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
    pub fn source(&self) -> Source<'_> {
        self.only_source().expect("checked on loading")
    }

    fn only_source(&self) -> Option<Source<'_>> {
        match (&self.hub, &self.folder, &self.endpoint) {
            (Some(hub), None, None) => Some(Source::Hub(hub)),
            (None, Some(folder), None) => Some(Source::Folder(folder)),
            (None, None, Some(endpoint)) => Some(Source::Endpoint(endpoint)),
            _ => None,
        }
    }
}

impl Case for ModelCase {
    const FOLDER: &str = "models";
    const NOUN: &str = "model";

    fn validate(&mut self, name: &str, file: CaseFile) -> Result<()> {
        self.name = name.into();
        match self.only_source() {
            None => Err(file.error_at(
                "folder",
                "give exactly one of `hub`, `folder` and `endpoint`",
            )),
            Some(Source::Folder(_)) => Ok(()),
            Some(Source::Hub(hub)) => {
                let (owner, name) = hub.repo.split_once('/').unwrap_or_default();
                let is_valid = is_plain_name(owner) && is_plain_name(name);
                file.require(is_valid, "repo", "`repo` must be OWNER/NAME")
            }
            Some(Source::Endpoint(endpoint)) => {
                file.require(
                    self.chat.is_none(),
                    "chat",
                    "an endpoint takes `api: chat`, not `chat`",
                )?;
                endpoint.validate(&file)
            }
        }
    }
}

impl EndpointCase {
    fn validate(&self, file: &CaseFile) -> Result<()> {
        file.require(
            is_plain_url(&self.url),
            "url",
            "`url` must be an http or https address with no password or query",
        )?;
        file.require(
            self.key_env.as_deref().is_none_or(is_variable_name),
            "key_env",
            "`key_env` names a variable; it is not the key",
        )?;
        file.require(
            (1..=256).contains(&self.concurrency),
            "concurrency",
            "`concurrency` must be 1 to 256",
        )?;
        file.require(
            (1..=86_400).contains(&self.timeout_s),
            "timeout_s",
            "`timeout_s` must be 1 to 86400",
        )?;

        for name in RESERVED_PARAMETERS {
            file.require(
                !self.parameters.contains_key(name),
                "parameters",
                format!(
                    "`parameters` cannot hold `{name}`, which would replace the question \
                    or the model"
                ),
            )?;
        }
        for (name, harm) in HARMFUL_PARAMETERS {
            let is_off = matches!(
                self.parameters.get(name),
                None | Some(Json::Null | Json::Bool(false))
            );
            file.require(is_off, name, format!("the parameter `{name}` would {harm}"))?;
        }
        Ok(())
    }
}

/// An address is shown in messages, so it must have no room for a secret.
fn is_plain_url(text: &str) -> bool {
    reqwest::Url::parse(text).is_ok_and(|url| {
        let has_login = !url.username().is_empty() || url.password().is_some();
        ["http", "https"].contains(&url.scheme()) && !has_login && url.query().is_none()
    })
}

fn is_variable_name(name: &str) -> bool {
    name.bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
