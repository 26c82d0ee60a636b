//! How a result differs from its snapshot, in a few lines.

use super::diff::VerdictChange;
use crate::cases::Metric;
use crate::snapshot::{ProbeLine, QueryLine, Snapshot, StoredMetric, TestSnapshot};
use crate::support::text::{counted, excerpt, listed};
use std::collections::HashMap;

const MAX_VERDICTS: usize = 6;
const MAX_METRICS: usize = 6;
const MAX_QUERIES: usize = 3;
const MAX_EXCERPT_CHARACTERS: usize = 48;
/// These are shown before any others.
const MAIN_METRICS: [Metric; 8] = [
    Metric::Answered,
    Metric::Rmse,
    Metric::Accuracy,
    Metric::Skill,
    Metric::CopyRate,
    Metric::Recited,
    Metric::Effect,
    Metric::P,
];

pub fn cause(old: &Snapshot, new: &Snapshot, has_same_answers: bool) -> String {
    let before = old.provenance();
    let after = new.provenance();
    let has_other_task = match (old, new) {
        (Snapshot::Test(old), Snapshot::Test(new)) => old.task != new.task,
        _ => false,
    };
    let inputs = [
        ("the weights", before.weights != after.weights),
        (
            "the data",
            before.data != after.data || before.data_set != after.data_set,
        ),
        ("the questions", before.questions != after.questions),
        ("the property's settings", has_other_task),
    ];
    let changed: Vec<_> = inputs
        .into_iter()
        .filter_map(|(input, has_changed)| has_changed.then_some(input))
        .collect();
    match (changed.is_empty(), has_same_answers) {
        (false, false) => format!("{} changed", listed(&changed)),
        (false, true) => format!("{} changed, and no answer did", listed(&changed)),
        (true, false) => "the answers alone changed".into(),
        (true, true) => "the model's answers did not change, only the format or the scoring".into(),
    }
}

/// The verdicts and the metrics that moved, and then a few queries.
pub fn details(old: &Snapshot, new: &Snapshot) -> Vec<String> {
    let mut lines = Vec::new();
    if let (Snapshot::Analysis(old), Snapshot::Analysis(new)) = (old, new) {
        let line = |VerdictChange { old, new }| {
            format!("{}: {} → {}", new.property, old.verdict, new.verdict)
        };
        let changes = VerdictChange::between(old, new).into_iter().map(line);
        lines.extend(first_few(changes.collect(), MAX_VERDICTS, "verdict"));
    }
    lines.extend(first_few(moved_metrics(old, new), MAX_METRICS, "metric"));
    if let (Snapshot::Test(old), Snapshot::Test(new)) = (old, new) {
        lines.extend(changed_queries(old, new));
    }
    lines
}

fn first_few(mut lines: Vec<String>, limit: usize, noun: &str) -> Vec<String> {
    if lines.len() > limit {
        let rest = lines.split_off(limit).len();
        lines.push(format!("… and {}", counted(rest, &format!("more {noun}"))));
    }
    lines
}

fn moved_metrics(old: &Snapshot, new: &Snapshot) -> Vec<String> {
    let old = old.metrics();
    let new = new.metrics();
    let went = old.0.iter().filter(|(name, _)| new.named(name).is_none());
    let mut names: Vec<_> = new.0.iter().chain(went).map(|(name, _)| name).collect();
    names.retain(|name| old.named(name) != new.named(name));
    names.sort_by_key(|name| !MAIN_METRICS.iter().any(|main| main.name() == *name));

    let shown = |value: Option<&StoredMetric>| value.map_or("absent".into(), ToString::to_string);
    let line = |name: &String| {
        format!(
            "{name}: {} → {}",
            shown(old.named(name)),
            shown(new.named(name))
        )
    };
    names.into_iter().map(line).collect()
}

fn changed_queries(old: &TestSnapshot, new: &TestSnapshot) -> Vec<String> {
    let old_lines: HashMap<_, _> = old
        .queries
        .iter()
        .map(|line| (&line.smiles, line))
        .collect();
    let mut shared_count = 0;
    let mut changes = Vec::new();
    for new_line in &new.queries {
        if let Some(old_line) = old_lines.get(&new_line.smiles) {
            shared_count += 1;
            changes.extend(QueryChange::between(old_line, new_line));
        }
    }

    let mut lines = Vec::new();
    let came = new.queries.len() - shared_count;
    let went = old.queries.len().saturating_sub(shared_count);
    if came + went > 0 {
        lines.push(format!(
            "queries: {came} came, {went} went, {shared_count} stayed"
        ));
    }
    if !changes.is_empty() {
        lines.push(format!(
            "{} of {shared_count} queries changed, such as:",
            changes.len()
        ));
        changes.sort_by_key(|change| change.is_minor);
        lines.extend(
            changes
                .into_iter()
                .take(MAX_QUERIES)
                .map(|change| change.text),
        );
    }
    lines
}

struct QueryChange {
    text: String,
    /// The truth and the prediction are as they were.
    is_minor: bool,
}

impl QueryChange {
    fn between(old: &QueryLine, new: &QueryLine) -> Option<Self> {
        let differs = |(old, new): &(ProbeLine, ProbeLine)| {
            old.prediction != new.prediction || old.digest_of_reply() != new.digest_of_reply()
        };
        let (smiles, change) = if old.truth == new.truth {
            let (old, new) = old.replies().zip(new.replies()).find(differs)?;
            let change = format!("{} → {}", reading(&old), reading(&new));
            (new.smiles, change)
        } else {
            (
                new.smiles.clone(),
                format!("truth {} → {}", old.truth, new.truth),
            )
        };
        Some(Self {
            text: format!("  {}: {change}", excerpt(&smiles, MAX_EXCERPT_CHARACTERS)),
            is_minor: old.truth == new.truth && old.prediction == new.prediction,
        })
    }
}

fn reading(reply: &ProbeLine) -> String {
    let value = reply.prediction.as_ref().map(ToString::to_string);
    let reason = reply.unanswered.map(|reason| reason.to_string());
    let outcome = value.or(reason).unwrap_or("unanswered".into());
    format!(
        "{outcome} ({})",
        excerpt(&reply.answer, MAX_EXCERPT_CHARACTERS)
    )
}
