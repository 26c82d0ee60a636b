//! `molrecall init`: a working project with the bundled cases.

use crate::cases;
use crate::support::{atomic, terminal};
use anyhow::{Result, ensure};
use include_dir::{Dir, File, include_dir};
use std::collections::BTreeMap;
use std::path::Path;

/// Named one by one, so that data built from PubChem is never bundled.
static BUNDLED: [(&str, Dir); 6] = [
    (
        "cases/properties",
        include_dir!("$CARGO_MANIFEST_DIR/cases/properties"),
    ),
    (
        "cases/prompts",
        include_dir!("$CARGO_MANIFEST_DIR/cases/prompts"),
    ),
    (
        "cases/models",
        include_dir!("$CARGO_MANIFEST_DIR/cases/models"),
    ),
    (
        "cases/suites",
        include_dir!("$CARGO_MANIFEST_DIR/cases/suites"),
    ),
    (
        "cases/data/open",
        include_dir!("$CARGO_MANIFEST_DIR/cases/data/open"),
    ),
    (
        "snapshots/smollm2-135m/quick",
        include_dir!("$CARGO_MANIFEST_DIR/snapshots/smollm2-135m/quick"),
    ),
];

pub fn run(root: &Path) -> Result<()> {
    let mut contents_by_path = BTreeMap::new();
    for (folder, bundled) in &BUNDLED {
        for file in files_in(bundled) {
            contents_by_path.insert(
                root.join(folder).join(file.path()),
                file.contents().to_vec(),
            );
        }
    }
    for (kind, schema) in cases::schemas() {
        contents_by_path.insert(
            root.join(format!("cases/schemas/{kind}.json")),
            schema.into_bytes(),
        );
    }

    for (path, contents) in &contents_by_path {
        ensure!(
            !path.exists() || std::fs::read(path).is_ok_and(|existing| existing == *contents),
            "{} exists with other contents, so nothing was written; give `init` an empty folder",
            path.display()
        );
    }
    for (path, contents) in &contents_by_path {
        atomic::write(path, contents)?;
    }
    terminal::note(&format!(
        "Wrote cases/ and snapshots/ in {}\nThere, `molrecall run` runs the quick suite.",
        std::path::absolute(root)?.display()
    ));
    Ok(())
}

/// Leaves out any results that were waiting for review when molrecall was built.
fn files_in<'a>(folder: &'a Dir<'a>) -> Vec<&'a File<'a>> {
    let is_pending = |file: &File| {
        file.path()
            .extension()
            .is_some_and(|extension| extension == "new")
    };
    let own = folder.files().filter(|file| !is_pending(file));
    own.chain(folder.dirs().flat_map(files_in)).collect()
}
