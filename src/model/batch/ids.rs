//! What ties an answer to its question, its model and its settings.

use crate::cases::{ModelCase, Source};
use crate::completion::Request;
use crate::support::{digest, static_regex};

/// A request's `custom_id`: the digest of its question, and that of the model and its settings. So
/// an answer to another wording, or from another set-up, is never taken for an answer to this one.
pub fn request_id(request: &Request, case: &ModelCase) -> String {
    match settings_id(case) {
        Some(settings) => format!("{}-{settings}", question_id(request)),
        None => question_id(request),
    }
}

pub fn question_id(request: &Request) -> String {
    digest::short(&digest::of(request))
}

/// None for a model that has only its recording.
pub fn settings_id(case: &ModelCase) -> Option<String> {
    let source = match case.source()? {
        Source::Endpoint(endpoint) => crate::model::endpoint::digest_of(endpoint),
        Source::Hub(hub) => digest::of(&(&hub.repo, &hub.revision, &hub.file)),
        Source::Folder(folder) => digest::of(&folder.to_string_lossy()),
    };
    let galactica = case.endpoint().and_then(|endpoint| endpoint.galactica);
    Some(digest::short(&digest::of(&(
        source,
        case.max_new_tokens,
        galactica,
    ))))
}

pub fn served_name(case: &ModelCase) -> Option<String> {
    Some(match case.source()? {
        Source::Endpoint(endpoint) => endpoint.model.clone(),
        Source::Hub(hub) => hub.repo.clone(),
        Source::Folder(folder) => folder.to_string_lossy().into(),
    })
}

/// A service may add a date to the name that it was given, or leave out its owner.
pub fn is_same_model(asked: &str, answered: &str) -> bool {
    let bare = |name: &str| {
        let last_part = name.trim_end_matches('/').rsplit('/').next();
        last_part
            .unwrap_or_default()
            .trim_end_matches("-latest")
            .to_lowercase()
    };
    let answered = bare(answered);
    let rest = answered.strip_prefix(&bare(asked));
    rest.is_some_and(|rest| static_regex!(r"^(-\d{4}[-\d]*)?$").is_match(rest))
}
