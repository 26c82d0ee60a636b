//! `gate: significant`: whether a result that differs from its snapshot may still pass.

use crate::review::diff::{Diff, answered_molecules, fewest_molecules};
use crate::snapshot::store::{Stage, Store};
use crate::snapshot::{Snapshots, TestName};
use crate::support::text::counted;
use std::collections::{BTreeMap, BTreeSet};

/// What `molrecall diff` would say of a run's results.
#[derive(Default)]
pub struct Rulings {
    objections: BTreeMap<TestName, Vec<String>>,
    /// By model and suite.
    answered_molecules: BTreeMap<(String, String), usize>,
}

impl Rulings {
    /// Evidence about a whole suite fails the test that is most to blame, of those that run.
    pub fn on(results: Snapshots, store: &Store, runs: impl Fn(&TestName) -> bool) -> Self {
        let suites: BTreeSet<_> = results.keys().map(suite_of).collect();
        let is_in_run = |name: &TestName| suites.contains(&suite_of(name));
        // A snapshot that cannot be read is an error of its own test.
        let names = store.names(Stage::Accepted).unwrap_or_default();
        let read = |name: TestName| Some((name.clone(), store.read(&name, Stage::Accepted).ok()?));
        let old: Snapshots = names
            .into_iter()
            .filter(is_in_run)
            .filter_map(read)
            .collect();
        let mut new = old.clone();
        new.extend(results);

        let mut rulings = Self::default();
        for objection in Diff::new(&old, &new).objections() {
            if let Some(name) = objection.tests.into_iter().find(|name| runs(name)) {
                let of_test = rulings.objections.entry(name.clone()).or_default();
                of_test.push(objection.reason);
            }
        }
        let tests = Vec::from_iter(&new);
        for of_suite in tests.chunk_by(|(a, _), (b, _)| a.has_same_model_and_suite(b)) {
            let count = answered_molecules(of_suite.iter().map(|&(_, snapshot)| snapshot));
            rulings
                .answered_molecules
                .insert(suite_of(of_suite[0].0), count);
        }
        rulings
    }

    /// None if the test may pass.
    pub fn objection_to(&self, name: &TestName) -> Option<String> {
        Some(self.objections.get(name)?.join("; "))
    }

    /// A complaint, if these results as snapshots would pass a model that had stopped answering.
    pub fn check_size(&self, name: &TestName) -> Option<String> {
        let answered = self.answered_molecules[&suite_of(name)];
        let needed = fewest_molecules();
        (answered < needed).then(|| {
            format!(
                "`gate: significant` could never fail: the suite has answers about {}, and it \
                 takes {needed}. Raise `queries`, or use `gate: exact`",
                counted(answered, "molecule")
            )
        })
    }
}

fn suite_of(name: &TestName) -> (String, String) {
    (name.model.clone(), name.suite.clone())
}
