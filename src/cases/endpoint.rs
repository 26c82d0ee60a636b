//! The `endpoint` of a model's case file.

use super::yaml::CaseFile;
use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use std::time::Duration;

/// Fields of a request that hold the question, or choose the model. `parameters` cannot set or
/// remove them.
const RESERVED_PARAMETERS: [&str; 5] = ["model", "models", "prompt", "prompt_embeds", "messages"];
/// Fields that `parameters` may only switch off, with what they would do.
const HARMFUL_PARAMETERS: [(&str, &str); 3] = [
    ("echo", "put the prompt into the answer"),
    ("truncate_prompt_tokens", "cut the prompt"),
    ("stream", "make the reply unreadable"),
];

/// An OpenAI-compatible server.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EndpointCase {
    /// The address before `/completions`, which usually ends in `/v1`. Only a model with
    /// `recorded` may leave it out.
    #[serde(default)]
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
    /// Seconds that one request may take. By default 120, or 600 for a chat.
    timeout_s: Option<u64>,
    /// How often a request to a busy or unreachable server is tried again.
    #[serde(default = "default_retries")]
    pub retries: u32,
    /// Fields added to each request's body. A null removes one.
    #[serde(default)]
    pub parameters: Map<String, Json>,
    /// Whether SMILES get Galactica's split marker. By default, if `model` holds that name.
    pub galactica: Option<bool>,
}

fn default_concurrency() -> usize {
    4
}

fn default_retries() -> u32 {
    5
}

/// Whether a model continues a text, or replies to a message.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    #[default]
    Completions,
    Chat,
}

impl EndpointCase {
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_s.unwrap_or(match self.api {
            Api::Completions => 120,
            Api::Chat => 600,
        }))
    }

    pub(super) fn validate(&self, file: &CaseFile, is_recorded: bool) -> Result<()> {
        file.require(
            !self.url.contains(".azure.com/openai/deployments/")
                && !self.url.contains("api-version="),
            "endpoint.url",
            "this is Azure's classic address. Use `https://RESOURCE.openai.azure.com/openai/v1`, \
             with the deployment's name as `model`",
        )?;
        file.require(
            is_plain_url(&self.url) || (is_recorded && self.url.is_empty()),
            "endpoint.url",
            "`url` must be an http or https address with no password or query",
        )?;
        file.require(
            self.key_env.as_deref().is_none_or(is_variable_name),
            "endpoint.key_env",
            "`key_env` names a variable; it is not the key",
        )?;
        file.require(
            (1..=256).contains(&self.concurrency),
            "endpoint.concurrency",
            "`concurrency` must be 1 to 256",
        )?;
        file.require(
            (1..=86_400).contains(&self.timeout().as_secs()),
            "endpoint.timeout_s",
            "`timeout_s` must be 1 to 86400",
        )?;

        for name in RESERVED_PARAMETERS {
            file.require(
                !self.parameters.contains_key(name),
                &format!("endpoint.parameters.{name}"),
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
            let key = format!("endpoint.parameters.{name}");
            file.require(is_off, &key, format!("the parameter `{name}` would {harm}"))?;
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
