//! Each analysis: what it measures, what the paper found, and which tests it reads.

use super::{Finding, Input, copying, families, prompts, verdicts};
use crate::cases::{Family, Kind, Project, Suite, Task};

#[derive(Clone, Copy)]
enum Needs {
    /// Each regression that is asked with all of these prompts.
    Prompts(&'static [&'static str]),
    /// The few-shot test of each continuous quantity.
    Continuous,
    BothFamilies,
    BothSets,
    Probed,
}

pub struct Analysis {
    pub name: &'static str,
    /// What `effect` measures.
    pub effect: &'static str,
    /// Zhao, Edwards and Ji (2023), for Galactica 1.3B.
    pub published: Option<&'static str>,
    needs: Needs,
    pub run: fn(&[Input]) -> Finding,
}

const SHOTS: &[&str] = &["zero_shot", "few_shot"];

pub const ALL: &[Analysis] = &[
    Analysis {
        name: "bias",
        effect: "mean few-shot error, in standard deviations of the truth",
        published: Some("too low"),
        needs: Needs::Prompts(&["few_shot"]),
        run: prompts::bias,
    },
    Analysis {
        name: "brittleness",
        effect: "percent change in RMSE when the table is relabelled",
        published: Some("up 50%"),
        needs: Needs::Prompts(&["table", "table_relabelled"]),
        run: prompts::brittleness,
    },
    Analysis {
        name: "computed_vs_experimental",
        effect: "standardised change in error from examples, computed less experimental",
        published: Some("computed -0.413, experimental -0.192; p = 1.695e-5"),
        needs: Needs::BothFamilies,
        run: families::computed_vs_experimental,
    },
    Analysis {
        name: "copy_position",
        effect: "mean place of the copied example",
        published: Some("4.3; the last place 41%"),
        needs: Needs::Continuous,
        run: copying::position,
    },
    Analysis {
        name: "copy_rate",
        effect: "share of few-shot answers that equal an example's value",
        published: Some("about 0.6"),
        needs: Needs::Continuous,
        run: copying::rate,
    },
    Analysis {
        name: "copy_similarity",
        effect: "mean rank of the copied example by similarity to the query",
        published: Some("2.68"),
        needs: Needs::Continuous,
        run: copying::similarity,
    },
    Analysis {
        name: "cost_of_copying",
        effect: "standardised error of copied answers less that of the others",
        published: Some("larger in 4 of 8 tasks"),
        needs: Needs::Continuous,
        run: copying::cost,
    },
    Analysis {
        name: "effect_of_examples",
        effect: "mean absolute percent change in RMSE, zero-shot to few-shot",
        published: Some("27%"),
        needs: Needs::Prompts(SHOTS),
        run: prompts::effect_of_examples,
    },
    Analysis {
        name: "random_values",
        effect: "percent change in RMSE when the examples' values are random",
        published: Some("up 102%, down 13%, up 93% and up 87% in its four cases"),
        needs: Needs::Prompts(&["few_shot", "few_shot_random"]),
        run: prompts::random_values,
    },
    Analysis {
        name: "seen_cids",
        effect: "standardised error on CIDs 1 to 100 less that on random CIDs",
        published: Some("RMSE higher on CIDs 1 to 100 in all 8 cases"),
        needs: Needs::BothSets,
        run: families::seen_cids,
    },
    Analysis {
        name: "spread",
        effect: "percent change in the spread of answers, zero-shot to few-shot",
        published: Some("wider"),
        needs: Needs::Prompts(SHOTS),
        run: prompts::spread,
    },
    Analysis {
        name: "verdicts",
        effect: "how many properties get each verdict",
        published: None,
        needs: Needs::Probed,
        run: verdicts::of_properties,
    },
];

impl Analysis {
    /// The suite's tests that this reads. With none, the suite has no such analysis.
    pub fn inputs<'a>(&self, project: &Project, suite: &'a Suite) -> Vec<(Task<'a>, &'a str)> {
        let all = suite.combinations();
        let property = |task: Task| &project.properties[task.property()];
        let is_regression = |task| property(task).kind == Kind::Regression;
        let asked_with = |prompts: &[&'a str], task, prompt| {
            is_regression(task)
                && prompts.contains(&prompt)
                && prompts.iter().all(|&other| all.contains(&(task, other)))
        };
        let is_needed = |&(task, prompt): &(Task<'a>, &'a str)| match self.needs {
            Needs::Prompts(prompts) => asked_with(prompts, task, prompt),
            Needs::Continuous => asked_with(&["few_shot"], task, prompt) && !property(task).count,
            Needs::BothFamilies => asked_with(SHOTS, task, prompt),
            Needs::BothSets => {
                let has = |set| {
                    all.iter().any(|&(one, with)| {
                        (one.property(), one.set(), with) == (task.property(), Some(set), prompt)
                    })
                };
                is_regression(task)
                    && families::SETS.map(Some).contains(&task.set())
                    && families::SETS.into_iter().all(has)
            }
            Needs::Probed => suite.probes(prompt),
        };
        let inputs: Vec<_> = all.iter().copied().filter(is_needed).collect();
        let has = |family| {
            inputs
                .iter()
                .any(|&(task, _)| property(task).family == family)
        };
        let lacks_family = matches!(self.needs, Needs::BothFamilies)
            && !(has(Family::Computed) && has(Family::Experimental));
        if lacks_family { Vec::new() } else { inputs }
    }
}
