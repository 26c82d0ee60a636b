//! libtest's output, through libtest-mimic.

use super::arguments::TestArguments;
use super::error::TestError;
use crate::snapshot::TestName;
use crate::support::exit::Status;
use crate::support::terminal;
use anyhow::{Result, anyhow};
use libtest_mimic::{Arguments, Trial};
use std::panic::{self, AssertUnwindSafe};

/// New weights fail every test, and the first few mismatches say as much as all would.
const MAX_DETAILED_FAILURES: usize = 3;
/// Every test's name holds this.
const NAME_SEPARATOR: &str = "::";

pub enum TestOutcome {
    /// It was filtered out or ignored.
    NotRun,
    Passed,
    Failed(Vec<Complaint>),
    Stopped(TestError),
}

#[derive(Default)]
pub struct Complaint {
    pub headline: String,
    pub details: Vec<String>,
    /// What to do about it.
    pub advice: Option<String>,
}

impl From<String> for Complaint {
    fn from(headline: String) -> Self {
        Self {
            headline,
            ..Self::default()
        }
    }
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
pub fn present(arguments: &TestArguments, mut entries: Vec<Entry>) -> Result<Status> {
    let total = entries.len();
    entries.retain(|entry| arguments.matches(&entry.name, entry.is_default));
    entries.sort_by_cached_key(|entry| entry.name.parts());
    if arguments.libtest.list {
        // libtest-mimic would panic when `| head` stops listening.
        let line = |entry: &Entry| format!("{}: test\n", entry.name);
        terminal::print(&entries.iter().map(line).collect::<String>())?;
        return Ok(Status::Passed);
    }

    let is_off =
        |entry: &mut Entry| arguments.is_for_people() && arguments.is_ignored(entry.is_default);
    let off_count = entries.extract_if(.., is_off).count();
    let trials = trials_of(&entries, arguments);
    run_trials(&arguments.libtest, trials, total - entries.len())?;
    if off_count > 0 {
        let tests = if off_count == 1 {
            "test is"
        } else {
            "tests are"
        };
        _ = terminal::print(&format!(
            "{off_count} {tests} off by default. `--list --ignored` names them, and \
             `--include-ignored FILTER` runs them.\n"
        ));
    }
    let statuses = entries.iter().map(Entry::status);
    Ok(statuses.max().unwrap_or(Status::Passed))
}

fn trials_of(entries: &[Entry], arguments: &TestArguments) -> Vec<Trial> {
    let mut detailed_count = 0;
    let mut trials = Vec::new();
    for entry in entries {
        let failure = match &entry.outcome {
            TestOutcome::NotRun | TestOutcome::Passed => None,
            TestOutcome::Stopped(error) => Some(error_message(entry, error, entries)),
            TestOutcome::Failed(complaints) => {
                let is_brief = arguments.is_for_people() && detailed_count >= MAX_DETAILED_FAILURES;
                detailed_count += usize::from(complaints.iter().any(|one| !one.details.is_empty()));
                Some(failure_message(complaints, is_brief))
            }
        };
        let body = move || match failure {
            Some(message) => Err(terminal::escape(&message).into()),
            None => Ok(()),
        };
        let name = terminal::escape(&entry.name.to_string());
        trials.push(Trial::test(name, body).with_ignored_flag(!entry.is_default));
    }
    trials
}

fn failure_message(complaints: &[Complaint], is_brief: bool) -> String {
    let mut lines = Vec::new();
    for complaint in complaints {
        lines.push(complaint.headline.clone());
        if !is_brief {
            lines.extend(complaint.details.iter().map(|line| format!("  {line}")));
        }
        lines.extend(complaint.advice.clone());
    }
    lines.join("\n")
}

/// One fault that stops many tests is told once.
fn error_message(entry: &Entry, error: &TestError, all: &[Entry]) -> String {
    let has_same_cause = |other: &&Entry| match &other.outcome {
        TestOutcome::Stopped(other) => other.has_same_cause(error),
        _ => false,
    };
    match all.iter().find(has_same_cause) {
        Some(first) if first.name != entry.name => {
            format!("error: stopped by the same error as {}", first.name)
        }
        _ => format!("error: {error}"),
    }
}

fn run_trials(arguments: &Arguments, mut trials: Vec<Trial>, filtered_out: usize) -> Result<()> {
    // Our filters have done their work. For libtest-mimic's count, it gets nameless tests to drop.
    trials.extend((0..filtered_out).map(|_| Trial::test("", || Ok(()))));
    let arguments = Arguments {
        filter: Some(NAME_SEPARATOR.into()),
        exact: false,
        skip: Vec::new(),
        // The results are known, and one thread prints them in order.
        test_threads: Some(1),
        ..arguments.clone()
    };

    // libtest-mimic panics if it cannot write. Our trials never panic, so that is what one means.
    let panic_hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let result = panic::catch_unwind(AssertUnwindSafe(|| libtest_mimic::run(&arguments, trials)));
    panic::set_hook(panic_hook);
    result.map(drop).map_err(|payload| {
        let message = payload.downcast_ref::<String>().map_or("", String::as_str);
        // The rest of "called `Result::unwrap()` on an `Err` value: …" is the system's error.
        let cause = message.split_once(": ").map_or(message, |(_, cause)| cause);
        anyhow!("cannot write the results of the tests: {cause}")
    })
}
