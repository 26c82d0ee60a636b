//! The tests that a project's cases make, and their thresholds. Making it loads no data or model.

use super::table_tests;
use crate::cases::{Combination, ModelCase, Project, Recording, Rule, Spot, Suite, Threshold};
use crate::score::analysis::{ANALYSES, Analysis};
use crate::snapshot::{Subject, TestName};
use anyhow::{Result, ensure};

pub struct Catalogue<'a> {
    /// Sorted by name.
    pub tests: Vec<Test<'a>>,
}

pub struct Test<'a> {
    pub name: TestName,
    pub model: &'a ModelCase,
    pub suite: &'a Suite,
    pub body: Body<'a>,
    pub thresholds: Vec<&'a Threshold>,
}

pub enum Body<'a> {
    Task(Combination<'a>),
    Analysis {
        analysis: &'static Analysis,
        inputs: Vec<Combination<'a>>,
    },
}

impl<'a> Catalogue<'a> {
    pub fn of(project: &'a Project) -> Result<Self> {
        let mut tests = Vec::new();
        for suite in project.suites.values() {
            let mut of_suite = Vec::new();
            for model in &suite.models {
                of_suite.extend(tests_of_model(project, suite, &project.models[model])?);
            }
            for (index, rule) in suite.expect.iter().enumerate() {
                apply_rule(rule, &suite.file.at("expect").item(index), &mut of_suite)?;
            }
            tests.extend(of_suite);
        }
        ensure!(
            !tests.is_empty(),
            "no test found: cases/suites has no suite"
        );
        tests.sort_by_cached_key(|test| test.name.parts());
        Ok(Self { tests })
    }

    pub fn contains(&self, name: &TestName) -> bool {
        self.get(name).is_some()
    }

    pub(super) fn get(&self, name: &TestName) -> Option<&Test<'a>> {
        let index = self.tests.binary_search_by(|test| test.name.cmp(name));
        Some(&self.tests[index.ok()?])
    }

    /// The tests that have the same model and suite as `name`.
    pub(super) fn siblings_of(&self, name: &TestName) -> impl Iterator<Item = &Test<'a>> {
        self.tests
            .iter()
            .filter(|test| test.name.has_same_model_and_suite(name))
    }
}

impl<'a> Test<'a> {
    fn new(model: &'a ModelCase, suite: &'a Suite, body: Body<'a>) -> Self {
        let subject = match &body {
            Body::Task(combination) => subject_of(combination),
            Body::Analysis { analysis, .. } => Subject::Analysis {
                name: analysis.name.into(),
            },
        };
        let name = TestName {
            model: model.name.clone(),
            suite: suite.name.clone(),
            subject,
        };
        Self {
            name,
            model,
            suite,
            body,
            thresholds: Vec::new(),
        }
    }

    /// Whether it runs without `--include-ignored`.
    pub fn is_default(&self) -> bool {
        self.model.default && self.suite.default
    }

    /// For each combination, whether the digests of what was run cover it. A verdict's leave out
    /// the prompts that it only searches for recital.
    pub fn main_inputs(&self) -> impl Iterator<Item = bool> {
        let is_verdicts =
            matches!(self.body, Body::Analysis { analysis, .. } if analysis.gives_verdicts());
        let combinations = self.combinations().iter();
        combinations.map(move |input| !is_verdicts || input.is_probed || input.is_control())
    }

    /// The tasks and prompts that it asks.
    pub fn combinations(&self) -> &[Combination<'a>] {
        match &self.body {
            Body::Task(combination) => std::slice::from_ref(combination),
            Body::Analysis { inputs, .. } => inputs,
        }
    }
}

pub fn subject_of(combination: &Combination) -> Subject {
    Subject::Task {
        task: combination.task.clone(),
        prompt: combination.prompt.name.clone(),
    }
}

fn tests_of_model<'a>(
    project: &'a Project,
    suite: &'a Suite,
    model: &'a ModelCase,
) -> Result<Vec<Test<'a>>> {
    let mut combinations = suite.combinations(project);
    if let Some(Recording::Table(_, table)) = model.recording() {
        table_tests::retain_answered(&mut combinations, project, suite, model, &table)?;
        // A table has only one prompt, so that earns the verdict.
        for combination in &mut combinations {
            combination.is_probed = !combination.is_control();
        }
    } else if !model.runs_locally() {
        combinations.retain(|combination| !combination.prompt.constrained);
    }
    suite.file.at("models").named(&model.name).require(
        !combinations.is_empty(),
        "an endpoint cannot give constrained answers, and the suite has no other prompt",
    )?;

    let mut bodies: Vec<_> = combinations.iter().copied().map(Body::Task).collect();
    for analysis in ANALYSES {
        let inputs = analysis.select(&combinations);
        if !inputs.is_empty() {
            bodies.push(Body::Analysis { analysis, inputs });
        }
    }
    Ok(bodies
        .into_iter()
        .map(|body| Test::new(model, suite, body))
        .collect())
}

/// One of the keys by which a rule chooses its tests.
struct Selector<'a> {
    noun: &'static str,
    wanted: Option<&'a str>,
    /// None for a test that has no such part.
    part_of: fn(&Test) -> Option<String>,
}

fn selectors(rule: &Rule) -> [Selector<'_>; 4] {
    [
        Selector {
            noun: "model",
            wanted: rule.model.as_deref(),
            part_of: |test| Some(test.model.name.clone()),
        },
        Selector {
            noun: "property",
            wanted: rule.property.as_deref(),
            part_of: |test| match &test.body {
                Body::Task(combination) => Some(combination.task.to_string()),
                Body::Analysis { .. } => None,
            },
        },
        Selector {
            noun: "prompt",
            wanted: rule.prompt.as_deref(),
            part_of: |test| match &test.body {
                Body::Task(combination) => Some(combination.prompt.name.clone()),
                Body::Analysis { .. } => None,
            },
        },
        Selector {
            noun: "analysis",
            wanted: rule.analysis.as_deref(),
            part_of: |test| match &test.body {
                Body::Task(_) => None,
                Body::Analysis { analysis, .. } => Some(analysis.name.into()),
            },
        },
    ]
}

fn apply_rule<'a>(rule: &'a Rule, spot: &Spot, tests: &mut [Test<'a>]) -> Result<()> {
    let mut is_selected: Vec<_> = tests
        .iter()
        .map(|test| matches!(test.body, Body::Analysis { .. }) == rule.analysis.is_some())
        .collect();
    for Selector {
        noun,
        wanted,
        part_of,
    } in selectors(rule)
    {
        let Some(wanted) = wanted else {
            continue;
        };
        let parts: Vec<_> = tests.iter().map(part_of).collect();
        let known = parts.iter().flatten().map(String::as_str);
        spot.named(noun)
            .require_known(&format!("{noun} of this suite"), wanted, known)?;
        for (is_selected, part) in is_selected.iter_mut().zip(parts) {
            *is_selected &= part.as_deref() == Some(wanted);
        }
    }
    spot.require(is_selected.contains(&true), "this rule matches no test")?;
    for (test, is_selected) in tests.iter_mut().zip(is_selected) {
        if is_selected {
            test.thresholds.extend(&rule.thresholds);
        }
    }
    Ok(())
}
