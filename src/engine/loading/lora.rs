//! PEFT's LoRA adapters, which are added to their base model's weights as those are read.

use super::read::read_json;
use anyhow::{Context, Result, ensure};
use candle_core::{DType, Device, Tensor};
use rayon::prelude::*;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use std::path::Path;

/// PEFT puts this before the base model's own names.
const PREFIX: &str = "base_model.model.";
/// Any of these makes an adapter more than a sum of low-rank updates.
const UNSUPPORTED_KEYS: [&str; 6] = [
    "layer_replication",
    "alora_invocation_tokens",
    "arrow_config",
    "trainable_token_indices",
    "target_parameters",
    "ensure_weight_tying",
];
/// The other ways to start an adapter also change the base weights, which it does not store.
const PLAIN_STARTS: [&str; 3] = ["gaussian", "eva", "orthogonal"];

/// All of `adapter_config.json` that changes a weight.
#[derive(Serialize, Deserialize)]
pub struct Settings {
    lora_alpha: f64,
    #[serde(default)]
    use_rslora: bool,
    /// Another alpha for the modules whose names end in a match of a key.
    #[serde(default)]
    alpha_pattern: Map<String, Json>,
}

/// What one tensor of an adapter is to a weight of the base model.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Replacement,
    A,
    B,
    EmbeddingA,
    EmbeddingB,
}

/// The name of the base model's tensor that an adapter's tensor belongs to.
pub fn target_of(name: &str) -> Result<(String, Part)> {
    let path = name.strip_prefix(PREFIX).unwrap_or(name);
    let endings = [
        (".lora_A.weight", Part::A),
        (".lora_B.weight", Part::B),
        (".lora_embedding_A", Part::EmbeddingA),
        (".lora_embedding_B", Part::EmbeddingB),
    ];
    for (ending, part) in endings {
        if let Some(module) = path.strip_suffix(ending) {
            return Ok((format!("{module}.weight"), part));
        }
    }
    ensure!(
        !path.contains("lora_"),
        "{name} is no part of a plain LoRA adapter"
    );
    Ok((path.replace(".base_layer.", "."), Part::Replacement))
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&read_json(path)?).with_context(|| path.display().to_string())
    }

    fn parse(json: &Json) -> Result<Self> {
        for (key, value) in json.as_object().into_iter().flatten() {
            let is_set = !matches!(value, Json::Null | Json::Bool(false))
                && *value != Json::Array(Vec::new());
            let is_unsupported = match key.as_str() {
                "peft_type" => value != "LORA",
                "init_lora_weights" => value
                    .as_str()
                    .is_some_and(|start| !PLAIN_STARTS.contains(&start)),
                "use_rslora" => false,
                key => is_set && (key.starts_with("use_") || UNSUPPORTED_KEYS.contains(&key)),
            };
            ensure!(
                !is_unsupported,
                "molrecall applies only plain LoRA, and this adapter has {key}: {value}. Merge it \
                 with PEFT's `merge_and_unload`, and save the result in a new folder"
            );
        }
        Ok(Self::deserialize(json)?)
    }

    fn scale(&self, weight_name: &str, rank: usize) -> Result<f64> {
        let module = weight_name.trim_end_matches(".weight");
        let mut alpha = self.lora_alpha;
        for (key, value) in &self.alpha_pattern {
            if Regex::new(&format!(r"^(.*\.)?({key})$"))?.is_match(module) {
                alpha = value.as_f64().context("an alpha is not a number")?;
                break;
            }
        }
        let rank = rank as f64;
        Ok(alpha / if self.use_rslora { rank.sqrt() } else { rank })
    }

    /// `weight` plus the scaled product of `left` and `right`. It is summed in f64 in one order, so
    /// every CPU gets the same f32 weights.
    pub fn merge(
        &self,
        name: &str,
        weight: &Tensor,
        left: &Tensor,
        right: &Tensor,
    ) -> Result<Tensor> {
        let (rows, columns) = weight.dims2()?;
        let rank = right.dim(0)?;
        ensure!(
            left.dims() == [rows, rank] && right.dims() == [rank, columns] && rank * columns > 0,
            "its factors have shapes {:?} and {:?}, and the base model's weight has {:?}",
            left.dims(),
            right.dims(),
            weight.dims()
        );
        let scale = self.scale(name, rank)?;
        let left = left.to_dtype(DType::F64)?.to_vec2::<f64>()?;
        let right = right.to_dtype(DType::F64)?.to_vec2::<f64>()?;
        let mut merged = weight
            .to_dtype(DType::F32)?
            .flatten_all()?
            .to_vec1::<f32>()?;
        merged
            .par_chunks_mut(columns)
            .zip(left)
            .for_each(|(row, factors)| {
                let mut update = vec![0.0; columns];
                for (factor, right_row) in factors.iter().zip(&right) {
                    for (sum, value) in update.iter_mut().zip(right_row) {
                        *sum += factor * value;
                    }
                }
                for (weight, update) in row.iter_mut().zip(update) {
                    *weight = (f64::from(*weight) + scale * update) as f32;
                }
            });
        Ok(Tensor::from_vec(merged, (rows, columns), &Device::Cpu)?)
    }
}
