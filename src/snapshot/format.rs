//! Format 4, in types of its own. Format 3 lacks `repeats`. Formats 1 and 2 lack a few more keys,
//! and the verdict "may recite".
//!
//! These types are frozen: users' files hold them. The rest of the program can change freely, since
//! it meets them only through `convert`. A change here needs a new format and a migration in
//! `parse`.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const FORMAT: u32 = 4;
/// A snapshot that has no repeats is written as this, so that it does not change.
pub const FORMAT_WITHOUT_REPEATS: u32 = 3;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Snapshot {
    Test(TestSnapshot),
    Analysis(AnalysisSnapshot),
}

/// One task under one prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct TestSnapshot {
    #[serde(flatten)]
    pub provenance: Provenance,
    pub task: TaskInfo,
    #[serde(skip_serializing_if = "RowCounts::is_empty")]
    pub left_out: RowCounts,
    pub metrics: StoredMetrics,
    pub queries: Vec<QueryLine>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AnalysisSnapshot {
    #[serde(flatten)]
    pub provenance: Provenance,
    /// What its `effect` measures.
    pub measures: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub published: Option<String>,
    pub metrics: StoredMetrics,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub verdicts: Vec<VerdictLine>,
}

/// The rows of the data that were left out, by reason. Format 1 counts none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RowCounts(pub BTreeMap<String, u64>);

impl RowCounts {
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// What was run.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Provenance {
    /// A digest of the model's files.
    pub weights: String,
    pub data_set: String,
    /// A digest of the data's rows.
    pub data: String,
    /// A digest of the prompts and their decoding.
    pub questions: String,
    /// Some answers were not decoded greedily.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sampled: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskInfo {
    pub label: String,
    pub family: StoredFamily,
    pub kind: StoredKind,
    pub unit: Option<String>,
    pub scale: StoredScale,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredFamily {
    Computed,
    #[default]
    Experimental,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredKind {
    #[default]
    Regression,
    Classification,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredScale {
    #[default]
    Linear,
    Log10,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum StoredValue {
    Number(f64),
    Class(String),
}

/// Metrics by name, in order. A file may hold names that this release no longer makes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StoredMetrics(pub Vec<(String, StoredMetric)>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum StoredMetric {
    Undefined,
    Number(f64),
    List(Vec<f64>),
    Text(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QueryLine {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cid: Option<String>,
    /// Only if the prompt shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub smiles: String,
    pub truth: StoredValue,
    pub prediction: Option<StoredValue>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unanswered: Option<StoredReason>,
    /// Every repeat's value. The prediction is their median.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repeats: Vec<Option<StoredValue>>,
    /// The positions, from one, of the examples that hold the prediction.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub copied_from: Vec<usize>,
    /// The answer is probably from memory. Format 1 marks none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub recited: bool,
    pub answer: String,
    /// If `answer` is an excerpt, the digest of the whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply_digest: Option<String>,
    /// Format 1 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory_score: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digits_lost: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub respelled: Option<ProbeLine>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub more_respelled: Vec<ProbeLine>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub twin: Option<ProbeLine>,
}

/// The answer about a respelling or a twin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProbeLine {
    pub smiles: String,
    /// Only a twin has its own, and only from format 3.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub truth: Option<f64>,
    pub prediction: Option<StoredValue>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unanswered: Option<StoredReason>,
    pub answer: String,
    /// If `answer` is an excerpt, the digest of the whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply_digest: Option<String>,
}

/// Why there is no prediction. Format 1 does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum StoredReason {
    #[serde(rename = "cut off")]
    CutOff,
    #[serde(rename = "refused")]
    Refused,
    #[serde(rename = "no value")]
    NoValue,
    #[serde(rename = "a bound")]
    Bound,
    #[serde(rename = "ambiguous")]
    Ambiguous,
    #[serde(rename = "wrong unit")]
    WrongUnit,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VerdictLine {
    pub property: String,
    pub verdict: StoredVerdict,
    pub prompt: String,
    pub because: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum StoredVerdict {
    #[serde(rename = "recites")]
    Recites,
    #[serde(rename = "may recite")]
    MayRecite,
    #[serde(rename = "knows")]
    Knows,
    #[serde(rename = "gives a default answer")]
    DefaultAnswer,
    #[serde(rename = "copies its examples")]
    Copies,
    #[serde(rename = "no skill")]
    NoSkill,
    #[serde(rename = "not enough evidence")]
    NotEnoughEvidence,
}
