//! Snapshots that no test makes any more.
//!
//! A suite that still runs on a model can lose tests unnoticed, as when a renamed prompt loses its
//! role and with it the verdicts. So each such snapshot is a failing test. The snapshots of a model
//! or a suite that has been taken out may be kept on purpose, and get only a note.

use super::TestArguments;
use super::catalogue::Catalogue;
use super::libtest::RunnableTest;
use super::outcome::TestOutcome;
use super::update_mode::UpdateMode;
use crate::snapshot::TestName;
use crate::snapshot::store::{self, Stage, Store};
use crate::support::terminal;
use crate::support::text::counted;
use anyhow::Result;
use std::cell::LazyCell;
use std::collections::HashSet;

pub struct Orphan {
    name: TestName,
    /// Its model still has other tests in its suite.
    has_siblings: bool,
    /// Whether those run without `--include-ignored`.
    is_default: bool,
}

pub fn find(catalogue: &Catalogue, store: &Store) -> Result<Vec<Orphan>> {
    let in_use = LazyCell::new(|| {
        let tests = catalogue.tests.iter();
        HashSet::<_>::from_iter(tests.filter_map(|test| store.real_path(&test.name)))
    });
    // A link can give the snapshot of a test a second name.
    let is_in_use = |name: &TestName| {
        store
            .real_path(name)
            .is_some_and(|path| in_use.contains(&path))
    };
    let mut orphans = Vec::new();
    for name in store.names(Stage::Accepted)? {
        if !catalogue.contains(&name) && !is_in_use(&name) {
            let sibling_is_default = catalogue
                .siblings_of(&name)
                .next()
                .map(|test| test.is_default());
            orphans.push(Orphan {
                name,
                has_siblings: sibling_is_default.is_some(),
                is_default: sibling_is_default.unwrap_or(true),
            });
        }
    }
    Ok(orphans)
}

/// Prints the notes, and returns the failing tests.
pub fn report(
    orphans: Vec<Orphan>,
    arguments: &TestArguments,
    mode: UpdateMode,
) -> Vec<RunnableTest> {
    let mut tests = Vec::new();
    let mut noted = Vec::new();
    for Orphan {
        name,
        has_siblings,
        is_default,
    } in orphans
    {
        if has_siblings {
            let outcome = if mode.passes_any_snapshot {
                TestOutcome::Passed
            } else {
                TestOutcome::Failed(vec![complaint(&name, is_default).into()])
            };
            tests.push(RunnableTest {
                name,
                is_default,
                run: Box::new(|| outcome),
            });
        } else if arguments.runs(&name, is_default) {
            noted.push(name);
        }
    }
    for of_suite in noted.chunk_by(|a, b| a.has_same_model_and_suite(b)) {
        let TestName { model, suite, .. } = &of_suite[0];
        terminal::note(&format!(
            "no test makes the {} in {}/{model}/{suite} any more; `molrecall run \
             --prune` deletes such files",
            counted(of_suite.len(), "snapshot"),
            store::FOLDER
        ));
    }
    tests
}

fn complaint(name: &TestName, is_default: bool) -> String {
    let flag = if is_default { "" } else { " --include-ignored" };
    format!(
        "no test makes {}/{} any more.\n\
         If you renamed a prompt, give it its `role`, which probes and analyses follow.\n\
         If the test is meant to go, delete the file, or use `molrecall run --prune{flag}`",
        store::FOLDER,
        name.path()
    )
}

/// Returns how many of the orphans the arguments select.
pub fn prune(orphans: &[Orphan], store: &Store, arguments: &TestArguments) -> Result<usize> {
    let selected = orphans
        .iter()
        .filter(|orphan| arguments.runs(&orphan.name, orphan.is_default));
    // What a link leads to may belong to another project.
    let (linked, own): (Vec<&Orphan>, Vec<_>) =
        selected.partition(|orphan| store.is_behind_link(&orphan.name));
    for Orphan { name, .. } in &own {
        // A file that does not read as a snapshot is not one that we wrote.
        store.read(name, Stage::Accepted)?;
        store.remove(name, Stage::Accepted)?;
        store.remove(name, Stage::Pending)?;
    }
    let mut note = format!(
        "deleted {} that no test makes",
        counted(own.len(), "snapshot")
    );
    if !linked.is_empty() {
        note += &format!(", and left {} behind links", linked.len());
    }
    terminal::note(&note);
    Ok(own.len() + linked.len())
}
