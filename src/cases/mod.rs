//! The files in `cases/`: what is asked, how, of whom, and what is expected.

mod columns;
mod combination;
mod endpoint;
mod metric;
mod model;
mod prompt;
mod property;
mod query_count;
mod rule;
mod suite;
mod task;
mod yaml;

pub use columns::{Cells, Columns, DecimalMark};
pub use combination::{Combination, Probes};
pub use endpoint::{Api, EndpointCase};
pub use metric::{Form, Metric, MetricKey, Part};
#[cfg(feature = "local")]
pub use model::Hub;
pub use model::{AnswerFormat, Gate, ModelCase, Price, Recording, Source, TableCase};
pub use prompt::{AnswerForm, Choice, DEFAULT_CHAT_TOKENS, Prompt, Role};
pub use property::{Bounds, Family, Kind, Property, PubChem};
pub use query_count::{MAX_QUERIES, QueryCount};
pub use rule::{Rule, Threshold};
pub use suite::{MAX_REPEATS, Split, Suite};
pub use task::{FIRST_100_SET, RANDOM_SET, Task};
pub use yaml::{Spot, check_text};

use crate::support::text::suggestion;
use anyhow::{Context, Result, ensure};
use schemars::schema_for;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use yaml::Case;

pub struct Project {
    pub root: PathBuf,
    pub properties: BTreeMap<String, Property>,
    pub prompts: BTreeMap<String, Prompt>,
    pub models: BTreeMap<String, ModelCase>,
    pub suites: BTreeMap<String, Suite>,
}

impl Project {
    pub fn load(root: &Path) -> Result<Self> {
        let root = std::path::absolute(root)?;
        ensure!(
            root.join("cases").is_dir(),
            "{} has no cases folder: `molrecall init` makes one",
            root.display()
        );
        let mut project = Self {
            properties: yaml::read_folder(&root)?,
            prompts: yaml::read_folder(&root)?,
            models: yaml::read_folder(&root)?,
            suites: yaml::read_folder(&root)?,
            root,
        };
        for model in project.models.values_mut() {
            model.look_at_recording(&project.root);
        }
        for suite in project.suites.values() {
            suite.check_references(&project)?;
        }
        Ok(project)
    }
}

/// The case that a command's argument names.
pub fn find<'a, T: Case>(cases: &'a BTreeMap<String, T>, name: &str) -> Result<&'a T> {
    cases.get(name).with_context(|| {
        format!(
            "unknown {} `{name}`{}",
            T::NOUN,
            suggestion(name, names(cases))
        )
    })
}

fn names<T>(cases: &BTreeMap<String, T>) -> impl Iterator<Item = &str> {
    cases.keys().map(String::as_str)
}

/// The JSON Schema of each kind of case file, by the kind's name.
pub fn schemas() -> [(&'static str, String); 4] {
    let text = |schema| format!("{:#}\n", serde_json::Value::from(schema));
    [
        (Property::NOUN, text(schema_for!(Property))),
        (Prompt::NOUN, text(schema_for!(Prompt))),
        (ModelCase::NOUN, text(schema_for!(ModelCase))),
        (Suite::NOUN, text(schema_for!(Suite))),
    ]
}

fn default_true() -> bool {
    true
}
