//! `cases/suites/*.yaml`: which combinations are tests, and their thresholds.

use super::yaml::{Case, File, is_plain_name};
use super::{AnswerForm, Bounds, Kind, Project};
use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};

/// Every model is asked every property with every prompt.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Suite {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub file: File,
    /// A folder in `cases/data`.
    pub data: String,
    /// The molecules that each test asks about.
    queries: usize,
    /// Another number of queries for some properties.
    #[serde(default)]
    queries_for: BTreeMap<String, usize>,
    #[serde(default)]
    pub seed: u64,
    pub models: Vec<String>,
    /// `NAME@SET` takes its queries from the data file `NAME@SET.csv`.
    properties: Vec<String>,
    prompts: Vec<String>,
    /// More combinations.
    #[serde(default)]
    also: Vec<Block>,
    /// The prompts that also get the respelling and twin probes, and a verdict. By default, `few_shot`.
    probes: Option<Vec<String>>,
    /// The respellings of each probed query, 1 to 32. With more than one, each gets `digits_lost`.
    #[serde(default = "one")]
    respellings: usize,
    #[serde(default)]
    pub expect: Vec<Rule>,
    /// When false, the suite's tests are listed as ignored.
    #[serde(default = "super::yes")]
    pub default: bool,
}

fn one() -> usize {
    1
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Block {
    properties: Vec<String>,
    prompts: Vec<String>,
}

/// Thresholds on metrics. A selector that is left out matches all.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Rule {
    pub model: Option<String>,
    pub property: Option<String>,
    pub prompt: Option<String>,
    /// Selects the test of an analysis, and no other.
    pub analysis: Option<String>,
    #[serde(flatten)]
    #[schemars(with = "BTreeMap<String, Bounds>")]
    pub thresholds: serde_yaml::Mapping,
}

/// A property, and the named set that its queries come from, if any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Task<'a>(pub &'a str);

impl<'a> Task<'a> {
    pub fn property(self) -> &'a str {
        self.0
            .split_once('@')
            .map_or(self.0, |(property, _)| property)
    }

    pub fn set(self) -> Option<&'a str> {
        self.0.split_once('@').map(|(_, set)| set)
    }
}

impl Suite {
    /// Each task and prompt name, sorted.
    pub fn combinations(&self) -> BTreeSet<(Task<'_>, &str)> {
        let also = self
            .also
            .iter()
            .map(|block| (&block.properties, &block.prompts));
        also.chain([(&self.properties, &self.prompts)])
            .flat_map(|(tasks, prompts)| {
                tasks
                    .iter()
                    .flat_map(|task| prompts.iter().map(|prompt| (Task(task), prompt.as_str())))
            })
            .collect()
    }

    pub fn queries(&self, task: Task) -> usize {
        *self.queries_for.get(task.0).unwrap_or(&self.queries)
    }

    pub fn probes(&self, prompt: &str) -> bool {
        self.probes.as_ref().map_or(prompt == "few_shot", |probes| {
            probes.iter().any(|one| one == prompt)
        })
    }

    pub fn respellings(&self, prompt: &str) -> usize {
        if self.probes(prompt) {
            self.respellings
        } else {
            0
        }
    }

    pub(super) fn check_names(&self, project: &Project) -> Result<()> {
        fn names<T>(cases: &BTreeMap<String, T>) -> impl Iterator<Item = &str> {
            cases.keys().map(String::as_str)
        }
        let (file, combinations) = (&self.file, self.combinations());
        self.models
            .iter()
            .try_for_each(|model| file.known("model", model, names(&project.models)))?;
        for &(task, prompt) in &combinations {
            file.known("property", task.property(), names(&project.properties))?;
            file.ensure(
                task.set().is_none_or(is_plain_name),
                task.0,
                "a set's name must be a plain name",
            )?;
            file.known("prompt", prompt, names(&project.prompts))?;
            let is_class = project.properties[task.property()].kind == Kind::Classification;
            let fits = !is_class || project.prompts[prompt].answer != AnswerForm::Range;
            file.ensure(
                fits,
                prompt,
                format!("`{prompt}` asks for a range, but `{}` has classes", task.0),
            )?;
        }
        for name in self.queries_for.keys() {
            file.known(
                "property of this suite",
                name,
                combinations.iter().map(|(task, _)| task.0),
            )?;
        }
        let prompts = || combinations.iter().map(|&(_, prompt)| prompt);
        self.probes
            .iter()
            .flatten()
            .try_for_each(|name| file.known("prompt of this suite", name, prompts()))
    }
}

impl Case for Suite {
    const FOLDER: &str = "suites";

    fn settle(&mut self, name: &str, file: File) -> Result<()> {
        file.ensure(
            is_plain_name(&self.data),
            "data",
            "`data` must name a folder in cases/data",
        )?;
        let counted = self
            .queries_for
            .values()
            .chain([&self.queries])
            .all(|count| (1..=10_000).contains(count));
        file.ensure(
            counted,
            "queries",
            "the number of queries must be 1 to 10000",
        )?;
        let hint = "`respellings` must be 1 to 32; `probes: []` turns them off";
        file.ensure((1..=32).contains(&self.respellings), "respellings", hint)?;
        let also = self
            .also
            .iter()
            .flat_map(|block| [("also", &block.properties), ("also", &block.prompts)]);
        let lists = [
            ("models", &self.models),
            ("properties", &self.properties),
            ("prompts", &self.prompts),
        ];
        for (key, list) in lists.into_iter().chain(also) {
            file.ensure(
                !list.is_empty(),
                key,
                format!("an empty list in `{key}` makes no test"),
            )?;
        }
        self.models.sort();
        self.models.dedup();
        (self.name, self.file) = (name.into(), file);
        Ok(())
    }
}
