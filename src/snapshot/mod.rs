//! The snapshot format: what was run, the metrics, and one line a query. See docs/snapshots.md.

pub mod store;
mod write;

use crate::cases::{Family, Kind, Scale};
use crate::chemistry::value::Value;
use crate::score::analysis::VerdictLine;
use crate::score::metrics::Metrics;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Snapshot {
    pub format: u32,
    /// Of the model's files.
    pub weights: String,
    pub data_set: String,
    /// Of the data's rows.
    pub data: String,
    /// Of the prompts and their decoding.
    pub questions: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskInfo>,
    /// What an analysis's effect measures.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measures: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub published: Option<String>,
    pub metrics: Metrics,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub verdicts: Vec<VerdictLine>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub queries: Vec<Line>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskInfo {
    pub label: String,
    pub family: Family,
    pub kind: Kind,
    pub unit: Option<String>,
    pub scale: Scale,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Line {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cid: Option<String>,
    pub smiles: String,
    pub truth: Value,
    pub prediction: Option<Value>,
    /// The places, from one, of the examples that hold the prediction.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub copied_from: Vec<usize>,
    pub answer: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digits_lost: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub respelled: Option<Probe>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub more_respelled: Vec<Probe>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub twin: Option<Probe>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    pub smiles: String,
    pub prediction: Option<Value>,
    pub answer: String,
}

impl Snapshot {
    /// Reads a snapshot file's text, insta's header included.
    pub fn parse(file: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let body = || {
            serde_yaml::Deserializer::from_str(file)
                .take(2)
                .last()
                .context("the file is empty")
        };
        let Version { format } = Version::deserialize(body()?)?;
        ensure!(
            format == FORMAT,
            "it has format {format}, and this molrecall reads format {FORMAT}: upgrade molrecall"
        );
        let snapshot = Self::deserialize(body()?)?;
        let (stated, found) = (
            snapshot.metrics.number("queries").unwrap_or(0.0),
            snapshot.queries.len(),
        );
        ensure!(
            stated == found as f64,
            "it states {stated} queries and holds {found}"
        );
        let is_finite = |line: &Line| {
            [&line.truth]
                .into_iter()
                .chain(&line.prediction)
                .filter_map(Value::number)
                .all(f64::is_finite)
        };
        ensure!(
            snapshot.queries.iter().all(is_finite),
            "a truth or prediction is not a finite number"
        );
        Ok(snapshot)
    }

    pub fn error_of(&self, line: &Line) -> Option<f64> {
        crate::score::metrics::error(
            self.task.as_ref()?.scale,
            line.prediction.as_ref()?,
            &line.truth,
        )
    }
}
