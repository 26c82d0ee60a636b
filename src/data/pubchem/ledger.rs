//! The account of a build: every text ends as a row, or as a line that says why not.

use crate::chemistry::molecule;
use crate::chemistry::value::Value;
use crate::review::export::text_cell;
use crate::support::atomic;
use anyhow::Result;
use std::collections::HashMap;
use std::path::Path;

/// Where a value came from.
#[derive(Clone)]
pub struct Origin {
    pub cids: Vec<u64>,
    pub source: String,
    pub text: String,
}

pub struct Entry {
    pub origin: Origin,
    pub smiles: String,
    pub value: Value,
}

#[derive(Default)]
pub struct Ledger {
    pub left_out: Vec<(Origin, String)>,
    /// The CID that stands for each molecule, by canonical SMILES.
    molecules: HashMap<String, u64>,
}

impl Ledger {
    pub fn leave_out(&mut self, origin: Origin, reason: impl ToString) {
        self.left_out.push((origin, reason.to_string()));
    }

    /// The entry, if its SMILES is valid and its molecule is new to this build.
    pub fn admit(&mut self, entry: Entry) -> Option<Entry> {
        let reason = match molecule::check(&entry.smiles) {
            _ if entry.smiles.is_empty() => "PubChem has no SMILES for the compound".to_string(),
            Err(cause) => format!("invalid SMILES: {cause}"),
            Ok(_) => {
                let canonical = molecule::canonical(&entry.smiles);
                let Some(first) = self.molecules.get(&canonical) else {
                    self.molecules.insert(canonical, entry.origin.cids[0]);
                    return Some(entry);
                };
                format!("the same molecule as CID {first}")
            }
        };
        self.leave_out(entry.origin, reason);
        None
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let lines = self.left_out.iter().map(|(origin, reason)| {
            let cids = Vec::from_iter(origin.cids.iter().map(u64::to_string)).join(" ");
            [
                cids,
                origin.source.clone(),
                origin.text.clone(),
                reason.clone(),
            ]
        });
        write_csv(path, ["cid", "source", "text", "reason"], lines)
    }
}

pub fn write_entries(path: &Path, entries: &[Entry]) -> Result<()> {
    let lines = entries.iter().map(
        |Entry {
             origin,
             smiles,
             value,
         }| {
            [
                origin.cids[0].to_string(),
                smiles.clone(),
                value.to_string(),
                origin.source.clone(),
                origin.text.clone(),
            ]
        },
    );
    write_csv(path, ["cid", "smiles", "value", "source", "text"], lines)
}

fn write_csv<const N: usize>(
    path: &Path,
    header: [&str; N],
    lines: impl Iterator<Item = [String; N]>,
) -> Result<()> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(header)?;
    lines
        .into_iter()
        .try_for_each(|line| csv.write_record(line.map(|cell| text_cell(&cell))))?;
    atomic::write(path, &csv.into_inner()?)
}
