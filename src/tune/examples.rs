//! What a model is tuned on: a property's example pool, and never a query of the suite.

use super::Arguments;
use crate::cases::{self, Api, Probes, Project, Task};
use crate::completion::Request;
use crate::plan::{Draw, MoleculeIndex, QuestionWriter};
use crate::support::random::Seed;
use anyhow::{Result, ensure};

pub struct TextExample {
    pub request: Request,
    pub answer: String,
}

pub fn from_pool(project: &Project, arguments: &Arguments, api: Api) -> Result<Vec<TextExample>> {
    let suite = cases::find(&project.suites, &arguments.suite)?;
    let property = cases::find(&project.properties, &arguments.property)?;
    let prompt = cases::find(&project.prompts, &arguments.prompt)?;
    ensure!(
        prompt.example_count() == 0,
        "`{}` has examples; tune with a prompt that has none",
        prompt.name
    );

    let mut tasks: Vec<_> = suite
        .combinations(project)
        .iter()
        .map(|combination| combination.task)
        .collect();
    tasks.dedup();
    // The suite may ask only a named set of the property, or not ask it at all.
    let whole_property = Task::from(property.name.as_str());
    let own_task = tasks
        .iter()
        .copied()
        .find(|task| task.property == property.name);
    let draw = Draw::new(project, suite, own_task.unwrap_or(&whole_property))?;

    let mut queries = draw.queries.clone();
    for task in tasks {
        queries.extend(Draw::new(project, suite, task)?.queries);
    }
    let queries = MoleculeIndex::new(&queries);
    let mut rows: Vec<_> = draw
        .pool
        .iter()
        .filter(|row| !queries.contains(row))
        .collect();
    ensure!(
        !rows.is_empty(),
        "every molecule of {} is a query of the suite",
        property.name
    );
    rows.sort_by_cached_key(|row| Seed(arguments.seed).with_text(&row.smiles));
    if let Some(limit) = arguments.rows {
        rows.truncate(limit.get());
    }

    let writer = QuestionWriter {
        property,
        prompt,
        draw: &draw,
        api,
    };
    let mut examples = Vec::new();
    for row in rows {
        let value = writer.format_value(&row.value);
        examples.push(TextExample {
            request: writer.question(row, Probes::default())?.original.request,
            answer: match &property.unit {
                Some(unit) => format!("{value} {unit}"),
                None => value,
            },
        });
    }
    Ok(examples)
}
