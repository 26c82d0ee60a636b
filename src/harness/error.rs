//! What stopped a test from giving a result.

use crate::model::ModelFailure;
use crate::snapshot::TestName;
use anyhow::Error;
use std::fmt;
use std::sync::Arc;

/// One fault can stop many tests, and they share its cause.
#[derive(Clone)]
pub enum TestError {
    /// In a case, a data file, a model's files or a snapshot. The cause names the place.
    Input(Arc<Error>),
    /// The model could not be loaded or run.
    Model(Arc<ModelFailure>),
    /// One request failed.
    Request {
        test: Box<TestName>,
        smiles: String,
        failure: Arc<ModelFailure>,
    },
}

impl TestError {
    pub fn input(cause: Error) -> Self {
        Self::Input(Arc::new(cause))
    }

    pub fn has_same_cause(&self, other: &Self) -> bool {
        std::ptr::eq(self.cause(), other.cause())
    }

    fn cause(&self) -> &Error {
        match self {
            Self::Input(cause) => cause,
            Self::Model(failure) | Self::Request { failure, .. } => &failure.cause,
        }
    }
}

impl fmt::Display for TestError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Self::Request { test, smiles, .. } = self {
            write!(out, "asking about {smiles} in {test}: ")?;
        }
        write!(out, "{:#}", self.cause())
    }
}
