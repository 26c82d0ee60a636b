//! The rows of a data file that are not used, and why.

use crate::support::place::Place;
use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Filtered,
    ExtraCells,
    NotMeasured,
    Bound,
    UnreadableValue,
    NoStructure,
    InvalidSmiles,
    BlankCell,
    Conflicting,
    Repeated,
}

impl Reason {
    /// Its name in snapshots.
    pub fn key(self) -> &'static str {
        match self {
            Self::Filtered => "filtered",
            Self::ExtraCells => "extra_cells",
            Self::NotMeasured => "not_measured",
            Self::Bound => "bound",
            Self::UnreadableValue => "unreadable_value",
            Self::NoStructure => "no_structure",
            Self::InvalidSmiles => "invalid_smiles",
            Self::BlankCell => "blank_cell",
            Self::Conflicting => "conflicting",
            Self::Repeated => "repeated",
        }
    }

    /// Many such rows suggest that a column is the wrong one.
    pub fn is_fault(self) -> bool {
        matches!(
            self,
            Self::ExtraCells | Self::UnreadableValue | Self::InvalidSmiles
        )
    }

    pub fn because(self, detail: impl Into<String>) -> Exclusion {
        Exclusion {
            reason: self,
            detail: detail.into(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Exclusion {
    pub reason: Reason,
    pub detail: String,
}

pub struct LeftOut {
    pub line: u64,
    pub exclusion: Exclusion,
}

impl LeftOut {
    /// `data.csv:7: bound: the value is ">300"`
    pub fn describe(&self, path: &str) -> String {
        let Exclusion { reason, detail } = &self.exclusion;
        format!(
            "{}: {}: {detail}",
            Place::new(path, self.line),
            reason.key()
        )
    }
}

#[derive(Clone, Debug, Default)]
pub struct Counts(pub BTreeMap<Reason, usize>);

impl Counts {
    pub fn of<'a>(rows: impl IntoIterator<Item = &'a LeftOut>) -> Self {
        let mut counts = BTreeMap::new();
        for row in rows {
            *counts.entry(row.exclusion.reason).or_default() += 1;
        }
        Self(counts)
    }

    pub fn total(&self) -> usize {
        self.0.values().sum()
    }
}

/// `bound 2, repeated 5`
impl fmt::Display for Counts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let counts = self
            .0
            .iter()
            .map(|(reason, count)| format!("{} {count}", reason.key()));
        out.write_str(&Vec::from_iter(counts).join(", "))
    }
}
