//! What every engine reads alike in a `config.json`, and how it refuses one.

use anyhow::{Error, Result, anyhow, ensure};
use serde_json::Value as Json;
use std::fmt::Display;

pub const SERVE_IT: &str = "Serve the model with vLLM or llama.cpp, and test it as an endpoint";
/// Far above any real model's sizes, and low enough that a product of two cannot overflow.
const MAX_SIZE: usize = 1 << 24;

pub fn unsupported(what: impl Display) -> Error {
    anyhow!("unsupported architecture: {what}. {SERVE_IT}")
}

/// Refuses a size, named by its key, that no real model has.
pub fn check_sizes(sizes: &[(&str, usize)]) -> Result<()> {
    for &(key, size) in sizes {
        ensure!(
            (1..=MAX_SIZE).contains(&size),
            "a size is out of range: {key} is {size}, and the limits are 1 and {MAX_SIZE}"
        );
    }
    Ok(())
}

pub fn check_not_quantized(config: &Json) -> Result<()> {
    ensure!(
        config["quantization_config"].is_null(),
        "quantized weights run only as GGUF. Use the model's GGUF file or its plain weights, or \
         serve it and test it as an endpoint"
    );
    Ok(())
}

/// transformers 5 moved both `rope_theta` and `rope_scaling` into `rope_parameters`, but still lets
/// an old `rope_scaling` overrule it.
pub fn rope_parameters(config: &Json) -> &Json {
    match &config["rope_scaling"] {
        old @ Json::Object(keys) if !keys.is_empty() => old,
        _ => &config["rope_parameters"],
    }
}

/// A number that is among the rope's parameters, or beside them.
pub fn rope_number(config: &Json, key: &str) -> Option<f64> {
    let in_parameters = rope_parameters(config)[key].as_f64();
    in_parameters.or(config[key].as_f64())
}

pub fn rope_type(parameters: &Json) -> &str {
    let name = parameters["rope_type"]
        .as_str()
        .or(parameters["type"].as_str());
    match name.unwrap_or("default") {
        "su" => "longrope",
        name => name,
    }
}

/// How many dimensions of each head are rotated.
pub fn rotated_dims(config: &Json, head_dim: usize) -> Result<usize> {
    let share = rope_number(config, "partial_rotary_factor").unwrap_or(1.0);
    ensure!(share <= 1.0, "partial_rotary_factor must be at most 1");
    let count = (head_dim as f64 * share) as usize;
    check_rotated_dims(count).map(|()| count)
}

pub fn check_rotated_dims(count: usize) -> Result<()> {
    ensure!(
        count > 0 && count.is_multiple_of(2),
        "rotary positions need an even head size"
    );
    Ok(())
}
