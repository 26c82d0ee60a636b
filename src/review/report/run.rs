//! The evidence about one model on one suite.

use super::evidence::Evidence;
use super::figures::{self, CopiesBy, Figure};
use super::published;
use crate::cases::Metric;
use crate::review::scorecard::Scorecard;
use crate::score::analysis::COPY_POSITION;
use crate::snapshot::{
    AnalysisSnapshot, Snapshot, StoredMetrics, Subject, TaskInfo, TestName, TestSnapshot,
    VerdictLine,
};
use anyhow::Result;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct Run<'a> {
    pub id: String,
    pub model: &'a str,
    pub suite: &'a str,
    data_set: &'a str,
    analyses: BTreeMap<&'a str, &'a AnalysisSnapshot>,
    /// From the analyses.
    figures: Vec<Figure>,
    pub tests: Vec<TestSection<'a>>,
}

#[derive(Serialize)]
pub struct TestSection<'a> {
    #[serde(skip)]
    pub name: &'a TestName,
    pub id: String,
    pub property: String,
    prompt: String,
    #[serde(skip)]
    pub snapshot: &'a TestSnapshot,
    task: &'a TaskInfo,
    metrics: &'a StoredMetrics,
    query_count: usize,
    /// Only if this test decided its property's verdict.
    pub verdict: Option<&'a VerdictLine>,
    pub scorecard: Scorecard,
    published_rmse: Option<f64>,
    /// None if the report has no room for it.
    pub evidence: Option<Evidence<'a>>,
}

impl<'a> Run<'a> {
    pub fn new(
        entries: &[(&'a TestName, &'a Snapshot)],
        verdicts: &BTreeMap<TestName, &'a VerdictLine>,
    ) -> Result<Self> {
        let (TestName { model, suite, .. }, first) = entries[0];
        let mut run = Self {
            id: format!("{model}::{suite}"),
            model,
            suite,
            data_set: &first.provenance().data_set,
            analyses: BTreeMap::new(),
            figures: Vec::new(),
            tests: Vec::new(),
        };
        for &(name, snapshot) in entries {
            match (snapshot, &name.subject) {
                (Snapshot::Test(test), _) => {
                    let verdict = verdicts.get(name).copied();
                    run.tests.push(TestSection::new(name, test, verdict));
                }
                (Snapshot::Analysis(analysis), Subject::Analysis { name })
                    if analysis.verdicts.is_empty() =>
                {
                    run.add_analysis(name, analysis)?
                }
                (Snapshot::Analysis(_), _) => {}
            }
        }
        Ok(run)
    }

    fn add_analysis(&mut self, name: &'a str, analysis: &'a AnalysisSnapshot) -> Result<()> {
        self.analyses.insert(name, analysis);
        let copies_by = if name == COPY_POSITION {
            CopiesBy::Position
        } else {
            CopiesBy::Similarity
        };
        let figure = figures::copies(&analysis.metrics, Metric::Shares, copies_by)?;
        self.figures.extend(figure);
        Ok(())
    }
}

impl<'a> TestSection<'a> {
    fn new(
        name: &'a TestName,
        snapshot: &'a TestSnapshot,
        verdict: Option<&'a VerdictLine>,
    ) -> Self {
        let [_, _, property, prompt] = name.parts();
        Self {
            name,
            id: name.to_string(),
            published_rmse: published::rmse(&property, &prompt),
            property,
            prompt,
            snapshot,
            task: &snapshot.task,
            metrics: &snapshot.metrics,
            query_count: snapshot.queries.len(),
            verdict,
            scorecard: Scorecard::of(snapshot),
            evidence: None,
        }
    }
}
