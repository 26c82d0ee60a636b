//! `cases/prompts/*.yaml`: how it is asked.

use super::Api;
use super::yaml::{Case, CaseFile};
use crate::completion::{MAX_NEW_TOKENS, MAX_PROMPT_BYTES, Request};
use crate::support::template::Template;
use anyhow::Result;
use minijinja::{Environment, UndefinedBehavior};
use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::de::value::{Error as NameError, StrDeserializer};
use serde::{Deserialize, Serialize};

const VARIABLES: [&str; 6] = [
    "smiles",
    "label",
    "table_label",
    "unit",
    "classes",
    "examples",
];
const MAX_EXAMPLES: usize = 1000;
/// Room to think, and the most that several services take.
const DEFAULT_CHAT_TOKENS: usize = 8192;

/// A way to ask about a molecule.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Prompt {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    file: CaseFile,
    #[serde(skip)]
    compiled: Option<Compiled>,
    /// A minijinja template of `smiles`, `label`, `table_label`, `unit`, `classes` and `examples`.
    template: String,
    /// A template for the system message. Only a chat model gets it.
    system: Option<String>,
    /// How a chat model is asked. Without this, it is asked as any other model is.
    chat: Option<ChatWording>,
    /// The part that the prompt plays in the analyses. A prompt that is named as a role has that
    /// role.
    pub role: Option<Role>,
    examples: Option<Examples>,
    max_new_tokens: usize,
    /// The answer ends before the first of these that follows some visible text.
    #[serde(default)]
    stop: Vec<String>,
    #[serde(default)]
    pub answer: AnswerForm,
    /// Decode only what continues a number, a range or one of the task's classes.
    #[serde(default)]
    pub constrained: bool,
}

/// These replace the prompt's keys of the same names.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ChatWording {
    /// The user's message. By default, the prompt's own template.
    template: Option<String>,
    /// It must hold the reasoning as well as the reply.
    #[serde(default = "default_chat_tokens")]
    max_new_tokens: usize,
    #[serde(default)]
    stop: Vec<String>,
}

fn default_chat_tokens() -> usize {
    DEFAULT_CHAT_TOKENS
}

#[derive(Debug)]
struct Compiled {
    template: Template,
    chat_template: Option<Template>,
    system: Option<Template>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// A question with no examples.
    ZeroShot,
    /// A question after solved examples. By default it also gets the probes and a verdict.
    FewShot,
    /// The few-shot question, with random values in its examples.
    FewShotRandom,
    /// A row of a table to complete.
    Table,
    /// The same table, with another label for the property.
    TableRelabelled,
}

impl Role {
    pub fn named(name: &str) -> Option<Self> {
        let name: StrDeserializer<NameError> = name.into_deserializer();
        Self::deserialize(name).ok()
    }
}

/// Solved examples, drawn anew for each query. Each has `smiles` and `value`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Examples {
    count: usize,
    #[serde(default)]
    values: ExampleValues,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ExampleValues {
    /// The examples' own values.
    #[default]
    Measured,
    /// Uniform draws from the property's `random` range, or else from the pool's.
    Random,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AnswerForm {
    /// One number or class.
    #[default]
    Value,
    /// `LOW to HIGH`. Examples are shown that way too.
    Range,
}

impl Prompt {
    pub fn example_count(&self) -> usize {
        self.examples.as_ref().map_or(0, |examples| examples.count)
    }

    pub fn has_random_values(&self) -> bool {
        self.examples
            .as_ref()
            .is_some_and(|examples| examples.values == ExampleValues::Random)
    }

    pub fn has_chat_wording(&self) -> bool {
        self.chat.is_some()
    }

    /// The request, without any constraint. `context` holds the template's variables.
    pub fn request(&self, api: Api, context: &impl Serialize) -> Result<Request> {
        let compiled = self.compiled.as_ref().expect("compiled on loading");
        let is_chat = api == Api::Chat;
        let render = |key, template: &Template| {
            template
                .render(context)
                .map_err(|error| self.file.error_at(key, error))
        };
        let prompt = match &compiled.chat_template {
            Some(template) if is_chat => render("chat", template)?,
            _ => render("template", &compiled.template)?,
        };
        let system = match &compiled.system {
            Some(template) if is_chat => Some(render("system", template)?),
            _ => None,
        };
        let (max_new_tokens, stop) = match &self.chat {
            Some(chat) if is_chat => (chat.max_new_tokens, &chat.stop),
            _ => (self.max_new_tokens, &self.stop),
        };
        let request = Request {
            prompt,
            system,
            max_new_tokens,
            stop: stop.clone(),
            ..Request::default()
        };
        self.file.require(
            request.text_bytes() <= MAX_PROMPT_BYTES,
            "template",
            "the template makes a prompt that is larger than the limit of 1 MiB",
        )?;
        Ok(request)
    }

    fn compile(&self, file: &CaseFile) -> Result<Compiled> {
        let chat_source = self.chat.as_ref().and_then(|chat| chat.template.as_ref());
        let compile_question = |key, source| {
            let template = compile_template(file, key, source)?;
            file.require(
                template.variables.contains("smiles"),
                key,
                "the template never shows `smiles`",
            )?;
            file.require(
                template.variables.contains("examples") == self.examples.is_some(),
                "examples",
                "`examples` must be both set and used in the template, or neither",
            )?;
            anyhow::Ok(template)
        };
        let compile_system = |source| compile_template(file, "system", source);
        Ok(Compiled {
            template: compile_question("template", &self.template)?,
            chat_template: chat_source
                .map(|source| compile_question("chat", source))
                .transpose()?,
            system: self.system.as_deref().map(compile_system).transpose()?,
        })
    }

    /// With the wrong examples, an analysis would report a finding about something never asked.
    fn validate_role(&self, file: &CaseFile) -> Result<()> {
        let has_examples = self.examples.is_some();
        let shows_true_values =
            has_examples && !self.has_random_values() && self.answer == AnswerForm::Value;
        let fault = match self.role {
            Some(Role::ZeroShot) if has_examples => "the role `zero_shot` takes no `examples`",
            Some(Role::FewShot) if !shows_true_values => {
                "the role `few_shot` needs `examples` that show their own values, and no ranges"
            }
            Some(Role::FewShotRandom) if !self.has_random_values() => {
                "the role `few_shot_random` needs `examples` with `values: random`"
            }
            _ => return Ok(()),
        };
        Err(file.error_at("role", fault))
    }
}

fn compile_template(file: &CaseFile, key: &str, source: &str) -> Result<Template> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    let template =
        Template::compile(environment, source.into()).map_err(|error| file.error_at(key, error))?;
    for name in &template.variables {
        file.require_known("template variable", name, VARIABLES)?;
    }
    Ok(template)
}

pub(super) fn validate_token_limit(file: &CaseFile, max_new_tokens: usize) -> Result<()> {
    file.require(
        (1..=MAX_NEW_TOKENS).contains(&max_new_tokens),
        "max_new_tokens",
        format!("`max_new_tokens` must be 1 to {MAX_NEW_TOKENS}"),
    )
}

fn validate_decoding(file: &CaseFile, max_new_tokens: usize, stop: &[String]) -> Result<()> {
    validate_token_limit(file, max_new_tokens)?;
    file.require(
        !stop.iter().any(String::is_empty),
        "stop",
        "a stop string must not be empty",
    )
}

impl Case for Prompt {
    const FOLDER: &str = "prompts";
    const NOUN: &str = "prompt";

    fn validate(&mut self, name: &str, file: CaseFile) -> Result<()> {
        self.compiled = Some(self.compile(&file)?);
        file.require(
            self.examples.is_none() || (1..=MAX_EXAMPLES).contains(&self.example_count()),
            "count",
            format!("`count` must be 1 to {MAX_EXAMPLES}"),
        )?;
        validate_decoding(&file, self.max_new_tokens, &self.stop)?;
        if let Some(chat) = &self.chat {
            validate_decoding(&file, chat.max_new_tokens, &chat.stop)?;
        }
        self.validate_role(&file)?;
        self.role = self.role.or(Role::named(name));
        self.name = name.into();
        self.file = file;
        Ok(())
    }
}
