//! The likelihood of a value, from the log-probabilities that a server gives for a prompt that ends
//! in it.

use super::served::{Body, ServedModel};
use crate::completion::{Request, space_between};
use anyhow::{Context, Result, ensure};
use serde_json::{Value as Json, json};

const NO_LOG_PROBABILITIES: &str = "the server gave no log-probabilities for the prompt. vLLM, \
                                    SGLang, Together and llama-cpp-python do, and llama.cpp's own \
                                    server does not. Take `likelihoods: true` out of the model's file";
const SHIFTED: &str = "the server wrote a token and gave no log-probability for it, so its others are \
                       probably each of the wrong place. llama-cpp-python does that unless the \
                       prompt begins with the model's start token: put that at the start of the \
                       prompt's template";
/// So much of the prompt's end is sought with the value, so that a generated token is not taken
/// for the value's last.
const ANCHOR_CHARACTERS: usize = 8;

/// The tokens of a prompt with its value.
pub struct Scored {
    log_probabilities: Vec<Json>,
    /// The first token that holds any of the value, or the space before it.
    value_start: usize,
}

/// The prompt goes on with the value, after a space as in a local model.
pub fn body(request: &Request, value: &str, model: &ServedModel) -> Body {
    let mut body = Body::new();
    body.insert("model".into(), json!(model.name));
    body.insert(
        "prompt".into(),
        json!(model.spelled(&request.prompt) + &with_space(request, value)),
    );
    // SGLang refuses to write no token at all.
    for (field, setting) in [
        ("echo", json!(true)),
        ("logprobs", json!(1)),
        ("max_tokens", json!(1)),
        ("temperature", json!(0)),
    ] {
        body.insert(field.into(), setting);
    }
    body
}

fn with_space(request: &Request, value: &str) -> String {
    format!("{}{value}", space_between(&request.prompt, value))
}

/// Offsets are not used, since SGLang gives none.
pub fn read(reply: &Json, request: &Request, value: &str) -> Result<Scored> {
    // Together puts them beside the choices.
    let mut places = [&reply["prompt"][0], &reply["choices"][0]].into_iter();
    let lists = places.find_map(|place| {
        let list = |name| place["logprobs"].get(name)?.as_array();
        list("tokens").zip(list("token_logprobs"))
    });
    let (tokens, log_probabilities) = lists.context(NO_LOG_PROBABILITIES)?;
    let text_of = |token: &Json| {
        token
            .as_str()
            .unwrap_or_default()
            .replace(['Ġ', '▁'], " ")
            .replace('Ċ', "\n")
    };
    let tokens: Vec<_> = tokens.iter().map(text_of).collect();

    let value = with_space(request, value);
    // A token that holds part of a character has no text.
    let anchor: Vec<_> = request
        .prompt
        .chars()
        .rev()
        .take(ANCHOR_CHARACTERS)
        .take_while(char::is_ascii)
        .collect();
    let ending = String::from_iter(anchor.into_iter().rev()) + &value;
    let ends_there = |&count: &usize| tokens[..count].concat().ends_with(&ending);
    let count = [tokens.len().saturating_sub(1), tokens.len()]
        .into_iter()
        .find(ends_there);
    let count = count
        .filter(|&count| count <= log_probabilities.len())
        .context(NO_LOG_PROBABILITIES)?;

    let text = reply["choices"][0]["text"].as_str().unwrap_or(&ending);
    let lacks_generated = count == tokens.len() && !text.ends_with(&ending);
    ensure!(!lacks_generated || reply["prompt"][0].is_object(), SHIFTED);

    let mut value_start = count;
    let mut bytes = 0;
    while bytes < value.len() {
        value_start -= 1;
        bytes += tokens[value_start].len();
    }
    Ok(Scored {
        log_probabilities: log_probabilities[..count].to_vec(),
        value_start,
    })
}

/// One for each value. A token may span the end of the prompt, so all sums begin at the same token.
pub fn sums(all: &[Scored]) -> Result<Vec<f32>> {
    let start = all
        .iter()
        .map(|scored| scored.value_start)
        .min()
        .unwrap_or_default();
    let sum = |scored: &Scored| {
        let numbers = scored.log_probabilities[start..].iter().map(Json::as_f64);
        let sum: Option<f64> = numbers.sum();
        let sum = sum.context(NO_LOG_PROBABILITIES)?;
        ensure!(
            sum.is_finite() && sum <= 0.0,
            "the server's log-probabilities are not those of any model"
        );
        Ok(sum as f32)
    };
    all.iter().map(sum).collect()
}
