//! Draws and writes the questions of the selected tests, once for all models that are asked alike.

use super::catalogue::{Test, subject_of};
use super::error::TestError;
use crate::cases::{Api, Combination, ModelCase, Probes, Project, Task};
use crate::model::api_of;
use crate::plan::{Draw, QuestionSet, QuestionWriter};
use crate::snapshot::TestName;
use crate::support::terminal;
use crate::support::text::counted;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

/// Something for each task and prompt that one model is asked, under the name of its own test. An
/// analysis needs these even when their tests are not selected.
pub type ByTest<T> = BTreeMap<TestName, Result<T, TestError>>;

pub struct Plan<'a> {
    question_sets: ByTest<Arc<QuestionSet<'a>>>,
}

/// A task under one prompt, as one test needs it.
struct Wanted<'t, 'a> {
    test: &'t Test<'a>,
    combination: Combination<'a>,
}

impl<'a> Plan<'a> {
    pub fn new(project: &'a Project, tests: &[&Test<'a>]) -> Self {
        let mut by_task: BTreeMap<(&str, &Task), Vec<Wanted>> = BTreeMap::new();
        for &test in tests {
            for &combination in test.combinations() {
                let of_task = by_task.entry((&test.suite.name, combination.task));
                of_task.or_default().push(Wanted { test, combination });
            }
        }

        let mut apis = HashMap::new();
        let mut api_of = |model: &'a ModelCase| {
            let find = || api_of(model, &project.root).map_err(TestError::input);
            apis.entry(&model.name).or_insert_with(find).clone()
        };
        let mut notes = BTreeSet::new();
        let mut question_sets = ByTest::new();
        for ((_, task), of_task) in by_task {
            // All prompts of a task share its draw, so its data is read once.
            let draw = Draw::new(project, of_task[0].test.suite, task).map_err(TestError::input);
            if let Ok(draw) = &draw {
                notes.extend(note_on_rows_left_out(draw, task));
            }
            let mut written = HashMap::new();
            for Wanted { test, combination } in of_task {
                let prompt = combination.prompt;
                let probes = combination.probes.possible_for(test.model);
                // With no usable data there is no reason to fetch a model's files.
                let question_set = draw.as_ref().map_err(Clone::clone).and_then(|draw| {
                    let api = api_of(test.model)?;
                    let write = || write(combination, draw, api, probes);
                    let alike = written.entry((&prompt.name, api, probes));
                    alike.or_insert_with(write).clone()
                });
                question_sets.insert(name_of_input(test, &combination), question_set);
            }
        }
        for note in notes {
            terminal::note(&note);
        }
        Self { question_sets }
    }

    pub fn question_sets_of(&self, model: &ModelCase) -> ByTest<&QuestionSet<'a>> {
        self.question_sets
            .iter()
            .filter(|(name, _)| name.model == model.name)
            .map(|(name, set)| (name.clone(), set.as_deref().map_err(Clone::clone)))
            .collect()
    }
}

fn note_on_rows_left_out(draw: &Draw, task: &Task) -> Option<String> {
    let total = draw.left_out.total();
    (total > 0).then(|| {
        format!(
            "{}: left out {} ({}); `molrecall data check {}` lists them",
            draw.pool_path,
            counted(total, "row"),
            draw.left_out,
            task.property
        )
    })
}

fn write<'a>(
    combination: Combination<'a>,
    draw: &Draw,
    api: Api,
    probes: Probes,
) -> Result<Arc<QuestionSet<'a>>, TestError> {
    let writer = QuestionWriter {
        property: combination.property,
        prompt: combination.prompt,
        draw,
        api,
    };
    let question_set = writer.question_set(probes);
    question_set.map(Arc::new).map_err(TestError::input)
}

/// The names of the tests that ask `test`'s combinations, in their order.
pub fn names_of_inputs(test: &Test) -> impl Iterator<Item = TestName> {
    let combinations = test.combinations().iter();
    combinations.map(|combination| name_of_input(test, combination))
}

/// The name of the test that asks one of `test`'s combinations.
fn name_of_input(test: &Test, combination: &Combination) -> TestName {
    TestName {
        subject: subject_of(combination),
        ..test.name.clone()
    }
}
