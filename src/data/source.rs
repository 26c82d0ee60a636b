//! Finds a property's data file.

use super::formats::ENDINGS;
use crate::cases::Property;
use anyhow::{Result, anyhow, bail};
use std::collections::BTreeSet;
use std::path::Path;

/// Which file to load, and which of its other columns.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub data_set: &'a str,
    pub property: &'a Property,
    pub query_set: Option<&'a str>,
    /// The columns that templates show. A row in which one is blank is left out.
    pub variables: &'a BTreeSet<String>,
}

impl Source<'_> {
    fn folder(&self) -> String {
        format!("cases/data/{}", self.data_set)
    }

    /// The names that its file may have, in groups of which the first that has any file counts.
    fn possible_names(&self) -> Vec<Vec<String>> {
        let name = &self.property.name;
        let stem = match (self.query_set, &self.property.file) {
            (Some(set), _) => format!("{name}@{set}"),
            (None, Some(file)) => return vec![vec![file.clone()]],
            (None, None) => name.clone(),
        };
        let names_of = |group: &[&str]| {
            group
                .iter()
                .map(|ending| format!("{stem}.{ending}"))
                .collect()
        };
        ENDINGS.into_iter().map(names_of).collect()
    }

    /// Its files that exist, in any case. It must have exactly one.
    pub(super) fn existing_paths(&self, root: &Path) -> Vec<String> {
        let folder = self.folder();
        let entries = root
            .join(&folder)
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        let present: BTreeSet<_> = entries
            .flat_map(|entry| entry.file_name().into_string())
            .collect();
        let found = |name: &String| {
            let in_other_case = || {
                present
                    .iter()
                    .find(|other| other.eq_ignore_ascii_case(name))
            };
            let name = present.get(name).or_else(in_other_case)?;
            Some(format!("{folder}/{name}"))
        };
        let groups = self.possible_names().into_iter();
        groups
            .map(|names| Vec::from_iter(names.iter().filter_map(found)))
            .find(|paths| !paths.is_empty())
            .unwrap_or_default()
    }

    pub(super) fn path(&self, root: &Path) -> Result<String> {
        match &self.existing_paths(root)[..] {
            [] => Err(self.missing_file()),
            [path] => Ok(path.clone()),
            [first, second, ..] => bail!(
                "{first} and {second} both exist; keep one, or name one with `file` in the \
                 property's case file"
            ),
        }
    }

    fn missing_file(&self) -> anyhow::Error {
        let path = format!("{}/{}", self.folder(), self.possible_names()[0][0]);
        let build = format!("`molrecall data build {}`", self.property.name);
        match (&self.property.pubchem, self.data_set) {
            (Some(_), "pubchem") => anyhow!("{path} is missing: {build} builds it"),
            (Some(_), _) => {
                anyhow!("{path} is missing: add it, or run {build} and set `data: pubchem`")
            }
            (None, _) => anyhow!(
                "{path} is missing: it needs the columns smiles and value. `file` in the \
                 property's case file can name another"
            ),
        }
    }
}
