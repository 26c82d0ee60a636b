//! The work behind the trials. Each piece is done by the first trial that needs it, and then shared.

use super::TestArguments;
use super::catalogue::{Catalogue, Test};
use super::check::Checker;
use super::error::TestError;
use super::inference::{self, Completions};
use super::outcome::TestOutcome;
use super::planning::{ByTest, Plan, names_of_inputs};
use super::scoring::{self, ScoredTest};
use super::{cut_off, record, transcript};
use crate::cases::{Gate, ModelCase, Project};
use crate::model::Session;
use crate::plan::QuestionSet;
use crate::review::selection::deciding_tests;
use crate::snapshot::{Snapshot, Snapshots, TestName};
use anyhow::Result;
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

pub struct Evaluation<'a> {
    project: &'a Project,
    catalogue: &'a Catalogue<'a>,
    checker: Checker<'a>,
    selected: Vec<&'a Test<'a>>,
    plan: OnceLock<Plan<'a>>,
    /// Held while a model is asked, since one alone can take all the memory.
    turn_to_ask: Mutex<()>,
    by_model: BTreeMap<&'a str, OnceLock<ModelAnswers<'a>>>,
    /// For each task and prompt that a selected test reads.
    scored: BTreeMap<TestName, OnceLock<Result<ScoredTest<'a>, TestError>>>,
    checked: BTreeMap<&'a TestName, OnceLock<Checked>>,
}

/// One model's answers to the prompts of all its selected tests.
struct ModelAnswers<'a> {
    question_sets: ByTest<&'a QuestionSet<'a>>,
    completions: Completions<'a>,
    session: Option<Session<'a>>,
}

struct Checked {
    /// None if an error stopped the test before it had a result.
    result: Option<Snapshot>,
    outcome: TestOutcome,
}

impl<'a> Evaluation<'a> {
    /// Does no work yet.
    pub fn new(
        project: &'a Project,
        catalogue: &'a Catalogue<'a>,
        checker: Checker<'a>,
        arguments: &TestArguments,
    ) -> Self {
        let selected = arguments.select(catalogue);
        let tests = || selected.iter().copied();
        Self {
            project,
            catalogue,
            checker,
            plan: OnceLock::new(),
            turn_to_ask: Mutex::new(()),
            by_model: empty_cells(tests().map(|test| test.model.name.as_str())),
            scored: empty_cells(tests().flat_map(names_of_inputs)),
            checked: empty_cells(tests().map(|test| &test.name)),
            selected,
        }
    }

    /// Scores and checks a selected test, and stores its result.
    pub fn outcome_of(&'a self, test: &Test<'a>) -> TestOutcome {
        let check = || match self.result_of(test) {
            Ok((result, inputs)) => Checked {
                outcome: self
                    .checker
                    .check(test, self.gate_of(test.model), &result, &inputs),
                result: Some(result),
            },
            Err(error) => Checked {
                result: None,
                outcome: TestOutcome::Stopped(error),
            },
        };
        self.checked[&test.name].get_or_init(check).outcome.clone()
    }

    /// Does what is left of the selected tests.
    pub fn complete(&'a self) {
        for test in &self.selected {
            self.outcome_of(test);
        }
    }

    fn result_of(
        &'a self,
        test: &Test<'a>,
    ) -> Result<(Snapshot, Vec<&'a ScoredTest<'a>>), TestError> {
        let inputs: Vec<_> = names_of_inputs(test)
            .map(|name| self.scored(&name, test.model))
            .collect::<Result<_, _>>()?;
        let weights = &self.answers_of(test.model).completions.weights;
        Ok((record::snapshot_of(test, &inputs, weights), inputs))
    }

    fn scored(
        &'a self,
        name: &TestName,
        model: &'a ModelCase,
    ) -> Result<&'a ScoredTest<'a>, TestError> {
        let score = || {
            let answers = self.answers_of(model);
            let question_set = answers.question_sets[name].clone()?;
            let scored = scoring::score(question_set, &answers.completions, model)?;
            let has_room = cut_off::check(name, &scored, model);
            transcript::save(&self.project.root, name, &scored, has_room.is_err());
            has_room.map(|()| scored).map_err(TestError::input)
        };
        let scored = self.scored[name].get_or_init(score);
        scored.as_ref().map_err(Clone::clone)
    }

    /// All of a model's prompts go to it together.
    fn answers_of(&'a self, model: &'a ModelCase) -> &'a ModelAnswers<'a> {
        self.by_model[model.name.as_str()].get_or_init(|| {
            let _turn = self.turn_to_ask.lock();
            let plan = (self.plan).get_or_init(|| Plan::new(self.project, &self.selected));
            let question_sets = plan.question_sets_of(model);
            let (completions, session) = inference::ask(self.project, model, &question_sets);
            ModelAnswers {
                question_sets,
                completions,
                session,
            }
        })
    }

    fn gate_of(&'a self, model: &'a ModelCase) -> Gate {
        let session = self.answers_of(model).session.as_ref();
        let by_default = session.map_or(Gate::Exact, Session::default_gate);
        model.gate.unwrap_or(by_default)
    }

    fn asked_models(&self) -> impl Iterator<Item = (&str, &ModelAnswers<'a>)> {
        let models = self.by_model.iter();
        models.filter_map(|(&name, answers)| Some((name, answers.get()?)))
    }

    pub fn print_tallies(&self) {
        for (name, answers) in self.asked_models() {
            answers.completions.tally.print(name);
        }
    }

    pub fn finish_sessions(&self) -> Result<()> {
        self.asked_models()
            .flat_map(|(_, answers)| &answers.session)
            .try_for_each(Session::finish)
    }

    /// The results that the summary shows.
    pub fn results(&'a self) -> Snapshots {
        let mut results = Snapshots::new();
        for (&name, checked) in &self.checked {
            let result = checked.get().and_then(|checked| checked.result.clone());
            results.extend(result.map(|result| (name.clone(), result)));
        }
        // A verdict is shown beside the numbers of its test, even if that test was not selected.
        for name in deciding_tests(&results) {
            if let (None, Some(test)) = (results.get(&name), self.catalogue.get(&name)) {
                results.extend(self.result_of(test).map(|(result, _)| (name, result)));
            }
        }
        results
    }
}

fn empty_cells<Key: Ord, T>(keys: impl Iterator<Item = Key>) -> BTreeMap<Key, OnceLock<T>> {
    keys.map(|key| (key, OnceLock::new())).collect()
}
