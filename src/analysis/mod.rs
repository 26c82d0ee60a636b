//! Tests that span a suite's properties and prompts. docs/metrics.md defines each.

mod copying;
mod families;
mod prompts;

use crate::cases::{Family, Kind, Project, Suite, Task};
use crate::metrics::{Metrics, Outcome};
use crate::stats;
use crate::verdict::{self, Verdict};
use serde::{Deserialize, Serialize};

/// Every metric of an analysis that a threshold can name.
#[rustfmt::skip]
pub const METRIC_NAMES: &[&str] = &[
    "n", "effect", "effect_low", "effect_high", "p", "tasks", "chance", "chi2", "u", "last_share", "tasks_larger",
    "computed", "experimental", "recites", "knows", "default_answer", "copies", "no_skill", "not_enough_evidence",
];

/// Fewer observations than this are "not enough data".
const MIN_OBSERVATIONS: usize = 10;

/// One test's outcome, as an analysis sees it.
pub struct Input<'a> {
    pub task: Task<'a>,
    pub prompt: &'a str,
    pub outcome: &'a Outcome<'a>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VerdictLine {
    pub property: String,
    pub verdict: Verdict,
    pub prompt: String,
    pub because: String,
}

pub struct Finding {
    pub metrics: Metrics,
    pub verdicts: Vec<VerdictLine>,
}

impl Finding {
    fn new(n: usize, effect: Option<f64>, interval: Option<[f64; 2]>, p: Option<f64>) -> Self {
        let enough = n >= MIN_OBSERVATIONS && effect.is_some() && p.is_some();
        let mut metrics = Metrics::default();
        metrics.put_json("n", n);
        if !enough {
            metrics.put_json("result", "not enough data");
        }
        metrics.put_estimate("effect", effect.filter(|_| enough), interval.filter(|_| enough));
        metrics.put_p("p", p.filter(|_| enough));
        Self { metrics, verdicts: Vec::new() }
    }

    fn with(mut self, name: &str, value: Option<f64>) -> Self {
        let enough = self.metrics.number("effect").is_some();
        self.metrics.put(name, value.filter(|_| enough));
        self
    }

    /// The difference in means of two independent groups, with the Mann-Whitney test.
    fn of_groups(groups: [Vec<f64>; 2]) -> Self {
        let difference = |groups: &[Vec<f64>]| Some(stats::mean(&groups[0])? - stats::mean(&groups[1])?);
        let (n, test) = (groups[0].len() + groups[1].len(), stats::mann_whitney(&groups[0], &groups[1]));
        let mut finding =
            Self::new(n, difference(&groups), stats::stratified_interval(&groups, difference), test.map(|(_, p)| p));
        finding.metrics.put_json("u", test.map(|(u, _)| u));
        finding
    }
}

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
        run: verdicts,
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
                    all.iter()
                        .any(|&(one, with)| (one.property(), one.set(), with) == (task.property(), Some(set), prompt))
                };
                is_regression(task)
                    && families::SETS.map(Some).contains(&task.set())
                    && families::SETS.into_iter().all(has)
            }
            Needs::Probed => suite.probes(prompt),
        };
        let inputs: Vec<_> = all.iter().copied().filter(is_needed).collect();
        let has = |family| inputs.iter().any(|&(task, _)| property(task).family == family);
        let lacks_family =
            matches!(self.needs, Needs::BothFamilies) && !(has(Family::Computed) && has(Family::Experimental));
        if lacks_family { Vec::new() } else { inputs }
    }
}

/// For each task asked with both prompts, the two outcomes.
fn side_by_side<'a>(inputs: &'a [Input], prompts: [&str; 2]) -> Vec<[&'a Outcome<'a>; 2]> {
    let find = |task, prompt| inputs.iter().find(|one| (one.task, one.prompt) == (task, prompt)).map(|one| one.outcome);
    let firsts = inputs.iter().filter(|one| one.prompt == prompts[0]);
    firsts.filter_map(|first| Some([first.outcome, find(first.task, prompts[1])?])).collect()
}

/// A measure of each query that both tests answered.
fn paired(sides: [&Outcome; 2], measure: impl Fn(&Outcome, crate::metrics::Scored) -> Option<f64>) -> Vec<[f64; 2]> {
    let at = |side: &Outcome, index: usize| measure(side, side.score(&side.queries[index])?);
    (0..sides[0].queries.len()).filter_map(|index| Some([at(sides[0], index)?, at(sides[1], index)?])).collect()
}

/// A spread that can be divided by.
fn unit_of(values: &[f64]) -> Option<f64> {
    stats::standard_deviation(values).filter(|&spread| spread > 0.0)
}

/// With several probed prompts, a property gets the verdict whose rule comes first.
fn verdicts(inputs: &[Input]) -> Finding {
    let line = |input: &Input| {
        let (verdict, because) = verdict::judge(input.outcome, inputs.len());
        VerdictLine { property: input.task.0.into(), verdict, prompt: input.prompt.into(), because }
    };
    let tasks = inputs.chunk_by(|a, b| a.task == b.task);
    let verdicts: Vec<_> = tasks.filter_map(|tests| tests.iter().map(line).min_by_key(|line| line.verdict)).collect();
    let mut metrics = Metrics::default();
    for (name, verdict) in [
        ("recites", Verdict::Recites),
        ("knows", Verdict::Knows),
        ("default_answer", Verdict::DefaultAnswer),
        ("copies", Verdict::Copies),
        ("no_skill", Verdict::NoSkill),
        ("not_enough_evidence", Verdict::NotEnoughEvidence),
    ] {
        metrics.put_json(name, verdicts.iter().filter(|line| line.verdict == verdict).count());
    }
    Finding { metrics, verdicts }
}
