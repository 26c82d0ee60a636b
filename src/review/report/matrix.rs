//! The table of verdicts.

use super::run::{Run, TestSection};
use crate::review::scorecard::Scorecard;
use crate::snapshot::VerdictLine;
use serde::Serialize;

/// The longer of the two lists runs down the page, where there is room for it.
#[derive(Serialize)]
pub struct Matrix<'a> {
    columns: Vec<Heading<'a>>,
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    heading: Heading<'a>,
    cells: Vec<Option<Cell<'a>>>,
}

#[derive(Clone, Copy, Serialize)]
struct Heading<'a> {
    /// A model or a property.
    name: &'a str,
    suite: Option<&'a str>,
}

#[derive(Serialize)]
struct Cell<'a> {
    test_id: &'a str,
    line: &'a VerdictLine,
    card: &'a Scorecard,
}

impl<'a> Matrix<'a> {
    pub fn of(all_runs: &'a [Run]) -> Self {
        let mut runs: Vec<_> = all_runs.iter().collect();
        runs.retain(|run| judged_tests(run).next().is_some());
        // In the order of the runs, so that the user's own properties come first too.
        let mut properties = Vec::new();
        for test in runs.iter().flat_map(|run| judged_tests(run)) {
            if !properties.contains(&test.property.as_str()) {
                properties.push(test.property.as_str());
            }
        }

        let of_run = |run: &&'a Run| Heading {
            name: run.model,
            suite: Some(run.suite),
        };
        let of_property = |&name: &&'a str| Heading { name, suite: None };
        if runs.len() >= properties.len() {
            let row = |run: &&'a Run| Row {
                heading: of_run(run),
                cells: properties
                    .iter()
                    .map(|property| cell(run, property))
                    .collect(),
            };
            Self {
                columns: properties.iter().map(of_property).collect(),
                rows: runs.iter().map(row).collect(),
            }
        } else {
            let row = |property: &&'a str| Row {
                heading: of_property(property),
                cells: runs.iter().map(|run| cell(run, property)).collect(),
            };
            Self {
                columns: runs.iter().map(of_run).collect(),
                rows: properties.iter().map(row).collect(),
            }
        }
    }
}

fn judged_tests<'a>(run: &'a Run) -> impl Iterator<Item = &'a TestSection<'a>> {
    run.tests.iter().filter(|test| test.verdict.is_some())
}

fn cell<'a>(run: &'a Run, property: &str) -> Option<Cell<'a>> {
    let test = judged_tests(run).find(|test| test.property == property)?;
    Some(Cell {
        test_id: &test.id,
        line: test.verdict?,
        card: &test.scorecard,
    })
}
