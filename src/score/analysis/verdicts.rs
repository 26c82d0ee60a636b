//! A verdict for each property of a suite.

use super::{Finding, Input};
use crate::score::metrics::Metrics;
use crate::score::verdict::{self, Verdict};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VerdictLine {
    pub property: String,
    pub verdict: Verdict,
    pub prompt: String,
    pub because: String,
}

/// With several probed prompts, a property gets the verdict whose rule comes first.
pub fn of_properties(inputs: &[Input]) -> Finding {
    let line = |input: &Input| {
        let (verdict, because) = verdict::judge(input.outcome, inputs.len());
        VerdictLine {
            property: input.task.0.into(),
            verdict,
            prompt: input.prompt.into(),
            because,
        }
    };
    let tasks = inputs.chunk_by(|a, b| a.task == b.task);
    let verdicts: Vec<_> = tasks
        .filter_map(|tests| tests.iter().map(line).min_by_key(|line| line.verdict))
        .collect();
    let mut metrics = Metrics::default();
    for (name, verdict) in [
        ("recites", Verdict::Recites),
        ("knows", Verdict::Knows),
        ("default_answer", Verdict::DefaultAnswer),
        ("copies", Verdict::Copies),
        ("no_skill", Verdict::NoSkill),
        ("not_enough_evidence", Verdict::NotEnoughEvidence),
    ] {
        metrics.put_json(
            name,
            verdicts
                .iter()
                .filter(|line| line.verdict == verdict)
                .count(),
        );
    }
    Finding { metrics, verdicts }
}
