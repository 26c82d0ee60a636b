//! Ollama's own API, which alone can leave out a model's chat template.

use super::served::Body;
use serde_json::{Value as Json, json};

pub fn is_from_ollama(reply: &Json) -> bool {
    reply["system_fingerprint"] == "fp_ollama"
}

/// `v1_url` is the address of its OpenAI-compatible API.
pub fn url(v1_url: &str) -> String {
    format!("{}/api/generate", v1_url.trim_end_matches("/v1"))
}

pub fn from_openai_body(mut options: Body) -> Json {
    let model = options.shift_remove("model");
    let prompt = options.shift_remove("prompt");
    if let Some(limit) = options.shift_remove("max_tokens") {
        options.insert("num_predict".into(), limit);
    }
    json!({ "model": model, "prompt": prompt, "raw": true, "stream": false, "options": options })
}

pub fn to_openai_reply(reply: &Json) -> Json {
    json!({
        "choices": [{ "text": reply["response"], "finish_reason": reply["done_reason"] }],
        "usage": {
            "prompt_tokens": reply["prompt_eval_count"],
            "completion_tokens": reply["eval_count"],
        },
    })
}
