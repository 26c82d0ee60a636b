//! Rotary position angles. They use `libm`, since a platform's own sine can differ in its last bit.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use std::f64::consts::TAU;

#[derive(Clone, Debug)]
pub struct Rotary {
    frequencies: Vec<f64>,
}

impl Rotary {
    pub fn parse(config: &Value, head_width: usize) -> Result<Self> {
        ensure!(
            head_width.is_multiple_of(2),
            "rotary positions need an even head size"
        );
        // transformers 5 moved both `rope_theta` and `rope_scaling` into `rope_parameters`.
        let scaling = config
            .get("rope_parameters")
            .unwrap_or(&config["rope_scaling"]);
        let theta = scaling["rope_theta"]
            .as_f64()
            .or(config["rope_theta"].as_f64())
            .unwrap_or(1e4);
        let number = |name: &str| {
            scaling[name]
                .as_f64()
                .with_context(|| format!("rope scaling lacks {name}"))
        };
        let kind = scaling["rope_type"]
            .as_str()
            .or(scaling["type"].as_str())
            .unwrap_or("default");
        let frequency = |pair: usize| {
            let plain = libm::pow(theta, -2.0 * pair as f64 / head_width as f64);
            Ok(match kind {
                "default" => plain,
                "linear" => plain / number("factor")?,
                "llama3" => {
                    let turns = number("original_max_position_embeddings")? * plain / TAU;
                    let (low, high) = (number("low_freq_factor")?, number("high_freq_factor")?);
                    let kept = ((turns - low) / (high - low)).clamp(0.0, 1.0);
                    plain * (kept + (1.0 - kept) / number("factor")?)
                }
                other => bail!("unsupported architecture: rope scaling of type {other:?}"),
            })
        };
        Ok(Self {
            frequencies: (0..head_width / 2).map(frequency).collect::<Result<_>>()?,
        })
    }

    /// For each position, its cosines and then its sines.
    pub fn table(&self, positions: &[u32]) -> Vec<f64> {
        let mut table = Vec::with_capacity(positions.len() * self.frequencies.len() * 2);
        for &position in positions {
            for wave in [libm::cos, libm::sin] {
                table.extend(
                    self.frequencies
                        .iter()
                        .map(|f| wave(f * f64::from(position))),
                );
            }
        }
        table
    }
}
