//! Chooses snapshots by name, and keeps each verdict with the test that decided it.

use crate::snapshot::{Snapshot, Snapshots, Subject, TestName, VerdictLine};
use std::collections::BTreeMap;

/// The snapshots whose names contain any of the filters, or all if there is none.
pub fn select(mut all: Snapshots, filters: &[String]) -> Snapshots {
    let matches = |name: &TestName| {
        let name = name.to_string();
        filters.is_empty() || filters.iter().any(|filter| name.contains(filter))
    };
    for (name, snapshot) in &mut all {
        if let (Snapshot::Analysis(analysis), false) = (snapshot, matches(name)) {
            let is_wanted = |line: &VerdictLine| matches(&deciding_test(name, line));
            analysis.verdicts.retain(is_wanted);
        }
    }
    let deciding = deciding_tests(&all);
    all.retain(|name, snapshot| {
        matches(name) || !snapshot.verdicts().is_empty() || deciding.contains(name)
    });
    all
}

pub fn deciding_tests(snapshots: &Snapshots) -> Vec<TestName> {
    let mut names = Vec::new();
    for (analysis, snapshot) in snapshots {
        let lines = snapshot.verdicts().iter();
        names.extend(lines.map(|line| deciding_test(analysis, line)));
    }
    names
}

/// Each verdict, by its test. A filtered run can leave a verdict about earlier weights, which is
/// left out.
pub fn verdicts_by_test(snapshots: &Snapshots) -> BTreeMap<TestName, &VerdictLine> {
    let mut by_test = BTreeMap::new();
    for (analysis, snapshot) in snapshots {
        let has_other_weights =
            |test: &Snapshot| test.provenance().weights != snapshot.provenance().weights;
        for line in snapshot.verdicts() {
            let name = deciding_test(analysis, line);
            if !snapshots.get(&name).is_some_and(has_other_weights) {
                by_test.insert(name, line);
            }
        }
    }
    by_test
}

pub fn deciding_test(analysis: &TestName, line: &VerdictLine) -> TestName {
    TestName {
        subject: Subject::Task {
            task: line.property.as_str().into(),
            prompt: line.prompt.clone(),
        },
        ..analysis.clone()
    }
}
