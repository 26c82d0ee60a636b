//! `molrecall init --endpoint`: the case file of the user's own model.

use super::bundled::Files;
use crate::cases::{Api, ModelCase, check_text};
use crate::snapshot::store;
use crate::support::names::plain_name_from;
use anyhow::{Context, Result, ensure};
use serde_json::json;
use std::path::{Path, PathBuf};

const SUITE: &str = "cases/suites/screen.yaml";
const DEFAULT_MODEL: &str = "cases/models/smollm2-135m.yaml";
const COST_AND_GATE: &str = "  # Without a revision, each run pays for all its requests again, and so sees any change of the
  # served model. With one, answers are cached until you change it.
  # revision: \"1\"
# What a million tokens cost, for `molrecall run --dry-run` and `--budget`.
# price: { input: 2, output: 8 }
# A service may not repeat itself, so only a significant change fails.
gate: significant
";

#[derive(clap::Args)]
#[group(requires_all = ["url", "model"])]
pub struct EndpointArguments {
    /// Test the model at this OpenAI-compatible address, which usually ends in /v1
    #[arg(long = "endpoint", required = false)]
    url: String,
    /// The name under which the endpoint serves the model
    #[arg(long, required = false)]
    model: String,
    /// The environment variable that holds the endpoint's key
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
    /// [default: chat]
    #[arg(long)]
    api: Option<Api>,
}

impl EndpointArguments {
    /// Returns the user's next step. `files` is a new project, or empty if one exists.
    pub fn add_to(&self, files: &mut Files) -> Result<String> {
        let name = self.case_name();
        ensure!(!name.is_empty(), "`--model` must hold a letter or a digit");
        let mut path = PathBuf::from(format!("cases/models/{name}.yaml"));
        // A served copy of a bundled model is another model.
        let name = if files.contains_key(&path) {
            format!("{name}-served")
        } else {
            name
        };
        path.set_file_name(format!("{name}.yaml"));
        let text = self.case_file();
        check_text::<ModelCase>(&name, &text).context("nothing was written")?;
        files.insert(path, text.into());

        let Some(suite) = files.get_mut(Path::new(SUITE)) else {
            return Ok(format!(
                "Add `{name}` to a suite's `models`. Then `molrecall run --accept {name}::` gives \
                 its verdicts."
            ));
        };
        let with_model = format!("models: [{}, ", json!(name));
        *suite = str::from_utf8(suite)?
            .replacen("models: [", &with_model, 1)
            .replacen("default: false\n", "", 1)
            .into();
        // The user asked for their own model, and not for a download of ours.
        files
            .entry(DEFAULT_MODEL.into())
            .or_default()
            .extend(b"default: false\n");
        files.retain(|path, _| !path.starts_with(store::FOLDER));
        Ok(
            "There, `molrecall run --accept` asks it the `screen` suite, and gives its verdicts. \
             `molrecall run --dry-run` first says how much that asks."
                .into(),
        )
    }

    /// `Qwen/Qwen3:8b` becomes `qwen3-8b`.
    fn case_name(&self) -> String {
        let last_part = self
            .model
            .trim_end_matches(['/', '\\'])
            .rsplit(['/', '\\'])
            .next();
        plain_name_from(last_part.unwrap_or_default())
    }

    fn case_file(&self) -> String {
        // A JSON string is a YAML string too, whatever it holds.
        let mut lines = vec![
            "# yaml-language-server: $schema=../schemas/model.json".to_string(),
            "endpoint:".into(),
            format!("  url: {}", json!(self.url)),
            format!("  model: {}", json!(self.model)),
            format!("  api: {}", json!(self.api.unwrap_or(Api::Chat))),
        ];
        lines.extend(
            self.key_env
                .iter()
                .map(|name| format!("  key_env: {}", json!(name))),
        );
        lines.push(COST_AND_GATE.into());
        lines.join("\n")
    }
}
