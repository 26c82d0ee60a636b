//! `molrecall data build`: the paper's data, from PubChem.

mod annotation;
mod builder;
mod client;
mod ledger;
mod statement;

pub use statement::StatementReader;

use crate::cases::{self, Project, Property, PubChem};
use crate::support::random::Seed;
use crate::support::terminal;
use anyhow::{Context, Result, bail};
use builder::Builder;
use client::Client;

const FOLDER: &str = "cases/data/pubchem";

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
    let mut wanted = Vec::new();
    for name in &arguments.properties {
        let property = cases::find(&project.properties, name)?;
        let source = property.pubchem.as_ref();
        wanted.push((
            property,
            source.with_context(|| format!("{name} has no `pubchem` key in its case file"))?,
        ));
    }
    if wanted.is_empty() {
        let all = project.properties.values();
        wanted.extend(all.filter_map(|property| Some((property, property.pubchem.as_ref()?))));
    }
    for (index, &(property, source)) in wanted.iter().enumerate() {
        build_property(project, property, source, arguments).with_context(|| {
            let unbuilt: Vec<_> = wanted[index..]
                .iter()
                .map(|(property, _)| property.name.as_str())
                .collect();
            format!(
                "{} was not built (`molrecall data build {}` resumes)",
                property.name,
                unbuilt.join(" ")
            )
        })?;
    }
    Ok(())
}

fn build_property(
    project: &Project,
    property: &Property,
    source: &PubChem,
    arguments: &Arguments,
) -> Result<()> {
    let name = &property.name;
    let client = Client::new(&arguments.base_url, arguments.retries, name)?;
    let mut builder = Builder::new(&client, property, Seed(arguments.seed));
    let files = builder.build(source, arguments.rows)?;

    let left_out_path = format!("{FOLDER}/left_out/{name}.csv");
    builder
        .ledger
        .write_left_out(&project.root.join(&left_out_path))?;
    if files.iter().any(|file| file.entries.is_empty()) {
        client.discard_replies()?;
        bail!("no text gave a value; {left_out_path} says why");
    }
    let mut summary = String::new();
    for file in &files {
        let path = format!("{FOLDER}/{}.csv", file.task);
        ledger::write_entries(&project.root.join(&path), &file.entries)?;
        summary += &format!("{path}: {} rows\n", file.entries.len());
    }
    summary += &format!(
        "{left_out_path}: {} texts left out\n",
        builder.ledger.left_out.len()
    );
    client.discard_replies()?;
    // The build goes on if nobody reads this, so that `| head` cannot end it half done.
    _ = terminal::print(&summary);
    Ok(())
}
