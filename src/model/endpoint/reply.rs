//! From a server's reply to a completion.

use super::api_key::ApiKey;
use crate::cases::Api;
use crate::completion::stop::find_stop;
use crate::completion::{Completion, Finish};
use crate::support::http::{EXCERPT_CHARACTERS, Failure, Reply};
use crate::support::text::excerpt;
use anyhow::anyhow;
use serde_json::Value as Json;

/// Part of every cache key. Raise it when a change here gives another completion for the same
/// reply, and only then: it discards answers that users have paid for.
pub const RULES_VERSION: u32 = 1;

/// What services put in an error, in lower case, when they refuse a prompt for its content. They
/// share no status or code for that.
const CONTENT_REFUSALS: [&str; 10] = [
    // Azure, and proxies such as LiteLLM.
    "content_filter",
    "content management policy",
    "content_policy_violation",
    "contentpolicyviolation",
    // OpenAI.
    "violating our usage polic",
    "for safety reasons",
    "safety system",
    // OpenRouter.
    "input was flagged",
    // DeepSeek.
    "content exists risk",
    // Alibaba.
    "data_inspection_failed",
];
const REFUSAL_STATUSES: [u16; 4] = [400, 403, 422, 451];

pub fn read(reply: &Reply, api: Api, key: Option<&ApiKey>) -> Result<Completion, Failure> {
    let json: Json = serde_json::from_slice(&reply.body).unwrap_or_default();
    let error = |problem: &str| anyhow!("{problem}: {}", excerpt_of(reply, &json, key));
    let refused = Completion {
        finish: Finish::Refused,
        ..Completion::default()
    };

    let status = reply.status;
    if status.is_redirection() {
        return Err(Failure::permanent(anyhow!(
            "{status}: redirects are not followed"
        )));
    }
    if REFUSAL_STATUSES.contains(&status.as_u16()) && is_content_refusal(&json) {
        return Ok(refused);
    }
    // OpenAI reports an empty account as a rate limit, but waiting does not help.
    if json["error"]["code"] == "insufficient_quota" {
        return Err(Failure::permanent(error(&status.to_string())));
    }
    if !status.is_success() {
        return Err(reply.failure(error(&status.to_string())));
    }

    let choice = &json["choices"][0];
    let message = &choice["message"];
    let finish = match choice["finish_reason"].as_str().unwrap_or_default() {
        "error" | "abort" => return Err(reply.failure(error("the server did not finish"))),
        reason if reason.starts_with("content_filter") => return Ok(refused),
        "length" => Finish::Length,
        _ => Finish::Stop,
    };
    let reasoning = message["reasoning_content"]
        .as_str()
        .or(message["reasoning"].as_str());
    let content = match api {
        Api::Completions => &choice["text"],
        Api::Chat => &message["content"],
    };
    let text = match (content.as_str(), api) {
        (Some(text), _) => text,
        (None, Api::Chat) if message["refusal"].is_string() => return Ok(refused),
        // A model that spends all its tokens on reasoning has no content.
        (None, Api::Chat) if finish == Finish::Length || reasoning.is_some() => "",
        (None, _) => return Err(reply.failure(error("the reply holds no completion"))),
    };
    let without_key = |text: &str| key.map_or_else(|| text.into(), |key| key.hide_in_answer(text));
    Ok(Completion {
        text: without_key(text),
        finish,
        reasoning: reasoning.map(without_key),
        log_likelihoods: Vec::new(),
    })
}

fn is_content_refusal(json: &Json) -> bool {
    let error = json.get("error").unwrap_or(json);
    let description = format!("{error}").to_lowercase();
    CONTENT_REFUSALS
        .iter()
        .any(|marker| description.contains(marker))
}

fn excerpt_of(reply: &Reply, json: &Json, key: Option<&ApiKey>) -> String {
    let mut text = match json {
        Json::Null => String::from_utf8_lossy(&reply.body).into_owned(),
        _ => json.to_string(),
    };
    // Before the text is shortened, which could leave half of the key.
    if let Some(key) = key {
        text = key.hide(&text);
    }
    excerpt(&text, EXCERPT_CHARACTERS)
}

/// A stop string counts only after any reasoning that the server left in the text.
pub fn cut_at_stop(mut completion: Completion, stops: &[String]) -> Completion {
    let text = &completion.text;
    let answer = match text.rsplit_once("</think>") {
        Some((_, answer)) => answer,
        None if text.trim_start().starts_with("<think>") => "",
        None => text,
    };
    if let Some(stop) = find_stop(answer, stops) {
        let answer_start = text.len() - answer.len();
        completion.text.truncate(answer_start + stop);
        completion.finish = Finish::Stop;
    }
    completion
}
