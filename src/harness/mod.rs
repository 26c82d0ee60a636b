//! Runs the cases as libtest tests. `cargo test` and `molrecall run` both end up here.
//!
//! Each test of the `catalogue` is a trial for `libtest`. In its `evaluation`, a trial goes through
//! `planning`, `inference`, `scoring` and `record`, which gives it a snapshot. `check` then holds
//! that against its thresholds and the stored one.

mod arguments;
pub mod catalogue;
mod check;
mod cost;
pub mod error;
mod evaluation;
mod gate;
pub mod inference;
mod libtest;
mod orphans;
mod outcome;
pub mod planning;
pub mod record;
pub mod scoring;
mod table_tests;
pub mod transcript;
mod unusable;
mod update_mode;

pub use arguments::{Caller, RunOptions, TestArguments};

use crate::cases::Project;
use crate::model::Spending;
use crate::model::cost::Budget;
use crate::review::summary;
use crate::snapshot::store::Store;
use crate::support::exit::{self, Status};
use crate::support::terminal;
use anyhow::Result;
use catalogue::Catalogue;
use check::Checker;
use clap::Parser;
use evaluation::Evaluation;
use libtest::RunnableTest;
use std::path::Path;
use std::process::ExitCode;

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
    let project = leak(Project::load(root)?);
    let catalogue = leak(Catalogue::of(project)?);
    if matches!(caller, Caller::Command(options) if options.dry_run) {
        return cost::dry_run(project, catalogue, arguments).map(|()| Status::Passed);
    }
    let spending = match caller {
        Caller::Command(RunOptions { reuse: true, .. }) => Spending::Nothing,
        Caller::Command(RunOptions {
            budget: Some(amount),
            ..
        }) => {
            cost::check_prices(&arguments.select(catalogue))?;
            Spending::Within(leak(Budget::new(amount)))
        }
        _ => Spending::Unlimited,
    };
    let store = leak(Store::of_project(&project.root));
    let checker = Checker::new(store, caller)?;
    update_mode::declare_snapshots(catalogue, store)?;

    let orphans = orphans::find(catalogue, store)?;
    let is_listing = arguments.libtest.list;
    let is_pruning = matches!(caller, Caller::Command(options) if options.prune) && !is_listing;
    let mut pruned_count = 0;
    let mut tests = if is_pruning {
        pruned_count = orphans::prune(&orphans, store, arguments)?;
        Vec::new()
    } else {
        orphans::report(orphans, arguments, checker.mode)
    };

    let evaluation = leak(Evaluation::new(
        project, catalogue, checker, arguments, spending,
    ));
    tests.extend(catalogue.tests.iter().map(|test| RunnableTest {
        name: test.name.clone(),
        is_default: test.is_default(),
        run: Box::new(move || evaluation.outcome_of(test)),
    }));
    let runs_any = |test: &RunnableTest| arguments.runs(&test.name, test.is_default);
    if !tests.iter().any(runs_any) && !is_listing && pruned_count == 0 && caller != Caller::Cargo {
        return Err(arguments.nothing_to_run(catalogue));
    }

    // Results that cannot be printed are still worth storing.
    let status = libtest::run(arguments, tests).inspect_err(|_| evaluation.complete())?;
    evaluation.print_tallies();
    evaluation.finish()?;
    if arguments.is_for_people() {
        // The status is that of the tests, even if `| head` has stopped listening.
        _ = terminal::print_styled(&summary::tables(&evaluation.results()), arguments.colours());
    }
    Ok(status)
}

/// libtest-mimic's trials may borrow only what lasts as long as the process.
fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}
