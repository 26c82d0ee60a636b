//! `gate: significant`: whether a result that differs from its snapshot may still pass.

use crate::cases::Metric;
use crate::review::diff::{
    Comparison, FALSE_ALARM_RATE, PValues, VerdictChange, fewest_queries_for,
};
use crate::snapshot::{AnalysisSnapshot, Snapshot, TestSnapshot};
use crate::support::text::counted;

pub enum Decision {
    Pass,
    Worse { evidence: String },
    NotComparable { reason: String },
}

pub struct SignificanceGate {
    /// The model's tests in the suite, not counting analyses. They share the false alarm rate.
    pub test_count: usize,
}

impl SignificanceGate {
    /// Bonferroni's correction, since each test is judged without the others' results.
    fn corrected(&self, p: f64) -> f64 {
        p * (PValues::COUNT * self.test_count) as f64
    }

    fn queries_needed(&self) -> usize {
        fewest_queries_for(FALSE_ALARM_RATE / self.corrected(1.0))
    }

    /// A complaint, if a test of this size would pass even a model that had stopped answering.
    pub fn check_size(&self, test: &TestSnapshot) -> Option<String> {
        let needed = self.queries_needed();
        (test.queries.len() < needed).then(|| {
            format!(
                "`gate: significant` could never fail: with {} in the suite, each needs {needed} \
                 queries, and this has {}. Raise `queries`, or use `gate: exact`",
                counted(self.test_count, "test"),
                test.queries.len()
            )
        })
    }

    pub fn decide(&self, old: &Snapshot, new: &Snapshot) -> Decision {
        if old.provenance().data != new.provenance().data {
            return not_comparable("the data differ from the snapshot's");
        }
        if old.provenance().questions != new.provenance().questions {
            return not_comparable("the questions differ from the snapshot's");
        }
        match (old, new) {
            (Snapshot::Test(old), Snapshot::Test(new)) => {
                self.decide_test(&Comparison::new(old, new))
            }
            (Snapshot::Analysis(old), Snapshot::Analysis(new)) => decide_analysis(old, new),
            _ => not_comparable("the snapshot is of another kind of test"),
        }
    }

    fn decide_test(&self, comparison: &Comparison) -> Decision {
        if let Some(key) = comparison.scoring_change() {
            return not_comparable(format!(
                "the property's `{key}` differs from the snapshot's"
            ));
        }
        if !comparison.has_same_queries() {
            return not_comparable("the queries differ from the snapshot's");
        }
        let worse = comparison.worse();
        for (p, claim) in [
            (
                worse.answered,
                "the model answers significantly less often than in its snapshot",
            ),
            (
                worse.errors,
                "the errors are significantly larger than in the snapshot",
            ),
        ] {
            let p = self.corrected(p);
            if p < FALSE_ALARM_RATE {
                return Decision::Worse {
                    evidence: format!("{claim} (p = {p:.1e})"),
                };
            }
        }
        // Only a query that the snapshot answers can get worse.
        let answered = comparison.count(|pair| pair.old.is_answered());
        let needed = self.queries_needed();
        if answered < needed && comparison.any_query_worsened() {
            return not_comparable(format!(
                "some answers got worse, and the snapshot has only {answered} of the {needed} that \
                 it takes to tell that from chance"
            ));
        }
        Decision::Pass
    }
}

/// An effect may move freely, since it is made of tests that have gates of their own.
fn decide_analysis(old: &AnalysisSnapshot, new: &AnalysisSnapshot) -> Decision {
    let describe = |VerdictChange { old, new }: VerdictChange| {
        format!(
            "the verdict on {} went from \"{}\" to \"{}\"",
            new.property, old.verdict, new.verdict
        )
    };
    let changes = VerdictChange::between(old, new).into_iter();
    let worse: Vec<_> = changes
        .filter(VerdictChange::is_worse)
        .map(describe)
        .collect();
    if !worse.is_empty() {
        return Decision::Worse {
            evidence: worse.join(", and "),
        };
    }
    let has_effect = |side: &AnalysisSnapshot| side.metrics.number(Metric::Effect).is_some();
    if has_effect(old) && !has_effect(new) {
        return not_comparable("the analysis no longer has enough data");
    }
    Decision::Pass
}

fn not_comparable(reason: impl Into<String>) -> Decision {
    Decision::NotComparable {
        reason: reason.into(),
    }
}
