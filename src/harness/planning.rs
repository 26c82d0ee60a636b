//! Draws and writes the questions of the selected tests, once for all models.

use super::catalogue::{Test, subject_of};
use super::error::TestError;
use crate::cases::{Combination, Project, Suite};
use crate::plan::{Draw, QuestionSet, QuestionWriter};
use crate::snapshot::TestName;
use std::collections::{BTreeMap, HashMap};

/// Something for each task and prompt that one model is asked, under the name of its own test. An
/// analysis needs these even when their tests are not selected.
pub type ByTest<T> = BTreeMap<TestName, Result<T, TestError>>;

/// A suite, a task and a prompt, by name.
type Key = (String, String, String);

pub struct Plan<'a> {
    question_sets: HashMap<Key, Result<QuestionSet<'a>, TestError>>,
}

impl<'a> Plan<'a> {
    pub fn new(project: &'a Project, tests: &[&Test<'a>]) -> Self {
        let mut wanted = BTreeMap::new();
        for test in tests {
            for &combination in test.combinations() {
                wanted.insert(key(test.suite, &combination), (test.suite, combination));
            }
        }
        let wanted: Vec<_> = wanted.into_values().collect();

        let mut question_sets = HashMap::new();
        // All prompts of a task share its draw, so its data is read once.
        for of_task in wanted.chunk_by(|(suite, a), (other_suite, b)| {
            suite.name == other_suite.name && a.task == b.task
        }) {
            let (suite, first) = of_task[0];
            let draw = Draw::new(project, suite, first.task).map_err(TestError::input);
            for (_, combination) in of_task {
                let Combination {
                    property, prompt, ..
                } = *combination;
                let question_set = draw.as_ref().map_err(Clone::clone).and_then(|draw| {
                    let writer = QuestionWriter {
                        property,
                        prompt,
                        draw,
                    };
                    writer
                        .question_set(suite.probes_of(prompt))
                        .map_err(TestError::input)
                });
                question_sets.insert(key(suite, combination), question_set);
            }
        }
        Self { question_sets }
    }

    /// `tests` must be of one model.
    pub fn question_sets_of(&self, tests: &[&Test<'a>]) -> ByTest<&QuestionSet<'a>> {
        let mut by_test = ByTest::new();
        for test in tests {
            for combination in test.combinations() {
                let question_set = self.question_sets[&key(test.suite, combination)].as_ref();
                by_test.insert(
                    name_of_input(test, combination),
                    question_set.map_err(Clone::clone),
                );
            }
        }
        by_test
    }
}

fn key(suite: &Suite, combination: &Combination) -> Key {
    (
        suite.name.clone(),
        combination.task.to_string(),
        combination.prompt.name.clone(),
    )
}

/// The name of the test that asks one of `test`'s combinations.
pub fn name_of_input(test: &Test, combination: &Combination) -> TestName {
    TestName {
        subject: subject_of(combination),
        ..test.name.clone()
    }
}
