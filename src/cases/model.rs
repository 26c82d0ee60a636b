//! `cases/models/*.yaml`: who is asked.

use super::prompt::validate_token_limit;
use super::yaml::{Case, CaseFile, Spot};
use super::{Api, DecimalMark, EndpointCase};
use crate::completion::reasoning::ReasoningMarks;
use crate::completion::{Request, Usage};
use crate::support::digest;
use crate::support::names::{is_plain_name, is_repository_name};
use anyhow::Result;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// The endings of a file that may be a batch job's output. Any other recording is a table.
const BATCH_EXTENSIONS: [&str; 3] = ["jsonl", "ndjson", "json"];
const BATCH_SAMPLE_BYTES: u64 = 1 << 16;

/// A model. Give one of `hub`, `folder` and `endpoint`, or `recorded`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelCase {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub file: CaseFile,
    hub: Option<Hub>,
    /// A folder of model files, or a GGUF file, relative to the project's root.
    folder: Option<PathBuf>,
    /// Where an adapter's base model is. By default, where its `adapter_config.json` says.
    base: Option<Base>,
    endpoint: Option<EndpointCase>,
    /// A batch job's output (`.jsonl`) or a table of predictions, relative to the project's root.
    /// The model is then never run.
    recorded: Option<String>,
    table: Option<TableCase>,
    #[serde(skip)]
    is_batch: bool,
    /// Whether a local model uses its chat template. By default it does if it has one.
    pub chat: Option<bool>,
    /// A Jinja template, as transformers takes it, for a local model that ships none or a wrong one.
    pub chat_template: Option<String>,
    /// Replaces the token limit of every prompt.
    pub max_new_tokens: Option<usize>,
    pub reasoning: Option<ReasoningMarks>,
    answer: Option<AnswerCase>,
    #[serde(skip)]
    pub answer_format: Option<AnswerFormat>,
    /// Whether an endpoint is asked for the likelihoods of true values. Its server must give the
    /// prompt's log-probabilities, as vLLM and SGLang do.
    #[serde(default)]
    likelihoods: bool,
    pub price: Option<Price>,
    /// When false, the model's tests are listed as ignored.
    #[serde(default = "super::default_true")]
    pub default: bool,
    /// By default `exact`, or `significant` for a local model that is not bit-exact.
    pub gate: Option<Gate>,
}

/// What a million tokens cost, in any one currency.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: f64,
    output: f64,
}

impl Price {
    pub fn of(self, tokens: Usage) -> f64 {
        (tokens.prompt as f64 * self.input + tokens.completion as f64 * self.output) / 1e6
    }
}

/// What a test does about a result that differs from its snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    /// Fails on any difference.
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
    /// The name of a GGUF file in it, if that is the model.
    pub file: Option<String>,
}

/// Give one of the two.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Base {
    hub: Option<Hub>,
    folder: Option<PathBuf>,
}

/// What a `recorded` table holds.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TableCase {
    /// The header of the predictions. By default, `prediction`.
    pub column: Option<String>,
    /// The header of the molecules. By default, `smiles`.
    pub smiles: Option<String>,
    /// The column with each prediction's unit. By default, one with a header such as `unit`. An
    /// empty name means none.
    pub unit: Option<String>,
    /// The column that tells repeats apart. By default, `repeat`.
    pub repeat: Option<String>,
    /// Needed only when the predictions leave it open, as `1,234` does.
    pub decimal: Option<DecimalMark>,
    /// The sheet of a workbook. Needed only when several have these columns.
    pub sheet: Option<String>,
    /// The property that it predicts. Needed only if its suites ask about several.
    pub property: Option<String>,
    /// The prompt that it answers. By default its suite's only one, or else the zero-shot one.
    pub prompt: Option<String>,
}

/// Where the model puts its answer. Give one of the two. Nothing else in a reply is then read.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AnswerCase {
    /// A regular expression. The answer is the first group of its last match.
    pattern: Option<String>,
    /// A field of the reply's last JSON object that has it. `result.value` is a nested one.
    json_field: Option<String>,
}

#[derive(Debug)]
pub enum AnswerFormat {
    Pattern(Regex),
    JsonField(String),
}

/// Answers that already exist, by their path.
pub enum Recording<'a> {
    Batch(&'a str),
    Table(&'a str, TableCase),
}

pub enum Source<'a> {
    Hub(&'a Hub),
    Folder(&'a Path),
    Endpoint(&'a EndpointCase),
}

impl ModelCase {
    /// None for a model that has only a recording.
    pub fn source(&self) -> Option<Source<'_>> {
        self.sources().next()
    }

    fn sources(&self) -> impl Iterator<Item = Source<'_>> {
        let hub = self.hub.as_ref().map(Source::Hub);
        let folder = self.folder.as_deref().map(Source::Folder);
        let endpoint = self.endpoint.as_ref().map(Source::Endpoint);
        [hub, folder, endpoint].into_iter().flatten()
    }

    pub fn base(&self) -> Option<Source<'_>> {
        let base = self.base.as_ref()?;
        let folder = base.folder.as_deref().map(Source::Folder);
        base.hub.as_ref().map(Source::Hub).or(folder)
    }

    pub fn endpoint(&self) -> Option<&EndpointCase> {
        self.endpoint.as_ref()
    }

    pub fn recording(&self) -> Option<Recording<'_>> {
        let path = self.recorded.as_deref()?;
        Some(if self.is_batch {
            Recording::Batch(path)
        } else {
            Recording::Table(path, self.table.clone().unwrap_or_default())
        })
    }

    /// JSON Lines are a batch job's unless they have been written as a table.
    pub(super) fn look_at_recording(&mut self, root: &Path) {
        let Some(path) = self.recorded.as_ref().map(|path| root.join(path)) else {
            return;
        };
        let extension = path.extension().unwrap_or_default();
        let is_json = BATCH_EXTENSIONS
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known));
        if !is_json || self.table.is_some() {
            return;
        }
        let mut start = Vec::new();
        _ = File::open(path).and_then(|file| file.take(BATCH_SAMPLE_BYTES).read_to_end(&mut start));
        let (start, ..) = encoding_rs::UTF_8.decode(&start);
        let start = start.to_lowercase();
        let has_rows = start.contains("smiles\"") && !start.contains("\"custom_id\"");
        self.is_batch = !has_rows;
    }

    pub fn is_table(&self) -> bool {
        matches!(self.recording(), Some(Recording::Table(..)))
    }

    /// Only a model that runs on this machine gives constrained answers.
    pub fn runs_locally(&self) -> bool {
        self.endpoint.is_none() && self.recorded.is_none()
    }

    pub fn gives_likelihoods(&self) -> bool {
        self.runs_locally() || (self.likelihoods && self.recorded.is_none())
    }

    /// The request, with the model's own settings.
    pub fn adapt(&self, request: &Request) -> Request {
        Request {
            max_new_tokens: self.max_new_tokens.unwrap_or(request.max_new_tokens),
            reasoning_marks: self.reasoning.clone(),
            ..request.clone()
        }
    }

    /// Adds to a model's digest the settings here that can change a completion, if there are any.
    pub fn digest_with_own_settings(&self, digest: String) -> String {
        let galactica = self.endpoint().and_then(|endpoint| endpoint.galactica);
        match (self.max_new_tokens, &self.reasoning, galactica) {
            (None, None, None) => digest,
            settings => digest::of(&(digest, settings)),
        }
    }

    fn validate_source(&self, file: &CaseFile) -> Result<()> {
        let is_recorded = self.recorded.is_some();
        let source_count = self.sources().count();
        file.require(
            source_count == 1 || (source_count == 0 && is_recorded),
            "folder",
            "give exactly one of `hub`, `folder` and `endpoint`, or give `recorded`",
        )?;
        file.require(
            self.table.is_none() || self.is_table(),
            "table",
            "`table` describes a `recorded` table, and this model has none",
        )?;
        file.require(
            self.chat_template.is_none() || (self.runs_locally() && self.chat != Some(false)),
            "chat_template",
            "`chat_template` is for a model that molrecall runs itself, and not with `chat: false`. \
             A server takes its template when it starts",
        )?;
        if let Some(Base { hub, folder }) = &self.base {
            file.require(
                hub.is_some() != folder.is_some() && self.endpoint.is_none(),
                "base",
                "`base` is for a local adapter, and takes exactly one of `hub` and `folder`",
            )?;
            hub.iter()
                .try_for_each(|hub| hub.validate(&file.at("base.hub")))?;
        }
        match self.source() {
            None | Some(Source::Folder(_)) => Ok(()),
            Some(Source::Hub(hub)) => hub.validate(&file.at("hub")),
            Some(Source::Endpoint(endpoint)) => {
                file.require(
                    self.chat.is_none(),
                    "chat",
                    "an endpoint takes `api: chat`, not `chat`",
                )?;
                endpoint.validate(file, is_recorded)
            }
        }
    }
}

impl Hub {
    fn validate(&self, hub: &Spot) -> Result<()> {
        let is_repository = is_repository_name(&self.repo);
        hub.named("repo")
            .require(is_repository, "`repo` must be OWNER/NAME")?;
        let is_plain = self.file.as_deref().is_none_or(is_plain_name);
        hub.named("file")
            .require(is_plain, "`file` must be a plain name, with no folder")
    }
}

impl AnswerCase {
    fn compile(&self, file: &CaseFile) -> Result<AnswerFormat> {
        match (&self.pattern, &self.json_field) {
            (Some(pattern), None) => {
                let regex =
                    Regex::new(pattern).map_err(|error| file.error_at("answer.pattern", error))?;
                Ok(AnswerFormat::Pattern(regex))
            }
            (None, Some(field)) => Ok(AnswerFormat::JsonField(field.clone())),
            _ => Err(file.error_at("answer", "give exactly one of `pattern` and `json_field`")),
        }
    }
}

impl Case for ModelCase {
    const FOLDER: &str = "models";
    const NOUN: &str = "model";

    fn validate(&mut self, name: &str, file: CaseFile) -> Result<()> {
        self.validate_source(&file)?;
        if let Some(limit) = self.max_new_tokens {
            validate_token_limit(&file.at("max_new_tokens"), limit)?;
        }
        file.require(
            !self.reasoning.iter().any(ReasoningMarks::has_empty_mark),
            "reasoning",
            "a mark of reasoning must not be empty",
        )?;
        file.require(
            !self.likelihoods
                || self
                    .endpoint()
                    .is_none_or(|endpoint| endpoint.api == Api::Completions),
            "likelihoods",
            "`likelihoods` needs `api: completions`, since no server scores the prompt of a chat",
        )?;
        let is_amount = |amount: f64| amount >= 0.0 && amount.is_finite();
        file.require(
            self.price
                .is_none_or(|price| is_amount(price.input) && is_amount(price.output)),
            "price",
            "a price must be a number that is not negative",
        )?;
        let compile = |answer: &AnswerCase| answer.compile(&file);
        self.answer_format = self.answer.as_ref().map(compile).transpose()?;
        self.name = name.into();
        self.file = file;
        Ok(())
    }
}
