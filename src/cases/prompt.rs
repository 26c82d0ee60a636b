//! `cases/prompts/*.yaml`: how it is asked.

use super::yaml::{Case, CaseFile};
use crate::completion::{MAX_NEW_TOKENS, MAX_PROMPT_BYTES};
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

/// A way to ask about a molecule.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Prompt {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    file: CaseFile,
    #[serde(skip)]
    compiled: Option<Template>,
    /// A minijinja template of `smiles`, `label`, `table_label`, `unit`, `classes` and `examples`.
    template: String,
    /// The part that the prompt plays in the analyses. A prompt that is named as a role has that
    /// role.
    pub role: Option<Role>,
    examples: Option<Examples>,
    pub max_new_tokens: usize,
    /// The answer ends before the first of these that follows some visible text.
    #[serde(default)]
    pub stop: Vec<String>,
    #[serde(default)]
    pub answer: AnswerForm,
    /// Decode only what continues a number, a range or one of the task's classes.
    #[serde(default)]
    pub constrained: bool,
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

    pub fn render(&self, context: &impl Serialize) -> Result<String> {
        let template = self.compiled.as_ref().expect("compiled on loading");
        let text = template
            .render(context)
            .map_err(|error| self.file.error_at("template", error))?;
        self.file.require(
            text.len() <= MAX_PROMPT_BYTES,
            "template",
            "the template makes a prompt that is larger than the limit of 1 MiB",
        )?;
        Ok(text)
    }

    fn compile(&self, file: &CaseFile) -> Result<Template> {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        let template = Template::compile(environment, self.template.clone())
            .map_err(|error| file.error_at("template", error))?;
        for name in &template.variables {
            file.require_known("template variable", name, VARIABLES)?;
        }
        file.require(
            template.variables.contains("smiles"),
            "template",
            "the template never shows `smiles`",
        )?;
        file.require(
            template.variables.contains("examples") == self.examples.is_some(),
            "examples",
            "`examples` must be both set and used in the template, or neither",
        )?;
        Ok(template)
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
        file.require(
            (1..=MAX_NEW_TOKENS).contains(&self.max_new_tokens),
            "max_new_tokens",
            format!("`max_new_tokens` must be 1 to {MAX_NEW_TOKENS}"),
        )?;
        file.require(
            !self.stop.iter().any(String::is_empty),
            "stop",
            "a stop string must not be empty",
        )?;
        self.validate_role(&file)?;
        self.role = self.role.or(Role::named(name));
        self.name = name.into();
        self.file = file;
        Ok(())
    }
}
