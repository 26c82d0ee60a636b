//! The models that case files name. Local and served ones share one trait and one cache.

pub mod batch;
mod cache;
pub mod cost;
mod endpoint;
#[cfg(feature = "local")]
mod engine_code;
mod forecast;
mod interface;
#[cfg(feature = "local")]
pub mod local;
mod outcomes;
mod session;
mod tally;

pub use forecast::Forecast;
pub use outcomes::ModelFailure;
pub use session::{Session, Spending};
pub use tally::Tally;

use crate::cases::{Api, ModelCase, Recording, Source};
use crate::support::digest;
use anyhow::Result;
use batch::BatchOutput;
use endpoint::served::ServedModel;
use std::path::Path;

/// How a model is asked. This loads no weights.
pub fn api_of(case: &ModelCase, root: &Path) -> Result<Api> {
    let is_chat = match (case.source(), case.recording()) {
        (Some(Source::Endpoint(endpoint)), _) => return Ok(endpoint.api),
        (None, Some(Recording::Batch(path))) => return BatchOutput::read(root, path, case)?.api(),
        (None, _) => case.chat == Some(true),
        (Some(_), _) => local::is_chat(case, root)?,
    };
    Ok(if is_chat { Api::Chat } else { Api::Completions })
}

/// The setting that gives a model's replies more room, as a message names it.
pub fn token_limit_setting(case: &ModelCase) -> String {
    let served = case.endpoint().map(ServedModel::of_endpoint);
    match served.and_then(|served| served.own_limit_field()) {
        Some(field) => format!("`{field}` under `parameters` in {}", case.file.path),
        None => format!("`max_new_tokens` in {}", case.file.path),
    }
}

/// What snapshots record as `weights`. It leaves out the answers, so that a file can gain some.
pub fn digest_of_recording(case: &ModelCase) -> String {
    let digest = match (case.recording(), case.endpoint()) {
        (Some(Recording::Table(_, table)), _) => digest::of(&("table", table.column)),
        (_, Some(endpoint)) => endpoint::digest_of(endpoint),
        _ => digest::of(&"batch"),
    };
    case.digest_with_own_settings(digest)
}

/// Stands in for the engine, in a build that has none.
#[cfg(not(feature = "local"))]
mod local {
    use crate::cases::ModelCase;
    use anyhow::{Error, Result, anyhow};
    use std::path::Path;

    pub fn is_chat(case: &ModelCase, _root: &Path) -> Result<bool> {
        case.chat.ok_or_else(|| no_engine(case))
    }

    pub fn no_engine(case: &ModelCase) -> Error {
        anyhow!(
            "`{}` is a local model, but this molrecall was built without its `local` feature. \
             Install it again without --no-default-features, or serve the model as an endpoint",
            case.name
        )
    }
}
