//! What a property's case file says about the columns of its data file.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

/// The headers of the data file's columns, where the usual ones do not serve.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Columns {
    /// By default `smiles`, or else the one column that holds SMILES.
    pub smiles: Option<String>,
    pub value: Option<String>,
    pub cid: Option<String>,
    /// The column that prompts show as `name`.
    pub name: Option<String>,
    /// The column with `=`, `<` or `>`. By default, one with a header such as `Standard Relation`.
    /// An empty name means none.
    pub relation: Option<String>,
    /// The column with each value's unit. By default, one with a header such as `Standard Units`.
    /// An empty name means none.
    pub unit: Option<String>,
    /// Needed only when the values leave it open, as `1,234` does.
    pub decimal: Option<DecimalMark>,
    /// The sheet of a workbook. Needed only when several have these columns.
    pub sheet: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DecimalMark {
    Point,
    Comma,
}

/// What a cell may hold: one text or number, or a list of them. A null stands for a blank.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Json")]
pub struct Cells(pub Vec<String>);

impl TryFrom<Json> for Cells {
    type Error = &'static str;

    fn try_from(json: Json) -> Result<Self, Self::Error> {
        let as_text = |item: Json| match item {
            Json::Null => Ok(String::new()),
            Json::String(text) => Ok(text),
            Json::Bool(_) | Json::Number(_) => Ok(item.to_string()),
            Json::Array(_) | Json::Object(_) => Err("give a value, or a list of values"),
        };
        let items = match json {
            Json::Array(items) => items,
            single => vec![single],
        };
        items
            .into_iter()
            .map(as_text)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}
