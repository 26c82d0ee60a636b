//! Decides whether one model got worse on one suite.
//!
//! The false alarms that we allow are spent in five equal parts: one on each sign of regression
//! over the whole suite, one on single tests, and one on verdicts.

use super::comparison::{Comparison, scoring_change};
use super::evidence::{Direction, Evidence, Sign};
use super::verdicts::VerdictChange;
use crate::snapshot::{AnalysisSnapshot, Snapshot, Subject, TestName};
use crate::support::stats::sign_test;
use std::collections::BTreeSet;

/// The chance that an unchanged model fails, for any cause.
const FALSE_ALARM_RATE: f64 = 0.05;
const PARTS: f64 = 5.0;

/// A test that both sides have.
#[derive(Clone, Copy)]
pub struct SharedTest<'a> {
    pub name: &'a TestName,
    pub old: &'a Snapshot,
    pub new: &'a Snapshot,
    pub has_changed: bool,
}

pub struct SuiteChange<'a> {
    /// Those with the most evidence of a worsening come first.
    pub tests: Vec<ChangedTest<'a>>,
    pub analyses: Vec<ChangedAnalysis<'a>>,
    /// Over all the changed tests.
    pub pooled: Finding,
    pub verdicts: Vec<ChangedVerdict<'a>>,
}

pub struct ChangedTest<'a> {
    pub name: &'a TestName,
    pub comparison: Comparison<'a>,
    pub finding: Finding,
}

pub struct ChangedAnalysis<'a> {
    pub name: &'a TestName,
    pub old: &'a AnalysisSnapshot,
    pub new: &'a AnalysisSnapshot,
}

pub struct ChangedVerdict<'a> {
    pub analysis: &'a TestName,
    pub change: VerdictChange<'a>,
    /// For a worse verdict, what shows that the model changed.
    pub backing: Option<Evidence>,
}

/// The evidence in each is significant, and the strongest comes first.
pub enum Finding {
    Worse(Vec<Evidence>),
    /// No answers at all could have shown a regression, for this reason.
    NotComparable(String),
    Better(Vec<Evidence>),
    WithinChance,
}

impl Finding {
    fn of(tests: &[&Comparison], correction: f64) -> Self {
        let signs = &Sign::OF_REGRESSION;
        let worse = significant(signs, Direction::Worse, tests, correction);
        if !worse.is_empty() {
            return Self::Worse(worse);
        }
        match significant(signs, Direction::Better, tests, correction) {
            better if better.is_empty() => Self::WithinChance,
            better => Self::Better(better),
        }
    }

    pub fn worsening(&self) -> &[Evidence] {
        match self {
            Self::Worse(evidence) => evidence,
            _ => &[],
        }
    }
}

fn significant(
    signs: &[Sign],
    direction: Direction,
    tests: &[&Comparison],
    correction: f64,
) -> Vec<Evidence> {
    let evidence_of = |&sign| Evidence::of(sign, direction, tests, correction);
    let mut evidence: Vec<_> = signs.iter().map(evidence_of).collect();
    evidence.retain(|evidence| evidence.p < FALSE_ALARM_RATE);
    evidence.sort_by(|a, b| a.p.total_cmp(&b.p));
    evidence
}

impl<'a> SuiteChange<'a> {
    /// `suite_count` suites changed, and they share the false alarms.
    pub fn new(shared: &[SharedTest<'a>], suite_count: usize) -> Self {
        let mut comparisons = Vec::new();
        let mut analyses = Vec::new();
        for &SharedTest { name, old, new, .. } in shared.iter().filter(|test| test.has_changed) {
            match (old, new) {
                (Snapshot::Test(old), Snapshot::Test(new)) => {
                    comparisons.push((name, Comparison::new(old, new)))
                }
                (Snapshot::Analysis(old), Snapshot::Analysis(new)) => {
                    analyses.push(ChangedAnalysis { name, old, new })
                }
                _ => unreachable!("a shared test is of one kind"),
            }
        }

        let is_test = |test: &&SharedTest| matches!(test.old, Snapshot::Test(_));
        let test_count = shared.iter().filter(is_test).count() as f64;
        let one_part = PARTS * suite_count as f64;
        // A suite may be run in pieces, so a piece gets only its share.
        let for_pool = one_part * test_count / comparisons.len().max(1) as f64;
        let for_one_test = one_part * test_count * Sign::OF_REGRESSION.len() as f64;

        let all: Vec<_> = comparisons.iter().map(|(_, one)| one).collect();
        let pooled = Finding::of(&all, for_pool);
        let answered = answered_molecules(shared.iter().map(|test| test.old));
        let mut tests = Vec::new();
        for (name, comparison) in comparisons {
            let finding = match Finding::of(&[&comparison], for_one_test) {
                worse @ Finding::Worse(_) => worse,
                other => why_not_comparable(&comparison, answered, for_pool)
                    .map_or(other, Finding::NotComparable),
            };
            tests.push(ChangedTest {
                name,
                comparison,
                finding,
            });
        }
        sort_worst_first(&mut tests);

        let mut suite = Self {
            tests,
            analyses,
            pooled,
            verdicts: Vec::new(),
        };
        suite.verdicts = suite.changed_verdicts(one_part);
        suite
    }

    fn changed_verdicts(&self, one_part: f64) -> Vec<ChangedVerdict<'a>> {
        let mut verdicts = Vec::new();
        for &ChangedAnalysis { name, old, new } in &self.analyses {
            for change in VerdictChange::between(old, new) {
                let backing = || self.backing(&change.new.property, new.verdicts.len(), one_part);
                verdicts.push(ChangedVerdict {
                    analysis: name,
                    backing: change.is_worse().then(backing).flatten(),
                    change,
                });
            }
        }
        verdicts
    }

    /// A regression anywhere in the suite, any sign in the property's own tests, or a sign of
    /// recital over the suite.
    fn backing(&self, property: &str, property_count: usize, one_part: f64) -> Option<Evidence> {
        let is_own = |test: &&ChangedTest| match &test.name.subject {
            Subject::Task { task, .. } => task.to_string() == property,
            Subject::Analysis { .. } => false,
        };
        let own = self.tests.iter().filter(is_own);
        let own: Vec<_> = own.map(|test| &test.comparison).collect();
        let all: Vec<_> = self.tests.iter().map(|test| &test.comparison).collect();

        let signs = [&Sign::OF_REGRESSION[..], &Sign::OF_RECITAL].concat();
        let half_part = one_part * 2.0;
        let for_property = half_part * (property_count * signs.len()) as f64;
        let for_suite = half_part * Sign::OF_RECITAL.len() as f64;
        let regressions = self.tests.iter().map(|test| &test.finding);
        let regressions = regressions
            .chain([&self.pooled])
            .flat_map(Finding::worsening);

        significant(&signs, Direction::Worse, &own, for_property)
            .into_iter()
            .chain(regressions.copied())
            .chain(significant(
                &Sign::OF_RECITAL,
                Direction::Worse,
                &all,
                for_suite,
            ))
            .next()
    }
}

fn sort_worst_first(tests: &mut [ChangedTest]) {
    tests.sort_by_cached_key(|test| {
        let p_of = |sign| Evidence::of(sign, Direction::Worse, &[&test.comparison], 1.0).p;
        let smallest = Sign::OF_REGRESSION
            .map(p_of)
            .into_iter()
            .fold(1.0, f64::min);
        // The bits of positive numbers sort as the numbers do.
        smallest.to_bits()
    });
}

/// `answered` counts the molecules that the suite's old side answers.
fn why_not_comparable(test: &Comparison, answered: usize, for_pool: f64) -> Option<String> {
    if let Some(key) = scoring_change(test.old, test.new) {
        return Some(format!("the property's `{key}` changed"));
    }
    let needed = molecules_for(for_pool);
    if !test.has_same_queries() && test.pairs.len() < needed {
        return Some(format!(
            "it takes {needed} shared queries to show a regression, and there are {}",
            test.pairs.len()
        ));
    }
    let has_worsened = |sign: Sign| sign.scores(test).iter().any(|&(_, score)| score > 0.0);
    let needed = fewest_molecules();
    (answered < needed && Sign::OF_REGRESSION.into_iter().any(has_worsened)).then(|| {
        format!(
            "some answers got worse, and the suite had answers about only {answered} of the \
             {needed} molecules that it takes to tell that from chance"
        )
    })
}

/// With answers about fewer molecules than this, no change to a suite is significant.
pub fn fewest_molecules() -> usize {
    molecules_for(PARTS)
}

fn molecules_for(correction: f64) -> usize {
    (1..)
        .find(|&count| sign_test(count, 0) * correction < FALSE_ALARM_RATE)
        .expect("the rate is above zero")
}

pub fn answered_molecules<'a>(snapshots: impl Iterator<Item = &'a Snapshot>) -> usize {
    let mut molecules = BTreeSet::new();
    for snapshot in snapshots {
        if let Snapshot::Test(test) = snapshot {
            let answered = test.queries.iter().filter(|line| line.prediction.is_some());
            molecules.extend(answered.map(|line| &line.smiles));
        }
    }
    molecules.len()
}
