//! The cases and snapshots that are built into the program.

use crate::cases;
use crate::snapshot::{TestName, store};
use include_dir::{Dir, File, include_dir};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Contents, by their path in a project.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;

const MODELS_FOLDER: &str = "cases/models";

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
        MODELS_FOLDER,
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

pub fn project() -> Files {
    let mut files = Files::new();
    for (folder, bundled) in &BUNDLED {
        for file in files_in(bundled) {
            files.insert(
                Path::new(folder).join(file.path()),
                file.contents().to_vec(),
            );
        }
    }
    for (kind, schema) in cases::schemas() {
        files.insert(
            format!("cases/schemas/{kind}.json").into(),
            schema.into_bytes(),
        );
    }
    files
}

/// None for a test whose snapshot is not bundled.
pub fn snapshot(name: &TestName) -> Option<&'static [u8]> {
    let path = Path::new(store::FOLDER).join(name.path());
    let in_folder =
        |(folder, bundled): &'static (&str, Dir)| bundled.get_file(path.strip_prefix(folder).ok()?);
    BUNDLED.iter().find_map(in_folder).map(File::contents)
}

pub fn model_names() -> Vec<&'static str> {
    let folders = BUNDLED
        .iter()
        .filter(|(folder, _)| *folder == MODELS_FOLDER);
    let files = folders.flat_map(|(_, bundled)| bundled.files());
    files
        .filter_map(|file| file.path().file_stem()?.to_str())
        .collect()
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
