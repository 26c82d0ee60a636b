//! The exit status of the command, and of a test program.

use super::terminal::{self, OutputError};
use anyhow::Result;
use std::process::ExitCode;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Passed = 0,
    /// A test failed, or a diff found a regression.
    Failed = 1,
    /// An error stopped some of the work.
    Stopped = 2,
}

/// Prints the error, if there is one.
pub fn report(result: Result<Status>) -> ExitCode {
    let status = result.unwrap_or_else(|error| {
        if error
            .downcast_ref()
            .is_some_and(OutputError::is_broken_pipe)
        {
            return Status::Passed;
        }
        terminal::note(&format!("error: {error:#}"));
        Status::Stopped
    });
    ExitCode::from(status as u8)
}
