//! A mock model that answers about the open data, through a real endpoint.

use super::Sandbox;
use super::server::{Seen, Server, chat_reply};
use super::simulation::{Simulator, normal};
use molrecall::internals::{Seed, Snapshot, Value, canonical_smiles};
use std::collections::{BTreeMap, HashMap};

/// One request, as the model understands it.
pub struct Question<'a> {
    pub property: &'static str,
    pub smiles: &'a str,
    /// None for a molecule that the data lacks.
    pub in_data: Option<&'a Value>,
    pub has_examples: bool,
    /// A standard normal draw that the molecule keeps under every spelling and prompt.
    pub noise: f64,
}

impl Question<'_> {
    /// The error of counting atoms.
    pub fn size_error(&self) -> f64 {
        Simulator::of(self.property).size_error
    }
}

pub fn serve(
    properties: &[&'static str],
    answer: impl Fn(&Question) -> String + Send + Sync + 'static,
) -> Server {
    let table_of = |&name: &&'static str| {
        let rows = Simulator::of(name).rows.iter();
        let values: HashMap<_, _> = rows
            .map(|row| (canonical_smiles(&row.smiles), &row.value))
            .collect();
        (name, values)
    };
    let tables: Vec<_> = properties.iter().map(table_of).collect();
    Server::start(move |seen: &Seen| {
        let message = seen.body["messages"][0]["content"].as_str().unwrap();
        let is_asked =
            |(name, _): &&(&str, _)| message.contains(&super::BUNDLED.properties[*name].label);
        let (property, values) = tables.iter().find(is_asked).unwrap();
        let molecule = canonical_smiles(seen.smiles());
        let question = Question {
            property,
            smiles: seen.smiles(),
            in_data: values.get(&molecule).copied(),
            has_examples: message.contains("examples"),
            noise: normal(&mut Seed(0).with_text(property).with_text(&molecule).rng()),
        };
        chat_reply(format!("Final answer: {}", answer(&question)), "stop")
    })
}

/// A project as `init --endpoint` makes it, for a model named `mock`.
pub fn project(server: &Server) -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox
        .run(&format!("init --endpoint {}/v1 --model mock", server.url))
        .exits(0);
    sandbox
}

/// Runs the suite, and gives `VERDICT, under PROMPT: GROUNDS` by property.
pub fn verdicts(sandbox: &Sandbox, model: &str, suite: &str) -> BTreeMap<String, String> {
    sandbox
        .run(&format!(
            "run --accept {model}::{suite}::analysis::verdicts"
        ))
        .exits(0);
    let text = sandbox.read(&format!("snapshots/{model}/{suite}/analysis/verdicts.snap"));
    let snapshot = Snapshot::parse("", &text).unwrap();
    let lines = snapshot.verdicts().iter();
    lines
        .map(|line| {
            (
                line.property.clone(),
                format!("{}, under {}: {}", line.verdict, line.prompt, line.because),
            )
        })
        .collect()
}
