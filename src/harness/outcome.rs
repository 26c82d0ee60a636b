//! How a test ended, and what is said about it.

use super::error::TestError;
use crate::snapshot::TestName;
use crate::support::exit::Status;

/// New weights fail every test, and the first few mismatches say as much as all would.
const MAX_DETAILED_FAILURES: usize = 3;

#[derive(Clone)]
pub enum TestOutcome {
    Passed,
    Failed(Vec<Complaint>),
    Stopped(TestError),
}

#[derive(Clone, Default)]
pub struct Complaint {
    pub headline: String,
    pub details: Vec<String>,
    /// What to do about it.
    pub advice: Option<String>,
}

impl From<String> for Complaint {
    fn from(headline: String) -> Self {
        Self {
            headline,
            ..Self::default()
        }
    }
}

/// Words the failures of a run, and remembers what it has said so as not to repeat itself.
pub struct Reporter {
    /// A program that reads the output gets every detail.
    is_for_people: bool,
    detailed_count: usize,
    told_errors: Vec<(TestName, TestError)>,
    /// The worst so far.
    pub status: Status,
}

impl Reporter {
    pub fn new(is_for_people: bool) -> Self {
        Self {
            is_for_people,
            detailed_count: 0,
            told_errors: Vec::new(),
            status: Status::Passed,
        }
    }

    /// None for a test that passed.
    pub fn message(&mut self, name: &TestName, outcome: &TestOutcome) -> Option<String> {
        let (status, message) = match outcome {
            TestOutcome::Passed => return None,
            TestOutcome::Failed(complaints) => (Status::Failed, self.failure(complaints)),
            TestOutcome::Stopped(error) => (Status::Stopped, self.error(name, error)),
        };
        self.status = self.status.max(status);
        Some(message)
    }

    fn failure(&mut self, complaints: &[Complaint]) -> String {
        let is_brief = self.is_for_people && self.detailed_count >= MAX_DETAILED_FAILURES;
        let has_details = complaints.iter().any(|one| !one.details.is_empty());
        self.detailed_count += usize::from(has_details);

        let mut lines = Vec::new();
        for complaint in complaints {
            lines.push(complaint.headline.clone());
            if !is_brief {
                lines.extend(complaint.details.iter().map(|line| format!("  {line}")));
            }
            lines.extend(complaint.advice.clone());
        }
        lines.join("\n")
    }

    /// One fault that stops many tests is told once.
    fn error(&mut self, name: &TestName, error: &TestError) -> String {
        let mut told = self.told_errors.iter();
        if let Some((first, _)) = told.find(|(_, told)| told.has_same_cause(error)) {
            return format!("error: stopped by the same error as {first}");
        }
        self.told_errors.push((name.clone(), error.clone()));
        format!("error: {error}")
    }
}
