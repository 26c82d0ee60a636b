//! Rotary position embeddings. They use `libm`, since a platform's own sine can differ in its last
//! bit.

use crate::engine::loading::config::{
    check_rotated_dims, rope_number, rope_parameters, rope_type, unsupported,
};
use anyhow::{Context, Result};
use serde_json::Value as Json;
use std::f64::consts::TAU;

const DEFAULT_THETA: f64 = 10_000.0;
const ORIGINAL_CONTEXT: &str = "original_max_position_embeddings";

#[derive(Clone, Debug)]
pub struct Rope {
    /// The angle per position, for each pair of a head's rotated dimensions.
    inverse_frequencies: Vec<f64>,
    /// Multiplies every sine and cosine.
    attention_factor: f64,
    /// Past this, `longrope` turns all positions by other angles, the earlier ones too.
    pub max_positions: Option<usize>,
}

impl Rope {
    pub fn parse(config: &Json, rotated_dims: usize) -> Result<Self> {
        check_rotated_dims(rotated_dims)?;
        let parameters = rope_parameters(config);
        let theta = rope_number(config, "rope_theta").unwrap_or(DEFAULT_THETA);
        let inverse_frequencies = (0..rotated_dims / 2)
            .map(|pair| {
                let unscaled = libm::pow(theta, -2.0 * pair as f64 / rotated_dims as f64);
                scale(unscaled, pair, parameters)
            })
            .collect::<Result<_>>()?;
        let mut rope = Self {
            inverse_frequencies,
            attention_factor: 1.0,
            max_positions: None,
        };
        if rope_type(parameters) == "longrope" {
            let original_context = config[ORIGINAL_CONTEXT]
                .as_f64()
                .or(parameters[ORIGINAL_CONTEXT].as_f64())
                .with_context(|| format!("rope scaling lacks {ORIGINAL_CONTEXT}"))?;
            rope.attention_factor = long_rope_attention_factor(config, original_context);
            rope.max_positions = Some(original_context as usize);
        }
        Ok(rope)
    }

    pub fn rotated_dims(&self) -> usize {
        self.inverse_frequencies.len() * 2
    }

    /// For each position, its cosines and then its sines.
    pub fn cos_sin(&self, positions: &[u32]) -> Vec<f64> {
        let mut table = Vec::with_capacity(positions.len() * self.rotated_dims());
        for &position in positions {
            let angles = self
                .inverse_frequencies
                .iter()
                .map(|frequency| frequency * f64::from(position));
            let cosines = angles.clone().map(libm::cos);
            let waves = cosines.chain(angles.map(libm::sin));
            table.extend(waves.map(|wave| wave * self.attention_factor));
        }
        table
    }
}

fn long_rope_attention_factor(config: &Json, original_context: f64) -> f64 {
    let parameters = rope_parameters(config);
    let context = config["max_position_embeddings"].as_f64();
    let stretch = parameters["factor"]
        .as_f64()
        .unwrap_or(context.unwrap_or(original_context) / original_context);
    let by_stretch = (1.0 + libm::log(stretch.max(1.0)) / libm::log(original_context)).sqrt();
    parameters["attention_factor"]
        .as_f64()
        .unwrap_or(by_stretch)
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
        "longrope" => {
            let factor = parameters["short_factor"][pair].as_f64();
            Ok(frequency / factor.context("short_factor is too short")?)
        }
        // Fast waves are kept, slow ones are divided by the factor, and the rest lie between.
        "llama3" => {
            let turns = number(ORIGINAL_CONTEXT)? * frequency / TAU;
            let low = number("low_freq_factor")?;
            let high = number("high_freq_factor")?;
            let kept = ((turns - low) / (high - low)).clamp(0.0, 1.0);
            Ok(frequency * (kept + (1.0 - kept) / number("factor")?))
        }
        other => Err(unsupported(format!("rope scaling of type {other:?}"))),
    }
}
