//! `molrecall init`: a working project with the bundled cases.

use anyhow::{Result, bail};
use include_dir::{Dir, include_dir};
use std::path::{Path, PathBuf};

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

fn files_in(folder: &Dir<'static>) -> Vec<&'static include_dir::File<'static>> {
    let own = folder.entries().iter().filter_map(|entry| entry.as_file());
    own.chain(folder.dirs().flat_map(files_in)).collect()
}

pub fn run(root: &Path) -> Result<()> {
    let mut files: Vec<(PathBuf, Vec<u8>)> = Vec::new();
    for (folder, bundled) in &BUNDLED {
        let kept = files_in(bundled)
            .into_iter()
            .filter(|file| file.path().extension().is_none_or(|end| end != "new"));
        files.extend(kept.map(|file| {
            (
                root.join(folder).join(file.path()),
                file.contents().to_vec(),
            )
        }));
    }
    for (kind, schema) in crate::cases::schemas() {
        files.push((
            root.join(format!("cases/schemas/{kind}.json")),
            schema.into_bytes(),
        ));
    }
    let differs = |(path, contents): &&(PathBuf, Vec<u8>)| {
        path.exists() && std::fs::read(path).ok().as_ref() != Some(contents)
    };
    if let Some((path, _)) = files.iter().find(differs) {
        bail!(
            "{} exists with other contents, so nothing was written; give `init` an empty folder",
            path.display()
        );
    }
    files
        .iter()
        .try_for_each(|(path, contents)| crate::support::atomic::write(path, contents))?;
    eprintln!(
        "Wrote cases/ and snapshots/ in {}\nThere, `molrecall run` runs the quick suite.",
        std::path::absolute(root)?.display()
    );
    Ok(())
}
