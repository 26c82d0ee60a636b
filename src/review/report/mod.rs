//! `molrecall report`: the snapshots as one HTML file with no script and no outside resource.
//!
//! The serialised types of this folder are the context of the template `report.html`.

mod figures;
mod history;
mod matrix;
mod molecules;
mod plots;
mod published;
mod run;

use super::scorecard::UNDEFINED;
use super::selection::verdicts_by_test;
use crate::snapshot::Snapshots;
use crate::support::number::{format_interval, format_number};
use crate::support::terminal;
use anyhow::Result;
use history::History;
use matrix::Matrix;
use minijinja::value::{Serde, ValueKind};
use rayon::prelude::*;
use run::Run;
use serde::Serialize;

#[derive(Serialize)]
struct Page<'a> {
    matrix: Matrix<'a>,
    runs: &'a [Run<'a>],
    histories: Vec<History<'a>>,
}

/// The bundled models come after the user's own.
pub fn html(snapshots: &Snapshots, bundled_models: &[&str]) -> Result<String> {
    let verdicts = verdicts_by_test(snapshots);
    let mut entries: Vec<_> = snapshots.iter().collect();
    entries.sort_by_key(|(name, _)| bundled_models.contains(&name.model.as_str()));
    let runs: Vec<_> = entries
        .par_chunk_by(|(a, _), (b, _)| a.has_same_model_and_suite(b))
        .map(|of_run| Run::new(of_run, &verdicts))
        .collect::<Result<_>>()?;
    let page = Page {
        matrix: Matrix::of(&runs),
        histories: history::of_runs(&runs, snapshots)?,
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
