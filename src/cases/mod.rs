//! The files in `cases/`: what is asked, how, of whom, and what is expected.

mod model;
mod prompt;
mod property;
mod suite;
mod yaml;

pub use model::{Api, EndpointCase, Gate, ModelCase, Source};
pub use prompt::{AnswerForm, ExampleValues, Prompt};
pub use property::{Bounds, Columns, DecimalMark, Family, Kind, Property, PubChem, Scale};
pub use suite::{Rule, Suite, Task};
pub use yaml::suggestion;

use anyhow::{Result, anyhow, ensure};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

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
        let project = Self {
            properties: yaml::read_folder(&root)?,
            prompts: yaml::read_folder(&root)?,
            models: yaml::read_folder(&root)?,
            suites: yaml::read_folder(&root)?,
            root,
        };
        project
            .suites
            .values()
            .try_for_each(|suite| suite.check_names(&project))?;
        Ok(project)
    }
}

/// The case that a command's argument names.
pub fn named<'a, T>(cases: &'a BTreeMap<String, T>, what: &str, name: &str) -> Result<&'a T> {
    let hint = || suggestion(name, cases.keys().map(String::as_str));
    cases
        .get(name)
        .ok_or_else(|| anyhow!("unknown {what} `{name}`{}", hint()))
}

/// The JSON Schema of each kind of case file.
pub fn schemas() -> [(&'static str, String); 4] {
    let text = |schema| format!("{:#}\n", serde_json::Value::from(schema));
    [
        ("property", text(schemars::schema_for!(Property))),
        ("prompt", text(schemars::schema_for!(Prompt))),
        ("model", text(schemars::schema_for!(ModelCase))),
        ("suite", text(schemars::schema_for!(Suite))),
    ]
}

fn yes() -> bool {
    true
}
