//! `cases/prompts/*.yaml`: how it is asked.

use super::yaml::{Case, File};
use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const VARIABLES: [&str; 6] = [
    "smiles",
    "label",
    "table_label",
    "unit",
    "classes",
    "examples",
];

/// A way to ask about a molecule.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Prompt {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub file: File,
    #[serde(skip)]
    environment: Environment<'static>,
    /// A minijinja template of `smiles`, `label`, `table_label`, `unit`, `classes` and `examples`.
    template: String,
    pub examples: Option<Examples>,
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

/// Solved examples, drawn anew for each query. Each has `smiles` and `value`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Examples {
    pub count: usize,
    #[serde(default)]
    pub values: ExampleValues,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExampleValues {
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

    pub fn render(&self, context: &impl Serialize) -> Result<String> {
        let rendered = self
            .environment
            .get_template("template")
            .and_then(|one| one.render(Serde(context)));
        rendered.map_err(|error| self.file.error("template", error))
    }
}

impl Case for Prompt {
    const FOLDER: &str = "prompts";

    fn settle(&mut self, name: &str, file: File) -> Result<()> {
        self.environment = Environment::new();
        self.environment
            .set_undefined_behavior(UndefinedBehavior::Strict);
        self.environment.set_fuel(Some(1_000_000));
        let added = self
            .environment
            .add_template_owned("template", self.template.clone());
        added.map_err(|error| file.error("template", error))?;
        let mut used = Vec::from_iter(
            self.environment
                .get_template("template")?
                .undeclared_variables(false),
        );
        used.retain(|name| self.environment.globals().all(|(global, _)| global != name));
        used.sort();
        used.iter()
            .try_for_each(|name| file.known("template variable", name, VARIABLES))?;
        let uses = |name: &str| used.iter().any(|used| used == name);
        file.ensure(
            uses("smiles"),
            "template",
            "the template never shows `smiles`",
        )?;
        let agree = uses("examples") == self.examples.is_some();
        file.ensure(
            agree,
            "examples",
            "`examples` must be both set and used in the template, or neither",
        )?;
        let counted = self
            .examples
            .as_ref()
            .is_none_or(|examples| (1..=1000).contains(&examples.count));
        file.ensure(counted, "count", "`count` must be 1 to 1000")?;
        file.ensure(
            (1..=1 << 20).contains(&self.max_new_tokens),
            "max_new_tokens",
            "`max_new_tokens` must be 1 to 1048576",
        )?;
        file.ensure(
            !self.stop.iter().any(String::is_empty),
            "stop",
            "a stop string must not be empty",
        )?;
        (self.name, self.file) = (name.into(), file);
        Ok(())
    }
}
