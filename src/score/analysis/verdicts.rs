//! A verdict for each task of a suite.

use super::{Finding, Input};
use crate::cases::{Metric, Task};
use crate::score::metrics::Metrics;
use crate::score::verdict::{Judgement, Verdict, judge};

const COUNTED_AS: [(Verdict, Metric); 6] = [
    (Verdict::Recites, Metric::Recites),
    (Verdict::Knows, Metric::Knows),
    (Verdict::DefaultAnswer, Metric::DefaultAnswer),
    (Verdict::Copies, Metric::Copies),
    (Verdict::NoSkill, Metric::NoSkill),
    (Verdict::NotEnoughEvidence, Metric::NotEnoughEvidence),
];

pub struct TaskVerdict {
    pub task: Task,
    /// The prompt whose answers decided.
    pub prompt: String,
    pub judgement: Judgement,
}

/// With several probed prompts, a task gets the verdict whose rule comes first.
pub fn of_tasks(inputs: &[Input]) -> Finding {
    let verdict_of = |input: &Input| TaskVerdict {
        task: input.task.clone(),
        prompt: input.prompt.name.clone(),
        judgement: judge(input.answers, inputs.len()),
    };
    let verdicts: Vec<_> = inputs
        .chunk_by(|a, b| a.task == b.task)
        .filter_map(|of_task| {
            of_task
                .iter()
                .map(verdict_of)
                .min_by_key(|task| task.judgement.verdict)
        })
        .collect();

    let mut metrics = Metrics::default();
    for (verdict, metric) in COUNTED_AS {
        let with_verdict = verdicts
            .iter()
            .filter(|task| task.judgement.verdict == verdict);
        metrics.set_count(metric, with_verdict.count());
    }
    Finding {
        metrics,
        verdicts,
        has_enough_data: true,
    }
}
