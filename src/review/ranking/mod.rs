//! Several models on the same queries, best first. `audit`, `show` and the report share it.

mod entry;
pub mod figure;
pub mod formats;
mod remarks;
mod ties;

pub use entry::{Entry, SIZE_BASELINE, STRUCTURE_BASELINE};

use super::selection::verdicts_by_test;
use crate::snapshot::{
    Snapshot, Snapshots, StoredKind, StoredScale, Subject, TaskInfo, TestSnapshot, VerdictLine,
};
use crate::support::digest;
use crate::support::parallel;
use std::collections::BTreeMap;

pub struct Ranking {
    pub title: String,
    pub task: TaskInfo,
    pub molecules: usize,
    pub entries: Vec<Entry>,
}

/// The test that stands for one model.
struct Contender<'a> {
    test: &'a TestSnapshot,
    prompt: &'a str,
    verdict: Option<&'a VerdictLine>,
}

impl Ranking {
    /// The entries have the same queries, in the same order.
    pub fn new(title: String, task: TaskInfo, molecules: usize, mut entries: Vec<Entry>) -> Self {
        let of_size = entries.iter().find(|entry| entry.model == SIZE_BASELINE);
        let fallback = of_size.and_then(|entry| entry.error).unwrap_or_default();
        let cost = |entry: &Entry| entry.error_with_fallback(fallback, task.kind);
        entries.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
        for (rank, entry) in (1..).zip(&mut entries) {
            entry.rank = rank;
        }
        ties::mark(&mut entries);
        Self {
            title,
            task,
            molecules,
            entries,
        }
    }

    /// One for each property of a suite that several models answered. A model stands with the test
    /// that decided its verdict, or else with its first.
    pub fn of_snapshots(snapshots: &Snapshots) -> Vec<Self> {
        let verdicts = verdicts_by_test(snapshots);
        let mut groups: BTreeMap<_, BTreeMap<&str, Contender>> = BTreeMap::new();
        for (name, snapshot) in snapshots {
            let (Subject::Task { task, prompt }, Snapshot::Test(test)) = (&name.subject, snapshot)
            else {
                continue;
            };
            // A snapshot from before a change of the data is not compared with later ones.
            let queries: Vec<_> = test
                .queries
                .iter()
                .map(|line| (&line.smiles, &line.truth))
                .collect();
            let key = (&name.suite, task, digest::of(&(queries, &test.task)));
            let by_model = groups.entry(key).or_default();
            let verdict = verdicts.get(name).copied();
            if verdict.is_some() || !by_model.contains_key(&*name.model) {
                by_model.insert(
                    &name.model,
                    Contender {
                        test,
                        prompt,
                        verdict,
                    },
                );
            }
        }
        groups.retain(|_, by_model| by_model.len() > 1);
        let rank = |((suite, task, _), by_model)| {
            Self::of_contenders(format!("{task} on {suite}"), by_model)
        };
        parallel::map(groups, rank)
    }

    fn of_contenders(mut title: String, by_model: BTreeMap<&str, Contender>) -> Self {
        let first = by_model.values().next().expect("there are several");
        let has_one_prompt = by_model.values().all(|other| other.prompt == first.prompt);
        if has_one_prompt {
            title += &format!(", asked with {}", first.prompt);
        }
        let entry = |(model, contender): (&&str, &Contender)| {
            let name = match has_one_prompt {
                true => model.to_string(),
                false => format!("{model} ({})", contender.prompt),
            };
            Entry::of_test(name, contender.test, contender.verdict)
        };
        let mut entries = parallel::map(&by_model, entry);
        entries.extend(Entry::baselines_of(first.test));
        Self::new(
            title,
            first.test.task.clone(),
            first.test.queries.len(),
            entries,
        )
    }

    /// What its errors are: "RMSE, in °C".
    pub fn error_name(&self) -> String {
        match (self.task.kind, self.task.scale, &self.task.unit) {
            (StoredKind::Classification, ..) => "share of wrong classes".into(),
            (_, StoredScale::Log10, _) => "RMSE of log10".into(),
            (_, _, Some(unit)) => format!("RMSE, in {unit}"),
            (_, _, None) => "RMSE".into(),
        }
    }
}
