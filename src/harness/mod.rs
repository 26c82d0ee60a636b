//! Runs the cases as libtest tests. `cargo test` and `molrecall run` both end up here.
//!
//! A run takes its tests from `catalogue` through `planning`, `inference`, `scoring` and `record`,
//! which gives each a snapshot. `check` then holds that against its thresholds and the stored one.

mod arguments;
mod catalogue;
mod check;
mod cut_off;
mod error;
mod gate;
mod inference;
mod libtest;
mod orphans;
mod planning;
pub mod prompts;
pub mod queries;
mod record;
mod scoring;
mod table_tests;
mod transcript;
mod update_mode;

pub use arguments::TestArguments;
pub use catalogue::Catalogue;

use crate::cases::Project;
use crate::model::{Session, Tally};
use crate::review::selection::deciding_tests;
use crate::review::summary;
use crate::snapshot::Snapshots;
use crate::snapshot::store::Store;
use crate::support::exit::{self, Status};
use crate::support::terminal;
use anyhow::Result;
use catalogue::Test;
use check::Checker;
use clap::Parser;
use error::TestError;
use libtest::{Entry, TestOutcome};
use planning::Plan;
use rayon::prelude::*;
use std::path::Path;
use std::process::ExitCode;

#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    /// Cargo gives one filter to every test program, so matching nothing here is no error.
    Cargo,
    Command {
        /// Write the snapshots.
        accept: bool,
        /// Delete the snapshots that no test makes.
        prune: bool,
    },
}

/// The body of `main!()`.
pub fn test_main(manifest_dir: &str) -> ExitCode {
    // The folder at build time is gone if the tests were archived and moved.
    let root = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(manifest_dir.into());
    exit::report(run(
        Path::new(&root),
        &TestArguments::parse(),
        Caller::Cargo,
    ))
}

pub fn run(root: &Path, arguments: &TestArguments, caller: Caller) -> Result<Status> {
    let project = Project::load(root)?;
    let catalogue = Catalogue::of(&project)?;
    let store = Store::of_project(&project.root);
    let checker = Checker::new(&catalogue, &store, caller)?;
    update_mode::declare_snapshots(&catalogue, &store)?;

    let orphans = orphans::find(&catalogue, &store)?;
    let is_pruning =
        matches!(caller, Caller::Command { prune: true, .. }) && !arguments.libtest.list;
    let mut entries = if is_pruning {
        orphans::prune(&orphans, &store, arguments)?;
        Vec::new()
    } else {
        orphans::report(&orphans, arguments, checker.mode)
    };

    let (selected, others): (Vec<_>, Vec<_>) = catalogue
        .tests
        .iter()
        .partition(|test| arguments.runs(&test.name, test.is_default()));
    entries.extend(
        others
            .iter()
            .map(|test| Entry::new(&test.name, test.is_default(), TestOutcome::NotRun)),
    );
    let runs_nothing = selected.is_empty() && !entries.iter().any(Entry::was_run);
    if runs_nothing && !arguments.libtest.list && !is_pruning && caller != Caller::Cargo {
        return Err(arguments.nothing_to_run(&catalogue));
    }

    let plan = Plan::new(&project, &selected);
    let mut sessions = Vec::new();
    let mut tallies = Vec::new();
    let mut results = Snapshots::new();
    for of_model in selected.chunk_by(|a, b| a.name.model == b.name.model) {
        let evaluation = evaluate(&project, &catalogue, &plan, of_model, &checker);
        sessions.extend(evaluation.session);
        results.extend(evaluation.results);
        tallies.push((&of_model[0].model.name, evaluation.tally));
        for (test, outcome) in of_model.iter().zip(evaluation.outcomes) {
            entries.push(Entry::new(&test.name, test.is_default(), outcome));
        }
    }

    let status = libtest::present(arguments, entries)?;
    for (model_name, tally) in tallies {
        tally.print(model_name);
    }
    if status != Status::Stopped {
        sessions.into_iter().try_for_each(Session::finish)?;
    }
    if arguments.is_for_people() {
        // The status is that of the tests, even if `| head` has stopped listening.
        _ = terminal::print_styled(&summary::tables(&results), arguments.colours());
    }
    Ok(status)
}

struct Evaluation<'a> {
    /// One for each test.
    outcomes: Vec<TestOutcome>,
    results: Snapshots,
    tally: Tally,
    session: Option<Session<'a>>,
}

/// Runs one model's tests. All their prompts go to the model together.
fn evaluate<'a>(
    project: &'a Project,
    catalogue: &Catalogue,
    plan: &Plan<'a>,
    tests: &[&Test<'a>],
    checker: &Checker,
) -> Evaluation<'a> {
    let model = tests[0].model;
    let question_sets = plan.question_sets_of(model);
    let (completions, session) = inference::ask(project, model, &question_sets);
    let mut scored = scoring::score_all(&question_sets, &completions, model);
    for (name, outcome) in &mut scored {
        let Ok(test) = outcome else {
            continue;
        };
        let has_room = cut_off::check(name, test, model);
        transcript::save(&project.root, name, test, has_room.is_err());
        if let Err(cause) = has_room {
            *outcome = Err(TestError::input(cause));
        }
    }

    let snapshots: Vec<_> = tests
        .par_iter()
        .map(|test| record::snapshot_of(test, &scored, &completions.weights))
        .collect();
    let mut outcomes = Vec::new();
    let mut results = Snapshots::new();
    for (test, snapshot) in std::iter::zip(tests, snapshots) {
        outcomes.push(checker.check(test, model.gate, &snapshot, &scored));
        results.extend(snapshot.map(|snapshot| (test.name.clone(), snapshot)));
    }
    // A verdict is shown beside the numbers of its test, even if that test was not selected.
    for name in deciding_tests(&results) {
        if let (None, Some(test)) = (results.get(&name), catalogue.get(&name)) {
            let snapshot = record::snapshot_of(test, &scored, &completions.weights);
            results.extend(snapshot.map(|snapshot| (name, snapshot)));
        }
    }
    Evaluation {
        outcomes,
        results,
        tally: completions.tally,
        session,
    }
}
