//! `molrecall data check`: what is kept of each data file, and each row that is left out.

use super::{Counts, Source, Table};
use crate::cases::{Project, Property};
use crate::chemistry::value::by_frequency;
use crate::support::number::{format_number, round_metric};
use crate::support::text::counted;
use crate::support::{stats, terminal};
use anyhow::{Result, ensure};
use std::collections::BTreeSet;

#[derive(clap::Args)]
pub struct Arguments {
    /// Properties, or folders of cases/data. By default, every data file that a property has
    names: Vec<String>,
}

/// A query set, if any, and the columns that templates show.
type Use = (Option<String>, BTreeSet<String>);

/// Goes on after a file that cannot be used, and fails at the end.
pub fn run(project: &Project, arguments: &Arguments) -> Result<()> {
    let mut found = BTreeSet::new();
    let mut failed = 0;
    let data_sets = data_sets(project);
    for data_set in &data_sets {
        for property in project.properties.values() {
            let is_named = |name: &String| name == data_set || *name == property.name;
            if !arguments.names.is_empty() && !arguments.names.iter().any(is_named) {
                continue;
            }
            for (query_set, variables) in uses(project, data_set, property) {
                let source = Source {
                    data_set,
                    property,
                    query_set: query_set.as_deref(),
                    variables: &variables,
                };
                if source.existing_paths(&project.root).is_empty() {
                    continue;
                }
                found.extend([data_set, &property.name]);
                let report =
                    Table::load(&project.root, source).map(|table| report(&table, property));
                failed += usize::from(report.is_err());
                terminal::print(&report.unwrap_or_else(|error| format!("error: {error:#}\n\n")))?;
            }
        }
    }
    for name in &arguments.names {
        ensure!(
            found.contains(name),
            "`{name}` is no property or folder that has a data file in cases/data"
        );
    }
    ensure!(
        !found.is_empty(),
        "no property has a data file in cases/data"
    );
    ensure!(
        failed == 0,
        "{} cannot be used",
        counted(failed, "data file")
    );
    Ok(())
}

fn data_sets(project: &Project) -> BTreeSet<String> {
    let folders = project
        .root
        .join("cases/data")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten();
    folders
        .filter_map(|folder| folder.file_name().into_string().ok())
        .collect()
}

/// Each way in which the suites read a property's files. One that no suite reads is checked too.
fn uses(project: &Project, data_set: &str, property: &Property) -> BTreeSet<Use> {
    let mut uses = BTreeSet::new();
    for suite in project
        .suites
        .values()
        .filter(|suite| suite.data == data_set)
    {
        let combinations = suite.combinations(project);
        for combination in combinations
            .iter()
            .filter(|test| test.property.name == property.name)
        {
            let variables = suite.column_variables(project, combination.task);
            uses.insert((None, variables.clone()));
            uses.insert((combination.task.query_set.clone(), variables));
        }
    }
    if uses.is_empty() {
        uses.insert(Use::default());
    }
    uses
}

fn report(table: &Table, property: &Property) -> String {
    let mut columns = Vec::new();
    for (purpose, header) in &table.columns_in_use {
        columns.push(format!("{purpose} `{header}`"));
    }
    columns.extend(
        table
            .variables
            .iter()
            .map(|name| format!("`{name}` for prompts")),
    );
    let row_count = table.rows.len() + table.left_out.len();
    let mut lines = vec![
        format!("{}, for {}", table.path, property.name),
        format!("  columns: {}", columns.join(", ")),
        format!(
            "  kept: {} of {}",
            counted(table.rows.len(), "molecule"),
            counted(row_count, "row")
        ),
        format!("  values: {}", profile(table, property)),
    ];
    if !table.left_out.is_empty() {
        lines.push(format!("  left out: {}", Counts::of(&table.left_out)));
        lines.extend(table.left_out.iter().map(|row| row.describe(&table.path)));
    }
    lines.join("\n") + "\n\n"
}

fn profile(table: &Table, property: &Property) -> String {
    let values = table.rows.iter().map(|row| &row.value);
    if !property.is_regression() {
        let classes = by_frequency(values).into_iter();
        let counts: Vec<_> = classes
            .map(|(class, count)| format!("{class} ({count})"))
            .collect();
        return counts.join(", ");
    }
    let mut numbers: Vec<_> = values.filter_map(|value| value.number()).collect();
    numbers.sort_by(f64::total_cmp);
    let at = |fraction| {
        format_number(round_metric(
            stats::quantile(&numbers, fraction).unwrap_or_default(),
        ))
    };
    let unit = property
        .unit
        .as_ref()
        .map_or(String::new(), |unit| format!(" {unit}"));
    format!(
        "{} to {}{unit}, with quartiles {}, {} and {}",
        at(0.0),
        at(1.0),
        at(0.25),
        at(0.5),
        at(0.75)
    )
}
