//! Compares two sets of snapshots: what changed, and whether it matters.

mod comparison;
mod markdown;
mod verdicts;

pub use comparison::{Comparison, PValues, fewest_queries_for};
pub use markdown::Labels;
pub use verdicts::VerdictChange;

use crate::snapshot::{AnalysisSnapshot, Snapshot, Snapshots, TestName};
use crate::support::stats::holm;

/// The chance of any false alarm, over all the tests that are compared.
pub const FALSE_ALARM_RATE: f64 = 0.05;

pub struct Diff<'a> {
    changed_tests: Vec<ChangedTest<'a>>,
    changed_analyses: Vec<ChangedAnalysis<'a>>,
    unchanged: usize,
    came: Vec<&'a TestName>,
    went: Vec<&'a TestName>,
}

struct ChangedTest<'a> {
    name: &'a TestName,
    comparison: Comparison<'a>,
    /// Corrected by Holm's method, as `better` is.
    worse: PValues,
    better: PValues,
    /// The fewest pairs with which this test could have raised an alarm.
    pairs_needed: usize,
}

struct ChangedAnalysis<'a> {
    name: &'a TestName,
    old: &'a AnalysisSnapshot,
    new: &'a AnalysisSnapshot,
}

#[derive(Clone, Copy, PartialEq)]
enum Finding {
    Regression,
    /// No answers at all could have shown a regression.
    NotComparable,
    Improvement,
    WithinChance,
}

impl ChangedTest<'_> {
    fn finding(&self) -> Finding {
        let comparison = &self.comparison;
        let is_no_worse_anywhere =
            comparison.has_same_queries() && !comparison.any_query_worsened();
        if self.worse.smallest() < FALSE_ALARM_RATE {
            Finding::Regression
        } else if comparison.pairs.len() < self.pairs_needed && !is_no_worse_anywhere {
            Finding::NotComparable
        } else if self.better.smallest() < FALSE_ALARM_RATE {
            Finding::Improvement
        } else {
            Finding::WithinChance
        }
    }
}

impl<'a> Diff<'a> {
    pub fn new(old: &'a Snapshots, new: &'a Snapshots) -> Self {
        let mut diff = Self {
            changed_tests: Vec::new(),
            changed_analyses: Vec::new(),
            unchanged: 0,
            came: new.keys().filter(|name| !old.contains_key(name)).collect(),
            went: old.keys().filter(|name| !new.contains_key(name)).collect(),
        };
        let mut comparisons = Vec::new();
        for (name, new) in new {
            match (old.get(name), new) {
                (None, _) => {}
                // A test whose results are equal cannot raise an alarm, so it is not corrected for.
                (Some(old), _) if has_same_results(old, new) => diff.unchanged += 1,
                (Some(Snapshot::Test(old)), Snapshot::Test(new)) => {
                    comparisons.push((name, Comparison::new(old, new)))
                }
                (Some(Snapshot::Analysis(old)), Snapshot::Analysis(new)) => {
                    diff.changed_analyses
                        .push(ChangedAnalysis { name, old, new });
                }
                (Some(_), _) => {
                    diff.went.push(name);
                    diff.came.push(name);
                }
            }
        }

        let worse = corrected(comparisons.iter().map(|(_, comparison)| comparison.worse()));
        let better = corrected(
            comparisons
                .iter()
                .map(|(_, comparison)| comparison.better()),
        );
        let p_value_count = PValues::COUNT * comparisons.len().max(1);
        let pairs_needed = fewest_queries_for(FALSE_ALARM_RATE / p_value_count as f64);
        for (index, (name, comparison)) in comparisons.into_iter().enumerate() {
            diff.changed_tests.push(ChangedTest {
                name,
                comparison,
                worse: worse[index],
                better: better[index],
                pairs_needed,
            });
        }
        diff
    }

    /// Nothing got worse, and there is evidence for saying so.
    pub fn passes(&self) -> bool {
        let all_tests_went = self.has_nothing_in_common() && !self.went.is_empty();
        self.tests_with(Finding::Regression).is_empty()
            && self.tests_with(Finding::NotComparable).is_empty()
            && self.worse_verdict_count() == 0
            && !all_tests_went
    }

    fn has_nothing_in_common(&self) -> bool {
        self.unchanged == 0 && self.changed_tests.is_empty() && self.changed_analyses.is_empty()
    }

    /// Those with the most evidence of a worsening come first.
    fn tests_with(&self, finding: Finding) -> Vec<&ChangedTest<'a>> {
        let mut tests: Vec<_> = self
            .changed_tests
            .iter()
            .filter(|test| test.finding() == finding)
            .collect();
        tests.sort_by(|a, b| a.worse.smallest().total_cmp(&b.worse.smallest()));
        tests
    }

    fn worse_verdict_count(&self) -> usize {
        let changes = self
            .changed_analyses
            .iter()
            .flat_map(ChangedAnalysis::verdict_changes);
        changes.filter(VerdictChange::is_worse).count()
    }
}

impl<'a> ChangedAnalysis<'a> {
    fn verdict_changes(&self) -> Vec<VerdictChange<'a>> {
        VerdictChange::between(self.old, self.new)
    }
}

/// Other weights that give the same answers are no change.
fn has_same_results(old: &Snapshot, new: &Snapshot) -> bool {
    let mut new = new.clone();
    let provenance = match &mut new {
        Snapshot::Test(test) => &mut test.provenance,
        Snapshot::Analysis(analysis) => &mut analysis.provenance,
    };
    provenance.weights = old.provenance().weights.clone();
    *old == new
}

/// Holm's correction over both p-values of every test.
fn corrected(tests: impl Iterator<Item = PValues>) -> Vec<PValues> {
    let flat: Vec<_> = tests.flat_map(|p| [p.errors, p.answered]).collect();
    let corrected = holm(&flat);
    let (pairs, _) = corrected.as_chunks();
    pairs
        .iter()
        .map(|&[errors, answered]| PValues { errors, answered })
        .collect()
}
