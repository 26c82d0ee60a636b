//! The environment through which users and `cargo insta` say what to do with a changed snapshot.

use super::catalogue::Catalogue;
use crate::snapshot::store::{Stage, Store};
use anyhow::{Context, Result, bail};
use std::env;
use std::fs::File;
use std::io::Write;

#[derive(Clone, Copy)]
pub struct UpdateMode {
    pub update: Update,
    /// `cargo insta test` sets this. It judges the snapshots itself, once the tests have passed.
    pub passes_any_snapshot: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Update {
    Accept,
    /// Accept a result that has no snapshot yet, and leave the others for review.
    AcceptUnseen,
    /// Unlike insta, we do this in CI too, where `molrecall diff` needs the results most.
    LeaveForReview,
    WriteNothing,
}

impl UpdateMode {
    pub fn from_env() -> Result<Self> {
        let update = match env::var("INSTA_UPDATE").unwrap_or_default().as_str() {
            "always" | "force" | "1" => Update::Accept,
            "unseen" => Update::AcceptUnseen,
            "new" | "auto" | "" => Update::LeaveForReview,
            "no" => Update::WriteNothing,
            other => bail!("INSTA_UPDATE is {other:?}, but must be always, unseen, new or no"),
        };
        Ok(Self {
            update,
            passes_any_snapshot: env::var("INSTA_FORCE_PASS").is_ok_and(|value| value == "1"),
        })
    }
}

/// Keeps `cargo insta test --unreferenced=delete` from deleting the snapshots of tests not run.
pub fn declare_snapshots(catalogue: &Catalogue, store: &Store) -> Result<()> {
    let Some(list) = env::var_os("INSTA_SNAPSHOT_REFERENCES_FILE") else {
        return Ok(());
    };
    let paths = catalogue
        .tests
        .iter()
        .map(|test| store.path(&test.name, Stage::Accepted));
    let lines: String = paths.map(|path| format!("{}\n", path.display())).collect();
    let file = File::options().append(true).create(true).open(&list);
    file.and_then(|mut file| file.write_all(lines.as_bytes()))
        .with_context(|| format!("cannot write {}", list.display()))
}
