//! Reads case files, with errors that name the file, the line and the nearest known name.

use anyhow::{Context, Error, Result, anyhow, ensure};
use regex::Regex;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::path::Path;

const MAX_BYTES: u64 = 1 << 20;

/// A case file's text, kept to place later errors in it.
#[derive(Clone, Debug, Default)]
pub struct File {
    /// Relative to the project's root.
    pub path: String,
    text: String,
}

impl File {
    /// The lines on which `word` stands, outside comments, once for each time.
    fn lines_of(&self, word: &str, followed_by: &str) -> Vec<usize> {
        let pattern = format!(r"(?:^|[^\w@.-]){}{followed_by}", regex::escape(word));
        let pattern = Regex::new(&pattern).expect("escaped");
        let code = self
            .text
            .lines()
            .map(|line| line.split('#').next().unwrap_or_default());
        code.zip(1..)
            .flat_map(|(line, number)| pattern.find_iter(line).map(move |_| number))
            .collect()
    }

    fn at(&self, line: Option<&usize>) -> String {
        format!("{}:{}", self.path, line.unwrap_or(&1))
    }

    /// `path:line` of a key's occurrence, counted from zero.
    pub fn place_of_key(&self, key: &str, occurrence: usize) -> String {
        self.at(self.lines_of(key, r#"["']?\s*:"#).get(occurrence))
    }

    pub fn error(&self, word: &str, message: impl std::fmt::Display) -> Error {
        anyhow!(
            "{}: {message}",
            self.at(self.lines_of(word, r"(?:$|[^\w@.-])").first())
        )
    }

    pub fn ensure(&self, holds: bool, word: &str, message: impl std::fmt::Display) -> Result<()> {
        if holds {
            Ok(())
        } else {
            Err(self.error(word, message))
        }
    }

    pub fn known<'a>(
        &self,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Result<()> {
        let known: Vec<_> = known.into_iter().collect();
        let message = || {
            format!(
                "unknown {what} `{name}`{}",
                suggestion(name, known.iter().copied())
            )
        };
        if known.contains(&name) {
            Ok(())
        } else {
            Err(self.error(name, message()))
        }
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_yaml::from_str(&self.text).map_err(|error| {
            let message = error.to_string();
            let hint = message.split_once("unknown ").map(|(_, rest)| {
                let mut names = rest.split('`').skip(1).step_by(2);
                suggestion(names.next().unwrap_or_default(), names)
            });
            let line = error.location().map(|place| place.line());
            let cause = message
                .rsplit_once(" at line ")
                .map_or(message.as_str(), |(cause, _)| cause);
            anyhow!(
                "{}: {cause}{}",
                self.at(line.as_ref()),
                hint.unwrap_or_default()
            )
        })
    }
}

pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let nearest = known
        .into_iter()
        .min_by_key(|known| strsim::damerau_levenshtein(name, known));
    nearest
        .map(|nearest| format!("; did you mean `{nearest}`?"))
        .unwrap_or_default()
}

pub trait Case: DeserializeOwned {
    const FOLDER: &str;

    /// Takes its name and file, and checks what the types cannot.
    fn settle(&mut self, name: &str, file: File) -> Result<()>;
}

/// Names become parts of paths and of test names.
pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_-.".contains(c))
}

pub fn read_folder<T: Case>(root: &Path) -> Result<BTreeMap<String, T>> {
    let folder = root.join("cases").join(T::FOLDER);
    let entries = folder
        .read_dir()
        .with_context(|| format!("cannot read {}", folder.display()))?;
    let mut paths: Vec<_> = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<_>>()?;
    paths.sort();
    let mut cases = BTreeMap::new();
    for path in paths {
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let Some((name, extension)) = file_name.rsplit_once('.') else {
            continue;
        };
        if name.starts_with('.') || !["yaml", "yml"].contains(&extension.to_lowercase().as_str()) {
            continue;
        }
        let shown = format!("cases/{}/{file_name}", T::FOLDER);
        ensure!(
            is_plain_name(name),
            "{shown}: a name may hold only letters, digits, `_`, `-` and `.`"
        );
        ensure!(
            path.metadata()?.len() <= MAX_BYTES,
            "{shown}: a case file may be at most 1 MiB"
        );
        let file = File {
            path: shown.clone(),
            text: crate::support::text::read(&path)?,
        };
        let mut case: T = file.parse()?;
        case.settle(name, file)?;
        ensure!(
            cases.insert(name.to_string(), case).is_none(),
            "{shown}: another file has the name `{name}`"
        );
    }
    Ok(cases)
}
