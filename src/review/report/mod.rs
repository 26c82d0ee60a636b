//! `molrecall report`: the snapshots as one HTML file with no script and no outside resource.
//!
//! The serialised types of this folder are the context of the template `report.html`.

mod evidence;
mod figures;
mod history;
mod matrix;
mod molecules;
mod plots;
mod published;
mod run;

use super::ranking::formats::Table;
use super::ranking::{Ranking, figure};
use super::scorecard::UNDEFINED;
use super::selection::verdicts_by_test;
use crate::snapshot::Snapshots;
use crate::support::number::{format_interval, format_number};
use crate::support::parallel;
use crate::support::terminal;
use anyhow::Result;
use evidence::{Budget, Evidence};
use history::History;
use matrix::Matrix;
use minijinja::value::{Serde, ValueKind};
use run::Run;
use serde::Serialize;

const EVIDENCE_BYTES: usize = 5_000_000;
const HISTORY_BYTES: usize = 1_200_000;
/// A test lists at least this much of its queries, however many tests there are.
const MIN_QUERY_BYTES: usize = 15_000;

#[derive(Serialize)]
struct RankingSection {
    table: Table,
    svg: String,
}

#[derive(Serialize)]
struct Page<'a> {
    rankings: Vec<RankingSection>,
    /// How many tests and histories had no room.
    left_out: usize,
    matrix: Matrix<'a>,
    runs: &'a [Run<'a>],
    histories: Vec<History<'a>>,
}

/// The bundled models come after the user's own.
pub fn html(
    snapshots: &Snapshots,
    rankings: &[Ranking],
    bundled_models: &[&str],
) -> Result<String> {
    let verdicts = verdicts_by_test(snapshots);
    let mut entries: Vec<_> = snapshots.iter().collect();
    entries.sort_by_key(|(name, _)| bundled_models.contains(&name.model.as_str()));
    let by_run = entries.chunk_by(|(a, _), (b, _)| a.has_same_model_and_suite(b));
    let mut runs = parallel::try_map(by_run, |of_run| Run::new(of_run, &verdicts))?;
    let without_evidence = add_evidence(&mut runs)?;
    let mut for_history = Budget::new(HISTORY_BYTES);
    let section = |ranking| {
        let svg = figure::svg(std::slice::from_ref(ranking))?;
        anyhow::Ok(RankingSection {
            table: Ranking::table(ranking),
            svg,
        })
    };
    let page = Page {
        rankings: rankings.iter().map(section).collect::<Result<_>>()?,
        matrix: Matrix::of(&runs),
        histories: history::of_runs(&runs, snapshots, &mut for_history)?,
        left_out: without_evidence + for_history.left_out,
        runs: &runs,
    };

    let mut environment = minijinja::Environment::new();
    environment.add_filter("shown", shown);
    environment.add_function("interval", format_interval);
    // The name's ending turns on HTML escaping.
    let html =
        environment.render_named_str("report.html", include_str!("report.html"), Serde(&page))?;
    Ok(terminal::escape(&html))
}

/// Recital comes first, and then the other verdicts. Returns how many tests had no room.
fn add_evidence(runs: &mut [Run]) -> Result<usize> {
    let mut tests: Vec<_> = runs.iter_mut().flat_map(|run| &mut run.tests).collect();
    tests.sort_by_key(|test| {
        (
            test.verdict.is_none(),
            test.verdict.map(|line| line.verdict),
        )
    });
    let query_bytes = (EVIDENCE_BYTES / 2 / tests.len().max(1)).max(MIN_QUERY_BYTES);
    let mut budget = Budget::new(EVIDENCE_BYTES);
    for test in tests {
        test.evidence = Evidence::within(test.snapshot, query_bytes, &mut budget)?;
    }
    Ok(budget.left_out)
}

/// A number with its shortest digits, and a dash for what is undefined.
fn shown(value: minijinja::Value) -> String {
    if value.kind() == ValueKind::Seq {
        let items: Vec<_> = value.try_iter().into_iter().flatten().map(shown).collect();
        return format!("[{}]", items.join(", "));
    }
    match f64::try_from(value.clone()) {
        Ok(number) => format_number(number),
        Err(_) if value.is_none() || value.is_undefined() => UNDEFINED.into(),
        Err(_) => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_in_a_list_have_their_shortest_digits() {
        assert_eq!(super::shown(vec![0.0, 0.25].into()), "[0, 0.25]");
    }
}
