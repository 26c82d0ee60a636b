//! libtest's command line, and which tests it asks for.

use super::catalogue::{Catalogue, Test};
use crate::snapshot::TestName;
use anstream::ColorChoice;
use anyhow::{Error, anyhow};
use libtest_mimic::{ColorSetting, FormatSetting};

/// What started the tests.
#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    /// Cargo gives one filter to every test program, so matching nothing here is no error.
    Cargo,
    Command(RunOptions),
}

/// What `molrecall run` takes, beyond libtest's own options.
#[derive(clap::Args, Clone, Copy, PartialEq)]
pub struct RunOptions {
    /// Write the snapshots. Thresholds are still checked
    #[arg(long)]
    pub accept: bool,
    /// Delete the snapshots that no test makes any more
    #[arg(long)]
    pub prune: bool,
    /// Send nothing, and print the requests, tokens and cost of each model
    #[arg(long, conflicts_with_all = ["accept", "prune", "reuse"])]
    pub dry_run: bool,
    /// Stop before the endpoints cost more than this, by the `price` in their files
    #[arg(long, value_name = "AMOUNT", value_parser = amount)]
    pub budget: Option<f64>,
    /// Send nothing, and score each endpoint's last answers again
    #[arg(long, conflicts_with = "budget")]
    pub reuse: bool,
}

fn amount(text: &str) -> Result<f64, &'static str> {
    let number = text
        .parse()
        .ok()
        .filter(|number: &f64| *number >= 0.0 && number.is_finite());
    number.ok_or("give a number, such as 2.50")
}

/// Runs the tests of the cases folder.
// libtest-mimic lacks two things that libtest takes.
#[derive(clap::Parser, Default)]
pub struct TestArguments {
    #[command(flatten)]
    pub libtest: libtest_mimic::Arguments,
    /// More filters. A test runs if it matches any
    #[arg(value_name = "FILTER")]
    more_filters: Vec<String>,
    /// The same as --nocapture
    #[arg(long)]
    no_capture: bool,
}

impl TestArguments {
    pub fn selecting(filters: &[String], exact: bool, include_ignored: bool) -> Self {
        Self {
            libtest: libtest_mimic::Arguments {
                exact,
                include_ignored,
                ..Default::default()
            },
            more_filters: filters.to_vec(),
            ..Self::default()
        }
    }

    /// Whether it passes the filters. It may still be ignored.
    pub fn matches(&self, name: &TestName, is_default: bool) -> bool {
        let libtest = &self.libtest;
        let name = name.to_string();
        let is_match = |filter: &String| {
            if libtest.exact {
                name == *filter
            } else {
                name.contains(filter)
            }
        };
        let mut filters = libtest.filter.iter().chain(&self.more_filters).peekable();
        let is_wanted = filters.peek().is_none() || filters.any(is_match);
        let is_skipped = libtest.skip.iter().any(is_match) || (libtest.ignored && is_default);
        is_wanted && !is_skipped
    }

    pub fn is_ignored(&self, is_default: bool) -> bool {
        !(is_default || self.libtest.ignored || self.libtest.include_ignored)
    }

    pub fn runs(&self, name: &TestName, is_default: bool) -> bool {
        let runs_tests = !self.libtest.list && !self.libtest.bench;
        runs_tests && self.matches(name, is_default) && !self.is_ignored(is_default)
    }

    /// The tests that run.
    pub fn select<'c, 'a>(&self, catalogue: &'c Catalogue<'a>) -> Vec<&'c Test<'a>> {
        let runs = |test: &&Test| self.runs(&test.name, test.is_default());
        catalogue.tests.iter().filter(runs).collect()
    }

    /// Whether a person reads the output, and not a program.
    pub fn is_for_people(&self) -> bool {
        let is_json = self.libtest.format == Some(FormatSetting::Json);
        !is_json && !self.libtest.list && std::env::var_os("NEXTEST").is_none()
    }

    pub fn colours(&self) -> ColorChoice {
        match self.libtest.color.unwrap_or_default() {
            ColorSetting::Auto => ColorChoice::Auto,
            ColorSetting::Always => ColorChoice::Always,
            ColorSetting::Never => ColorChoice::Never,
        }
    }

    /// The error for a selection that runs no test.
    pub fn nothing_to_run(&self, catalogue: &Catalogue) -> Error {
        let matches = |test: &&Test| self.matches(&test.name, test.is_default());
        match catalogue.tests.iter().filter(matches).count() {
            0 => anyhow!("no test matches; `molrecall run --list` shows them all"),
            ignored => {
                anyhow!("all {ignored} matching tests are ignored; `--include-ignored` runs them")
            }
        }
    }
}
