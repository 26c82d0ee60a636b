//! Asks one model all its questions.

use super::error::TestError;
use super::planning::ByTest;
use crate::cases::{ModelCase, Project, Source};
use crate::completion::{Completion, Request};
use crate::model::{ModelFailure, Session};
use crate::plan::QuestionSet;
use crate::support::digest;
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Default)]
pub struct Completions<'a> {
    /// The model's digest, as snapshots show it.
    pub weights: String,
    pub has_likelihoods: bool,
    by_request: HashMap<&'a Request, Result<Completion, TestError>>,
}

impl Completions<'_> {
    pub fn get(&self, request: &Request) -> Result<&Completion, TestError> {
        self.by_request[request].as_ref().map_err(Clone::clone)
    }
}

/// There is no session if the model could not be opened, or if there was nothing to ask.
pub fn ask<'m, 'q>(
    project: &Project,
    model: &'m ModelCase,
    question_sets: &ByTest<&'q QuestionSet>,
) -> (Completions<'q>, Option<Session<'m>>) {
    let gives_likelihoods = !matches!(model.source(), Source::Endpoint(_));
    let mut asked = Vec::new();
    for (test, question_set) in question_sets {
        if let Ok(question_set) = question_set {
            asked.extend(question_set.phrasings().map(|phrasing| (test, phrasing)));
            if gives_likelihoods {
                let phrasings = question_set.likelihood_phrasings();
                asked.extend(phrasings.map(|phrasing| (test, phrasing)));
            }
        }
    }
    let mut completions = Completions {
        has_likelihoods: gives_likelihoods,
        ..Completions::default()
    };
    // With no usable data there is no reason to fetch a model.
    if asked.is_empty() {
        return (completions, None);
    }

    let requests: Vec<_> = asked
        .iter()
        .map(|(_, phrasing)| phrasing.request.clone())
        .collect();
    let (outcomes, session) = match Session::open(model, &project.root) {
        Ok(mut session) => {
            completions.weights = digest::short(&session.model_digest());
            (session.complete(&requests), Some(session))
        }
        Err(cause) => {
            let failure = Arc::new(ModelFailure {
                request_index: None,
                cause,
            });
            (vec![Err(failure); requests.len()], None)
        }
    };

    let with_place =
        |failure: Arc<ModelFailure>| match failure.request_index.map(|index| asked[index]) {
            Some((test, phrasing)) => TestError::Request {
                test: Box::new(test.clone()),
                smiles: phrasing.smiles.clone(),
                failure,
            },
            None => TestError::Model(failure),
        };
    for (&(_, phrasing), outcome) in asked.iter().zip(outcomes) {
        completions
            .by_request
            .insert(&phrasing.request, outcome.map_err(with_place));
    }
    (completions, session)
}
