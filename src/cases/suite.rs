//! `cases/suites/*.yaml`: which combinations are tests, and their thresholds.

use super::rule::{Rule, validate_rules};
use super::yaml::{Case, CaseFile, Spot};
use super::{
    AnswerForm, Combination, Probes, Project, Prompt, Property, QueryCount, Role, Task, names,
};
use crate::support::names::is_plain_name;
use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet, HashMap};

const MAX_RESPELLINGS: usize = 32;
pub const MAX_REPEATS: usize = 32;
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
    /// How many molecules each test asks about, or `all`.
    queries: QueryCount,
    /// Another number of queries for some properties.
    #[serde(default)]
    queries_for: BTreeMap<String, QueryCount>,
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
    /// The prompts that are also asked respelled, and earn their property a verdict. By default, those with the role
    /// `few_shot` or `few_shot_name`.
    probes: Option<Vec<String>>,
    /// The respellings of each probed query, 1 to 32. With more than one, each gets `digits_lost`.
    #[serde(default = "once")]
    respellings: usize,
    /// How often an endpoint or a recording is asked each question, 1 to 32. The answers are pooled.
    #[serde(default = "once")]
    repeats: usize,
    /// When false, no model is asked for the likelihoods of true values.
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

fn once() -> usize {
    1
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Block {
    properties: Vec<Task>,
    prompts: Vec<String>,
}

impl Suite {
    /// Sorted by task, and then by prompt. A property's control set is asked whatever it is.
    pub fn combinations<'a>(&'a self, project: &'a Project) -> Vec<Combination<'a>> {
        let mut pairs = self.tasks_and_prompts();
        for (task, prompt) in pairs.clone() {
            let control = project.properties[&task.property].control.as_ref();
            pairs.extend(control.map(|control| (control, prompt)));
        }
        let mut combinations = Vec::new();
        for of_task in Vec::from_iter(pairs).chunk_by(|(a, _), (b, _)| a == b) {
            let (task, _) = of_task[0];
            let prompts: Vec<_> = of_task
                .iter()
                .map(|(_, name)| &project.prompts[*name])
                .collect();
            combinations.extend(self.combinations_of(
                task,
                &project.properties[&task.property],
                &prompts,
            ));
        }
        combinations
    }

    fn combinations_of<'a>(
        &self,
        task: &'a Task,
        property: &'a Property,
        prompts: &[&'a Prompt],
    ) -> Vec<Combination<'a>> {
        let is_probed = |prompt: &Prompt| self.probes_prompt(prompt) && !property.is_control(task);
        let gets_verdict = prompts.iter().any(|prompt| is_probed(prompt));
        let combination = |&prompt: &&'a Prompt| {
            let is_probed = is_probed(prompt);
            // A verdict looks for recital under every prompt, and only twins show it in a sum.
            let could_show_recital =
                prompt.answer == AnswerForm::Value && !prompt.has_random_values();
            let probes = Probes {
                respellings: if is_probed { self.respellings } else { 0 },
                twins: is_probed || (gets_verdict && could_show_recital),
                likelihoods: is_probed && self.likelihoods,
                more_repeats: self.repeats - 1,
            };
            Combination {
                task,
                property,
                prompt,
                is_probed,
                probes,
            }
        };
        prompts.iter().map(combination).collect()
    }

    /// The columns that any of a task's prompts show. They all share its queries and examples.
    pub fn column_variables(&self, project: &Project, task: &Task) -> BTreeSet<String> {
        let is_control = project.properties[&task.property].is_control(task);
        let asks_it =
            |listed: &Task| listed == task || (is_control && listed.property == task.property);
        let blocks = self.blocks().filter(|(tasks, _)| tasks.iter().any(asks_it));
        let prompts = blocks
            .flat_map(|(_, prompts)| prompts)
            .map(|name| &project.prompts[name]);
        prompts
            .flat_map(Prompt::column_variables)
            .cloned()
            .collect()
    }

    pub fn query_count(&self, task: &Task) -> QueryCount {
        *self
            .queries_for
            .get(&task.to_string())
            .unwrap_or(&self.queries)
    }

    fn probes_prompt(&self, prompt: &Prompt) -> bool {
        match &self.probes {
            Some(names) => names.contains(&prompt.name),
            None => matches!(prompt.role, Some(Role::FewShot | Role::FewShotName)),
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
            ..
        } in &combinations
        {
            if !property.is_regression() && prompt.answer == AnswerForm::Range {
                let cause = format!(
                    "`{}` asks for a range, but `{task}` has classes",
                    prompt.name
                );
                return Err(self.spot_of(task, prompt).error(cause));
            }
            if !property.is_regression() && prompt.has_hidden_scale() {
                let cause = format!(
                    "`{}` rescales numbers, but `{task}` has classes",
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
        file.require(
            (1..=MAX_RESPELLINGS).contains(&self.respellings),
            "respellings",
            format!("`respellings` must be 1 to {MAX_RESPELLINGS}; `probes: []` turns them off"),
        )?;
        file.require(
            (1..=MAX_REPEATS).contains(&self.repeats),
            "repeats",
            format!("`repeats` must be 1 to {MAX_REPEATS}"),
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
