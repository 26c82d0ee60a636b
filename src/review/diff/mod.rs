//! Compares two sets of snapshots: what changed, and whether it matters. `molrecall diff` and
//! `gate: significant` both take their decision from here.

mod comparison;
mod evidence;
mod markdown;
mod suite;
mod verdicts;

pub use markdown::Labels;
pub use suite::{answered_molecules, fewest_molecules};
pub use verdicts::VerdictChange;

use crate::snapshot::{Snapshot, Snapshots, TestName};
use crate::support::parallel;
use crate::support::text::listed;
use evidence::Evidence;
use std::mem::discriminant;
use suite::{ChangedVerdict, Finding, SharedTest, SuiteChange};

pub struct Diff<'a> {
    suites: Vec<SuiteChange<'a>>,
    shared_count: usize,
    unchanged: usize,
    came: Vec<&'a TestName>,
    went: Vec<&'a TestName>,
    /// Tests whose latest run gave no result, so that the new side holds an earlier one.
    pub unfinished: Vec<TestName>,
}

/// A reason not to pass.
pub struct Objection<'a> {
    /// One test, or those of a suite, with the most to blame first.
    pub tests: Vec<&'a TestName>,
    pub reason: String,
}

impl<'a> Diff<'a> {
    pub fn new(old: &'a Snapshots, new: &'a Snapshots) -> Self {
        let is_shared = |name: &TestName| {
            let both = old.get(name).zip(new.get(name));
            both.is_some_and(|(old, new)| discriminant(old) == discriminant(new))
        };
        let shared: Vec<_> = new
            .iter()
            .filter(|(name, _)| is_shared(name))
            .map(|(name, new)| SharedTest {
                name,
                old: &old[name],
                new,
                has_changed: !has_same_results(&old[name], new),
            })
            .collect();
        let changed_suites: Vec<_> = shared
            .chunk_by(|a, b| a.name.has_same_model_and_suite(b.name))
            .filter(|tests| tests.iter().any(|test| test.has_changed))
            .collect();
        Self {
            suites: parallel::map(&changed_suites, |tests| {
                SuiteChange::new(tests, changed_suites.len())
            }),
            shared_count: shared.len(),
            unchanged: shared.iter().filter(|test| !test.has_changed).count(),
            came: new.keys().filter(|name| !is_shared(name)).collect(),
            went: old.keys().filter(|name| !is_shared(name)).collect(),
            unfinished: Vec::new(),
        }
    }

    /// Nothing got worse, and there is evidence for saying so.
    pub fn passes(&self) -> bool {
        let all_tests_went = self.shared_count == 0 && !self.went.is_empty();
        self.objections().is_empty() && self.unfinished.is_empty() && !all_tests_went
    }

    pub fn objections(&self) -> Vec<Objection<'a>> {
        self.suites.iter().flat_map(objections_to).collect()
    }
}

fn objections_to<'a>(suite: &SuiteChange<'a>) -> Vec<Objection<'a>> {
    let mut objections = Vec::new();
    let mut object = |tests, reason| objections.push(Objection { tests, reason });
    for test in &suite.tests {
        match &test.finding {
            Finding::Worse(evidence) => {
                object(vec![test.name], format!("it has {}", described(evidence)))
            }
            Finding::NotComparable(reason) => object(
                vec![test.name],
                format!("the results cannot be compared, since {reason}"),
            ),
            Finding::Better(_) | Finding::WithinChance => {}
        }
    }
    if let Finding::Worse(evidence) = &suite.pooled {
        let tests = suite.tests.iter().map(|test| test.name);
        let analyses = suite.analyses.iter().map(|analysis| analysis.name);
        let reason = format!("the suite as a whole has {}", described(evidence));
        object(tests.chain(analyses).collect(), reason);
    }
    for ChangedVerdict {
        analysis,
        change,
        backing,
    } in &suite.verdicts
    {
        if let Some(evidence) = backing {
            let reason = format!(
                "the verdict on {} went from \"{}\" to \"{}\", with {evidence}",
                change.new.property, change.old.verdict, change.new.verdict
            );
            object(vec![analysis], reason);
        }
    }
    objections
}

fn described(evidence: &[Evidence]) -> String {
    listed(&Vec::from_iter(evidence.iter().map(Evidence::to_string)))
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
