//! Rotary position embeddings. They use `libm`, since a platform's own sine can differ in its last
//! bit.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value as Json;
use std::f64::consts::TAU;

pub const DEFAULT_THETA: f64 = 10_000.0;

#[derive(Clone, Debug)]
pub struct Rope {
    /// The angle per position, for each pair of a head's dimensions.
    inverse_frequencies: Vec<f64>,
}

impl Rope {
    pub fn parse(config: &Json, head_dim: usize) -> Result<Self> {
        ensure!(
            head_dim.is_multiple_of(2),
            "rotary positions need an even head size"
        );
        let parameters = rope_parameters(config);
        let theta = rope_theta(config).unwrap_or(DEFAULT_THETA);
        let inverse_frequencies = (0..head_dim / 2)
            .map(|pair| {
                let unscaled = libm::pow(theta, -2.0 * pair as f64 / head_dim as f64);
                scale(unscaled, pair, parameters)
            })
            .collect::<Result<_>>()?;
        Ok(Self {
            inverse_frequencies,
        })
    }

    /// For each position, its cosines and then its sines.
    pub fn cos_sin(&self, positions: &[u32]) -> Vec<f64> {
        let mut table = Vec::with_capacity(positions.len() * self.inverse_frequencies.len() * 2);
        for &position in positions {
            let angles = self
                .inverse_frequencies
                .iter()
                .map(|frequency| frequency * f64::from(position));
            table.extend(angles.clone().map(libm::cos));
            table.extend(angles.map(libm::sin));
        }
        table
    }
}

/// transformers 5 moved both `rope_theta` and `rope_scaling` into `rope_parameters`, but still lets
/// an old `rope_scaling` overrule it.
pub fn rope_parameters(config: &Json) -> &Json {
    match &config["rope_scaling"] {
        old @ Json::Object(keys) if !keys.is_empty() => old,
        _ => &config["rope_parameters"],
    }
}

pub fn rope_theta(config: &Json) -> Option<f64> {
    let in_parameters = rope_parameters(config)["rope_theta"].as_f64();
    in_parameters.or(config["rope_theta"].as_f64())
}

pub fn rope_type(parameters: &Json) -> &str {
    let name = parameters["rope_type"]
        .as_str()
        .or(parameters["type"].as_str());
    name.unwrap_or("default")
}

fn scale(frequency: f64, pair: usize, parameters: &Json) -> Result<f64> {
    let number = |name: &str| {
        parameters[name]
            .as_f64()
            .with_context(|| format!("rope scaling lacks {name}"))
    };
    match rope_type(parameters) {
        "default" => Ok(frequency),
        "linear" => Ok(frequency / number("factor")?),
        // How a GGUF file stores Llama 3's scaling.
        "rope_freqs" => {
            let factor = parameters["factors"][pair].as_f64();
            Ok(frequency / factor.context("rope_freqs is too short")?)
        }
        // Fast waves are kept, slow ones are divided by the factor, and the rest lie between.
        "llama3" => {
            let turns = number("original_max_position_embeddings")? * frequency / TAU;
            let low = number("low_freq_factor")?;
            let high = number("high_freq_factor")?;
            let kept = ((turns - low) / (high - low)).clamp(0.0, 1.0);
            Ok(frequency * (kept + (1.0 - kept) / number("factor")?))
        }
        other => bail!("unsupported architecture: rope scaling of type {other:?}"),
    }
}
