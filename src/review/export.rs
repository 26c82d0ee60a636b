//! Snapshots as CSV.

use super::selection::verdicts_by_test;
use crate::snapshot::{Snapshot, Snapshots, StoredMetric, StoredValue, VerdictLine};
use crate::support::number::format_number;
use crate::support::spreadsheet::to_csv;
use anyhow::Result;

const NAME_COLUMNS: [&str; 4] = ["model", "suite", "property", "prompt"];
const QUERY_COLUMNS: [&str; 7] = [
    "cid",
    "smiles",
    "truth",
    "answer",
    "prediction",
    "recited",
    "verdict",
];

/// One row for each query.
pub fn queries(snapshots: &Snapshots) -> Result<String> {
    let verdicts = verdicts_by_test(snapshots);
    let mut rows = vec![header(&QUERY_COLUMNS)];
    for (name, snapshot) in snapshots {
        let Snapshot::Test(test) = snapshot else {
            continue;
        };
        let [verdict, _] = verdict_cells(verdicts.get(name));
        for line in &test.queries {
            let mut row = name.parts().to_vec();
            row.extend([
                line.cid.clone().unwrap_or_default(),
                line.smiles.clone(),
                line.truth.to_string(),
                line.answer.clone(),
                line.prediction
                    .as_ref()
                    .map(StoredValue::to_string)
                    .unwrap_or_default(),
                line.recited.to_string(),
                verdict.clone(),
            ]);
            rows.push(row);
        }
    }
    to_csv(rows)
}

/// One row for each test, and one column for each metric that any test has.
pub fn metrics(snapshots: &Snapshots) -> Result<String> {
    let mut analyses_last: Vec<_> = snapshots.values().collect();
    analyses_last.sort_by_key(|snapshot| matches!(snapshot, Snapshot::Analysis(_)));
    let mut columns = Vec::new();
    for (metric, _) in analyses_last
        .iter()
        .flat_map(|snapshot| &snapshot.metrics().0)
    {
        if !columns.contains(&metric.as_str()) {
            columns.push(metric.as_str());
        }
    }

    let verdicts = verdicts_by_test(snapshots);
    let mut rows = vec![header(&[&columns[..], &["verdict", "because"]].concat())];
    for (name, snapshot) in snapshots {
        let mut row = name.parts().to_vec();
        row.extend(
            columns
                .iter()
                .map(|column| metric_cell(snapshot.metrics().named(column))),
        );
        row.extend(verdict_cells(verdicts.get(name)));
        rows.push(row);
    }
    to_csv(rows)
}

/// Only the test that decided a verdict has one.
fn verdict_cells(line: Option<&&VerdictLine>) -> [String; 2] {
    let cells = line.map(|line| [line.verdict.to_string(), line.because.clone()]);
    cells.unwrap_or_default()
}

fn header(columns: &[&str]) -> Vec<String> {
    NAME_COLUMNS
        .iter()
        .chain(columns)
        .map(ToString::to_string)
        .collect()
}

fn metric_cell(metric: Option<&StoredMetric>) -> String {
    match metric {
        None | Some(StoredMetric::Undefined) => String::new(),
        Some(StoredMetric::Number(number)) => format_number(*number),
        Some(StoredMetric::Text(text)) => text.clone(),
        Some(StoredMetric::List(numbers)) => {
            let numbers: Vec<_> = numbers.iter().copied().map(format_number).collect();
            numbers.join(" ")
        }
    }
}
