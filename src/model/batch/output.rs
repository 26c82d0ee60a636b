//! The answers of a batch job.

use super::ids::{is_same_model, question_id, served_name, settings_id};
use super::input::NEEDS_A_SOURCE;
use crate::cases::{Api, ModelCase};
use crate::completion::{Completion, Request};
use crate::model::endpoint::dialect::Dialect;
use crate::model::endpoint::reply;
use crate::model::endpoint::served::ServedModel;
use crate::support::http::EXCERPT_CHARACTERS;
use crate::support::place::Place;
use crate::support::text;
use anyhow::{Context, Error, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value as Json;
use std::collections::HashMap;
use std::path::Path;

const NOT_OUTPUT: &str = "not a line of a batch job's output";
const OTHER_SETTINGS: &str = "this job was written for another model, or for other settings than \
                              the model's file has now. `molrecall prompts --batch SERVICE` writes \
                              a new job, whose output you can append";
const MIXED_SETTINGS: &str = "this line is from a job with another model or other settings than \
                              the lines before it. Say which is meant, with `endpoint` beside \
                              `recorded`";

pub struct BatchOutput {
    /// An error if no line has an answer.
    api: Result<Api, String>,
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
        let api = api.ok_or_else(|| {
            let cause = first_failure().or(other_settings.map(|place| place.error(OTHER_SETTINGS)));
            cause.map_or(format!("{path}: there are no answers"), |cause| {
                format!("{cause:#}")
            })
        });
        Ok(Self {
            api,
            by_id,
            settings,
        })
    }

    pub fn api(&self) -> Result<Api> {
        self.api.clone().map_err(Error::msg)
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
        let request = case.adapt(request);
        let served = case.endpoint().map(ServedModel::of_endpoint);
        if let Some(served) = &served {
            reply::apply_limit(&mut completion, served.token_limit(&request));
        }
        reply::apply_endings(&mut completion, &request, self.api()?);
        completion.is_sampled |=
            served.is_some_and(|served| !Dialect::default().is_greedy(&served));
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
        let json: Json = serde_json::from_str(line).context(NOT_OUTPUT)?;
        let is_anthropic = json["result"].get("type").is_some();
        let is_gemini = json["response"].get("candidates").is_some();
        ensure!(
            !is_anthropic && !is_gemini,
            "this is the output of {} own batch service, and only OpenAI's form is read. Ask the \
             model through an OpenAI-compatible address, or make a table of its predictions",
            if is_anthropic {
                "Anthropic's"
            } else {
                "Gemini's"
            }
        );
        let line = Self::deserialize(json).context(NOT_OUTPUT)?;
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
