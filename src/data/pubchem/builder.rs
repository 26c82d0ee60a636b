//! Chooses the rows of one property's data files.

use super::annotation::DepositedText;
use super::client::Client;
use super::ledger::{Ledger, Origin, SourcedValue};
use super::statement::StatementReader;
use crate::cases::{FIRST_100_SET, Property, PubChem, RANDOM_SET, Task};
use crate::chemistry::value::{Value, by_frequency};
use crate::support::random::Seed;
use anyhow::{Result, ensure};
use std::collections::{BTreeMap, BTreeSet};

const MAX_CLASSES: usize = 10;
const NAMED_SET_SIZE: usize = 100;
const LAST_RANDOM_CID: usize = 100_000_000;
/// A text is worth fetching its compound for if it gives a value with one of these, in g/mol.
const TRIAL_MOLAR_MASSES: [f64; 3] = [30.0, 150.0, 1000.0];

pub struct DataFile {
    pub task: Task,
    pub entries: Vec<SourcedValue>,
}

pub struct Builder<'a> {
    client: &'a Client,
    property: &'a Property,
    seed: Seed,
    pub ledger: Ledger,
}

type EntriesByCid = BTreeMap<u64, Vec<SourcedValue>>;

impl<'a> Builder<'a> {
    pub fn new(client: &'a Client, property: &'a Property, seed: Seed) -> Self {
        Self {
            client,
            property,
            seed,
            ledger: Ledger::default(),
        }
    }

    /// `pool_size` holds for a computed property. An experimental one gets all that there is.
    pub fn build(&mut self, source: &PubChem, pool_size: usize) -> Result<Vec<DataFile>> {
        let property = self.property;
        let file = |query_set: Option<&str>, entries| {
            let task = Task {
                property: property.name.clone(),
                query_set: query_set.map(String::from),
            };
            DataFile { task, entries }
        };
        let mut files = Vec::new();
        if let Some(name) = &source.property {
            // The sets come first, so that their molecules stay out of the pool.
            if source.named_sets {
                let first_cids: Vec<_> = (1..=NAMED_SET_SIZE as u64).collect();
                files.push(file(Some(FIRST_100_SET), self.computed(name, &first_cids)?));
                files.push(file(
                    Some(RANDOM_SET),
                    self.random_computed(name, "set", NAMED_SET_SIZE)?,
                ));
            }
            files.push(file(None, self.random_computed(name, "pool", pool_size)?));
        }
        if let Some(heading) = &source.heading {
            files.push(file(None, self.experimental(heading)?));
        }
        Ok(files)
    }

    fn computed(&mut self, name: &str, cids: &[u64]) -> Result<Vec<SourcedValue>> {
        let mut entries = Vec::new();
        for (cid, compound) in self.client.compounds(cids, &["SMILES", name])? {
            let origin = Origin {
                cids: vec![cid],
                source: "PubChem".into(),
                text: compound.property(name),
            };
            match origin.text.parse::<f64>() {
                Ok(number) if number.is_finite() && self.property.is_possible(number) => {
                    let entry = SourcedValue {
                        origin,
                        smiles: compound.property("SMILES"),
                        value: Value::Number(number),
                    };
                    entries.extend(self.ledger.admit(entry));
                }
                _ => self.ledger.leave_out(origin, "no value"),
            }
        }
        Ok(entries)
    }

    /// Draws CIDs beyond the first set's until enough of them have the property.
    fn random_computed(
        &mut self,
        name: &str,
        purpose: &str,
        count: usize,
    ) -> Result<Vec<SourcedValue>> {
        let mut rng = self.seed.with_text(purpose).rng();
        let mut random_cid =
            || (NAMED_SET_SIZE + 1 + rng.below(LAST_RANDOM_CID - NAMED_SET_SIZE)) as u64;
        let mut entries = Vec::new();
        let mut tried = 0;
        while entries.len() < count {
            ensure!(
                tried < count * 10 + 100,
                "only {} of {tried} random CIDs have {name}",
                entries.len()
            );
            let cids: BTreeSet<_> = (entries.len()..count).map(|_| random_cid()).collect();
            tried += cids.len();
            entries.extend(self.computed(name, &Vec::from_iter(cids))?);
        }
        entries.sort_by_key(SourcedValue::cid);
        Ok(entries)
    }

    /// One value for each compound, drawn from among its statements.
    fn experimental(&mut self, heading: &str) -> Result<Vec<SourcedValue>> {
        let mut by_cid = self.read_statements(self.client.statements(heading)?)?;
        if !self.property.is_regression() {
            self.keep_frequent_classes(&mut by_cid);
        }
        let mut entries = Vec::new();
        for (cid, mut candidates) in by_cid {
            let seed = self.seed.with_text(&self.property.name).with_number(cid);
            candidates.sort_by_cached_key(|entry| {
                seed.with_text(&entry.origin.source)
                    .with_text(&entry.origin.text)
            });
            let mut candidates = candidates.into_iter();
            if let Some(drawn) = candidates.next() {
                entries.extend(self.ledger.admit(drawn));
            }
            for other in candidates {
                self.ledger
                    .leave_out(other.origin, "another value was drawn for the compound");
            }
        }
        Ok(entries)
    }

    fn read_statements(&mut self, statements: Vec<DepositedText>) -> Result<EntriesByCid> {
        let reader = StatementReader::new(self.property)?;
        let may_give_value = |statement: &&DepositedText| {
            let gives_value = |mass| {
                reader
                    .read(&statement.name, &statement.text, Some(mass))
                    .is_ok()
            };
            statement.cids.len() == 1 && TRIAL_MOLAR_MASSES.into_iter().any(gives_value)
        };
        let cids: BTreeSet<_> = statements
            .iter()
            .filter(may_give_value)
            .map(|statement| statement.cids[0])
            .collect();
        let compounds = self
            .client
            .compounds(&Vec::from_iter(cids), &["SMILES", "MolecularWeight"])?;

        let mut by_cid = EntriesByCid::new();
        for DepositedText {
            cids,
            source,
            name,
            text,
        } in statements
        {
            let origin = Origin { cids, source, text };
            let cid = match origin.cids[..] {
                [cid] => cid,
                [] => {
                    self.ledger.leave_out(origin, "linked to no compound");
                    continue;
                }
                _ => {
                    self.ledger.leave_out(origin, "linked to several compounds");
                    continue;
                }
            };
            let property = |name| {
                compounds
                    .get(&cid)
                    .map(|compound| compound.property(name))
                    .unwrap_or_default()
            };
            match reader.read(
                &name,
                &origin.text,
                property("MolecularWeight").parse().ok(),
            ) {
                Ok(value) => by_cid.entry(cid).or_default().push(SourcedValue {
                    origin,
                    smiles: property("SMILES"),
                    value,
                }),
                Err(reason) => self.ledger.leave_out(origin, reason),
            }
        }
        Ok(by_cid)
    }

    fn keep_frequent_classes(&mut self, by_cid: &mut EntriesByCid) {
        let classes = by_frequency(by_cid.values().flatten().map(|entry| &entry.value));
        let frequent: Vec<_> = classes
            .into_iter()
            .take(MAX_CLASSES)
            .map(|(class, _)| class.clone())
            .collect();
        let reason = format!("not one of the {MAX_CLASSES} most frequent classes");
        for entries in by_cid.values_mut() {
            for rare in entries.extract_if(.., |entry| !frequent.contains(&entry.value)) {
                self.ledger.leave_out(rare.origin, &reason);
            }
        }
    }
}
