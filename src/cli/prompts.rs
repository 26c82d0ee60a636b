//! `molrecall prompts`: the requests of some tests as JSON Lines, with nothing run.

use crate::cases::{ModelCase, Project, Recording};
use crate::harness::TestArguments;
use crate::harness::catalogue::Catalogue;
use crate::harness::inference::all_asked;
use crate::harness::planning::Plan;
use crate::model::api_of;
use crate::model::batch::{BatchInput, BatchOutput, Service, request_id};
use crate::support::terminal;
use crate::support::text::counted;
use anyhow::{Result, anyhow, bail, ensure};
use serde_json::{Map, Value as Json, json};
use std::collections::HashSet;
use std::path::Path;

const OPENAI_REQUESTS: usize = 50_000;
const OPENAI_BYTES: usize = 200_000_000;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the tests whose names contain one of these
    filters: Vec<String>,
    /// A filter is a test's whole name
    #[arg(long)]
    exact: bool,
    /// Also the tests that are off by default
    #[arg(long)]
    include_ignored: bool,
    /// Print the input file of this service's batch job
    #[arg(long, value_name = "SERVICE")]
    batch: Option<Service>,
    /// Only the requests that the model's recorded batch output does not answer yet
    #[arg(long)]
    unanswered: bool,
}

pub fn print(root: &Path, arguments: &Arguments) -> Result<()> {
    let project = Project::load(root)?;
    let catalogue = Catalogue::of(&project)?;
    let include_ignored = arguments.include_ignored || arguments.exact;
    let selection = TestArguments::selecting(&arguments.filters, arguments.exact, include_ignored);
    let tests = selection.select(&catalogue);
    if tests.is_empty() {
        return Err(selection.nothing_to_run(&catalogue));
    }
    let by_model: Vec<_> = tests
        .chunk_by(|a, b| a.name.model == b.name.model)
        .collect();
    ensure!(
        arguments.batch.is_none() || by_model.len() == 1,
        "a batch job takes one model, and this selects {}. Give a filter such as `{}::`",
        by_model.len(),
        tests[0].name.model
    );

    let plan = Plan::new(&project, &tests);
    let mut lines = Vec::new();
    for of_model in by_model {
        lines.extend(lines_of_model(
            &project,
            &plan,
            of_model[0].model,
            arguments,
        )?);
    }
    for line in lines {
        terminal::print(&format!("{line}\n"))?;
    }
    Ok(())
}

fn lines_of_model(
    project: &Project,
    plan: &Plan,
    model: &ModelCase,
    arguments: &Arguments,
) -> Result<Vec<Json>> {
    let question_sets = plan.question_sets_of(model);
    if let Some(error) = question_sets.values().find_map(|set| set.as_ref().err()) {
        return Err(anyhow!("{error}"));
    }
    let mut asked = all_asked(&question_sets);
    if arguments.unanswered {
        let output = batch_output(project, model)?;
        asked.retain(|(_, phrasing)| !output.answers(&phrasing.request));
    }

    let Some(service) = arguments.batch else {
        let mut lines = Vec::new();
        for (test, phrasing) in asked {
            let mut line = Map::new();
            line.insert("test".into(), json!(test.to_string()));
            line.insert("smiles".into(), json!(phrasing.smiles));
            line.insert(
                "custom_id".into(),
                json!(request_id(&phrasing.request, model)),
            );
            if let Json::Object(request) = json!(model.adapt(&phrasing.request)) {
                line.extend(request);
            }
            lines.push(Json::Object(line));
        }
        return Ok(lines);
    };

    let input = BatchInput::new(model, api_of(model, &project.root)?, service)?;
    let mut requests: Vec<_> = asked
        .iter()
        .map(|(_, phrasing)| &phrasing.request)
        .collect();
    // A job's ids must differ, and two tests can ask the same thing.
    let mut seen = HashSet::new();
    requests.retain(|&request| seen.insert(request));
    requests.retain(|request| request.pattern.is_none() && !request.wants_likelihoods());
    terminal::note(&format!(
        "{}: {}",
        model.name,
        counted(requests.len(), "request")
    ));
    let lines: Vec<_> = requests
        .into_iter()
        .map(|request| input.line(request))
        .collect();
    let bytes = || {
        lines
            .iter()
            .map(|line| line.to_string().len() + 1)
            .sum::<usize>()
    };
    if matches!(service, Service::Openai)
        && (lines.len() > OPENAI_REQUESTS || bytes() > OPENAI_BYTES)
    {
        terminal::note(
            "OpenAI takes 50,000 requests and 200 MB in a job. Split the file by lines, and join the outputs",
        );
    }
    Ok(lines)
}

fn batch_output(project: &Project, model: &ModelCase) -> Result<BatchOutput> {
    let Some(Recording::Batch(path)) = model.recording() else {
        bail!(
            "`--unanswered` needs a batch job's output, and {} has none as its `recorded`",
            model.name
        );
    };
    BatchOutput::read(&project.root, path, model)
}
