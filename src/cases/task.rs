//! What a test asks about.

use schemars::JsonSchema;
use serde::Deserialize;
use std::cmp::Ordering;
use std::fmt;

/// The paper compares two sets of queries: PubChem's first hundred compounds, and random ones.
pub const FIRST_100_SET: &str = "first_100";
pub const RANDOM_SET: &str = "random";

/// A property. Written `NAME@SET`, it takes its queries from the data file `NAME@SET.csv`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(from = "String")]
pub struct Task {
    pub property: String,
    pub query_set: Option<String>,
}

impl From<&str> for Task {
    fn from(name: &str) -> Self {
        match name.split_once('@') {
            Some((property, set)) => Self {
                property: property.into(),
                query_set: Some(set.into()),
            },
            None => Self {
                property: name.into(),
                query_set: None,
            },
        }
    }
}

impl From<String> for Task {
    fn from(name: String) -> Self {
        Self::from(name.as_str())
    }
}

impl fmt::Display for Task {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.query_set {
            Some(set) => write!(out, "{}@{set}", self.property),
            None => out.write_str(&self.property),
        }
    }
}

/// Tasks sort by their whole names. Analyses pool them in that order, so snapshots depend on it.
impl Ord for Task {
    fn cmp(&self, other: &Self) -> Ordering {
        self.to_string().cmp(&other.to_string())
    }
}

impl PartialOrd for Task {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
