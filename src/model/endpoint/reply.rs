//! From the JSON of a service's reply to a completion.

use super::ollama::is_from_ollama;
use crate::cases::Api;
use crate::completion::reasoning::Reasoning;
use crate::completion::repetition::is_looping;
use crate::completion::{Completion, Finish, Request, Usage};
use anyhow::{Context, Result, bail};
use serde_json::Value as Json;

/// Part of every cache key. Raise it when a change here gives another completion for the same
/// reply, and only then: it discards answers that users have paid for.
pub const RULES_VERSION: u32 = 2;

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

/// Values of `finish_reason`, in lower case. Any other is a failure.
const WHOLE_REASONS: [&str; 5] = ["stop", "stop_sequence", "eos", "eos_token", "end_turn"];
const LIMIT_REASONS: [&str; 3] = ["length", "max_tokens", "model_length"];
/// These may have more after them, as `content_filter: RECITATION` does.
const REFUSAL_REASONS: [&str; 6] = [
    "content_filter",
    "refusal",
    "safety",
    "sensitive",
    "recitation",
    "prohibited_content",
];

/// The completion that an error stands for, if it refuses the prompt for its content.
pub fn content_refusal(status: u16, json: &Json) -> Option<Completion> {
    let description = json.get("error").unwrap_or(json).to_string().to_lowercase();
    let has_marker = CONTENT_REFUSALS
        .iter()
        .any(|marker| description.contains(marker));
    (REFUSAL_STATUSES.contains(&status) && has_marker).then(|| refused(json))
}

fn refused(json: &Json) -> Completion {
    Completion {
        finish: Finish::Refused,
        usage: usage(json),
        ..Completion::default()
    }
}

/// Reads the body of a reply whose status is a success.
pub fn read(json: &Json, api: Api) -> Result<Completion> {
    let choice = &json["choices"][0];
    let message = &choice["message"];
    let finish = finish(choice)?;
    let content = match api {
        Api::Completions => &choice["text"],
        Api::Chat => &message["content"],
    };
    let text = text_of(content).filter(|text| !text.is_empty());
    let declines = message["refusal"]
        .as_str()
        .is_some_and(|text| !text.is_empty())
        || parts_of(content, "refusal").next().is_some();
    if finish == Finish::Refused || (declines && text.is_none()) {
        return Ok(refused(json));
    }

    let mut reasoning = [&message["reasoning_content"], &message["reasoning"]]
        .into_iter()
        .chain(parts_of(content, "thinking"))
        .filter_map(text_of)
        .find(|reasoning| !reasoning.is_empty());
    // A model can end with nothing said, or spend all its tokens on reasoning.
    let is_silent = content.is_null()
        && match api {
            Api::Completions => choice.get("text").is_some(),
            Api::Chat => message.is_object() || choice.get("finish_reason").is_some(),
        };
    let text = text_of(content).or_else(|| is_silent.then(String::new));
    let mut text = text.context("the reply holds no completion")?;
    let is_sampled = may_not_be_greedy(json, api, reasoning.is_some());
    // A server that looks for reasoning in a model that has none takes the whole reply for it.
    if text.trim().is_empty() && finish == Finish::Stop {
        text = reasoning.take().unwrap_or(text);
    }
    Ok(Completion {
        text,
        finish,
        reasoning,
        is_sampled,
        reply_tokens: json["usage"]["completion_tokens"].as_u64(),
        usage: usage(json),
        ..Completion::default()
    })
}

/// DeepSeek ignores the temperature while it thinks. Ollama's chat keeps any repetition penalty of
/// the model's own. Neither says so.
fn may_not_be_greedy(json: &Json, api: Api, has_reasoning: bool) -> bool {
    let model = json["model"].as_str().unwrap_or_default();
    let is_deepseek = json["usage"].get("prompt_cache_hit_tokens").is_some()
        || (model.starts_with("deepseek-") && !model.contains(['/', ':']));
    (is_deepseek && has_reasoning) || (api == Api::Chat && is_from_ollama(json))
}

fn finish(choice: &Json) -> Result<Finish> {
    // A simple server may never send the field. A null, though, says that it has not finished.
    let Some(reason) = choice.get("finish_reason") else {
        return Ok(Finish::Stop);
    };
    let name = reason.as_str().unwrap_or_default().to_lowercase();
    if WHOLE_REASONS.contains(&&*name) {
        Ok(Finish::Stop)
    } else if LIMIT_REASONS.contains(&&*name) {
        Ok(Finish::Length)
    } else if REFUSAL_REASONS.iter().any(|start| name.starts_with(start)) {
        Ok(Finish::Refused)
    } else {
        bail!("the server did not finish, by its `finish_reason`")
    }
}

/// Content is a string, or a list of parts such as `{"type": "text", "text": "78"}`.
fn text_of(content: &Json) -> Option<String> {
    match content {
        Json::String(text) => Some(text.clone()),
        Json::Array(_) => Some(parts_of(content, "text").filter_map(Json::as_str).collect()),
        _ => None,
    }
}

fn parts_of<'a>(content: &'a Json, kind: &'a str) -> impl Iterator<Item = &'a Json> {
    let parts = content.as_array().into_iter().flatten();
    parts
        .filter(move |part| part["type"] == kind)
        .map(move |part| &part[kind])
}

pub fn usage(json: &Json) -> Usage {
    let count = |path: &str| {
        json["usage"]
            .pointer(path)
            .and_then(Json::as_u64)
            .unwrap_or(0)
    };
    Usage {
        prompt: count("/prompt_tokens"),
        completion: count("/completion_tokens"),
        reasoning: count("/completion_tokens_details/reasoning_tokens"),
    }
}

/// An answer to a request that went without its limit stands for that of the limited one.
pub fn apply_limit(completion: &mut Completion, limit: u64) {
    if completion.usage.completion > limit {
        completion.finish = Finish::Length;
    }
}

/// Ends a served completion as the local engine would have ended it.
pub fn apply_endings(completion: &mut Completion, request: &Request, api: Api) {
    let marks = request.reasoning_marks.as_ref();
    let reasoning = match (api, &completion.reasoning) {
        (_, Some(_)) => Reasoning::new(marks),
        (Api::Completions, None) => Reasoning::after(&request.prompt, marks),
        (Api::Chat, None) => Reasoning::after("", marks),
    };
    let is_cut_off_chat = api == Api::Chat && completion.finish == Finish::Length;
    // A server's chat template may have opened reasoning. Only the end mark would show that.
    let may_be_all_reasoning = is_cut_off_chat
        && completion.reasoning.is_none()
        && !reasoning.spoken(&completion.text).has_reasoning;
    if !may_be_all_reasoning {
        reasoning.cut_at_stop(completion, &request.stop);
    }
    reasoning.set_aside_opened(completion);

    let mut texts = completion.reasoning.iter().chain([&completion.text]);
    if is_cut_off_chat && completion.finish == Finish::Length && texts.any(|text| is_looping(text))
    {
        completion.finish = Finish::Loop;
    }
}
