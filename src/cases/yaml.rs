//! Reads case files, with errors that name the file, the line and any close known name.

use crate::support::names::is_plain_name;
use crate::support::place::Place;
use crate::support::text::{self, suggestion};
use crate::support::yaml::check_limits;
use crate::support::yaml_line::{PathStep, line_of};
use anyhow::{Context, Error, Result, ensure};
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// One kind of case file.
pub trait Case: DeserializeOwned {
    /// Its folder in `cases`.
    const FOLDER: &str;
    /// What messages call it.
    const NOUN: &str;

    /// Takes its name and file, and checks what the types cannot.
    fn validate(&mut self, name: &str, file: CaseFile) -> Result<()>;
}

/// Every case of one kind, by name. A folder that does not exist holds none.
pub fn read_folder<T: Case>(root: &Path) -> Result<BTreeMap<String, T>> {
    let folder = root.join("cases").join(T::FOLDER);
    let mut paths = Vec::new();
    if folder.symlink_metadata().is_ok() {
        let entries = folder
            .read_dir()
            .and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let entries = entries.with_context(|| format!("cannot read {}", folder.display()))?;
        paths.extend(entries.iter().map(|entry| entry.path()));
    }
    paths.sort();

    let mut cases = BTreeMap::new();
    for path in paths {
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let Some(name) = case_name(&file_name) else {
            continue;
        };
        let shown_path = format!("cases/{}/{file_name}", T::FOLDER);
        ensure!(
            is_plain_name(name),
            "{shown_path}: a name may hold only letters, digits, `_`, `-` and `.`"
        );
        ensure!(
            !cases.contains_key(name),
            "{shown_path}: another file has the name `{name}`"
        );
        let file = CaseFile::read(&path, shown_path)?;
        let mut case: T = file.parse()?;
        case.validate(name, file)?;
        cases.insert(name.to_string(), case);
    }
    Ok(cases)
}

/// Checks a case before its file is written.
pub fn check_text<T: Case>(name: &str, text: &str) -> Result<T> {
    let file = CaseFile {
        path: format!("cases/{}/{name}.yaml", T::FOLDER),
        text: text.into(),
    };
    let mut case: T = file.parse()?;
    case.validate(name, file)?;
    Ok(case)
}

/// The stem of a YAML file that is not hidden.
fn case_name(file_name: &str) -> Option<&str> {
    let (stem, extension) = file_name.rsplit_once('.')?;
    let is_yaml = ["yaml", "yml"].contains(&extension.to_lowercase().as_str());
    (is_yaml && !file_name.starts_with('.')).then_some(stem)
}

/// A case file's text, kept to place later errors in it.
#[derive(Clone, Debug, Default)]
pub struct CaseFile {
    /// Relative to the project's root.
    pub path: String,
    text: Arc<str>,
}

impl CaseFile {
    fn read(path: &Path, shown_path: String) -> Result<Self> {
        let metadata = path
            .metadata()
            .with_context(|| format!("cannot read {shown_path}"))?;
        ensure!(
            metadata.len() <= MAX_FILE_BYTES,
            "{shown_path}: a case file may be at most 1 MiB"
        );
        let text = text::read(path)?;
        check_limits(&shown_path, &text)?;
        Ok(Self {
            path: shown_path,
            text: text.into(),
        })
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_yaml::from_str(&self.text).map_err(|error| {
            let line = error
                .location()
                .map_or(1, |location| location.line() as u64);
            let message = error.to_string();
            let cause = message
                .rsplit_once(" at line ")
                .map_or(message.as_str(), |(cause, _)| cause);
            Place::new(&self.path, line).error(format!("{cause}{}", hint_for(cause)))
        })
    }

    /// `keys` lead from the top of the file, with dots between them.
    pub fn at(&self, keys: &str) -> Spot {
        let step = |key: &str| PathStep::Name(key.into());
        Spot {
            file: self.clone(),
            path: keys.split('.').map(step).collect(),
        }
    }

    pub fn error_at(&self, keys: &str, cause: impl Display) -> Error {
        self.at(keys).error(cause)
    }

    pub fn require(&self, condition: bool, keys: &str, cause: impl Display) -> Result<()> {
        self.at(keys).require(condition, cause)
    }
}

/// A key or an item of a case file. Its line is looked up only for a message.
#[derive(Clone, Debug)]
pub struct Spot {
    file: CaseFile,
    path: Vec<PathStep>,
}

impl Spot {
    /// The key or the item of this name inside it.
    pub fn named(&self, name: &str) -> Self {
        self.then(PathStep::Name(name.into()))
    }

    pub fn item(&self, index: usize) -> Self {
        self.then(PathStep::Index(index))
    }

    fn then(&self, step: PathStep) -> Self {
        let mut inner = self.clone();
        inner.path.push(step);
        inner
    }

    pub fn place(&self) -> Place {
        Place::new(&self.file.path, line_of(&self.file.text, &self.path))
    }

    pub fn error(&self, cause: impl Display) -> Error {
        self.place().error(cause)
    }

    pub fn require(&self, condition: bool, cause: impl Display) -> Result<()> {
        if condition {
            Ok(())
        } else {
            Err(self.error(cause))
        }
    }

    /// For a name that stands here, or inside. `noun` says what kind of name it is.
    pub fn require_known<'a>(
        &self,
        noun: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Result<()> {
        let known: Vec<_> = known.into_iter().collect();
        if known.contains(&name) {
            return Ok(());
        }
        Err(self.unknown(noun, name, known))
    }

    pub fn unknown<'a>(
        &self,
        noun: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Error {
        let hint = suggestion(name, known);
        self.named(name)
            .error(format!("unknown {noun} `{name}`{hint}"))
    }
}

/// serde gives the names only in its message: "unknown field `sede`, expected one of `seed`, …".
fn hint_for(message: &str) -> String {
    let Some((_, names)) = message.split_once("unknown ") else {
        return String::new();
    };
    let mut quoted = names.split('`').skip(1).step_by(2);
    let unknown = quoted.next().unwrap_or_default();
    suggestion(unknown, quoted)
}
