//! libtest's filters and output, through libtest-mimic.

use super::catalogue::{Catalogue, Test};
use super::error::TestError;
use crate::snapshot::TestName;
use crate::support::exit::Status;
use crate::support::terminal;
use anyhow::{Result, anyhow};
use libtest_mimic::{Arguments, Trial};
use std::panic::{self, AssertUnwindSafe};

/// Which tests the command line asks for.
#[derive(Clone, Copy)]
pub struct Selection<'a>(pub &'a Arguments);

impl Selection<'_> {
    /// Whether it passes the filters. It may still be ignored.
    pub fn matches(self, name: &TestName, is_default: bool) -> bool {
        !self.0.is_filtered_out(&trial(name, is_default, None))
    }

    pub fn runs(self, name: &TestName, is_default: bool) -> bool {
        !self.0.list
            && self.matches(name, is_default)
            && !self.0.is_ignored(&trial(name, is_default, None))
    }

    /// The error for a selection that runs no test.
    pub fn nothing_to_run(self, catalogue: &Catalogue) -> anyhow::Error {
        let matches = |test: &&Test| self.matches(&test.name, test.is_default());
        match catalogue.tests.iter().filter(matches).count() {
            0 => anyhow!("no test matches; `molrecall run --list` shows them all"),
            ignored => {
                anyhow!("all {ignored} matching tests are ignored; `--include-ignored` runs them")
            }
        }
    }
}

pub enum TestOutcome {
    /// It was filtered out or ignored.
    NotRun,
    Passed,
    Failed(String),
    Stopped(TestError),
}

/// A test as libtest shows it.
pub struct Entry {
    name: TestName,
    is_default: bool,
    outcome: TestOutcome,
}

impl Entry {
    pub fn new(name: &TestName, is_default: bool, outcome: TestOutcome) -> Self {
        Self {
            name: name.clone(),
            is_default,
            outcome,
        }
    }

    pub fn was_run(&self) -> bool {
        !matches!(self.outcome, TestOutcome::NotRun)
    }

    fn status(&self) -> Status {
        match self.outcome {
            TestOutcome::NotRun | TestOutcome::Passed => Status::Passed,
            TestOutcome::Failed(_) => Status::Failed,
            TestOutcome::Stopped(_) => Status::Stopped,
        }
    }
}

/// Prints the list or the results. The tests have already run, so their snapshots are safe even if
/// nothing can be printed.
pub fn present(arguments: &Arguments, mut entries: Vec<Entry>) -> Result<Status> {
    entries.sort_by_cached_key(|entry| entry.name.parts());
    if arguments.list {
        // libtest-mimic would panic when `| head` stops listening.
        let listed = entries
            .iter()
            .filter(|entry| Selection(arguments).matches(&entry.name, entry.is_default));
        let lines: String = listed
            .map(|entry| format!("{}: test\n", entry.name))
            .collect();
        terminal::print(&lines)?;
        return Ok(Status::Passed);
    }
    let trials = entries.iter().map(|entry| {
        trial(
            &entry.name,
            entry.is_default,
            failure_message(entry, &entries),
        )
    });
    run_trials(arguments, trials.collect())?;
    Ok(entries
        .iter()
        .map(Entry::status)
        .max()
        .unwrap_or(Status::Passed))
}

/// One fault that stops many tests is told once.
fn failure_message(entry: &Entry, all: &[Entry]) -> Option<String> {
    let error = match &entry.outcome {
        TestOutcome::NotRun | TestOutcome::Passed => return None,
        TestOutcome::Failed(message) => return Some(message.clone()),
        TestOutcome::Stopped(error) => error,
    };
    let has_same_cause = |other: &&Entry| match &other.outcome {
        TestOutcome::Stopped(other) => other.has_same_cause(error),
        _ => false,
    };
    Some(match all.iter().find(has_same_cause) {
        Some(first) if first.name != entry.name => {
            format!("error: stopped by the same error as {}", first.name)
        }
        _ => format!("error: {error}"),
    })
}

fn trial(name: &TestName, is_default: bool, failure: Option<String>) -> Trial {
    let body = move || match failure {
        Some(message) => Err(terminal::escape(&message).into()),
        None => Ok(()),
    };
    Trial::test(terminal::escape(&name.to_string()), body).with_ignored_flag(!is_default)
}

/// libtest-mimic panics if it cannot write. Our trials never panic, so that is what a panic means.
fn run_trials(arguments: &Arguments, trials: Vec<Trial>) -> Result<()> {
    let panic_hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let result = panic::catch_unwind(AssertUnwindSafe(|| libtest_mimic::run(arguments, trials)));
    panic::set_hook(panic_hook);
    result.map(drop).map_err(|payload| {
        let message = payload.downcast_ref::<String>().map_or("", String::as_str);
        // The rest of "called `Result::unwrap()` on an `Err` value: …" is the system's error.
        let cause = message.split_once(": ").map_or(message, |(_, cause)| cause);
        anyhow!("cannot write the results of the tests: {cause}")
    })
}
