//! Measurements that need cases or molecules, and no model.

use anyhow::Result;
use molrecall::internals::{
    Api, Draw, Fingerprint, Probes, Project, QuestionWriter, Seed, StatementReader, find_case,
    respellings, scaffold, substituted,
};
use serde_json::{Value, json};

pub fn prompts(suite: &str, count: usize) -> Result<Value> {
    let project = Project::load(".".as_ref())?;
    let suite = find_case(&project.suites, suite)?;
    let mut requests = Vec::new();
    for combination in suite.combinations(&project) {
        // The peers have no common way to constrain decoding.
        if combination.prompt.constrained {
            continue;
        }
        let writer = QuestionWriter {
            property: combination.property,
            prompt: combination.prompt,
            draw: &Draw::new(&project, suite, combination.task)?,
            api: Api::Completions,
        };
        for question in writer.question_set(Probes::default())?.questions {
            requests.push(question.original.request);
        }
    }
    requests.sort_by_cached_key(|request| Seed(0).with_text(&request.prompt));
    requests.dedup();
    requests.truncate(count);
    Ok(json!(requests))
}

pub fn probes(molecules: Vec<String>) -> Value {
    let probe = |smiles: &String| {
        let seed = Seed(0).with_text(smiles);
        json!({ "respelled": respellings(smiles, seed, 3), "twin": substituted(smiles, "O", seed) })
    };
    molecules.iter().map(probe).collect()
}

pub fn structures(molecules: Vec<String>) -> Value {
    let describe = |smiles: &String| {
        let bits =
            Fingerprint::of(smiles).map(|fingerprint| Vec::from_iter(fingerprint.set_bits()));
        json!({ "bits": bits.ok(), "scaffold": scaffold(smiles).ok() })
    };
    molecules.iter().map(describe).collect()
}

pub fn statements(property: &str, texts: Vec<String>) -> Result<Value> {
    let project = Project::load(".".as_ref())?;
    let reader = StatementReader::new(find_case(&project.properties, property)?)?;
    let read = |text: &String| match reader.read("", text, None) {
        Ok(value) => json!({ "value": value }),
        Err(reason) => json!({ "reason": reason.to_string() }),
    };
    Ok(texts.iter().map(read).collect())
}
