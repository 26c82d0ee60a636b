//! An audit as the files of a project.

use super::{Arguments, Contestant, PROMPT, PROMPT_NAME};
use crate::data::Row;
use crate::support::names::plain_name_from;
use crate::support::spreadsheet::to_csv;
use anyhow::Result;
use serde_json::{Value as Json, json};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub fn cases(
    arguments: &Arguments,
    classes: Option<&BTreeSet<String>>,
    truths: &[Row],
    queries: &[Row],
    contestants: &[Contestant],
) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
    let name = arguments.name();
    let mut files = BTreeMap::new();
    let mut add = |path: String, text: String| files.insert(path.into(), text.into_bytes());
    let yaml = |case: Json| serde_yaml::to_string(&case);

    let table = format!("cases/data/{name}/predictions.csv");
    let models = model_names(contestants, &name);
    for model in &models {
        let case = json!({ "recorded": table, "table": { "column": model, "property": name } });
        add(format!("cases/models/{model}.yaml"), yaml(case)?);
    }
    let repeats = contestants
        .iter()
        .map(Contestant::repeats)
        .fold(1, usize::max);
    let mut rows = vec![[vec!["smiles".into(), "repeat".into()], models.clone()].concat()];
    for (position, query) in queries.iter().enumerate() {
        for repeat in 0..repeats {
            let cell = |contestant: &Contestant| contestant.cells[position].get(repeat).cloned();
            let mut row = vec![query.smiles.clone(), (repeat + 1).to_string()];
            row.extend(
                contestants
                    .iter()
                    .map(|contestant| cell(contestant).unwrap_or_default()),
            );
            rows.push(row);
        }
    }
    add(table, to_csv(rows)?);

    let header = ["smiles", "value"].map(String::from);
    let truth_rows = truths
        .iter()
        .map(|row| [row.smiles.clone(), row.value.to_string()]);
    add(
        format!("cases/data/{name}/truth.csv"),
        to_csv([header].into_iter().chain(truth_rows))?,
    );
    let mut property = arguments.property_case(classes);
    property["file"] = json!("truth.csv");
    add(format!("cases/properties/{name}.yaml"), yaml(property)?);
    add(
        format!("cases/suites/{name}.yaml"),
        yaml(arguments.suite_case(&models, truths.len(), repeats))?,
    );

    // The project's own wording changes no score.
    let prompt = format!("cases/prompts/{PROMPT_NAME}.yaml");
    if !arguments
        .save
        .as_ref()
        .is_some_and(|root| root.join(&prompt).exists())
    {
        add(prompt, PROMPT.into());
    }
    Ok(files)
}

/// A table predicts one property, so its model's name holds that too.
fn model_names(contestants: &[Contestant], property: &str) -> Vec<String> {
    let mut names = Vec::new();
    for (number, contestant) in (1..).zip(contestants) {
        let name = plain_name_from(&format!("{}-{property}", contestant.name));
        names.push(if names.contains(&name) {
            format!("{name}-{number}")
        } else {
            name
        });
    }
    names
}
