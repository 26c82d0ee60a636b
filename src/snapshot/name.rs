//! A test's name, which is also its snapshot's path.

use crate::cases::Task;
use std::cmp::Ordering;
use std::fmt;

/// Stands in a name where a task would. No property may have this name.
const ANALYSIS: &str = "analysis";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TestName {
    pub model: String,
    pub suite: String,
    pub subject: Subject,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Task { task: Task, prompt: String },
    Analysis { name: String },
}

impl TestName {
    /// As in `model::suite::property::prompt`, or `model::suite::analysis::name`.
    pub fn parts(&self) -> [String; 4] {
        let (group, leaf) = match &self.subject {
            Subject::Task { task, prompt } => (task.to_string(), prompt),
            Subject::Analysis { name } => (ANALYSIS.into(), name),
        };
        [self.model.clone(), self.suite.clone(), group, leaf.clone()]
    }

    /// Relative to the snapshots folder.
    pub fn path(&self) -> String {
        self.parts().join("/") + ".snap"
    }

    /// None for a file that is no test's snapshot.
    pub fn from_path(relative: &str) -> Option<Self> {
        let parts: Vec<_> = relative.strip_suffix(".snap")?.split(['/', '\\']).collect();
        let [model, suite, group, leaf] = parts[..] else {
            return None;
        };
        if leaf.starts_with('.') {
            return None;
        }
        let subject = match group {
            ANALYSIS => Subject::Analysis { name: leaf.into() },
            task => Subject::Task {
                task: task.into(),
                prompt: leaf.into(),
            },
        };
        Some(Self {
            model: model.into(),
            suite: suite.into(),
            subject,
        })
    }

    pub fn has_same_model_and_suite(&self, other: &Self) -> bool {
        self.model == other.model && self.suite == other.suite
    }
}

impl fmt::Display for TestName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.parts().join("::"))
    }
}

impl Ord for TestName {
    fn cmp(&self, other: &Self) -> Ordering {
        self.parts().cmp(&other.parts())
    }
}

impl PartialOrd for TestName {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
