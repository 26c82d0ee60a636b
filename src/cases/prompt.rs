//! `cases/prompts/*.yaml`: how it is asked.

use super::Api;
use super::yaml::{Case, CaseFile, Spot};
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
pub const DEFAULT_CHAT_TOKENS: usize = 8192;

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
    /// Any other variable is a column of the data, such as `name`.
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
    /// The few-shot question, with the property unnamed and its values on a hidden scale.
    FewShotBlind,
    /// The zero-shot question, about a name and not a structure.
    ZeroShotName,
    /// The few-shot question, about names. By default it also gets a verdict.
    FewShotName,
    /// A row of a table to complete.
    Table,
    /// The same table, with another label for the property.
    TableRelabelled,
}

impl Role {
    pub fn has_examples(self) -> bool {
        matches!(
            self,
            Self::FewShot | Self::FewShotRandom | Self::FewShotBlind | Self::FewShotName
        )
    }

    pub fn named(name: &str) -> Option<Self> {
        let name: StrDeserializer<NameError> = name.into_deserializer();
        Self::deserialize(name).ok()
    }
}

/// Solved examples, drawn anew for each query. Each has `smiles`, `value` and the data's other
/// columns.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Examples {
    count: usize,
    #[serde(default)]
    values: ExampleValues,
    #[serde(default)]
    choose: Choice,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    #[default]
    Random,
    /// Those whose fingerprints are most like the query's. The most similar comes last.
    Similar,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ExampleValues {
    /// The examples' own values.
    #[default]
    Measured,
    /// Uniform draws from the property's `random` range, or else from the pool's.
    Random,
    /// Their own values on a hidden linear scale, from which the answers are mapped back.
    Rescaled,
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

    pub fn has_hidden_scale(&self) -> bool {
        self.examples
            .as_ref()
            .is_some_and(|examples| examples.values == ExampleValues::Rescaled)
    }

    pub fn example_choice(&self) -> Choice {
        self.examples
            .as_ref()
            .map_or(Choice::Random, |examples| examples.choose)
    }

    /// Each with its key.
    fn keyed_templates(&self) -> impl Iterator<Item = (&'static str, &Template)> {
        let compiled = self.compiled.as_ref().expect("compiled on loading");
        let all = [
            ("template", Some(&compiled.template)),
            ("chat.template", compiled.chat_template.as_ref()),
            ("system", compiled.system.as_ref()),
        ];
        all.into_iter()
            .filter_map(|(key, template)| Some((key, template?)))
    }

    fn templates(&self) -> impl Iterator<Item = &Template> {
        self.keyed_templates().map(|(_, template)| template)
    }

    /// The variables that must be columns of the data, since nothing else gives them.
    fn query_columns(&self) -> impl Iterator<Item = &String> {
        let variables = self.templates().flat_map(|template| &template.variables);
        variables.filter(|name| !VARIABLES.contains(&name.as_str()))
    }

    /// The names by which it may read a column, of the query or of an example.
    pub fn column_variables(&self) -> impl Iterator<Item = &String> {
        let attributes = self.templates().flat_map(|template| &template.attributes);
        let of_examples = attributes.filter(|name| !["smiles", "value"].contains(&name.as_str()));
        self.query_columns().chain(of_examples)
    }

    /// `found` are the variables that the data gave, and `offered` all that it could.
    pub fn check_columns(&self, found: &[String], offered: &[String]) -> Result<()> {
        for (key, template) in self.keyed_templates() {
            let is_given =
                |name: &&String| VARIABLES.contains(&name.as_str()) || found.contains(name);
            if let Some(name) = template.variables.iter().find(|name| !is_given(name)) {
                let known = VARIABLES
                    .into_iter()
                    .chain(offered.iter().map(String::as_str));
                return Err(self
                    .file
                    .at(key)
                    .unknown("template variable or column", name, known));
            }
        }
        Ok(())
    }

    /// Whether it shows anything of the query's row besides its SMILES.
    pub fn shows_columns(&self) -> bool {
        self.query_columns().next().is_some()
    }

    pub fn shows_smiles(&self, api: Api) -> bool {
        let compiled = self.compiled.as_ref().expect("compiled on loading");
        let for_chat = compiled.chat_template.as_ref().filter(|_| api == Api::Chat);
        for_chat
            .unwrap_or(&compiled.template)
            .variables
            .contains("smiles")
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
            Some(template) if is_chat => render("chat.template", template)?,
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
                template
                    .variables
                    .iter()
                    .any(|name| name == "smiles" || !VARIABLES.contains(&name.as_str())),
                key,
                "the template never shows `smiles`, or a column such as `name`",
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
                .map(|source| compile_question("chat.template", source))
                .transpose()?,
            system: self.system.as_deref().map(compile_system).transpose()?,
        })
    }

    /// With the wrong examples, an analysis would report a finding about something never asked.
    fn validate_role(&self, file: &CaseFile) -> Result<()> {
        let has_examples = self.examples.is_some();
        let shows_true_values = has_examples
            && !self.has_random_values()
            && !self.has_hidden_scale()
            && self.answer == AnswerForm::Value;
        let fault = match self.role {
            Some(Role::ZeroShot | Role::ZeroShotName) if self.example_count() > 0 => {
                "a zero-shot role takes no `examples`"
            }
            Some(Role::FewShot | Role::FewShotName) if !shows_true_values => {
                "a few-shot role needs `examples` that show their own values, and no ranges"
            }
            Some(Role::FewShotRandom) if !self.has_random_values() => {
                "the role `few_shot_random` needs `examples` with `values: random`"
            }
            Some(Role::FewShotBlind) if !self.has_hidden_scale() => {
                "the role `few_shot_blind` needs `examples` with `values: rescaled`"
            }
            _ => return Ok(()),
        };
        Err(file.error_at("role", fault))
    }
}

fn compile_template(file: &CaseFile, key: &str, source: &str) -> Result<Template> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    Template::compile(environment, source.into()).map_err(|error| file.error_at(key, error))
}

pub(super) fn validate_token_limit(spot: &Spot, max_new_tokens: usize) -> Result<()> {
    spot.require(
        (1..=MAX_NEW_TOKENS).contains(&max_new_tokens),
        format!("`max_new_tokens` must be 1 to {MAX_NEW_TOKENS}"),
    )
}

/// `section` goes before each key.
fn validate_decoding(
    file: &CaseFile,
    section: &str,
    max_new_tokens: usize,
    stop: &[String],
) -> Result<()> {
    validate_token_limit(
        &file.at(&format!("{section}max_new_tokens")),
        max_new_tokens,
    )?;
    file.require(
        !stop.iter().any(String::is_empty),
        &format!("{section}stop"),
        "a stop string must not be empty",
    )
}

impl Case for Prompt {
    const FOLDER: &str = "prompts";
    const NOUN: &str = "prompt";

    fn validate(&mut self, name: &str, file: CaseFile) -> Result<()> {
        self.compiled = Some(self.compile(&file)?);
        file.require(
            self.example_count() <= MAX_EXAMPLES,
            "examples.count",
            format!("`count` must be 0 to {MAX_EXAMPLES}"),
        )?;
        validate_decoding(&file, "", self.max_new_tokens, &self.stop)?;
        if let Some(chat) = &self.chat {
            validate_decoding(&file, "chat.", chat.max_new_tokens, &chat.stop)?;
        }
        file.require(
            !self.has_hidden_scale() || self.answer == AnswerForm::Value,
            "answer",
            "`values: rescaled` takes single values, and no ranges",
        )?;
        self.validate_role(&file)?;
        self.role = self.role.or(Role::named(name));
        self.name = name.into();
        self.file = file;
        Ok(())
    }
}
