//! Snapshots as CSV.

use crate::chemistry::value::{Value, written};
use crate::snapshot::store::{Snapshots, TestName};
use anyhow::Result;
use serde_json::Value as Json;
use std::io::Write;

const NAME_COLUMNS: [&str; 4] = ["model", "suite", "property", "prompt"];

/// Text that a spreadsheet would run as a formula gets a leading apostrophe. A number does not.
pub fn text_cell(text: &str) -> String {
    let starts_formula = text
        .trim_start()
        .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        || text.starts_with(['\t', '\r']);
    let is_number = text
        .trim_matches(' ')
        .parse::<f64>()
        .is_ok_and(f64::is_finite);
    if starts_formula && !is_number {
        format!("'{text}")
    } else {
        text.to_string()
    }
}

fn value_cell(value: Option<&Value>) -> String {
    value
        .map(|value| text_cell(&value.to_string()))
        .unwrap_or_default()
}

fn name_cells(name: &TestName) -> [String; 4] {
    [&name.model, &name.suite, &name.property, &name.prompt].map(|part| text_cell(part))
}

pub fn queries(snapshots: &Snapshots, out: impl Write) -> Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(NAME_COLUMNS.into_iter().chain([
        "cid",
        "smiles",
        "truth",
        "answer",
        "prediction",
    ]))?;
    for (name, snapshot) in snapshots {
        for line in &snapshot.queries {
            let cells = [
                text_cell(line.cid.as_deref().unwrap_or_default()),
                text_cell(&line.smiles),
                value_cell(Some(&line.truth)),
                text_cell(&line.answer),
                value_cell(line.prediction.as_ref()),
            ];
            csv.write_record(name_cells(name).into_iter().chain(cells))?;
        }
    }
    Ok(csv.flush()?)
}

/// One row a test, and one column for each metric that any test has.
pub fn metrics(snapshots: &Snapshots, out: impl Write) -> Result<()> {
    fn cell(value: &Json) -> String {
        match value {
            Json::Array(items) => Vec::from_iter(items.iter().map(cell)).join(" "),
            Json::String(text) => text.clone(),
            _ => value.as_f64().map(written).unwrap_or_default(),
        }
    }
    let (tests, analyses): (Vec<_>, Vec<_>) = snapshots
        .values()
        .partition(|snapshot| snapshot.task.is_some());
    let mut columns = Vec::new();
    for name in tests
        .iter()
        .chain(&analyses)
        .flat_map(|snapshot| snapshot.metrics.0.keys())
    {
        if !columns.contains(&name) {
            columns.push(name);
        }
    }
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(
        NAME_COLUMNS
            .into_iter()
            .chain(columns.iter().map(|name| name.as_str()))
            .map(text_cell),
    )?;
    for (name, snapshot) in snapshots {
        let cells = columns.iter().map(|column| {
            snapshot
                .metrics
                .0
                .get(*column)
                .map(cell)
                .unwrap_or_default()
        });
        csv.write_record(
            name_cells(name)
                .into_iter()
                .chain(cells.map(|cell| text_cell(&cell))),
        )?;
    }
    Ok(csv.flush()?)
}
