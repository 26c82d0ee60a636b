//! What Gemma's `config.json` adds to Llama's.

use super::attention::SlidingWindow;
use super::rope::Rope;
use super::{Activation, Config, Family};
use crate::engine::loading::config::{check_sizes, unsupported};
use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Value as Json, json};

const GEMMA_2_PATTERN: usize = 2;
const GEMMA_3_PATTERN: usize = 6;
const GEMMA_3_FULL_THETA: f64 = 1_000_000.0;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum LayerType {
    FullAttention,
    SlidingAttention,
}

/// The file's own keys.
#[derive(Deserialize)]
struct GemmaConfig {
    hidden_activation: Option<Activation>,
    query_pre_attn_scalar: f64,
    attn_logit_softcapping: Option<f64>,
    final_logit_softcapping: Option<f64>,
    sliding_window: usize,
    layer_types: Option<Vec<LayerType>>,
    /// Without `layer_types`, every so many layers one has full attention.
    sliding_window_pattern: Option<usize>,
    use_bidirectional_attention: Option<bool>,
}

/// `config` has the same settings read as Llama's.
pub fn complete(mut config: Config, settings: &Json) -> Result<Config> {
    let gemma = GemmaConfig::deserialize(settings)?;
    gemma.check()?;
    let attention = &mut config.attention;
    config.activation = gemma.hidden_activation.unwrap_or(Activation::GeluTanh);
    config.embedding_scale = Some((config.hidden_size as f64).sqrt());
    config.logit_cap = gemma.final_logit_softcapping;
    attention.score_divisor = gemma.query_pre_attn_scalar.sqrt();
    attention.sliding_window = Some(SlidingWindow {
        size: gemma.sliding_window,
        is_used_by_layer: gemma.sliding_layers(config.family, attention.num_layers)?,
    });
    if config.family == Family::Gemma2 {
        // transformers reads this key for Gemma 3 too, but never applies it.
        attention.score_cap = gemma.attn_logit_softcapping;
    } else {
        let parse = |settings| Rope::parse(&settings, attention.head_dim).map(Some);
        config.rope = parse(full_rope_settings(settings))?;
        config.sliding_rope = parse(sliding_rope_settings(settings))?;
    }
    Ok(config)
}

/// transformers 5 keeps Gemma 3's two ropes in `rope_parameters`, and still reads the older keys.
fn full_rope_settings(settings: &Json) -> Json {
    let stated = [
        &settings["rope_parameters"]["full_attention"],
        &settings["rope_scaling"],
    ];
    let parameters = stated.into_iter().filter_map(Json::as_object).flatten();
    json!({
        "rope_parameters": Json::from_iter(parameters.map(|(key, value)| (key, value.clone()))),
        "rope_theta": settings["rope_theta"].as_f64().unwrap_or(GEMMA_3_FULL_THETA),
    })
}

fn sliding_rope_settings(settings: &Json) -> Json {
    json!({
        "rope_parameters": settings["rope_parameters"]["sliding_attention"],
        "rope_theta": settings["rope_local_base_freq"],
    })
}

impl GemmaConfig {
    fn check(&self) -> Result<()> {
        ensure!(
            self.use_bidirectional_attention != Some(true),
            unsupported("Gemma with bidirectional attention")
        );
        for (key, value) in [
            ("query_pre_attn_scalar", Some(self.query_pre_attn_scalar)),
            ("attn_logit_softcapping", self.attn_logit_softcapping),
            ("final_logit_softcapping", self.final_logit_softcapping),
        ] {
            ensure!(
                value.is_none_or(|value| value > 0.0),
                "{key} must be above 0"
            );
        }
        check_sizes(&[("sliding_window", self.sliding_window)])
    }

    fn sliding_layers(&self, family: Family, num_layers: usize) -> Result<Vec<bool>> {
        if let Some(types) = &self.layer_types {
            ensure!(
                types.len() == num_layers,
                "layer_types has {} entries, and num_hidden_layers is {num_layers}",
                types.len()
            );
            let is_sliding = |&layer_type| layer_type == LayerType::SlidingAttention;
            return Ok(types.iter().map(is_sliding).collect());
        }
        let pattern = match family {
            Family::Gemma2 => GEMMA_2_PATTERN,
            _ => self.sliding_window_pattern.unwrap_or(GEMMA_3_PATTERN),
        };
        check_sizes(&[("sliding_window_pattern", pattern)])?;
        let is_sliding = |number: usize| !number.is_multiple_of(pattern);
        Ok((1..=num_layers).map(is_sliding).collect())
    }
}
