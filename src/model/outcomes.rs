//! What became of each request of a session.

use super::Tally;
use crate::completion::Completion;
use anyhow::{Error, Result};
use std::sync::Arc;

/// Why a request has no completion. One failure can leave many requests unasked, and they share it.
#[derive(Debug)]
pub struct ModelFailure {
    /// The request that failed. None if the model failed as a whole.
    pub request_index: Option<usize>,
    pub cause: Error,
}

pub type Outcome = Result<Completion, Arc<ModelFailure>>;

/// The outcomes that are known so far.
pub struct Outcomes {
    known: Vec<Option<Outcome>>,
    /// The reason for any request that is never asked.
    pub stopped_by: Option<Arc<ModelFailure>>,
    pub tally: Tally,
}

impl Outcomes {
    pub fn new(count: usize) -> Self {
        Self {
            known: vec![None; count],
            stopped_by: None,
            tally: Tally::default(),
        }
    }

    pub fn record(&mut self, indices: &[usize], outcome: Result<Completion>) {
        let request_index = Some(indices[0]);
        let outcome = outcome.map_err(|cause| {
            Arc::new(ModelFailure {
                request_index,
                cause,
            })
        });
        match &outcome {
            Ok(completion) => self.tally.add(completion),
            Err(failure) => _ = self.stopped_by.get_or_insert_with(|| failure.clone()),
        }
        for &index in indices {
            self.known[index] = Some(outcome.clone());
        }
    }

    pub fn into_vec(self) -> Vec<Outcome> {
        let unasked = || {
            Err(self
                .stopped_by
                .clone()
                .expect("a model stops only after a failure"))
        };
        self.known
            .into_iter()
            .map(|outcome| outcome.unwrap_or_else(unasked))
            .collect()
    }
}
