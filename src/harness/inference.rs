//! Gets one model's answers to all its questions, by asking it or from its recording.

use super::error::TestError;
use super::planning::ByTest;
use crate::cases::{ModelCase, Project, Recording};
use crate::completion::{Completion, Request};
use crate::data::Predictions;
use crate::model::batch::BatchOutput;
use crate::model::{self, ModelFailure, Session, Spending, Tally};
use crate::plan::{Phrasing, QuestionSet};
use crate::snapshot::TestName;
use crate::support::digest;
use crate::support::text::counted;
use anyhow::{Result, anyhow};
use std::collections::HashMap;
use std::sync::Arc;

/// How many missing answers an error lists.
const MAX_LISTED: usize = 5;

#[derive(Default)]
pub struct Completions<'a> {
    /// The model's digest, as snapshots show it.
    pub weights: String,
    pub tally: Tally,
    by_request: HashMap<&'a Request, Result<Completion, TestError>>,
}

impl Completions<'_> {
    pub fn get(&self, request: &Request) -> Result<&Completion, TestError> {
        self.by_request[request].as_ref().map_err(Clone::clone)
    }
}

/// A phrasing, and the test that asks it.
pub type Asked<'t, 'q> = (&'t TestName, &'q Phrasing);

pub fn all_asked<'t, 'q>(question_sets: &'t ByTest<&'q QuestionSet>) -> Vec<Asked<'t, 'q>> {
    let mut asked = Vec::new();
    for (test, question_set) in question_sets {
        if let Ok(question_set) = question_set {
            let phrasings = question_set
                .phrasings()
                .chain(question_set.likelihood_phrasings());
            asked.extend(phrasings.map(|phrasing| (test, phrasing)));
        }
    }
    asked
}

/// There is a session only if the model itself was asked.
pub fn ask<'m, 'q>(
    project: &Project,
    model: &'m ModelCase,
    question_sets: &ByTest<&'q QuestionSet>,
    spending: Spending<'m>,
) -> (Completions<'q>, Option<Session<'m>>) {
    let asked = all_asked(question_sets);
    // With no usable data there is no reason to fetch a model.
    if asked.is_empty() {
        return (Completions::default(), None);
    }
    let root = &project.root;
    let answered = match model.recording() {
        None => Session::open(model, root, spending)
            .map(|mut session| (ask_session(&mut session, &asked), Some(session))),
        Some(Recording::Batch(path)) => BatchOutput::read(root, path, model).and_then(|output| {
            output.api()?;
            let find = |phrasing: &Phrasing| output.completion(&phrasing.request, model);
            Ok((look_up(model, path, &asked, find), None))
        }),
        Some(Recording::Table(path, table)) => Predictions::load(root, path, &table).map(|table| {
            let as_completion = |text| Completion {
                text,
                ..Completion::default()
            };
            let find = |phrasing: &Phrasing| {
                Ok(table
                    .only_answer(&phrasing.smiles, phrasing.request.repeat)
                    .map(as_completion))
            };
            (look_up(model, path, &asked, find), None)
        }),
    };
    answered.unwrap_or_else(|cause| {
        let error = TestError::input(cause);
        let mut completions = Completions::default();
        for (_, phrasing) in asked {
            completions
                .by_request
                .insert(&phrasing.request, Err(error.clone()));
        }
        (completions, None)
    })
}

fn ask_session<'q>(session: &mut Session, asked: &[Asked<'_, 'q>]) -> Completions<'q> {
    let requests = || asked.iter().map(|&(_, phrasing)| &phrasing.request);
    let with_place =
        |failure: Arc<ModelFailure>| match failure.request_index.map(|index| asked[index]) {
            Some((test, phrasing)) => TestError::Request {
                test: Box::new(test.clone()),
                smiles: phrasing.smiles.clone(),
                failure,
            },
            None => TestError::Model(failure),
        };
    let outcomes = session.complete(requests()).into_iter();
    Completions {
        weights: digest::short(&session.model_digest()),
        tally: session.tally.clone(),
        by_request: requests()
            .zip(outcomes.map(|outcome| outcome.map_err(with_place)))
            .collect(),
    }
}

/// `find` gives None for a phrasing that the file at `path` does not answer.
fn look_up<'q>(
    model: &ModelCase,
    path: &str,
    asked: &[Asked<'_, 'q>],
    find: impl Fn(&Phrasing) -> Result<Option<Completion>>,
) -> Completions<'q> {
    let mut completions = Completions {
        weights: digest::short(&model::digest_of_recording(model)),
        ..Completions::default()
    };
    for of_test in asked.chunk_by(|(a, _), (b, _)| a == b) {
        let test = of_test[0].0;
        let mut missing = Vec::new();
        for &(_, phrasing) in of_test {
            let Some(outcome) = find(phrasing).transpose() else {
                missing.push(phrasing);
                continue;
            };
            completions
                .by_request
                .entry(&phrasing.request)
                .or_insert_with(|| {
                    let place = || format!("asking about {} in {test}", phrasing.smiles);
                    outcome
                        .inspect(|completion| completions.tally.add(completion))
                        .map_err(|cause| TestError::input(cause.context(place())))
                });
        }
        let error = TestError::input(missing_answers(model, path, test, &missing));
        for phrasing in missing {
            completions
                .by_request
                .insert(&phrasing.request, Err(error.clone()));
        }
    }
    completions
}

fn missing_answers(
    model: &ModelCase,
    path: &str,
    test: &TestName,
    missing: &[&Phrasing],
) -> anyhow::Error {
    let mut listed: Vec<_> = missing.iter().map(|phrasing| &*phrasing.smiles).collect();
    if listed.len() > MAX_LISTED {
        listed.truncate(MAX_LISTED);
        listed.push("…");
    }
    let advice = if model.is_table() {
        "Add a row for each, with an empty cell if there is no prediction"
    } else {
        "`molrecall prompts --batch SERVICE --unanswered` writes a job for what is missing"
    };
    anyhow!(
        "{path} has no answer to {} of {test}: {}\n{advice}. `molrecall prompts --exact {test}` \
         lists all that is asked",
        counted(missing.len(), "question"),
        listed.join(", ")
    )
}
