//! The tests whose latest run gave no result. Without this record, their snapshots would pass for
//! that run's results.

use super::TestName;
use crate::support::digest;
use std::fs;
use std::path::{Path, PathBuf};

const FOLDER: &str = ".molrecall";
const IGNORE_FILE: &str = ".gitignore";

/// One file for each test, since several processes may run at once. A project that cannot be
/// written to can still be tested, so no failure here is an error.
pub struct Unfinished {
    folder: PathBuf,
}

impl Unfinished {
    pub fn of_project(root: &Path) -> Self {
        Self {
            folder: root.join(FOLDER),
        }
    }

    /// Call this before the test begins, so that a kill is covered too.
    pub fn add(&self, name: &TestName) {
        let ignore_file = self.folder.join(IGNORE_FILE);
        if !ignore_file.exists() {
            _ = fs::create_dir_all(&self.folder);
            _ = fs::write(ignore_file, "*\n");
        }
        _ = fs::write(self.path_of(name), name.path());
    }

    pub fn remove(&self, name: &TestName) {
        _ = fs::remove_file(self.path_of(name));
    }

    /// Sorted.
    pub fn names(&self) -> Vec<TestName> {
        let name_in =
            |file: fs::DirEntry| TestName::from_path(&fs::read_to_string(file.path()).ok()?);
        let files = self.folder.read_dir().into_iter().flatten().flatten();
        let mut names: Vec<_> = files.filter_map(name_in).collect();
        names.sort();
        names
    }

    fn path_of(&self, name: &TestName) -> PathBuf {
        self.folder.join(digest::short(&digest::of(&name.path())))
    }
}
