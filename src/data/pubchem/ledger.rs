//! The account of a build: every text ends as a row, or as a line that says why not.

use crate::chemistry::molecule;
use crate::chemistry::value::Value;
use crate::support::atomic;
use crate::support::spreadsheet::to_csv;
use anyhow::Result;
use std::collections::HashMap;
use std::path::Path;

/// Where a value came from.
pub struct Origin {
    pub cids: Vec<u64>,
    pub source: String,
    pub text: String,
}

/// A row of a data file. Its origin has exactly one CID.
pub struct SourcedValue {
    pub origin: Origin,
    pub smiles: String,
    pub value: Value,
}

impl SourcedValue {
    pub fn cid(&self) -> u64 {
        self.origin.cids[0]
    }
}

pub struct LeftOut {
    origin: Origin,
    reason: String,
}

#[derive(Default)]
pub struct Ledger {
    pub left_out: Vec<LeftOut>,
    cid_by_canonical_smiles: HashMap<String, u64>,
}

impl Ledger {
    pub fn leave_out(&mut self, origin: Origin, reason: impl ToString) {
        self.left_out.push(LeftOut {
            origin,
            reason: reason.to_string(),
        });
    }

    /// The entry, if its SMILES is valid and its molecule is new to this build.
    pub fn admit(&mut self, entry: SourcedValue) -> Option<SourcedValue> {
        if entry.smiles.is_empty() {
            self.leave_out(entry.origin, "PubChem has no SMILES for the compound");
            return None;
        }
        if let Err(cause) = molecule::validate(&entry.smiles) {
            self.leave_out(entry.origin, format!("invalid SMILES: {cause}"));
            return None;
        }
        let canonical = molecule::canonical_smiles(&entry.smiles);
        if let Some(first) = self.cid_by_canonical_smiles.get(&canonical) {
            self.leave_out(entry.origin, format!("the same molecule as CID {first}"));
            return None;
        }
        self.cid_by_canonical_smiles.insert(canonical, entry.cid());
        Some(entry)
    }

    pub fn write_left_out(&self, path: &Path) -> Result<()> {
        let rows = self.left_out.iter().map(|LeftOut { origin, reason }| {
            let cids: Vec<_> = origin.cids.iter().map(u64::to_string).collect();
            [
                cids.join(" "),
                origin.source.clone(),
                origin.text.clone(),
                reason.clone(),
            ]
        });
        write_csv(path, ["cid", "source", "text", "reason"], rows)
    }
}

pub fn write_entries(path: &Path, entries: &[SourcedValue]) -> Result<()> {
    let rows = entries.iter().map(|entry| {
        [
            entry.cid().to_string(),
            entry.smiles.clone(),
            entry.value.to_string(),
            entry.origin.source.clone(),
            entry.origin.text.clone(),
        ]
    });
    write_csv(path, ["cid", "smiles", "value", "source", "text"], rows)
}

fn write_csv<const N: usize>(
    path: &Path,
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Result<()> {
    let csv = to_csv(std::iter::once(header.map(String::from)).chain(rows))?;
    atomic::write(path, csv.as_bytes())
}
