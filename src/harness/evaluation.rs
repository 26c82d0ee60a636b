//! The work behind the trials. Each piece is done by the first trial that needs it, and then shared.

use super::TestArguments;
use super::catalogue::{Catalogue, Test};
use super::check::Checker;
use super::error::TestError;
use super::gate::Rulings;
use super::inference::{self, Completions};
use super::outcome::TestOutcome;
use super::planning::{ByTest, Plan, names_of_inputs};
use super::scoring::{self, ScoredTest};
use super::{record, transcript, unusable};
use crate::cases::{Gate, ModelCase, Project};
use crate::model::cost::format_amount;
use crate::model::{Session, Spending};
use crate::plan::{Phrasing, QuestionSet};
use crate::review::selection::deciding_tests;
use crate::snapshot::unfinished::Unfinished;
use crate::snapshot::{Snapshot, Snapshots, TestName};
use crate::support::terminal;
use anyhow::Result;
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

pub struct Evaluation<'a> {
    project: &'a Project,
    catalogue: &'a Catalogue<'a>,
    checker: Checker<'a>,
    spending: Spending<'a>,
    selected: Vec<&'a Test<'a>>,
    plan: OnceLock<Plan<'a>>,
    /// Held while a model is asked, since one alone can take all the memory.
    turn_to_ask: Mutex<()>,
    by_model: BTreeMap<&'a str, OnceLock<ModelAnswers<'a>>>,
    /// For each task and prompt that a selected test reads.
    scored: BTreeMap<TestName, OnceLock<Result<ScoredTest<'a>, TestError>>>,
    /// For the selected tests, and those that they read.
    results: BTreeMap<TestName, OnceLock<Snapshot>>,
    rulings: OnceLock<Rulings>,
    outcomes: BTreeMap<&'a TestName, OnceLock<TestOutcome>>,
    unfinished: Unfinished,
}

/// One model's answers to the prompts of all its selected tests.
struct ModelAnswers<'a> {
    question_sets: ByTest<&'a QuestionSet<'a>>,
    completions: Completions<'a>,
    session: Option<Session<'a>>,
}

impl<'a> Evaluation<'a> {
    /// Notes that the selected tests have begun, but does none of their work.
    pub fn new(
        project: &'a Project,
        catalogue: &'a Catalogue<'a>,
        checker: Checker<'a>,
        arguments: &TestArguments,
        spending: Spending<'a>,
    ) -> Self {
        let selected = arguments.select(catalogue);
        let tests = || selected.iter().copied();
        let names = || tests().map(|test| &test.name);
        let unfinished = Unfinished::of_project(&project.root);
        names().for_each(|name| unfinished.add(name));
        Self {
            project,
            catalogue,
            checker,
            spending,
            plan: OnceLock::new(),
            turn_to_ask: Mutex::new(()),
            by_model: empty_cells(tests().map(|test| test.model.name.as_str())),
            scored: empty_cells(tests().flat_map(names_of_inputs)),
            results: empty_cells(tests().flat_map(names_of_inputs).chain(names().cloned())),
            rulings: OnceLock::new(),
            outcomes: empty_cells(names()),
            unfinished,
            selected,
        }
    }

    /// Scores and checks a selected test, and stores its result.
    pub fn outcome_of(&'a self, test: &Test<'a>) -> TestOutcome {
        let check = || match self.result_of(test) {
            Ok((result, inputs)) => {
                let is_gated = self.gate_of(test.model) == Gate::Significant;
                let gate = is_gated.then(|| self.rulings());
                let outcome = self.checker.check(test, gate, result, &inputs);
                if !matches!(outcome, TestOutcome::Stopped(_)) {
                    self.unfinished.remove(&test.name);
                }
                outcome
            }
            Err(error) => TestOutcome::Stopped(error),
        };
        self.outcomes[&test.name].get_or_init(check).clone()
    }

    /// The evidence is pooled, so the first gated test needs the results of all.
    fn rulings(&'a self) -> &'a Rulings {
        self.rulings.get_or_init(|| {
            let result_of = |name: &TestName| {
                let (result, _) = self.result_of(self.catalogue.get(name)?).ok()?;
                Some((name.clone(), result.clone()))
            };
            let results = self.results.keys().filter_map(result_of).collect();
            let runs = |name: &TestName| self.outcomes.contains_key(name);
            Rulings::on(results, self.checker.store, runs)
        })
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
    ) -> Result<(&'a Snapshot, Vec<&'a ScoredTest<'a>>), TestError> {
        let inputs: Vec<_> = names_of_inputs(test)
            .map(|name| self.scored(&name, test.model))
            .collect::<Result<_, _>>()?;
        let weights = &self.answers_of(test.model).completions.weights;
        let record = || record::snapshot_of(test, &inputs, weights);
        Ok((self.results[&test.name].get_or_init(record), inputs))
    }

    fn scored(
        &'a self,
        name: &TestName,
        model: &'a ModelCase,
    ) -> Result<&'a ScoredTest<'a>, TestError> {
        let score = || {
            let answers = self.answers_of(model);
            let question_set = answers.question_sets[name].clone()?;
            let completion_of = |phrasing: &Phrasing| answers.completions.get(&phrasing.request);
            let scored = scoring::score(question_set, completion_of, model)?;
            let is_usable = unusable::check(name, &scored, model);
            transcript::save(&self.project.root, name, &scored, is_usable.is_err());
            is_usable.map(|()| scored).map_err(TestError::input)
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
            let (completions, session) =
                inference::ask(self.project, model, &question_sets, self.spending);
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
        let mut costs = Vec::new();
        for (name, answers) in self.asked_models() {
            let model = &self.project.models[name];
            answers.completions.tally.print(model);
            costs.extend(answers.completions.tally.cost(model));
        }
        if costs.len() > 1 {
            terminal::note(&format!(
                "in all, this run cost {}",
                format_amount(costs.iter().sum())
            ));
        }
    }

    /// Lets go of the answers of each model whose own tests all finished.
    pub fn finish(&self) -> Result<()> {
        for (model, answers) in self.asked_models() {
            let mut own = self.outcomes.iter().filter(|(name, _)| name.model == model);
            let has_stopped = own
                .any(|(_, outcome)| matches!(outcome.get(), None | Some(TestOutcome::Stopped(_))));
            if let (Some(session), false) = (&answers.session, has_stopped) {
                session.finish()?;
            }
        }
        Ok(())
    }

    /// The results that the summary shows.
    pub fn results(&'a self) -> Snapshots {
        let mut results = Snapshots::new();
        for &name in self.outcomes.keys() {
            results.extend(
                self.results[name]
                    .get()
                    .map(|result| (name.clone(), result.clone())),
            );
        }
        // A verdict is shown beside the numbers of its test, even if that test was not selected.
        for name in deciding_tests(&results) {
            if let (None, Some(test)) = (results.get(&name), self.catalogue.get(&name)) {
                results.extend(
                    self.result_of(test)
                        .map(|(result, _)| (name, result.clone())),
                );
            }
        }
        results
    }
}

fn empty_cells<Key: Ord, T>(keys: impl Iterator<Item = Key>) -> BTreeMap<Key, OnceLock<T>> {
    keys.map(|key| (key, OnceLock::new())).collect()
}
