//! A model's checkpoints: the commits that changed its results on a suite.

use super::evidence::Budget;
use super::figures::{self, Figure};
use super::plots::Score;
use super::run::{Run, TestSection};
use crate::cases::{Metric, Part};
use crate::review::scorecard::best_baseline;
use crate::review::selection::deciding_test;
use crate::snapshot::git::{self, BlobReader, Commit};
use crate::snapshot::{Snapshot, Snapshots, StoredKind, StoredVerdict, TestName};
use crate::support::parallel;
use crate::support::terminal;
use anyhow::Result;
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};

const MAX_COMMITS: usize = 100;
/// About what one score takes in the page.
const SCORE_BYTES: usize = 100;

#[derive(Serialize)]
pub struct History<'a> {
    model: &'a str,
    suite: &'a str,
    /// Oldest first, and ending with the current snapshots.
    checkpoints: Vec<Checkpoint>,
    /// One for each test, as each checkpoint's `scores` has.
    trends: Vec<Trend<'a>>,
}

#[derive(Serialize)]
struct Checkpoint {
    commit: String,
    date: String,
    subject: String,
    /// The digest in the snapshots that it wrote.
    weights: String,
    /// Those that it gave first, or changed.
    verdicts: Vec<NewVerdict>,
    scores: Vec<Option<Score>>,
}

#[derive(Serialize)]
struct NewVerdict {
    property: String,
    verdict: StoredVerdict,
}

#[derive(Serialize)]
struct Trend<'a> {
    id: &'a str,
    has_verdict: bool,
    metric: &'static str,
    figure: Option<Figure>,
}

/// What one commit did to the snapshots that the report shows. None is a deletion.
struct Change<'a> {
    commit: &'a Commit,
    snapshots: Vec<(&'a TestName, Option<Snapshot>)>,
}

/// Those of the runs that have more than one checkpoint. There are none outside a git repository.
pub fn of_runs<'a>(
    runs: &'a [Run],
    current: &Snapshots,
    budget: &mut Budget,
) -> Result<Vec<History<'a>>> {
    if git::resolve("HEAD").is_none() {
        return Ok(Vec::new());
    }
    let models: Vec<_> = runs.iter().map(|run| run.model).collect();
    let commits = git::log(&models, MAX_COMMITS)?;
    let commits_per_thread = commits.len().div_ceil(rayon::current_num_threads()).max(1);
    let parts = parallel::try_map(commits.chunks(commits_per_thread), |commits| {
        Change::read_all(commits, current)
    })?;
    let mut changes: Vec<_> = parts.into_iter().flatten().collect();

    let uncommitted = Commit {
        id: "uncommitted".into(),
        ..Commit::default()
    };
    changes.push(Change::uncommitted(&uncommitted, current, &changes));
    let of_run = |run| History::of(run, &changes, current).transpose();
    let mut histories = Vec::new();
    for history in runs.iter().filter_map(of_run) {
        let history = history?;
        if budget.take(history.bytes()) {
            histories.push(history);
        }
    }
    Ok(histories)
}

impl<'a> Change<'a> {
    fn read_all(commits: &'a [Commit], current: &Snapshots) -> Result<Vec<Self>> {
        let mut reader = BlobReader::start()?;
        let read = |commit| Self::read(commit, current, &mut reader);
        Ok(commits.iter().map(read).collect())
    }

    fn read(commit: &'a Commit, current: &Snapshots, reader: &mut BlobReader) -> Self {
        let mut snapshots: Vec<_> = commit.deleted.iter().map(|name| (name, None)).collect();
        snapshots.retain(|(name, _)| current.contains_key(name));
        for blob in commit
            .written
            .iter()
            .filter(|blob| current.contains_key(&blob.name))
        {
            let parse =
                |text: String| Snapshot::parse_without_queries(&blob.path_in(&commit.id), &text);
            // A broken snapshot in history can never be mended, so it must not block reports.
            let note = |error: &anyhow::Error| {
                terminal::note(&format!("left out of the history: {error:#}"))
            };
            let snapshot = reader.read(blob).and_then(parse).inspect_err(note);
            snapshots.push((&blob.name, snapshot.ok()));
        }
        Self { commit, snapshots }
    }

    fn uncommitted(label: &'a Commit, current: &'a Snapshots, earlier: &[Self]) -> Self {
        let all_earlier = earlier.iter().flat_map(|change| &change.snapshots);
        let committed: HashMap<_, _> = all_earlier.map(|(name, old)| (*name, old)).collect();
        let is_committed = |name, new: &Snapshot| match committed.get(name) {
            Some(Some(old)) => {
                old.provenance() == new.provenance() && old.metrics() == new.metrics()
            }
            _ => false,
        };
        let changed = current
            .iter()
            .filter(|(name, new)| !is_committed(*name, new));
        Self {
            commit: label,
            snapshots: changed
                .map(|(name, new)| (name, Some(new.clone())))
                .collect(),
        }
    }
}

impl<'a> History<'a> {
    fn bytes(&self) -> usize {
        let figures = self.trends.iter().flat_map(|trend| &trend.figure);
        let figure_bytes: usize = figures.map(|figure| figure.svg.len()).sum();
        figure_bytes + self.checkpoints.len() * (self.trends.len() + 5) * SCORE_BYTES
    }

    fn of(run: &'a Run, changes: &[Change], current: &Snapshots) -> Result<Option<Self>> {
        let mut state = HashMap::new();
        let mut verdicts = BTreeMap::new();
        let mut checkpoints = Vec::new();
        for Change { commit, snapshots } in changes {
            let mut weights = None;
            let mut new_verdicts = Vec::new();
            for (name, snapshot) in snapshots {
                if name.model != run.model || name.suite != run.suite {
                    continue;
                }
                state.insert(*name, snapshot);
                let Some(snapshot) = snapshot else {
                    continue;
                };
                weights = Some(snapshot.provenance().weights.clone());
                for line in snapshot.verdicts() {
                    let is_new =
                        verdicts.insert(&line.property, line.verdict) != Some(line.verdict);
                    if is_new && current.contains_key(&deciding_test(name, line)) {
                        new_verdicts.push(NewVerdict {
                            property: line.property.clone(),
                            verdict: line.verdict,
                        });
                    }
                }
            }
            let score = |test: &TestSection| {
                let snapshot = state.get(test.name)?.as_ref()?;
                let metrics = snapshot.metrics();
                let part = |part| metrics.number(main_metric(test).key(part));
                let value = part(Part::Value)?;
                Some(Score {
                    value,
                    low: part(Part::Low).unwrap_or(value),
                    high: part(Part::High).unwrap_or(value),
                    baseline: best_baseline(metrics),
                })
            };
            checkpoints.extend(weights.map(|weights| Checkpoint {
                commit: commit.id.clone(),
                date: commit.date.clone(),
                subject: commit.subject.clone(),
                weights,
                verdicts: new_verdicts,
                scores: run.tests.iter().map(score).collect(),
            }));
        }
        if checkpoints.len() < 2 {
            return Ok(None);
        }
        let trend = |(index, test)| Trend::new(test, index, &checkpoints);
        Ok(Some(Self {
            model: run.model,
            suite: run.suite,
            trends: run
                .tests
                .iter()
                .enumerate()
                .map(trend)
                .collect::<Result<_>>()?,
            checkpoints,
        }))
    }
}

impl<'a> Trend<'a> {
    fn new(test: &'a TestSection, index: usize, checkpoints: &[Checkpoint]) -> Result<Self> {
        let scores: Vec<_> = checkpoints
            .iter()
            .map(|checkpoint| checkpoint.scores[index])
            .collect();
        let metric = main_metric(test);
        Ok(Self {
            id: &test.id,
            has_verdict: test.verdict.is_some(),
            metric: metric.name(),
            figure: figures::over_checkpoints(&test.id, metric, &scores)?,
        })
    }
}

fn main_metric(test: &TestSection) -> Metric {
    match test.snapshot.task.kind {
        StoredKind::Regression => Metric::Rmse,
        StoredKind::Classification => Metric::Accuracy,
    }
}
