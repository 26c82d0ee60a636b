//! The input and output files of OpenAI's and vLLM's batch jobs.

use super::endpoint::dialect::Dialect;
use super::endpoint::reply;
use super::endpoint::served::ServedModel;
use crate::cases::{Api, ModelCase, Source};
use crate::completion::{Completion, Request};
use crate::support::http::EXCERPT_CHARACTERS;
use crate::support::place::Place;
use crate::support::{digest, static_regex, text};
use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use std::collections::HashMap;
use std::path::Path;

/// A job cannot be asked again in another form, so its service must be known beforehand.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Service {
    Openai,
    Vllm,
}

/// A request's `custom_id`: the digest of its question, and that of the model and its settings. So
/// an answer to another wording, or from another set-up, is never taken for an answer to this one.
pub fn request_id(request: &Request, case: &ModelCase) -> String {
    match settings_id(case) {
        Some(settings) => format!("{}-{settings}", question_id(request)),
        None => question_id(request),
    }
}

fn question_id(request: &Request) -> String {
    digest::short(&digest::of(request))
}

/// None for a model that has only its recording.
fn settings_id(case: &ModelCase) -> Option<String> {
    let source = match case.source()? {
        Source::Endpoint(endpoint) => super::endpoint::digest_of(endpoint),
        Source::Hub(hub) => digest::of(&(&hub.repo, &hub.revision, &hub.file)),
        Source::Folder(folder) => digest::of(&folder.to_string_lossy()),
    };
    let galactica = case.endpoint().and_then(|endpoint| endpoint.galactica);
    Some(digest::short(&digest::of(&(
        source,
        case.max_new_tokens,
        galactica,
    ))))
}

fn served_name(case: &ModelCase) -> Option<String> {
    Some(match case.source()? {
        Source::Endpoint(endpoint) => endpoint.model.clone(),
        Source::Hub(hub) => hub.repo.clone(),
        Source::Folder(folder) => folder.to_string_lossy().into(),
    })
}

/// A service may add a date to the name that it was given, or leave out its owner.
fn is_same_model(asked: &str, answered: &str) -> bool {
    let bare = |name: &str| {
        let last_part = name.trim_end_matches('/').rsplit('/').next();
        last_part
            .unwrap_or_default()
            .trim_end_matches("-latest")
            .to_lowercase()
    };
    let answered = bare(answered);
    let rest = answered.strip_prefix(&bare(asked));
    rest.is_some_and(|rest| static_regex!(r"^(-\d{4}[-\d]*)?$").is_match(rest))
}

pub struct BatchInput<'a> {
    case: &'a ModelCase,
    model: ServedModel,
    dialect: Dialect,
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
        let dialect = match service {
            Service::Openai => Dialect::of_openai(api),
            Service::Vllm => Dialect::of_vllm(),
        };
        Ok(Self {
            case,
            model,
            dialect,
        })
    }

    pub fn line(&self, request: &Request) -> Json {
        json!({
            "custom_id": request_id(request, self.case),
            "method": "POST",
            "url": format!("/v1/{}", self.model.path()),
            "body": self.dialect.body(&self.case.adapt(request), &self.model),
        })
    }
}

const NEEDS_A_SOURCE: &str = "to print the requests of a batch job, put \
                              `endpoint: { model: NAME, api: chat }` beside `recorded`";

const OTHER_SETTINGS: &str = "this job was written for another model, or for other settings than \
                              the model's file has now. `molrecall prompts --batch SERVICE` writes \
                              a new job, whose output you can append";
const MIXED_SETTINGS: &str = "this line is from a job with another model or other settings than \
                              the lines before it. Say which is meant, with `endpoint` beside \
                              `recorded`";

pub struct BatchOutput {
    pub api: Api,
    by_id: HashMap<String, BatchAnswer>,
    /// The second half of the ids that are wanted. An id that has none fits any settings.
    settings: Option<String>,
}

struct BatchAnswer {
    place: Place,
    outcome: Result<Completion>,
}

#[derive(Deserialize)]
struct OutputLine {
    custom_id: String,
    #[serde(default)]
    response: Json,
    #[serde(default)]
    error: Json,
}

impl BatchOutput {
    pub fn read(root: &Path, path: &str, case: &ModelCase) -> Result<Self> {
        ensure!(
            root.join(path).exists(),
            "{path} is missing. It is the output of a job that `molrecall prompts --batch` writes; \
             {NEEDS_A_SOURCE}"
        );
        let text = text::read_large(&root.join(path), path)?;
        let mut api = None;
        let mut other_settings = None;
        let mut by_id = HashMap::new();
        let mut settings = settings_id(case);
        let mut model = served_name(case);
        for (number, line) in (1..).zip(text.lines()) {
            if line.trim().is_empty() {
                continue;
            }
            let place = Place::new(path, number);
            let line = OutputLine::parse(line).map_err(|cause| place.error(cause))?;
            if let Some((_, of_line)) = line.custom_id.split_once('-')
                && settings.get_or_insert_with(|| of_line.into()) != of_line
            {
                if case.source().is_none() {
                    return Err(place.error(MIXED_SETTINGS));
                }
                other_settings.get_or_insert(place);
                continue;
            }
            if let Some(of_line) = line.body()["model"].as_str() {
                let expected = model.get_or_insert_with(|| of_line.into());
                if !is_same_model(expected, of_line) {
                    return Err(place.error(format!(
                        "this answer is from `{of_line}`, and not from `{expected}`. If they are one \
                         model, give only `recorded` in {}",
                        case.file.path
                    )));
                }
            }
            api = api.or(line.api());
            let outcome = line.completion();
            insert(&mut by_id, line.custom_id, BatchAnswer { place, outcome })?;
        }
        // With no answer at all, the first failure says most.
        let first_failure = || {
            let first = by_id.values().min_by_key(|entry| entry.place.line)?;
            first.completion().err()
        };
        let Some(api) = api else {
            let cause = first_failure().or(other_settings.map(|place| place.error(OTHER_SETTINGS)));
            return Err(cause.unwrap_or(anyhow::anyhow!("{path}: there are no answers")));
        };
        Ok(Self {
            api,
            by_id,
            settings,
        })
    }

    /// An answer outranks a failure.
    fn entry(&self, request: &Request) -> Option<&BatchAnswer> {
        let question = question_id(request);
        let with_settings = self
            .settings
            .as_ref()
            .map(|settings| format!("{question}-{settings}"));
        let entries = with_settings
            .iter()
            .chain([&question])
            .filter_map(|id| self.by_id.get(id));
        entries.min_by_key(|entry| entry.outcome.is_err())
    }

    /// A request that failed in the job is not answered.
    pub fn answers(&self, request: &Request) -> bool {
        let entry = self.entry(request);
        entry.is_some_and(|entry| entry.outcome.is_ok())
    }

    /// None if the file has no line for the request.
    pub fn completion(&self, request: &Request, case: &ModelCase) -> Result<Option<Completion>> {
        let Some(entry) = self.entry(request) else {
            return Ok(None);
        };
        let mut completion = entry.completion()?;
        reply::apply_endings(&mut completion, &case.adapt(request), self.api);
        let served = case.endpoint().map(ServedModel::of_endpoint);
        completion.is_sampled = served.is_some_and(|served| !Dialect::default().is_greedy(&served));
        Ok(Some(completion))
    }
}

/// The outputs of several jobs may be joined, so an answer outranks a failure.
fn insert(by_id: &mut HashMap<String, BatchAnswer>, id: String, new: BatchAnswer) -> Result<()> {
    if let Some(BatchAnswer {
        place,
        outcome: Ok(earlier),
    }) = by_id.get(&id)
    {
        return match &new.outcome {
            Ok(later) if later.text != earlier.text => Err(new.place.error(format!(
                "line {} gives another answer to the same request; delete one of the two",
                place.line
            ))),
            _ => Ok(()),
        };
    }
    by_id.insert(id, new);
    Ok(())
}

impl BatchAnswer {
    fn completion(&self) -> Result<Completion> {
        let completion = self.outcome.as_ref();
        completion.cloned().map_err(|cause| self.place.error(cause))
    }
}

impl OutputLine {
    fn parse(line: &str) -> Result<Self> {
        let line: Self =
            serde_json::from_str(line).context("not a line of a batch job's output")?;
        ensure!(
            !line.response.is_null() || !line.error.is_null(),
            "the line has no `response`. Is this the job's input, and not its output?"
        );
        Ok(line)
    }

    /// Some releases of vLLM put no `body` around the reply.
    fn body(&self) -> &Json {
        self.response.get("body").unwrap_or(&self.response)
    }

    fn api(&self) -> Option<Api> {
        let choice = self.body()["choices"].get(0)?;
        Some(match choice.get("message") {
            Some(_) => Api::Chat,
            None => Api::Completions,
        })
    }

    fn completion(&self) -> Result<Completion> {
        if let Some(api) = self.api() {
            return reply::read(self.body(), api);
        }
        let error = if self.error.is_null() {
            self.body()
        } else {
            &self.error
        };
        let status = self.response["status_code"].as_u64().unwrap_or(400);
        if let Some(refusal) = reply::content_refusal(status as u16, error) {
            return Ok(refusal);
        }
        let error = text::excerpt(&error.to_string(), EXCERPT_CHARACTERS);
        bail!("the request failed in the job: {error}")
    }
}
