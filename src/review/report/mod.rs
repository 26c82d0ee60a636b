//! `molrecall report`: the snapshots as one HTML file with no script and no outside resource.
//!
//! The types here are the context of the template `report.html`.

mod figures;
mod history;
mod plots;
mod published;

use crate::cases::Metric;
use crate::score::analysis::COPY_POSITION;
use crate::snapshot::{
    AnalysisSnapshot, Snapshot, Snapshots, StoredKind, Subject, TestName, TestSnapshot, VerdictLine,
};
use crate::support::number::format_number;
use anyhow::Result;
use figures::{CopiesBy, Figure};
use history::{History, Version};
use minijinja::value::{Serde, ValueKind};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Serialize)]
struct Page<'a> {
    suites: BTreeMap<&'a str, SuiteSection<'a>>,
}

#[derive(Default, Serialize)]
struct SuiteSection<'a> {
    data_sets: BTreeSet<&'a str>,
    /// By property, and then by model.
    verdicts: BTreeMap<&'a str, BTreeMap<&'a str, &'a VerdictLine>>,
    models: BTreeMap<&'a str, ModelSection<'a>>,
}

#[derive(Default, Serialize)]
struct ModelSection<'a> {
    analyses: BTreeMap<&'a str, &'a AnalysisSnapshot>,
    /// From the analyses.
    figures: Vec<Figure>,
    tests: Vec<TestSection<'a>>,
}

#[derive(Serialize)]
struct TestSection<'a> {
    id: String,
    property: String,
    prompt: String,
    snapshot: &'a TestSnapshot,
    /// The name of its main metric.
    score: &'static str,
    published_rmse: Option<f64>,
    figures: Vec<Figure>,
    history: &'a [Version],
}

pub fn html(snapshots: &Snapshots) -> Result<String> {
    let history = history::read(snapshots)?;
    let mut page = Page {
        suites: BTreeMap::new(),
    };
    for (name, snapshot) in snapshots {
        page.suites
            .entry(&name.suite)
            .or_default()
            .add(name, snapshot, &history)?;
    }

    let mut environment = minijinja::Environment::new();
    environment.add_filter("shown", shown);
    // The name's ending turns on HTML escaping.
    Ok(environment.render_named_str("report.html", include_str!("report.html"), Serde(&page))?)
}

/// A number with its shortest digits, and a dash for what is undefined.
fn shown(value: minijinja::Value) -> String {
    if value.kind() == ValueKind::Seq {
        let items: Vec<_> = value.try_iter().into_iter().flatten().map(shown).collect();
        return format!("[{}]", items.join(", "));
    }
    match f64::try_from(value.clone()) {
        Ok(number) => format_number(number),
        Err(_) if value.is_none() || value.is_undefined() => "–".into(),
        Err(_) => value.to_string(),
    }
}

impl<'a> SuiteSection<'a> {
    fn add(
        &mut self,
        name: &'a TestName,
        snapshot: &'a Snapshot,
        history: &'a History,
    ) -> Result<()> {
        self.data_sets.insert(&snapshot.provenance().data_set);
        let model = self.models.entry(&name.model).or_default();
        match (snapshot, &name.subject) {
            (Snapshot::Test(test), _) => model.tests.push(TestSection::new(name, test, history)?),
            (Snapshot::Analysis(analysis), Subject::Analysis { name })
                if analysis.verdicts.is_empty() =>
            {
                model.analyses.insert(name, analysis);
                let copies_by = if name == COPY_POSITION {
                    CopiesBy::Position
                } else {
                    CopiesBy::Similarity
                };
                model.figures.extend(figures::copies(
                    &analysis.metrics,
                    Metric::Shares,
                    copies_by,
                )?);
            }
            (Snapshot::Analysis(analysis), _) => {
                for line in &analysis.verdicts {
                    self.verdicts
                        .entry(&line.property)
                        .or_default()
                        .insert(&name.model, line);
                }
            }
        }
        Ok(())
    }
}

impl<'a> TestSection<'a> {
    fn new(name: &TestName, snapshot: &'a TestSnapshot, history: &'a History) -> Result<Self> {
        let history = history.get(name).map_or(&[][..], Vec::as_slice);
        let score = match snapshot.task.kind {
            StoredKind::Regression => Metric::Rmse,
            StoredKind::Classification => Metric::Accuracy,
        };
        let mut figures = figures::of_test(snapshot)?;
        figures.extend(figures::over_history(history, score)?);
        let [_, _, property, prompt] = name.parts();
        Ok(Self {
            id: name.to_string(),
            published_rmse: published::rmse(&property, &prompt),
            property,
            prompt,
            snapshot,
            score: score.name(),
            figures,
            history,
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_in_a_list_have_their_shortest_digits() {
        assert_eq!(super::shown(vec![0.0, 0.25].into()), "[0, 0.25]");
    }
}
