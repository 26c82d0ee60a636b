//! A suite's `expect` list: thresholds on metrics.

use super::Bounds;
use super::metric::{MetricKey, Scope};
use super::yaml::{CaseFile, Spot};
use crate::support::number::format_number;
use anyhow::Result;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Map, json};

const SELECTORS: [&str; 4] = ["model", "property", "prompt", "analysis"];

/// Thresholds on metrics. A selector that is left out matches all.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("additionalProperties" = false))]
pub struct Rule {
    pub model: Option<String>,
    pub property: Option<String>,
    pub prompt: Option<String>,
    /// Selects the test of an analysis, and no other.
    pub analysis: Option<String>,
    /// The other keys, until `validate` turns them into thresholds.
    #[serde(flatten)]
    #[schemars(schema_with = "thresholds_schema")]
    bounds_by_metric: serde_yaml::Mapping,
    #[serde(skip)]
    pub thresholds: Vec<Threshold>,
}

#[derive(Debug)]
pub struct Threshold {
    pub key: MetricKey,
    bounds: Bounds,
    spot: Spot,
}

impl Threshold {
    /// What is wrong with the metric's value, if anything. An undefined value never passes.
    pub fn violation(&self, value: Option<f64>) -> Option<String> {
        if value.is_some_and(|value| self.bounds.contains(value)) {
            return None;
        }
        let at_least = self
            .bounds
            .min
            .map(|min| format!("at least {}", format_number(min)));
        let at_most = self
            .bounds
            .max
            .map(|max| format!("at most {}", format_number(max)));
        let limits: Vec<_> = at_least.into_iter().chain(at_most).collect();
        Some(format!(
            "{} is {}, but must be {} ({})",
            self.key.name(),
            value.map_or("undefined".into(), format_number),
            limits.join(" and "),
            self.spot.place()
        ))
    }
}

pub fn validate_rules(rules: &mut [Rule], file: &CaseFile) -> Result<()> {
    for (index, rule) in rules.iter_mut().enumerate() {
        let of_rule = file.at("expect").item(index);
        of_rule.require(
            !rule.bounds_by_metric.is_empty(),
            "a rule sets no threshold",
        )?;
        let scope = if rule.analysis.is_some() {
            Scope::Analysis
        } else {
            Scope::Test
        };
        for (name, bounds) in std::mem::take(&mut rule.bounds_by_metric) {
            let name = name.as_str().unwrap_or_default();
            let key = find_metric(name, scope, &of_rule)?;
            let spot = of_rule.named(name);
            let bounds = Bounds::deserialize(bounds)
                .map_err(|error| spot.error(format!("{name}: {error}")))?;
            if bounds.limits().count() == 0 || !bounds.are_valid() {
                return Err(spot.error(format!(
                    "{name} needs a `min`, a `max`, or both in that order"
                )));
            }
            rule.thresholds.push(Threshold { key, bounds, spot });
        }
    }
    Ok(())
}

fn find_metric(name: &str, scope: Scope, rule: &Spot) -> Result<MetricKey> {
    let keys = || MetricKey::all_numeric(scope);
    keys().find(|key| key.name() == name).ok_or_else(|| {
        // A misspelt selector ends up here too.
        let names: Vec<_> = keys().map(MetricKey::name).collect();
        rule.unknown(
            "metric",
            name,
            names.iter().map(String::as_str).chain(SELECTORS),
        )
    })
}

fn thresholds_schema(generator: &mut SchemaGenerator) -> Schema {
    let mut properties = Map::new();
    for key in [Scope::Test, Scope::Analysis]
        .into_iter()
        .flat_map(MetricKey::all_numeric)
    {
        let mut schema = generator.subschema_for::<Bounds>();
        schema.insert("description".into(), json!(key.description()));
        properties.insert(key.name(), schema.into());
    }
    json_schema!({ "type": "object", "properties": properties })
}
