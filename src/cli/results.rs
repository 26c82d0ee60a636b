//! `molrecall show`, `report` and `export`: the commands that read a project's snapshots.

use super::bundled;
use crate::harness::transcript;
use crate::review::ranking::{Ranking, figure};
use crate::review::{export, report, selection, summary};
use crate::snapshot::store::{NO_SNAPSHOTS, Stage, Store};
use crate::snapshot::{Snapshots, TestName};
use crate::support::atomic;
use crate::support::terminal::{self, Span};
use crate::support::text::counted;
use anstream::ColorChoice;
use anyhow::{Result, ensure};
use std::path::Path;

pub fn show(root: &Path, filters: &[String]) -> Result<()> {
    let store = Store::of_project(root);
    let latest = store.latest()?;
    ensure!(!latest.is_empty(), NO_SNAPSHOTS);
    let snapshots = selected(latest, filters, root)?;
    let tables = summary::tables(&snapshots);
    ensure!(
        !tables.is_empty(),
        "only analyses match, and they have no table: `molrecall report` shows them"
    );
    let mut spans = Vec::new();
    for ranking in Ranking::of_snapshots(&snapshots) {
        spans.push(Span::plain("\n"));
        spans.extend(ranking.spans());
    }
    spans.extend(tables);
    terminal::print_styled(&spans, ColorChoice::Auto)?;

    let mut pending = store.names(Stage::Pending)?;
    pending.retain(|name| snapshots.contains_key(name));
    if !pending.is_empty() {
        let results = counted(pending.len(), "result");
        terminal::note(&format!("this includes {results} not yet accepted"));
    }
    Ok(())
}

fn selected(mut snapshots: Snapshots, filters: &[String], root: &Path) -> Result<Snapshots> {
    if filters.is_empty() {
        drop_bundled(&mut snapshots, root);
    }
    let selected = selection::select(snapshots, filters);
    ensure!(
        !selected.is_empty(),
        "no snapshot matches `{}`",
        filters.join("` or `")
    );
    Ok(selected)
}

fn accepted_snapshots(root: &Path) -> Result<Snapshots> {
    let store = Store::of_project(root);
    let snapshots = store.accepted()?;
    ensure!(!snapshots.is_empty(), NO_SNAPSHOTS);
    let pending = store.names(Stage::Pending)?.len();
    if pending > 0 {
        let results = counted(pending, "newer result");
        terminal::note(&format!(
            "this shows the accepted snapshots, and leaves out {results}"
        ));
    }
    Ok(snapshots)
}

pub fn export(root: &Path, wants_metrics: bool) -> Result<()> {
    let to_csv = if wants_metrics {
        export::metrics
    } else {
        export::queries
    };
    Ok(terminal::print(&to_csv(&accepted_snapshots(root)?)?)?)
}

pub fn write_report(root: &Path, filters: &[String], out: &Path) -> Result<()> {
    let snapshots = selected(accepted_snapshots(root)?, filters, root)?;
    let text = page_or_figure(&snapshots, &Ranking::of_snapshots(&snapshots), out)?;
    if out == Path::new("-") {
        return Ok(terminal::print(&text)?);
    }
    atomic::write(out, text.as_bytes())?;
    Ok(terminal::print(&format!("{}\n", out.display()))?)
}

/// The name of the file says which.
pub fn page_or_figure(snapshots: &Snapshots, rankings: &[Ranking], out: &Path) -> Result<String> {
    if !out
        .extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("svg"))
    {
        return report::html(snapshots, rankings, &bundled::model_names());
    }
    ensure!(
        !rankings.is_empty(),
        "the figure ranks models, and no two have answered the same queries"
    );
    figure::svg(rankings)
}

/// `init` writes the default model's snapshots. Beside the user's own, they are left out until they
/// have been run here or are asked for.
fn drop_bundled(snapshots: &mut Snapshots, root: &Path) {
    let store = Store::of_project(root);
    let is_as_bundled = |name: &TestName| {
        let stored = std::fs::read(store.path(name, Stage::Accepted)).ok();
        let is_same =
            bundled::snapshot(name).is_some_and(|bundled| Some(bundled) == stored.as_deref());
        is_same
            && !store.path(name, Stage::Pending).exists()
            && transcript::load(root, name).is_none()
    };
    let (of_bundled, own): (Vec<_>, Vec<_>) = snapshots
        .keys()
        .partition(|name| bundled::snapshot(name).is_some());
    if !own.is_empty() && of_bundled.into_iter().all(is_as_bundled) {
        snapshots.retain(|name, _| bundled::snapshot(name).is_none());
    }
}
