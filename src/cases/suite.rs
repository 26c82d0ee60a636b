//! `cases/suites/*.yaml`: which combinations are tests, and their thresholds.

use super::rule::{Rule, validate_rules};
use super::yaml::{Case, CaseFile, Spot};
use super::{AnswerForm, ModelCase, Project, Prompt, Property, Role, Task, names};
use crate::support::names::is_plain_name;
use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet, HashMap};

const MAX_QUERIES: usize = 10_000;
const MAX_RESPELLINGS: usize = 32;
const MAX_COMBINATIONS: usize = 100_000;

/// Every model is asked every property with every prompt.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Suite {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub file: CaseFile,
    /// A folder in `cases/data`.
    pub data: String,
    /// The molecules that each test asks about.
    queries: usize,
    /// Another number of queries for some properties.
    #[serde(default)]
    queries_for: BTreeMap<String, usize>,
    #[serde(default)]
    pub seed: u64,
    #[serde(default)]
    pub split: Split,
    pub models: Vec<String>,
    properties: Vec<Task>,
    prompts: Vec<String>,
    /// More combinations.
    #[serde(default)]
    also: Vec<Block>,
    /// The prompts that also get the probes, and a verdict. By default, those with the role
    /// `few_shot` or `few_shot_name`.
    probes: Option<Vec<String>>,
    /// The respellings of each probed query, 1 to 32. With more than one, each gets `digits_lost`.
    #[serde(default = "default_respellings")]
    respellings: usize,
    /// When false, local models are not asked for the likelihoods of true values.
    #[serde(default = "super::default_true")]
    likelihoods: bool,
    #[serde(default)]
    pub expect: Vec<Rule>,
    /// When false, the suite's tests are listed as ignored.
    #[serde(default = "super::default_true")]
    pub default: bool,
}

/// Which rows are kept out of the pool of examples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Split {
    /// The queries.
    #[default]
    Random,
    /// Every molecule that has the scaffold of a query.
    Scaffold,
}

fn default_respellings() -> usize {
    1
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Block {
    properties: Vec<Task>,
    prompts: Vec<String>,
}

/// One task of a suite, under one prompt.
#[derive(Clone, Copy)]
pub struct Combination<'a> {
    pub task: &'a Task,
    pub property: &'a Property,
    pub prompt: &'a Prompt,
}

/// What is asked about a query besides its own question. By default, nothing.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Probes {
    pub respellings: usize,
    pub twins: bool,
    pub likelihoods: bool,
}

impl Probes {
    /// Without those that the model cannot answer.
    pub fn possible_for(self, model: &ModelCase) -> Self {
        if model.is_table() {
            return Self::default();
        }
        Self {
            likelihoods: self.likelihoods && model.runs_locally(),
            ..self
        }
    }
}

impl Suite {
    /// Sorted by task, and then by prompt.
    pub fn combinations<'a>(&'a self, project: &'a Project) -> Vec<Combination<'a>> {
        let combination = |(task, prompt): (&'a Task, &str)| Combination {
            task,
            property: &project.properties[&task.property],
            prompt: &project.prompts[prompt],
        };
        self.tasks_and_prompts()
            .into_iter()
            .map(combination)
            .collect()
    }

    /// The columns that any of a task's prompts show. They all share its queries and examples.
    pub fn column_variables(&self, project: &Project, task: &Task) -> BTreeSet<String> {
        let blocks = self.blocks().filter(|(tasks, _)| tasks.contains(task));
        let prompts = blocks
            .flat_map(|(_, prompts)| prompts)
            .map(|name| &project.prompts[name]);
        prompts
            .flat_map(Prompt::column_variables)
            .cloned()
            .collect()
    }

    pub fn query_count(&self, task: &Task) -> usize {
        *self
            .queries_for
            .get(&task.to_string())
            .unwrap_or(&self.queries)
    }

    pub fn is_probed(&self, prompt: &Prompt) -> bool {
        match &self.probes {
            Some(names) => names.contains(&prompt.name),
            None => matches!(prompt.role, Some(Role::FewShot | Role::FewShotName)),
        }
    }

    pub fn probes_of(&self, prompt: &Prompt) -> Probes {
        let is_probed = self.is_probed(prompt);
        Probes {
            respellings: if is_probed { self.respellings } else { 0 },
            twins: is_probed,
            likelihoods: is_probed && self.likelihoods,
        }
    }

    /// The suite's own lists, and then those of `also`.
    fn blocks(&self) -> impl Iterator<Item = (&[Task], &[String])> {
        let also = self
            .also
            .iter()
            .map(|block| (&block.properties[..], &block.prompts[..]));
        std::iter::once((&self.properties[..], &self.prompts[..])).chain(also)
    }

    /// A key of one of [`Self::blocks`].
    fn spot_in_block(&self, block: usize, key: &str) -> Spot {
        match block.checked_sub(1) {
            None => self.file.at(key),
            Some(index) => self.file.at("also").item(index).named(key),
        }
    }

    /// Where the prompt is listed for the task.
    fn spot_of(&self, task: &Task, prompt: &Prompt) -> Spot {
        let block = self
            .blocks()
            .position(|(tasks, prompts)| tasks.contains(task) && prompts.contains(&prompt.name));
        self.spot_in_block(block.unwrap_or(0), "prompts")
            .named(&prompt.name)
    }

    fn tasks_and_prompts(&self) -> BTreeSet<(&Task, &str)> {
        let mut pairs = BTreeSet::new();
        for (tasks, prompts) in self.blocks() {
            for task in tasks {
                pairs.extend(prompts.iter().map(|prompt| (task, prompt.as_str())));
            }
        }
        pairs
    }

    /// Checks the names that refer to other case files.
    pub(super) fn check_references(&self, project: &Project) -> Result<()> {
        let file = &self.file;
        for model in &self.models {
            file.at("models")
                .require_known("model", model, names(&project.models))?;
        }
        for (block, (tasks, prompts)) in self.blocks().enumerate() {
            for task in tasks {
                let spot = self
                    .spot_in_block(block, "properties")
                    .named(&task.to_string());
                spot.require_known("property", &task.property, names(&project.properties))?;
                let has_plain_set = task.query_set.as_deref().is_none_or(is_plain_name);
                spot.require(has_plain_set, "a set's name must be a plain name")?;
            }
            let listed = self.spot_in_block(block, "prompts");
            for prompt in prompts {
                listed.require_known("prompt", prompt, names(&project.prompts))?;
            }
        }

        let combinations = self.combinations(project);
        for Combination {
            task,
            property,
            prompt,
        } in &combinations
        {
            if !property.is_regression() && prompt.answer == AnswerForm::Range {
                let cause = format!(
                    "`{}` asks for a range, but `{task}` has classes",
                    prompt.name
                );
                return Err(self.spot_of(task, prompt).error(cause));
            }
        }
        self.check_roles(&combinations)?;

        let tasks: Vec<_> = combinations
            .iter()
            .map(|combination| combination.task.to_string())
            .collect();
        for name in self.queries_for.keys() {
            file.at("queries_for").require_known(
                "property of this suite",
                name,
                tasks.iter().map(String::as_str),
            )?;
        }
        for name in self.probes.iter().flatten() {
            let prompts = combinations
                .iter()
                .map(|combination| combination.prompt.name.as_str());
            file.at("probes")
                .require_known("prompt of this suite", name, prompts)?;
        }
        Ok(())
    }

    /// An analysis pools the tests of a role, so it must be clear which prompt it reads.
    fn check_roles(&self, combinations: &[Combination]) -> Result<()> {
        let mut prompt_by_role = HashMap::new();
        for Combination { task, prompt, .. } in combinations {
            let Some(role) = prompt.role else {
                continue;
            };
            let first = prompt_by_role
                .entry((role, prompt.constrained))
                .or_insert(&prompt.name);
            let cause = format!(
                "`{first}` and `{}` have the same role; put one in another suite, or \
                 take its `role` away",
                prompt.name
            );
            if **first != prompt.name {
                return Err(self.spot_of(task, prompt).error(cause));
            }
        }
        Ok(())
    }
}

impl Case for Suite {
    const FOLDER: &str = "suites";
    const NOUN: &str = "suite";

    fn validate(&mut self, name: &str, file: CaseFile) -> Result<()> {
        file.require(
            is_plain_name(&self.data),
            "data",
            "`data` must name a folder in cases/data",
        )?;
        let own_counts = self.queries_for.iter();
        let own_counts =
            own_counts.map(|(task, count)| (file.at("queries_for").named(task), count));
        for (spot, count) in own_counts.chain([(file.at("queries"), &self.queries)]) {
            spot.require(
                (1..=MAX_QUERIES).contains(count),
                format!("the number of queries must be 1 to {MAX_QUERIES}"),
            )?;
        }
        file.require(
            (1..=MAX_RESPELLINGS).contains(&self.respellings),
            "respellings",
            format!("`respellings` must be 1 to {MAX_RESPELLINGS}; `probes: []` turns them off"),
        )?;

        let require_items = |key: &str, length: usize| {
            file.require(
                length > 0,
                key,
                format!("an empty list in `{key}` makes no test"),
            )
        };
        require_items("models", self.models.len())?;
        require_items("properties", self.properties.len())?;
        require_items("prompts", self.prompts.len())?;
        for block in &self.also {
            require_items("also", block.properties.len().min(block.prompts.len()))?;
        }
        let listed: usize = self
            .blocks()
            .map(|(tasks, prompts)| tasks.len() * prompts.len())
            .sum();
        file.require(
            listed <= MAX_COMBINATIONS,
            "properties",
            format!(
                "the properties and prompts make more than the limit of \
                {MAX_COMBINATIONS} combinations"
            ),
        )?;
        validate_rules(&mut self.expect, &file)?;

        self.models.sort();
        self.models.dedup();
        self.name = name.into();
        self.file = file;
        Ok(())
    }
}
