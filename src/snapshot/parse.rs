//! Reads a snapshot file of any format.

use super::format::*;
use crate::cases::Metric;
use crate::support::place::Place;
use crate::support::{static_regex, yaml};
use anyhow::{Context, Result, bail, ensure};
use regex::Captures;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value as Json};
use std::borrow::Cow;

/// Every key that a file can have. Those that it has tell its kind. Each format only adds to the
/// one before, so their defaults are the whole migration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SnapshotFile {
    format: u32,
    weights: String,
    data_set: String,
    data: String,
    questions: String,
    #[serde(default)]
    sampled: bool,
    task: Option<TaskInfo>,
    #[serde(default)]
    left_out: RowCounts,
    measures: Option<String>,
    published: Option<String>,
    metrics: StoredMetrics,
    #[serde(default)]
    verdicts: Vec<VerdictLine>,
    #[serde(default)]
    queries: Vec<QueryLine>,
}

#[derive(PartialEq)]
enum Queries {
    Whole,
    LeftOut,
}

impl Snapshot {
    /// `text` includes insta's header. `path` is for messages.
    pub fn parse(path: &str, text: &str) -> Result<Self> {
        Self::parse_with(path, text, Queries::Whole)
    }

    /// Much quicker, for a reader that needs only the metrics and the verdicts.
    pub fn parse_without_queries(path: &str, text: &str) -> Result<Self> {
        let (before_queries, _) = text.split_once("\nqueries:").unwrap_or((text, ""));
        Self::parse_with(path, before_queries, Queries::LeftOut)
    }

    fn parse_with(path: &str, text: &str, queries: Queries) -> Result<Self> {
        if let Some(line) = first_conflict_marker(text) {
            return Err(Place::new(path, line).error(
                "the snapshot has merge conflict markers. Settle any conflict in cases/, and then \
                 write it anew with `molrecall run --accept`",
            ));
        }
        // A later format may not parse as this one, so its number is read first.
        let format_line = static_regex!(r"(?m)^format: (?<number>[0-9]+)\s*$");
        if let Some(found) = format_line.captures(text) {
            ensure!(
                found["number"].parse().is_ok_and(is_known_format),
                "{path}: the snapshot has format {}, and this molrecall reads formats 1 to \
                 {FORMAT}: upgrade molrecall",
                &found["number"]
            );
        }
        let body = without_header(text);
        yaml::check_limits(path, &body)?;
        parse_body(&body, queries).with_context(|| {
            format!(
                "{path}: not a readable snapshot (restore it from git, or write it anew \
                with `molrecall run --accept`)"
            )
        })
    }
}

fn is_known_format(format: u32) -> bool {
    (1..=FORMAT).contains(&format)
}

fn first_conflict_marker(text: &str) -> Option<u64> {
    let is_marker = |line: &str| {
        ["<<<<<<<", "=======", ">>>>>>>"]
            .iter()
            .any(|marker| line.starts_with(marker))
    };
    Some(text.lines().position(is_marker)? as u64 + 1)
}

fn parse_body(body: &str, queries: Queries) -> Result<Snapshot> {
    let file: SnapshotFile = serde_yaml::from_str(body)?;
    ensure!(
        is_known_format(file.format),
        "it has format {}",
        file.format
    );

    let stated_queries = file.metrics.number(Metric::Queries).unwrap_or(0.0);
    ensure!(
        queries == Queries::LeftOut || stated_queries == file.queries.len() as f64,
        "it states {stated_queries} queries and holds {}",
        file.queries.len()
    );
    ensure!(
        file.queries.iter().all(has_finite_numbers),
        "a truth or prediction is not a finite number"
    );

    let provenance = Provenance {
        weights: file.weights,
        data_set: file.data_set,
        data: file.data,
        questions: file.questions,
        sampled: file.sampled,
    };
    let metrics = file.metrics;
    Ok(match (file.task, file.measures) {
        (Some(task), None) => Snapshot::Test(TestSnapshot {
            provenance,
            task,
            left_out: file.left_out,
            metrics,
            queries: file.queries,
        }),
        (None, Some(measures)) => Snapshot::Analysis(AnalysisSnapshot {
            provenance,
            measures,
            published: file.published,
            metrics,
            verdicts: file.verdicts,
        }),
        _ => bail!("it must have exactly one of `task` and `measures`"),
    })
}

/// The header becomes empty lines, so that errors keep their line numbers. serde_yaml could read it
/// as a document of its own, but panics on a document that follows a broken one.
fn without_header(text: &str) -> Cow<'_, str> {
    let header = static_regex!(r"(?msR)\A--- *$.*?^--- *$");
    header.replace(text, |found: &Captures| {
        "\n".repeat(found[0].matches('\n').count())
    })
}

fn has_finite_numbers(line: &QueryLine) -> bool {
    std::iter::once(&line.truth)
        .chain(&line.prediction)
        .chain(line.repeats.iter().flatten())
        .all(|value| match value {
            StoredValue::Number(number) => number.is_finite(),
            StoredValue::Class(_) => true,
        })
}

impl<'de> Deserialize<'de> for StoredMetrics {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // This map keeps the order of the file.
        let by_name = Map::<String, Json>::deserialize(deserializer)?;
        let mut metrics = Vec::new();
        for (name, value) in by_name {
            let value = StoredMetric::deserialize(value).map_err(|_| {
                D::Error::custom(format!("{name} is not a number, a list or a text"))
            })?;
            metrics.push((name, value));
        }
        Ok(Self(metrics))
    }
}
