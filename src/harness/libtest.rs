//! Hands the tests to libtest-mimic, which lists, runs, times, counts and prints them.

use super::TestArguments;
use super::outcome::{Reporter, TestOutcome};
use crate::snapshot::TestName;
use crate::support::exit::Status;
use crate::support::terminal;
use anyhow::{Context, Result, anyhow};
use libtest_mimic::{Arguments, Conclusion, Trial};
use std::fs::File;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};

const CANNOT_WRITE: &str = "cannot write the results of the tests";

pub struct RunnableTest {
    pub name: TestName,
    pub is_default: bool,
    pub run: Box<dyn FnOnce() -> TestOutcome + Send>,
}

pub fn run(arguments: &TestArguments, mut tests: Vec<RunnableTest>) -> Result<Status> {
    tests.sort_by_cached_key(|test| test.name.parts());
    let reporter = Arc::new(Mutex::new(Reporter::new(arguments.is_for_people())));
    let mut trials = Vec::new();
    let mut unwanted = Vec::new();
    let mut off_count = 0;
    for test in tests {
        let matches = arguments.matches(&test.name, test.is_default);
        let is_off = arguments.is_for_people() && arguments.is_ignored(test.is_default);
        let trial = trial_of(test, reporter.clone());
        off_count += usize::from(matches && is_off);
        if !matches || is_off {
            unwanted.push(trial.name().to_string());
        }
        trials.push(trial);
    }

    // libtest-mimic takes only one filter, but any number of names to skip.
    let by_name = Arguments {
        filter: None,
        exact: true,
        skip: unwanted,
        ..arguments.libtest.clone()
    };
    let conclusion = run_trials(&by_name, trials)?;
    if off_count > 0 {
        _ = terminal::print(&note_on_tests_off(off_count));
    }
    let status = reporter.lock().expect("never poisoned").status;
    let has_panicked = conclusion.has_failed() && status == Status::Passed;
    Ok(if has_panicked {
        Status::Stopped
    } else {
        status
    })
}

fn trial_of(test: RunnableTest, reporter: Arc<Mutex<Reporter>>) -> Trial {
    let shown_name = terminal::escape(&test.name.to_string());
    let body = move || {
        let outcome = (test.run)();
        let mut reporter = reporter.lock().expect("never poisoned");
        match reporter.message(&test.name, &outcome) {
            Some(message) => Err(terminal::escape(&message).into()),
            None => Ok(()),
        }
    };
    Trial::test(shown_name, body).with_ignored_flag(!test.is_default)
}

fn note_on_tests_off(count: usize) -> String {
    let tests = if count == 1 { "test is" } else { "tests are" };
    format!(
        "{count} {tests} off by default. `--list --ignored` names them, and \
         `--include-ignored FILTER` runs them.\n"
    )
}

/// libtest-mimic panics if it cannot write. A write of our own then meets the same error.
fn run_trials(arguments: &Arguments, trials: Vec<Trial>) -> Result<Conclusion> {
    if let Some(path) = &arguments.logfile {
        File::create(path).with_context(|| format!("{CANNOT_WRITE} to {path}"))?;
    }
    let check_output = || terminal::print("\n");
    let report_panic = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if check_output().is_ok() {
            report_panic(panic);
        }
    }));
    let run = AssertUnwindSafe(|| libtest_mimic::run(arguments, trials));
    panic::catch_unwind(run).map_err(|_| match check_output() {
        // A list has done its job when `| head` stops listening.
        Err(error) if arguments.list => error.into(),
        Err(error) => anyhow!("{error}"),
        Ok(()) => anyhow!(CANNOT_WRITE),
    })
}
