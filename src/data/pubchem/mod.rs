//! `molrecall data build`: the paper's data, from PubChem.

mod client;
mod ledger;
mod statement;

pub use statement::StatementReader;

use crate::cases::{Kind, Project, Property, named};
use crate::chemistry::value::{Value, by_frequency};
use crate::support::random::Key;
use anyhow::{Context, Result, ensure};
use client::Client;
use ledger::{Entry, Ledger, Origin};
use serde_json::{Map, Value as Json};
use std::collections::{BTreeMap, BTreeSet};

const CLASSES: usize = 10;
const NAMED_SET_SIZE: usize = 100;
const LAST_RANDOM_CID: usize = 100_000_000;

#[derive(clap::Args)]
pub struct Arguments {
    /// By default, every property that has a `pubchem` key
    properties: Vec<String>,
    /// PubChem's address, up to and including /rest
    #[arg(long, default_value = "https://pubchem.ncbi.nlm.nih.gov/rest")]
    base_url: String,
    /// The size of a computed property's data set
    #[arg(long, default_value_t = 10_000)]
    rows: usize,
    /// The seed of the draws among compounds, and among one compound's values
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How often a request to a busy server is tried again
    #[arg(long, default_value_t = 8)]
    retries: u32,
}

pub fn build(project: &Project, arguments: &Arguments) -> Result<()> {
    let mut properties = Vec::new();
    for name in &arguments.properties {
        let property = named(&project.properties, "property", name)?;
        ensure!(
            property.pubchem.is_some(),
            "{name} has no `pubchem` key in its case file"
        );
        properties.push(property);
    }
    if properties.is_empty() {
        properties.extend(
            project
                .properties
                .values()
                .filter(|property| property.pubchem.is_some()),
        );
    }
    for (at, property) in properties.iter().enumerate() {
        let rest =
            || Vec::from_iter(properties[at..].iter().map(|one| one.name.as_str())).join(" ");
        build_one(project, property, arguments).with_context(|| {
            format!(
                "{} was not built (`molrecall data build {}` resumes)",
                property.name,
                rest()
            )
        })?;
    }
    Ok(())
}

fn build_one(project: &Project, property: &Property, arguments: &Arguments) -> Result<()> {
    let source = property.pubchem.as_ref().expect("checked");
    let client = Client::new(&arguments.base_url, arguments.retries, &property.name)?;
    let mut builder = Builder {
        client: &client,
        property,
        key: Key(arguments.seed),
        ledger: Ledger::default(),
    };
    let mut files = Vec::new();
    if let Some(name) = &source.property {
        // The sets come first, so that their molecules stay out of the pool.
        if source.named_sets {
            files.push((
                "@first_100",
                builder.computed(name, &Vec::from_iter(1..=100))?,
            ));
            files.push((
                "@random",
                builder.random_compounds(name, "set", NAMED_SET_SIZE)?,
            ));
        }
        files.push(("", builder.random_compounds(name, "pool", arguments.rows)?));
    }
    if let Some(heading) = &source.heading {
        files.push(("", builder.experimental(heading)?));
    }

    let (folder, name) = (project.root.join("cases/data/pubchem"), &property.name);
    builder
        .ledger
        .write(&folder.join(format!("left_out/{name}.csv")))?;
    let audit = format!("cases/data/pubchem/left_out/{name}.csv");
    if files.iter().any(|(_, entries)| entries.is_empty()) {
        client.forget()?;
        anyhow::bail!("no text gave a value; {audit} says why");
    }
    for (set, entries) in &files {
        ledger::write_entries(&folder.join(format!("{name}{set}.csv")), entries)?;
        println!("cases/data/pubchem/{name}{set}.csv: {} rows", entries.len());
    }
    println!("{audit}: {} texts left out", builder.ledger.left_out.len());
    client.forget()
}

struct Builder<'a> {
    client: &'a Client,
    property: &'a Property,
    key: Key,
    ledger: Ledger,
}

/// PubChem writes some numbers as strings.
fn field(row: &Map<String, Json>, name: &str) -> String {
    row.get(name)
        .map(|value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), String::from)
        })
        .unwrap_or_default()
}

impl Builder<'_> {
    fn computed(&mut self, name: &str, cids: &[u64]) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for (cid, row) in self.client.properties(cids, &["SMILES", name])? {
            let origin = Origin {
                cids: vec![cid],
                source: "PubChem".into(),
                text: field(&row, name),
            };
            match origin
                .text
                .parse()
                .ok()
                .filter(|&value: &f64| value.is_finite() && self.property.is_possible(value))
            {
                Some(value) => {
                    entries.extend(self.ledger.admit(Entry {
                        origin,
                        smiles: field(&row, "SMILES"),
                        value: Value::Number(value),
                    }));
                }
                None => self.ledger.leave_out(origin, "no value"),
            }
        }
        Ok(entries)
    }

    /// Draws CIDs above 100 until enough of them have the property.
    fn random_compounds(&mut self, name: &str, purpose: &str, count: usize) -> Result<Vec<Entry>> {
        let (mut random, mut entries, mut tried) = (self.key.with(purpose).stream(), Vec::new(), 0);
        while entries.len() < count {
            ensure!(
                tried < count * 10 + 100,
                "only {} of {tried} random CIDs have {name}",
                entries.len()
            );
            let cids: BTreeSet<_> = (entries.len()..count)
                .map(|_| 101 + random.below(LAST_RANDOM_CID - 100) as u64)
                .collect();
            tried += cids.len();
            entries.extend(self.computed(name, &Vec::from_iter(cids))?);
        }
        entries.sort_by_key(|entry| entry.origin.cids[0]);
        Ok(entries)
    }

    fn experimental(&mut self, heading: &str) -> Result<Vec<Entry>> {
        let (reader, statements) = (
            StatementReader::new(self.property)?,
            self.client.statements(heading)?,
        );
        // Compounds are fetched only for texts that give a value with some molar mass.
        let is_hopeful = |one: &&client::Statement| {
            one.cids.len() == 1
                && [30.0, 150.0, 1000.0]
                    .iter()
                    .any(|&mass| reader.read(&one.name, &one.text, Some(mass)).is_ok())
        };
        let cids: BTreeSet<_> = statements
            .iter()
            .filter(is_hopeful)
            .map(|one| one.cids[0])
            .collect();
        let compounds = self
            .client
            .properties(&Vec::from_iter(cids), &["SMILES", "MolecularWeight"])?;

        let mut by_cid = BTreeMap::<u64, Vec<Entry>>::new();
        for client::Statement {
            cids,
            source,
            name,
            text,
        } in statements
        {
            let compound = |name| {
                cids.first()
                    .and_then(|cid| compounds.get(cid))
                    .map(|row| field(row, name))
                    .unwrap_or_default()
            };
            let (smiles, value) = (
                compound("SMILES"),
                reader.read(&name, &text, compound("MolecularWeight").parse().ok()),
            );
            let origin = Origin { cids, source, text };
            match (origin.cids.len(), value) {
                (0, _) => self.ledger.leave_out(origin, "linked to no compound"),
                (1, Ok(value)) => by_cid.entry(origin.cids[0]).or_default().push(Entry {
                    origin,
                    smiles,
                    value,
                }),
                (1, Err(reason)) => self.ledger.leave_out(origin, reason),
                _ => self.ledger.leave_out(origin, "linked to several compounds"),
            }
        }
        if self.property.kind == Kind::Classification {
            self.keep_frequent_classes(&mut by_cid);
        }
        let mut entries = Vec::new();
        for (cid, mut values) in by_cid {
            let key = self.key.with(&self.property.name).and(cid);
            values.sort_by_cached_key(|entry| {
                key.with(&entry.origin.source).with(&entry.origin.text)
            });
            let mut values = values.into_iter();
            entries.extend(values.next().and_then(|drawn| self.ledger.admit(drawn)));
            values.for_each(|other| {
                self.ledger
                    .leave_out(other.origin, "another value was drawn for the compound")
            });
        }
        Ok(entries)
    }

    fn keep_frequent_classes(&mut self, by_cid: &mut BTreeMap<u64, Vec<Entry>>) {
        let frequent = by_frequency(by_cid.values().flatten().map(|entry| &entry.value));
        let frequent: Vec<_> = frequent
            .into_iter()
            .take(CLASSES)
            .map(|(class, _)| class.clone())
            .collect();
        for rare in by_cid.values_mut().flat_map(|values| {
            Vec::from_iter(values.extract_if(.., |one| !frequent.contains(&one.value)))
        }) {
            self.ledger.leave_out(
                rare.origin,
                format!("not one of the {CLASSES} most frequent classes"),
            );
        }
    }
}
