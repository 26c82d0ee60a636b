use anyhow::Result;
use molrecall::cases::{Project, named};
use molrecall::chemistry::molecule::{hydroxy_twin, respellings};
use molrecall::data::pubchem::StatementReader;
use molrecall::plan::{Asker, Draw};
use molrecall::support::random::Key;
use serde_json::{Value, json};

pub fn prompts(suite: &str, count: usize) -> Result<Value> {
    let project = Project::load(".".as_ref())?;
    let (suite, mut requests) = (named(&project.suites, "suite", suite)?, Vec::new());
    for (task, prompt) in suite.combinations() {
        let (property, prompt) = (
            &project.properties[task.property()],
            &project.prompts[prompt],
        );
        // The peers have no common way to constrain decoding.
        if !prompt.constrained {
            let questions = Asker {
                property,
                prompt,
                draw: &Draw::new(&project, suite, task)?,
            }
            .questions(0)?;
            requests.extend(
                questions
                    .into_iter()
                    .map(|question| question.original.request),
            );
        }
    }
    requests.sort_by_cached_key(|request| Key(0).with(&request.prompt));
    requests.dedup();
    requests.truncate(count);
    Ok(json!(requests))
}

pub fn probes(all: Vec<String>) -> Value {
    let probe = |smiles: &String| {
        let key = Key(0).with(smiles);
        json!({ "respelled": respellings(smiles, key, 3), "twin": hydroxy_twin(smiles, key) })
    };
    all.iter().map(probe).collect()
}

pub fn statements(property: &str, texts: Vec<String>) -> Result<Value> {
    let project = Project::load(".".as_ref())?;
    let reader = StatementReader::new(named(&project.properties, "property", property)?)?;
    let read = |text: &String| match reader.read("", text, None) {
        Ok(value) => json!({ "value": value }),
        Err(reason) => json!({ "reason": reason.to_string() }),
    };
    Ok(texts.iter().map(read).collect())
}
