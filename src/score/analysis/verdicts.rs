//! A verdict for each task of a suite.

use super::{Finding, Input};
use crate::cases::{Metric, Task};
use crate::score::metrics::Metrics;
use crate::score::verdict::{Judgement, PromptAnswers, Verdict, judge};

const COUNTED_AS: [(Verdict, Metric); 7] = [
    (Verdict::Recites, Metric::Recites),
    (Verdict::MayRecite, Metric::MayRecite),
    (Verdict::Knows, Metric::Knows),
    (Verdict::DefaultAnswer, Metric::DefaultAnswer),
    (Verdict::Copies, Metric::Copies),
    (Verdict::NoSkill, Metric::NoSkill),
    (Verdict::NotEnoughEvidence, Metric::NotEnoughEvidence),
];

pub struct TaskVerdict {
    pub task: Task,
    pub judgement: Judgement,
}

pub fn of_tasks(inputs: &[Input]) -> Finding {
    let with_control = |input: &'_ Input<'_>| {
        let control = input.answers.property.control.as_ref()?;
        inputs
            .iter()
            .position(|other| other.task == control && other.prompt.name == input.prompt.name)
    };
    let mut verdicts = Vec::new();
    for of_task in inputs.chunk_by(|a, b| a.task == b.task) {
        let task = of_task[0].task;
        if of_task[0].answers.property.is_control(task) {
            continue;
        }
        let prompts = of_task.iter().map(|input| PromptAnswers {
            prompt: &input.prompt.name,
            is_probed: input.is_probed,
            answers: input.answers,
            control: with_control(input).map(|index| inputs[index].answers),
        });
        verdicts.push(TaskVerdict {
            task: task.clone(),
            judgement: judge(&Vec::from_iter(prompts)),
        });
    }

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
