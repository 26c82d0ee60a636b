//! Between the frozen types of the format and those that the program works with.

use super::format::*;
use crate::cases::{Family, Kind, MetricKey, Property};
use crate::chemistry::value::{Scale, Value};
use crate::data::Counts;
use crate::score::Prediction;
use crate::score::analysis::TaskVerdict;
use crate::score::metrics::{MetricValue, Metrics};
use crate::score::reading::Unanswered;
use crate::score::verdict::Verdict;
use crate::support::number::format_number;
use serde::Serialize;
use std::fmt;

impl Snapshot {
    pub fn provenance(&self) -> &Provenance {
        match self {
            Self::Test(test) => &test.provenance,
            Self::Analysis(analysis) => &analysis.provenance,
        }
    }

    pub fn metrics(&self) -> &StoredMetrics {
        match self {
            Self::Test(test) => &test.metrics,
            Self::Analysis(analysis) => &analysis.metrics,
        }
    }

    pub fn verdicts(&self) -> &[VerdictLine] {
        match self {
            Self::Test(_) => &[],
            Self::Analysis(analysis) => &analysis.verdicts,
        }
    }
}

/// A query's values, as scoring takes them.
pub struct LineValues {
    pub truth: Value,
    pub value: Option<Value>,
    pub repeats: Vec<Option<Value>>,
}

impl LineValues {
    /// None if it cannot be scored.
    pub fn prediction(&self, scale: Scale) -> Option<Prediction<'_>> {
        let prediction = Prediction::new(self.value.as_ref()?, &self.truth, scale)?;
        Some(prediction.with_repeats(&self.repeats))
    }
}

impl From<&QueryLine> for LineValues {
    fn from(line: &QueryLine) -> Self {
        let value_of = |stored: &Option<StoredValue>| stored.as_ref().map(Value::from);
        Self {
            truth: Value::from(&line.truth),
            value: value_of(&line.prediction),
            repeats: line.repeats.iter().map(value_of).collect(),
        }
    }
}

impl StoredMetrics {
    pub fn get(&self, key: impl Into<MetricKey>) -> Option<&StoredMetric> {
        self.named(&key.into().name())
    }

    pub fn named(&self, wanted: &str) -> Option<&StoredMetric> {
        self.0
            .iter()
            .find(|(name, _)| name == wanted)
            .map(|(_, value)| value)
    }

    /// None if the metric is absent or undefined.
    pub fn number(&self, key: impl Into<MetricKey>) -> Option<f64> {
        match self.get(key)? {
            StoredMetric::Number(number) => Some(*number),
            _ => None,
        }
    }
}

impl From<Metrics> for StoredMetrics {
    fn from(metrics: Metrics) -> Self {
        let stored = |value| match value {
            MetricValue::Undefined => StoredMetric::Undefined,
            MetricValue::Number(number) => StoredMetric::Number(number),
            MetricValue::List(numbers) => StoredMetric::List(numbers),
            MetricValue::Text(text) => StoredMetric::Text(text),
        };
        Self(
            metrics
                .0
                .into_iter()
                .map(|(key, value)| (key.name(), stored(value)))
                .collect(),
        )
    }
}

impl fmt::Display for StoredMetric {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Undefined => out.write_str("undefined"),
            Self::Number(number) => out.write_str(&format_number(*number)),
            Self::Text(text) => out.write_str(text),
            Self::List(numbers) => {
                let numbers: Vec<_> = numbers.iter().copied().map(format_number).collect();
                write!(out, "[{}]", numbers.join(", "))
            }
        }
    }
}

impl From<&Value> for StoredValue {
    fn from(value: &Value) -> Self {
        match value {
            Value::Number(number) => Self::Number(*number),
            Value::Class(class) => Self::Class(class.clone()),
        }
    }
}

impl From<&StoredValue> for Value {
    fn from(value: &StoredValue) -> Self {
        match value {
            StoredValue::Number(number) => Self::Number(*number),
            StoredValue::Class(class) => Self::Class(class.clone()),
        }
    }
}

impl fmt::Display for StoredValue {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        Value::from(self).fmt(out)
    }
}

impl From<&Counts> for RowCounts {
    fn from(counts: &Counts) -> Self {
        let by_key = counts
            .0
            .iter()
            .map(|(reason, &count)| (reason.key().into(), count as u64));
        Self(by_key.collect())
    }
}

impl From<Unanswered> for StoredReason {
    fn from(reason: Unanswered) -> Self {
        match reason {
            Unanswered::CutOff => Self::CutOff,
            Unanswered::Refused => Self::Refused,
            Unanswered::NoValue => Self::NoValue,
            Unanswered::Bound => Self::Bound,
            Unanswered::Ambiguous => Self::Ambiguous,
            Unanswered::WrongUnit => Self::WrongUnit,
        }
    }
}

impl fmt::Display for StoredReason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

impl From<StoredScale> for Scale {
    fn from(scale: StoredScale) -> Self {
        match scale {
            StoredScale::Linear => Self::Linear,
            StoredScale::Log10 => Self::Log10,
        }
    }
}

impl From<&Property> for TaskInfo {
    fn from(property: &Property) -> Self {
        Self {
            label: property.label.clone(),
            family: match property.family {
                Family::Computed => StoredFamily::Computed,
                Family::Experimental => StoredFamily::Experimental,
            },
            kind: match property.kind {
                Kind::Regression => StoredKind::Regression,
                Kind::Classification => StoredKind::Classification,
            },
            unit: property.unit.clone(),
            scale: match property.scale {
                Scale::Linear => StoredScale::Linear,
                Scale::Log10 => StoredScale::Log10,
            },
        }
    }
}

impl From<TaskVerdict> for VerdictLine {
    fn from(TaskVerdict { task, judgement }: TaskVerdict) -> Self {
        Self {
            property: task.to_string(),
            verdict: match judgement.verdict {
                Verdict::Recites => StoredVerdict::Recites,
                Verdict::MayRecite => StoredVerdict::MayRecite,
                Verdict::Knows => StoredVerdict::Knows,
                Verdict::DefaultAnswer => StoredVerdict::DefaultAnswer,
                Verdict::Copies => StoredVerdict::Copies,
                Verdict::NoSkill => StoredVerdict::NoSkill,
                Verdict::NotEnoughEvidence => StoredVerdict::NotEnoughEvidence,
            },
            prompt: judgement.prompt,
            because: judgement.grounds,
        }
    }
}

impl fmt::Display for StoredVerdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}
