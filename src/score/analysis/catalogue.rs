//! Each analysis: what it measures, what the paper found, and which tests it reads.

use super::{Finding, Input, copying, groups, prompts, verdicts};
use crate::cases::{Combination, FIRST_100_SET, Family, RANDOM_SET, Role};
use crate::support::text::listed;
use std::collections::{BTreeSet, HashSet};

pub struct Analysis {
    pub name: &'static str,
    /// What its `effect` measures.
    measures: &'static str,
    /// Zhao, Edwards and Ji (2023), for Galactica 1.3B.
    pub published: Option<&'static str>,
    needs: Needs,
    pub run: fn(&[Input]) -> Finding,
}

#[derive(Clone, Copy)]
enum Needs {
    /// Each regression that is asked in all of these roles.
    Roles(&'static [Role]),
    /// The few-shot test of each regression that is not a count.
    ContinuousFewShot,
    /// Zero-shot and few-shot tests, of both a computed and an experimental property.
    BothFamilies,
    /// Each regression and prompt that is asked about both of the paper's query sets.
    BothQuerySets,
    /// Every prompt of each task that has a probed one, and the same of its control set.
    Verdicts,
}

pub const COPY_POSITION: &str = "copy_position";
const ZERO_AND_FEW_SHOT: &[Role] = &[Role::ZeroShot, Role::FewShot];

pub const ANALYSES: &[Analysis] = &[
    Analysis {
        name: "bias",
        measures: "mean few-shot error, in standard deviations of the truth",
        published: Some("too low"),
        needs: Needs::Roles(&[Role::FewShot]),
        run: prompts::bias,
    },
    Analysis {
        name: "blinding",
        measures: "percent change in few-shot RMSE when the property's name and scale are hidden",
        published: None,
        needs: Needs::Roles(&[Role::FewShot, Role::FewShotBlind]),
        run: prompts::blinding,
    },
    Analysis {
        name: "brittleness",
        measures: "percent change in RMSE when the table is relabelled",
        published: Some("up 50%"),
        needs: Needs::Roles(&[Role::Table, Role::TableRelabelled]),
        run: prompts::brittleness,
    },
    Analysis {
        name: "computed_vs_experimental",
        measures: "standardised change in error from examples, computed less experimental",
        published: Some("computed -0.413, experimental -0.192; p = 1.695e-5"),
        needs: Needs::BothFamilies,
        run: groups::computed_vs_experimental,
    },
    Analysis {
        name: COPY_POSITION,
        measures: "mean place of the copied example",
        published: Some("4.3; the last place 41%"),
        needs: Needs::ContinuousFewShot,
        run: copying::position,
    },
    Analysis {
        name: "copy_rate",
        measures: "share of few-shot answers that equal an example's value",
        published: Some("about 0.6"),
        needs: Needs::ContinuousFewShot,
        run: copying::rate,
    },
    Analysis {
        name: "copy_similarity",
        measures: "mean rank of the copied example by similarity to the query",
        published: Some("2.68"),
        needs: Needs::ContinuousFewShot,
        run: copying::similarity,
    },
    Analysis {
        name: "cost_of_copying",
        measures: "standardised error of copied answers less that of the others",
        published: Some("larger in 4 of 8 tasks"),
        needs: Needs::ContinuousFewShot,
        run: copying::cost,
    },
    Analysis {
        name: "effect_of_examples",
        measures: "mean absolute percent change in RMSE, zero-shot to few-shot",
        published: Some("27%"),
        needs: Needs::Roles(ZERO_AND_FEW_SHOT),
        run: prompts::effect_of_examples,
    },
    Analysis {
        name: "learning",
        measures: "percent by which the blind RMSE is above the structure model's from the same examples",
        published: None,
        needs: Needs::Roles(&[Role::FewShotBlind]),
        run: prompts::learning,
    },
    Analysis {
        name: "names_few_shot",
        measures: "percent change in few-shot RMSE from SMILES to names",
        published: None,
        needs: Needs::Roles(&[Role::FewShot, Role::FewShotName]),
        run: prompts::names_few_shot,
    },
    Analysis {
        name: "names_zero_shot",
        measures: "percent change in zero-shot RMSE from SMILES to names",
        published: None,
        needs: Needs::Roles(&[Role::ZeroShot, Role::ZeroShotName]),
        run: prompts::names_zero_shot,
    },
    Analysis {
        name: "random_values",
        measures: "percent change in RMSE when the examples' values are random",
        published: Some("up 102%, down 13%, up 93% and up 87% in its four cases"),
        needs: Needs::Roles(&[Role::FewShot, Role::FewShotRandom]),
        run: prompts::random_values,
    },
    Analysis {
        name: "seen_cids",
        measures: "standardised error on CIDs 1 to 100 less that on random CIDs",
        published: Some("RMSE higher on CIDs 1 to 100 in all 8 cases"),
        needs: Needs::BothQuerySets,
        run: groups::seen_cids,
    },
    Analysis {
        name: "spread",
        measures: "percent change in the spread of answers, zero-shot to few-shot",
        published: Some("wider"),
        needs: Needs::Roles(ZERO_AND_FEW_SHOT),
        run: prompts::spread,
    },
    Analysis {
        name: "verdicts",
        measures: "how many properties get each verdict",
        published: None,
        needs: Needs::Verdicts,
        run: verdicts::of_tasks,
    },
];

impl Analysis {
    /// Those of a model's tests in a suite that this reads. With none, there is no such analysis.
    pub fn select<'a>(&self, tests: &[Combination<'a>]) -> Vec<Combination<'a>> {
        let mut tests = tests.to_vec();
        if self.gives_verdicts() {
            let probed = tests.iter().filter(|test| test.is_probed);
            let judged: HashSet<_> = probed
                .flat_map(|test| test.property.control.iter().chain([test.task]))
                .collect();
            tests.retain(|test| judged.contains(test.task));
        } else {
            tests.retain(|test| !test.is_control());
        }
        let tests = &tests[..];
        let mut selected = match self.roles() {
            Some(roles) => in_roles(&with_one_prompt_a_role(tests), roles),
            None => tests.to_vec(),
        };
        let has_family = |family| selected.iter().any(|test| test.property.family == family);
        let has_both_families = has_family(Family::Computed) && has_family(Family::Experimental);
        selected.retain(|test| match self.needs {
            Needs::Roles(_) => true,
            Needs::ContinuousFewShot => !test.property.count,
            Needs::BothFamilies => has_both_families,
            Needs::BothQuerySets => has_counterpart_in_other_set(test, tests),
            Needs::Verdicts => true,
        });
        selected
    }

    pub fn gives_verdicts(&self) -> bool {
        matches!(self.needs, Needs::Verdicts)
    }

    /// What it measures on these tests. It names any constrained prompt that plays a role.
    pub fn describe(&self, tests: &[Combination]) -> String {
        let constrained = tests.iter().filter(|test| test.prompt.constrained);
        let names: BTreeSet<_> = constrained.map(|test| &test.prompt.name).collect();
        if names.is_empty() || self.roles().is_none() {
            return self.measures.into();
        }
        let names = listed(&Vec::from_iter(names));
        format!("{}; constrained answers from {names}", self.measures)
    }

    fn roles(&self) -> Option<&'static [Role]> {
        match self.needs {
            Needs::Roles(roles) => Some(roles),
            Needs::ContinuousFewShot => Some(&[Role::FewShot]),
            Needs::BothFamilies => Some(ZERO_AND_FEW_SHOT),
            Needs::BothQuerySets | Needs::Verdicts => None,
        }
    }
}

/// A role can have a free prompt and a constrained one. The constrained one always gets answers, so
/// it plays the role if it is asked about every task that the free one is.
fn with_one_prompt_a_role<'a>(tests: &[Combination<'a>]) -> Vec<Combination<'a>> {
    let mut constrained = HashSet::new();
    for test in tests.iter().filter(|test| test.prompt.constrained) {
        constrained.insert((test.prompt.role, test.task));
    }
    let mut played_by_free = HashSet::new();
    for test in tests.iter().filter(|test| test.property.is_regression()) {
        if !constrained.contains(&(test.prompt.role, test.task)) {
            played_by_free.insert(test.prompt.role);
        }
    }
    let plays_its_role = |test: &&Combination| {
        let is_free = !test.prompt.constrained;
        is_free == played_by_free.contains(&test.prompt.role)
    };
    tests.iter().filter(plays_its_role).copied().collect()
}

/// The tests in these roles, of each regression that has all of them. `tests` is sorted by task.
fn in_roles<'a>(tests: &[Combination<'a>], roles: &[Role]) -> Vec<Combination<'a>> {
    let mut selected = Vec::new();
    for of_task in tests.chunk_by(|a, b| a.task == b.task) {
        let mut in_role = of_task.to_vec();
        in_role.retain(|test| test.prompt.role.is_some_and(|role| roles.contains(&role)));
        // With `count: 0`, there are no examples to have an effect.
        in_role.retain(|test| {
            test.prompt.example_count() > 0 || !test.prompt.role.is_some_and(Role::has_examples)
        });
        if in_role.len() == roles.len() && of_task[0].property.is_regression() {
            selected.extend(in_role);
        }
    }
    selected
}

fn has_counterpart_in_other_set(test: &Combination, tests: &[Combination]) -> bool {
    let other_set = match test.task.query_set.as_deref() {
        Some(FIRST_100_SET) => RANDOM_SET,
        Some(RANDOM_SET) => FIRST_100_SET,
        _ => return false,
    };
    let is_counterpart = |other: &Combination| {
        other.task.property == test.task.property
            && other.task.query_set.as_deref() == Some(other_set)
            && other.prompt.name == test.prompt.name
    };
    test.property.is_regression() && tests.iter().any(is_counterpart)
}
