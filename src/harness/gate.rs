//! Holds a result against its stored snapshot, through insta.

use crate::cases::Gate;
use crate::review::diff::Comparison;
use crate::snapshot::Snapshot;
use crate::snapshot::store::{self, TestName};
use anyhow::Result;
use std::io::Write;
use std::path::{Path, PathBuf};

const MAX_DIFF_LINES: usize = 120;

pub struct Stored {
    pub root: PathBuf,
    pub name: TestName,
    pub suite_file: String,
    pub gate: Gate,
    /// The model's tests in this suite, which share a 5% chance of a false alarm.
    pub siblings: usize,
    /// The command that accepts the new snapshot.
    pub accept_command: String,
}

/// Sets insta up for a harness. Call it before any thread starts.
pub fn configure(accept: bool) {
    // SAFETY: the process has one thread. insta takes these settings from the environment alone.
    unsafe {
        std::env::set_var("INSTA_OUTPUT", "none");
        if accept {
            std::env::set_var("INSTA_UPDATE", "always");
        }
    }
    // insta fails by panicking, and the test's own message says more.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic
            .payload_as_str()
            .is_some_and(|text| text.starts_with("snapshot assertion"))
        {
            report(panic);
        }
    }));
}

pub fn path(root: &Path, name: &TestName) -> PathBuf {
    root.join("snapshots").join(name.path())
}

/// Keeps `cargo insta test --unreferenced=delete` from deleting the snapshots of tests not run.
pub fn declare(paths: impl Iterator<Item = PathBuf>) -> Result<()> {
    if let Some(list) = std::env::var_os("INSTA_SNAPSHOT_REFERENCES_FILE") {
        let lines: String = paths.map(|path| format!("{}\n", path.display())).collect();
        std::fs::File::options()
            .append(true)
            .create(true)
            .open(list)?
            .write_all(lines.as_bytes())?;
    }
    Ok(())
}

impl Stored {
    /// What is wrong, if anything.
    pub fn check(&self, new: &Snapshot) -> Result<Option<String>> {
        let path = path(&self.root, &self.name);
        let is_accepting = std::env::var("INSTA_UPDATE")
            .is_ok_and(|mode| ["always", "1", "force"].contains(&&*mode));
        let mut reason = "the result differs from its snapshot".to_string();
        if self.gate == Gate::Significant && path.exists() && !is_accepting {
            match self.tolerate(&store::read(&path)?, new) {
                Some(objection) => reason = objection,
                None => return Ok(None),
            }
        }
        let (old, new) = (
            path.exists()
                .then(|| crate::support::text::read(&path))
                .transpose()?,
            new.to_string(),
        );
        if self.insta_accepts(&path, &new)? {
            // insta leaves an earlier pending snapshot behind, which a later review would accept.
            let pending = path.with_added_extension("new");
            if is_accepting && pending.exists() {
                std::fs::remove_file(pending)?;
            }
            return Ok(None);
        }
        let (shown, command) = (
            Path::new("snapshots").join(self.name.path()),
            &self.accept_command,
        );
        let Some(old) = old else {
            return Ok(Some(format!(
                "there is no snapshot {}\nTo write it: {command}",
                shown.display()
            )));
        };
        let old = old.replace("\r\n", "\n");
        let old = old.splitn(3, "---\n").last().unwrap_or_default();
        let diff = similar::TextDiff::from_lines(old, &new)
            .unified_diff()
            .context_radius(1)
            .to_string();
        let mut lines: Vec<_> = diff
            .lines()
            .take(MAX_DIFF_LINES)
            .map(String::from)
            .collect();
        lines.extend(
            diff.lines()
                .count()
                .checked_sub(MAX_DIFF_LINES + 1)
                .map(|more| format!("… and {} more lines", more + 1)),
        );
        Ok(Some(format!(
            "{reason}: {}\n{}\nTo accept it: {command}",
            shown.display(),
            lines.join("\n")
        )))
    }

    /// Why a result that need not be equal still cannot pass.
    fn tolerate(&self, old: &Snapshot, new: &Snapshot) -> Option<String> {
        if (&old.questions, &old.data) != (&new.questions, &new.data) {
            return Some("the questions differ from the snapshot's".into());
        }
        let comparison = Comparison::new(old, new)?;
        let [errs_more, answers_less] = comparison.worse().map(|p| p * 2.0 * self.siblings as f64);
        if answers_less < 0.05 {
            return Some(format!(
                "the model answers significantly less often than in its snapshot (p = {answers_less:.1e})"
            ));
        }
        (errs_more < 0.05).then(|| {
            format!(
                "the errors are significantly larger than in the snapshot (p = {errs_more:.1e})"
            )
        })
    }

    fn insta_accepts(&self, path: &Path, text: &str) -> Result<bool> {
        let mut settings = insta::Settings::new();
        settings.set_snapshot_path(path.parent().unwrap_or(path));
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        // The function behind `assert_snapshot!`. The macro would look for a Cargo workspace, and
        // write the path of this source file on this machine into every snapshot.
        let source = self.root.join(&self.suite_file);
        let assert = || {
            let value = (self.name.prompt.as_str(), text).into();
            let asserted = insta::_macro_support::assert_snapshot(
                value,
                &self.root,
                "",
                "",
                &source.to_string_lossy(),
                1,
                "",
            );
            asserted.map_err(|error| anyhow::anyhow!("{}: {error}", path.display()))
        };
        match std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| settings.bind(assert))) {
            Ok(asserted) => asserted.map(|()| true),
            Err(_) => Ok(false),
        }
    }
}
