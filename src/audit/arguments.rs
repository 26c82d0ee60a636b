//! The options of `molrecall audit`, and the case files that they stand for.

use crate::cases::{MAX_QUERIES, Property, check_text};
use crate::data::ModelColumns;
use crate::support::names::plain_name_from;
use anyhow::{Context, Result};
use clap::ValueEnum;
use serde_json::{Value as Json, json};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Arguments {
    /// A table with SMILES, and a column for each model or the columns `model` and `prediction`
    pub file: String,
    /// The column of true values
    #[arg(long, value_name = "COLUMN", default_value = "value")]
    truth: String,
    /// A second table, which has that column
    #[arg(long, value_name = "FILE")]
    pub truth_file: Option<String>,
    /// The column of molecules [default: the one that holds SMILES]
    #[arg(long, value_name = "COLUMN")]
    smiles: Option<String>,
    /// Only these models
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    models: Vec<String>,
    /// In a long table, the column that names the model [default: model]
    #[arg(long, value_name = "COLUMN")]
    model_column: Option<String>,
    /// In a long table, the column of predictions [default: prediction]
    #[arg(long, value_name = "COLUMN")]
    prediction_column: Option<String>,
    /// The column that tells repeats apart [default: repeat, run or seed]
    #[arg(long, value_name = "COLUMN")]
    repeat_column: Option<String>,
    /// Only the rows of the predictions that have this value. It can be given again
    #[arg(long = "where", value_name = "COLUMN=VALUE")]
    filters: Vec<String>,
    /// The unit of the true values. Predictions in other units are converted
    #[arg(long)]
    unit: Option<String>,
    /// The scale on which errors are measured
    #[arg(long, value_parser = ["linear", "log10"], default_value = "linear")]
    scale: String,
    /// [default: classification for words, or for only 0 and 1]
    #[arg(long, value_parser = ["regression", "classification"])]
    kind: Option<String>,
    /// Of two classes, the one that a high score stands for [default: 1, yes, true or active]
    #[arg(long, value_name = "CLASS")]
    pub positive: Option<String>,
    /// The true values are calculated from the structure, so exact answers are no sign of recital
    #[arg(long)]
    computed: bool,
    /// What the structure baseline may not learn from: the molecule, or all of its scaffold
    #[arg(long, value_parser = ["random", "scaffold"], default_value = "random")]
    split: String,
    /// Needed only when the values leave it open, as 1,234 does
    #[arg(long, value_parser = ["point", "comma"])]
    decimal: Option<String>,
    /// The sheet of a workbook
    #[arg(long)]
    sheet: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Also write the report, or its figure if the name ends in .svg
    #[arg(long, short, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Also write the audit as cases in this project, so that it becomes a test
    #[arg(long, value_name = "FOLDER")]
    pub save: Option<PathBuf>,
    /// What the saved property and suite are called [default: the file's name]
    #[arg(long)]
    name: Option<String>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Csv,
    Markdown,
    Json,
}

impl Arguments {
    pub fn name(&self) -> String {
        let file_name = Path::new(&self.file)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let stem = file_name.split('.').next().unwrap_or_default();
        match plain_name_from(self.name.as_deref().unwrap_or(stem)) {
            // No property may have the second name.
            name if name.is_empty() || name == "analysis" => "audit".into(),
            name => name,
        }
    }

    pub fn model_columns(&self) -> ModelColumns {
        ModelColumns {
            models: self.models.clone(),
            model: self.model_column.clone(),
            prediction: self.prediction_column.clone(),
            repeat: self.repeat_column.clone(),
        }
    }

    /// Whether the values are classes, if the user said.
    pub fn has_classes(&self) -> Option<bool> {
        self.kind.as_ref().map(|kind| kind == "classification")
    }

    /// What the property is, apart from the file that its values are in.
    pub fn property_case(&self, classes: Option<&BTreeSet<String>>) -> Json {
        let mut case = json!({ "label": self.name.clone().unwrap_or_else(|| self.name()) });
        let mut set = |key: &str, value: Json| case[key] = value;
        if let Some(classes) = classes {
            set("kind", json!("classification"));
            set("classes", json!(classes));
        } else {
            set("scale", json!(self.scale));
            self.unit.iter().for_each(|unit| set("unit", json!(unit)));
        }
        if self.computed {
            set("family", json!("computed"));
        }
        case
    }

    /// The same, with how it is found in the user's file.
    pub fn property(
        &self,
        classes: Option<&BTreeSet<String>>,
        is_filtered: bool,
    ) -> Result<Property> {
        let mut case = self.property_case(classes);
        case["columns"] = json!({
            "value": self.truth,
            "smiles": self.smiles,
            "decimal": self.decimal,
            "sheet": self.sheet,
        });
        // So that `1.0` is the class `1`.
        let numbers = classes
            .into_iter()
            .flatten()
            .filter(|class| class.parse::<f64>().is_ok());
        case["labels"] = numbers.map(|class| (class.clone(), json!(class))).collect();
        for filter in self.filters.iter().filter(|_| is_filtered) {
            let (column, value) = filter
                .split_once('=')
                .context("`--where` takes COLUMN=VALUE")?;
            case["where"][column] = json!(value);
        }
        check_text(&self.name(), &case.to_string())
    }

    pub fn suite_case(&self, models: &[String], molecules: usize, repeats: usize) -> Json {
        let name = self.name();
        json!({
            "data": name,
            "queries": if molecules <= MAX_QUERIES { json!("all") } else { json!(MAX_QUERIES) },
            "split": self.split,
            "repeats": repeats,
            "models": models,
            "properties": [name],
            "prompts": ["zero_shot"],
        })
    }
}
