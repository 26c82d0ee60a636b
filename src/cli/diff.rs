//! `molrecall diff`: works out what its arguments name.

use crate::review::diff::Diff;
use crate::snapshot::store::{self, Snapshots, TestName};
use anyhow::{Result, bail, ensure};
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

pub fn run(old: &str, new: Option<&str>) -> Result<ExitCode> {
    let is_model = |name: &str| {
        !name.contains(['/', '\\'])
            && !name.starts_with('.')
            && Path::new("snapshots").join(name).is_dir()
    };
    let sides = match new {
        Some(new) if is_model(old) && is_model(new) => of_models(old, new)?,
        Some(new) => [resolve(old)?, resolve(new)?],
        None => [resolve(old)?, store::current()?],
    };
    ensure!(
        !sides[1].is_empty(),
        "`{}` has no snapshots",
        new.unwrap_or_default()
    );
    let diff = Diff::new(&sides[0], &sides[1]);
    write!(
        std::io::stdout(),
        "{}",
        diff.markdown(old, new.unwrap_or("snapshots"))
    )?;
    Ok(ExitCode::from(u8::from(diff.has_regression())))
}

/// Both models' snapshots, of the suites that both ran, under the new one's name, so that they pair up.
fn of_models(old: &str, new: &str) -> Result<[Snapshots; 2]> {
    let all = store::current()?;
    let ran = |model: &str, suite: &str| {
        all.keys()
            .any(|name| name.model == model && name.suite == suite)
    };
    let of = |model: &str| -> Snapshots {
        let own = all.iter().filter(|(name, _)| {
            name.model == model && ran(old, &name.suite) && ran(new, &name.suite)
        });
        own.map(|(name, snapshot)| {
            (
                TestName {
                    model: new.into(),
                    ..name.clone()
                },
                snapshot.clone(),
            )
        })
        .collect()
    };
    let sides = [of(old), of(new)];
    ensure!(
        sides[0].keys().any(|name| sides[1].contains_key(name)),
        "`{old}` and `{new}` have no test in common"
    );
    Ok(sides)
}

fn resolve(name: &str) -> Result<Snapshots> {
    let folder = Path::new(name);
    let folder = if folder.join("snapshots").is_dir() {
        &folder.join("snapshots")
    } else {
        folder
    };
    let in_folder = if folder.is_dir() {
        store::in_folder(folder)?
    } else {
        Snapshots::new()
    };
    match store::commit_of(name) {
        _ if !in_folder.is_empty() => Ok(in_folder),
        Some(commit) => store::at_commit(&commit),
        None => bail!(
            "`{name}` is not a folder of snapshots or a git revision; to compare models, name two that have snapshots"
        ),
    }
}
