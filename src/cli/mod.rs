//! The `molrecall` command.

mod audit;
mod bundled;
mod complete;
mod diff;
mod init;
mod init_endpoint;
mod prompts;
mod results;
mod show_query;

use crate::cases::Project;
use crate::data::{check, pubchem};
use crate::harness::{self, Caller, RunOptions, TestArguments};
use crate::support::exit::{self, Status};
use anyhow::Result;
use clap::{Parser, Subcommand};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Without this, the help of `run` would be libtest-mimic's own.
const RUN_HELP: &str = "{about}\n\n{usage-heading} {usage}\n\n{all-args}";

/// Tells whether a language model knows chemistry or recites it.
///
/// Commands work on the current folder's cases/ and snapshots/. The exit status is 0 for a pass,
/// 1 for a failed test or a failed diff, and 2 for anything that stopped the work.
#[derive(Parser)]
#[command(name = "molrecall", version)]
enum Command {
    /// Rank the models of a table of predictions, and give each a verdict
    Audit(Box<crate::audit::Arguments>),
    /// Make a working project with the bundled cases
    Init(init::Arguments),
    #[command(about = "Run the tests, as `cargo test` does", long_about = None)]
    #[command(help_template = RUN_HELP)]
    Run {
        #[command(flatten)]
        options: RunOptions,
        #[command(flatten)]
        tests: TestArguments,
    },
    /// Print the verdicts and the main numbers of the latest results
    Show {
        /// Only the tests whose names contain one of these
        filters: Vec<String>,
        /// Print one query's prompt and reply. Give its position, SMILES or name, or `all`
        #[arg(long)]
        query: Option<String>,
    },
    /// Compare two snapshot folders, git revisions or models, as Markdown
    Diff {
        old: String,
        /// By default, the latest results in the snapshots folder
        new: Option<String>,
    },
    /// Write the snapshots as one HTML file
    Report {
        /// Only the tests whose names contain one of these
        filters: Vec<String>,
        /// The file to write, or - for standard output. A name that ends in .svg gets the ranking's figure
        #[arg(long, short, default_value = "report.html")]
        out: PathBuf,
    },
    /// Print every query of the snapshots as CSV
    Export {
        /// One row a test, with its metrics
        #[arg(long)]
        metrics: bool,
    },
    /// Print the requests of tests as JSON Lines, and run nothing
    Prompts(prompts::Arguments),
    /// Complete JSON Lines of `prompt`, `max_new_tokens` and `stop` from standard input
    Complete {
        #[arg(long)]
        model: String,
    },
    /// Work with data sets
    #[command(subcommand)]
    Data(DataCommand),
    /// Fine-tune a local model on a property's example pool
    #[cfg(feature = "local")]
    Tune(crate::tune::Arguments),
    /// Not in this build, which lacks the `local` feature
    #[cfg(not(feature = "local"))]
    Tune {
        #[arg(allow_hyphen_values = true, hide = true)]
        arguments: Vec<String>,
    },
}

#[derive(Subcommand)]
enum DataCommand {
    /// Build cases/data/pubchem from PubChem
    Build(pubchem::Arguments),
    /// Show what is kept of each data file, and list the rows that are left out
    Check(check::Arguments),
}

pub fn main() -> ExitCode {
    exit::report(run(Command::parse()))
}

fn run(command: Command) -> Result<Status> {
    let root = Path::new(".");
    match command {
        Command::Run { options, tests } => {
            return harness::run(root, &tests, Caller::Command(options));
        }
        Command::Diff { old, new } => return diff::run(&old, new.as_deref()),
        Command::Audit(arguments) => audit::run(&arguments)?,
        Command::Init(arguments) => init::run(&arguments)?,
        Command::Show { filters, query } => match query {
            Some(query) => show_query::print(root, &filters, &query)?,
            None => results::show(root, &filters)?,
        },
        Command::Report { filters, out } => results::write_report(root, &filters, &out)?,
        Command::Export { metrics } => results::export(root, metrics)?,
        Command::Prompts(arguments) => prompts::print(root, &arguments)?,
        Command::Complete { model } => complete::run(&Project::load(root)?, &model)?,
        Command::Data(DataCommand::Build(arguments)) => {
            pubchem::build(&Project::load(root)?, &arguments)?
        }
        Command::Data(DataCommand::Check(arguments)) => {
            check::run(&Project::load(root)?, &arguments)?
        }
        #[cfg(feature = "local")]
        Command::Tune(arguments) => crate::tune::run(&Project::load(root)?, &arguments)?,
        #[cfg(not(feature = "local"))]
        Command::Tune { .. } => {
            anyhow::bail!(
                "tuning needs the `local` feature: install molrecall again without \
                 --no-default-features"
            )
        }
    }
    Ok(Status::Passed)
}
