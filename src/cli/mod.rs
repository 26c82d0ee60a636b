//! The `molrecall` command.

mod complete;
mod diff;
mod init;

use crate::cases::Project;
use crate::data::pubchem;
use crate::harness::{self, Caller};
use crate::review::export;
use crate::review::report;
use crate::snapshot::store;
use crate::tune;
use anyhow::Result;
use clap::{Parser, Subcommand};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Tells whether a language model knows chemistry or recites it.
///
/// Commands work on the current folder's cases/ and snapshots/. The exit status is 0 for a pass,
/// 1 for a failed test or a regression, and 2 for anything that stopped the work.
#[derive(Parser)]
#[command(name = "molrecall", version)]
enum Command {
    /// Make a working project with the bundled cases
    Init {
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
    #[command(about = "Run the tests, as `cargo test` does", long_about = None, help_template = "{about}\n\n{usage-heading} {usage}\n\n{all-args}")]
    Run {
        /// Write the snapshots. Thresholds are still checked
        #[arg(long)]
        accept: bool,
        #[command(flatten)]
        tests: libtest_mimic::Arguments,
    },
    /// Compare two snapshot folders, git revisions or models, as Markdown
    Diff {
        old: String,
        /// By default, the snapshots folder
        new: Option<String>,
    },
    /// Write the snapshots as one HTML file
    Report {
        /// The file to write, or - for standard output
        #[arg(long, short, default_value = "report.html")]
        out: PathBuf,
    },
    /// Print every query of the snapshots as CSV
    Export {
        /// One row a test, with its metrics
        #[arg(long)]
        metrics: bool,
    },
    /// Complete JSON Lines of `prompt`, `max_new_tokens` and `stop` from standard input
    Complete {
        #[arg(long)]
        model: String,
    },
    /// Work with data sets
    #[command(subcommand)]
    Data(Data),
    /// Fine-tune a local model on a property's example pool
    Tune(tune::Arguments),
}

#[derive(Subcommand)]
enum Data {
    /// Build cases/data/pubchem from PubChem
    Build(pubchem::Arguments),
}

pub fn main() -> ExitCode {
    exit_code(run(Command::parse()))
}

pub(crate) fn exit_code(result: Result<ExitCode>) -> ExitCode {
    result.unwrap_or_else(|error| {
        // A reader such as `head` may stop listening, which is no fault.
        let csv_cause = error
            .downcast_ref()
            .and_then(|error: &csv::Error| match error.kind() {
                csv::ErrorKind::Io(cause) => Some(cause),
                _ => None,
            });
        let cause = csv_cause.or(error
            .chain()
            .next()
            .and_then(|outermost| outermost.downcast_ref()));
        if cause
            .is_some_and(|cause: &std::io::Error| cause.kind() == std::io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

fn run(command: Command) -> Result<ExitCode> {
    let here = Path::new(".");
    match command {
        Command::Run { accept, tests } => {
            return harness::run(here, &tests, Caller::Command { accept });
        }
        Command::Diff { old, new } => return diff::run(&old, new.as_deref()),
        Command::Init { dir } => init::run(&dir)?,
        Command::Report { out } => report::write(&store::current()?, &out)?,
        Command::Export { metrics: true } => {
            export::metrics(&store::current()?, std::io::stdout().lock())?
        }
        Command::Export { metrics: false } => {
            export::queries(&store::current()?, std::io::stdout().lock())?
        }
        Command::Complete { model } => complete::run(&Project::load(here)?, &model)?,
        Command::Data(Data::Build(arguments)) => pubchem::build(&Project::load(here)?, &arguments)?,
        Command::Tune(arguments) => tune::run(&Project::load(here)?, &arguments)?,
    }
    Ok(ExitCode::SUCCESS)
}
