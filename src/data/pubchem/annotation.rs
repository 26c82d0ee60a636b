//! The JSON of PubChem's annotation service.

use serde::Deserialize;
use serde_json::Value as Json;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Page {
    #[serde(rename = "Annotation")]
    pub annotations: Vec<Annotation>,
    #[serde(rename = "Page")]
    pub number: usize,
    pub total_pages: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Annotation {
    #[serde(default)]
    source_name: String,
    #[serde(default)]
    data: Vec<Json>,
    #[serde(default)]
    linked_records: Json,
}

/// One text of an annotation.
pub struct DepositedText {
    pub cids: Vec<u64>,
    pub source: String,
    /// The name of its entry, if that has one.
    pub name: String,
    pub text: String,
}

impl Annotation {
    pub fn statements(&self) -> Vec<DepositedText> {
        let cids: Vec<_> = items(&self.linked_records["CID"])
            .filter_map(Json::as_u64)
            .collect();
        let mut statements = Vec::new();
        for entry in &self.data {
            for text in texts_of(&entry["Value"]) {
                statements.push(DepositedText {
                    cids: cids.clone(),
                    source: self.source_name.clone(),
                    name: entry["Name"].as_str().unwrap_or_default().into(),
                    text,
                });
            }
        }
        statements
    }
}

fn texts_of(value: &Json) -> Vec<String> {
    let strings = items(&value["StringWithMarkup"])
        .filter_map(|item| item["String"].as_str())
        .map(String::from);
    let numbers = items(&value["Number"]).map(Json::to_string);
    let with_unit = |text| match value["Unit"].as_str() {
        Some(unit) => format!("{text} {unit}"),
        None => text,
    };
    let mut texts: Vec<_> = strings.chain(numbers).map(with_unit).collect();
    // An entry that only points to an external table is listed as left out, with no text.
    if texts.is_empty() {
        texts.push(String::new());
    }
    texts
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}
