//! Runs one model's tests: all their prompts go to the model together, then each is scored.

use super::catalogue::Test;
use crate::cases::{AnswerForm, ModelCase, Project, Property, Suite, Task};
use crate::chemistry::value::Value;
use crate::model::{Completion, Model, Request, Session};
use crate::plan::{Ask, Asker, Draw, Question};
use crate::score::analysis::Input;
use crate::score::answer::AnswerReader;
use crate::score::metrics::{Metrics, Outcome, Query, copying, probes, rounded};
use crate::snapshot::{FORMAT, Line, Probe, Snapshot, TaskInfo};
use crate::support::digest;
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap};

/// An error as text, since one fault can stop many tests.
pub type Stopped<T> = Result<T, String>;

fn stopped(error: anyhow::Error) -> String {
    format!("{error:#}")
}

/// The questions of one suite, task and prompt.
struct Paper<'a> {
    property: &'a Property,
    in_ranges: bool,
    classes: Vec<String>,
    typical: Value,
    data_digest: String,
    questions: Vec<Question>,
}

struct Marked<'a> {
    outcome: Outcome<'a>,
    lines: Vec<Line>,
    data_digest: String,
    questions_digest: String,
}

#[derive(Default)]
struct Replies<'a> {
    weights: String,
    completions: HashMap<&'a Request, Stopped<Completion>>,
    /// What stopped the model. It fails only the tests that still lacked a completion.
    fault: String,
}

impl<'a> Replies<'a> {
    fn collect(
        &mut self,
        project: &Project,
        model: &ModelCase,
        requests: &'a [Request],
    ) -> anyhow::Result<()> {
        let session = Session::open(model, &project.root)?;
        self.weights = digest::short(&session.digest);
        session.complete(requests, &mut |index, outcome| {
            self.completions
                .insert(&requests[index], outcome.map_err(stopped));
            Ok(())
        })
    }
}

type Key<'a> = (&'a str, Task<'a>, &'a str);

fn papers<'a>(project: &'a Project, tests: &[&Test<'a>]) -> BTreeMap<Key<'a>, Stopped<Paper<'a>>> {
    let mut wanted = BTreeMap::<_, std::collections::BTreeSet<_>>::new();
    for test in tests {
        for &(task, prompt) in &test.inputs {
            wanted
                .entry((test.suite.name.as_str(), task))
                .or_default()
                .insert(prompt);
        }
    }
    let mut papers = BTreeMap::new();
    for ((suite_name, task), prompts) in wanted {
        let (suite, property): (&Suite, _) = (
            &project.suites[suite_name],
            &project.properties[task.property()],
        );
        let draw = Draw::new(project, suite, task).map_err(stopped);
        for name in prompts {
            let paper = draw.as_ref().map_err(String::clone).and_then(|draw| {
                let prompt = &project.prompts[name];
                Ok(Paper {
                    questions: Asker {
                        property,
                        prompt,
                        draw,
                    }
                    .questions(suite.respellings(name))
                    .map_err(stopped)?,
                    property,
                    in_ranges: prompt.answer == AnswerForm::Range,
                    classes: draw.classes.clone(),
                    typical: draw.typical.clone(),
                    data_digest: draw.digest.clone(),
                })
            });
            papers.insert((suite_name, task, name), paper);
        }
    }
    papers
}

/// The snapshot of each test, all of which must be of one model.
pub fn evaluate<'a>(project: &'a Project, tests: &[&Test<'a>]) -> Vec<Stopped<Snapshot>> {
    let papers = papers(project, tests);
    let requests: Vec<Request> = papers
        .values()
        .flatten()
        .flat_map(Paper::requests)
        .cloned()
        .collect();
    let mut replies = Replies::default();
    // With no usable data there is no reason to fetch a model.
    if !requests.is_empty() {
        replies.fault = replies
            .collect(project, tests[0].model, &requests)
            .err()
            .map(stopped)
            .unwrap_or_default();
    }

    let mark = |paper: &Stopped<Paper<'a>>| paper.as_ref()?.mark(&replies);
    let marked: BTreeMap<_, _> = papers
        .par_iter()
        .map(|(key, paper)| (*key, mark(paper)))
        .collect();
    let snapshot = |test: &&Test<'a>| {
        let inputs = test
            .inputs
            .iter()
            .map(|&(task, prompt)| marked[&(&*test.suite.name, task, prompt)].as_ref());
        let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
        Ok(snapshot_of(test, &inputs, replies.weights.clone()))
    };
    tests.par_iter().map(snapshot).collect()
}

fn snapshot_of(test: &Test, marked: &[&Marked], weights: String) -> Snapshot {
    let combined = |part: fn(&Marked) -> String| {
        digest::short(&digest::of(&Vec::from_iter(
            marked.iter().map(|one| part(one)),
        )))
    };
    let header = Snapshot {
        format: FORMAT,
        weights,
        data_set: test.suite.data.clone(),
        data: combined(|one| one.data_digest.clone()),
        questions: combined(|one| one.questions_digest.clone()),
        ..Default::default()
    };
    let Some(analysis) = test.analysis else {
        let Marked { outcome, lines, .. } = marked[0];
        let Property {
            label,
            family,
            kind,
            unit,
            scale,
            ..
        } = outcome.property;
        let task = TaskInfo {
            label: label.clone(),
            family: *family,
            kind: *kind,
            unit: unit.clone(),
            scale: *scale,
        };
        return Snapshot {
            task: Some(task),
            metrics: Metrics::of(outcome),
            queries: lines.clone(),
            ..header
        };
    };
    let inputs = test
        .inputs
        .iter()
        .zip(marked)
        .map(|(&(task, prompt), one)| Input {
            task,
            prompt,
            outcome: &one.outcome,
        });
    let finding = (analysis.run)(&Vec::from_iter(inputs));
    let (measures, published) = (
        Some(analysis.effect.into()),
        analysis.published.map(String::from),
    );
    Snapshot {
        measures,
        published,
        metrics: finding.metrics,
        verdicts: finding.verdicts,
        ..header
    }
}

impl<'a> Paper<'a> {
    fn requests(&self) -> impl Iterator<Item = &Request> {
        self.questions.iter().flat_map(Question::requests)
    }

    fn mark(&self, replies: &Replies) -> Stopped<Marked<'a>> {
        let reader = AnswerReader::new(self.property, &self.classes);
        let read = |ask: &Ask| {
            let completion = replies
                .completions
                .get(&ask.request)
                .ok_or(&replies.fault)?
                .as_ref();
            let Completion { text, cut, .. } =
                completion.map_err(|error| format!("asking about {}: {error}", ask.smiles))?;
            let answer = reader.read(text, *cut);
            let prediction = answer.as_ref().map(|answer| answer.value.clone());
            Stopped::Ok((
                answer,
                Probe {
                    smiles: ask.smiles.clone(),
                    prediction,
                    answer: text.clone(),
                },
            ))
        };
        let (mut queries, mut lines) = (Vec::new(), Vec::new());
        for Question {
            row,
            examples,
            original,
            respelled,
            twin,
        } in &self.questions
        {
            let probe = |ask: &Ask| read(ask).map(|(_, probe)| probe);
            let respelled: Vec<_> = respelled.iter().map(probe).collect::<Stopped<_>>()?;
            let twin = twin.as_ref().map(probe).transpose()?;
            let (
                answer,
                Probe {
                    smiles,
                    prediction,
                    answer: text,
                },
            ) = read(original)?;
            let query = Query {
                smiles: smiles.clone(),
                truth: row.value.clone(),
                examples: examples.clone(),
                answer,
                respelled: respelled
                    .iter()
                    .map(|probe| probe.prediction.clone())
                    .collect(),
                twin: twin.as_ref().map(|probe| probe.prediction.clone()),
            };
            let sources = prediction
                .iter()
                .filter(|_| !self.in_ranges)
                .flat_map(|value| copying::sources(&query, value));
            let copied_from = sources.map(|index| index + 1).collect();
            let (cid, truth) = (row.cid.clone(), row.value.clone());
            let mut all = respelled.into_iter();
            let (respelled, more_respelled) = (all.next(), all.collect());
            lines.push(Line {
                cid,
                smiles,
                truth,
                prediction,
                copied_from,
                answer: text,
                digits_lost: None,
                respelled,
                more_respelled,
                twin,
            });
            queries.push(query);
        }
        let outcome = Outcome {
            property: self.property,
            typical: self.typical.clone(),
            in_ranges: self.in_ranges,
            queries,
        };
        for (line, lost) in lines
            .iter_mut()
            .zip(probes::digits_lost(&outcome).unwrap_or_default())
        {
            line.digits_lost = lost.map(rounded);
        }
        Ok(Marked {
            outcome,
            lines,
            data_digest: self.data_digest.clone(),
            questions_digest: digest::of(&Vec::from_iter(self.requests())),
        })
    }
}
