//! Makes libtest trials from the cases. `cargo test` and `molrecall run` both end up here.

mod catalogue;
mod evaluate;
mod gate;

use crate::cases::Project;
use crate::snapshot::Snapshot;
use anyhow::{Result, bail};
use catalogue::Test;
use evaluate::Stopped;
use libtest_mimic::{Arguments, Trial};
use std::collections::HashMap;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    /// Cargo gives one filter to every test program, so matching nothing here is no error.
    Cargo,
    Command {
        accept: bool,
    },
}

/// The body of `main!()`.
pub fn main(root: &str) -> ExitCode {
    // The folder at build time is gone if the tests were archived and moved.
    let root = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(root.into());
    crate::cli::exit_code(run(
        Path::new(&root),
        &Arguments::from_args(),
        Caller::Cargo,
    ))
}

pub fn run(root: &Path, arguments: &Arguments, caller: Caller) -> Result<ExitCode> {
    gate::configure(caller == Caller::Command { accept: true });
    let project = Project::load(root)?;
    let tests = catalogue::tests(&project)?;
    gate::declare(
        tests
            .iter()
            .map(|test| gate::path(&project.root, &test.name)),
    )?;

    let is_listed = |test: &&Test| !arguments.is_filtered_out(&trial(test, || Ok(())));
    let is_run = |test: &&Test| !arguments.list && !arguments.is_ignored(&trial(test, || Ok(())));
    let selected: Vec<_> = tests.iter().filter(is_listed).filter(is_run).collect();
    if selected.is_empty() && !arguments.list && caller != Caller::Cargo {
        match tests.iter().filter(is_listed).count() {
            0 => bail!("no test matches; `molrecall run --list` shows them all"),
            ignored => {
                bail!("all {ignored} matching tests are ignored; `--include-ignored` runs them")
            }
        }
    }
    let mut results = HashMap::new();
    for of_model in selected.chunk_by(|a, b| a.name.model == b.name.model) {
        results.extend(
            of_model
                .iter()
                .map(|test| &test.name)
                .zip(evaluate::evaluate(&project, of_model)),
        );
    }

    let was_stopped = Arc::new(AtomicBool::new(false));
    let mut first_with_error = HashMap::new();
    let trials = tests.iter().map(|test| {
        // One fault that stops many tests is told once.
        let result = results.remove(&test.name).map(|result| {
            result.map_err(|error| {
                match first_with_error.entry(error.clone()).or_insert(&test.name) {
                    first if **first == test.name => error,
                    first => format!("stopped by the same error as {first}"),
                }
            })
        });
        let (check, was_stopped) = (checker(&project, &tests, test, caller), was_stopped.clone());
        trial(test, move || {
            match result.expect("evaluated, since it runs").and_then(check) {
                Ok(faults) if faults.is_empty() => Ok(()),
                Ok(faults) => Err(faults.join("\n").into()),
                Err(error) => {
                    was_stopped.store(true, Ordering::Relaxed);
                    Err(format!("error: {error}").into())
                }
            }
        })
    });
    let failed = libtest_mimic::run(arguments, trials.collect()).has_failed();
    Ok(ExitCode::from(if was_stopped.load(Ordering::Relaxed) {
        2
    } else {
        u8::from(failed)
    }))
}

fn trial(
    test: &Test,
    body: impl FnOnce() -> Result<(), libtest_mimic::Failed> + Send + 'static,
) -> Trial {
    Trial::test(test.name.to_string(), body)
        .with_ignored_flag(!(test.model.default && test.suite.default))
}

/// A function from a test's result to all that is wrong with it.
fn checker(
    project: &Project,
    all: &[Test],
    test: &Test,
    caller: Caller,
) -> impl FnOnce(Snapshot) -> Stopped<Vec<String>> + use<> {
    let name = &test.name;
    let flag = if test.model.default && test.suite.default {
        ""
    } else {
        " --include-ignored"
    };
    let is_sibling = |other: &&Test| {
        (&other.name.model, &other.name.suite) == (&name.model, &name.suite)
            && other.analysis.is_none()
    };
    let stored = gate::Stored {
        root: project.root.clone(),
        name: name.clone(),
        suite_file: test.suite.file.path.clone(),
        gate: test.model.gate,
        siblings: all.iter().filter(is_sibling).count(),
        accept_command: match caller {
            Caller::Cargo => {
                format!(
                    "`cargo insta review`, or `INSTA_UPDATE=always cargo test -- --exact {name}{flag}`"
                )
            }
            Caller::Command { .. } => format!("`molrecall run --accept --exact {name}{flag}`"),
        },
    };
    let thresholds = test.thresholds.clone();
    // Thresholds are checked outside insta, since `cargo insta test` makes its assertions pass.
    move |snapshot| {
        let breaches = thresholds
            .iter()
            .filter_map(|threshold| threshold.breach(&snapshot.metrics));
        Ok(breaches
            .chain(
                stored
                    .check(&snapshot)
                    .map_err(|error| format!("{error:#}"))?,
            )
            .collect())
    }
}
