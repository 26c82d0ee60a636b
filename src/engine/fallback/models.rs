//! candle's models, behind one trait.

use super::config::{Config, Family};
use crate::engine::loading::checkpoint::Checkpoint;
use crate::engine::loading::config::unsupported;
use crate::engine::loading::memory;
use anyhow::{Context, Result, ensure};
use candle_core::{DType, Device, IndexOp, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::granitemoehybrid::{
    GraniteMoeHybrid, GraniteMoeHybridCache, GraniteMoeHybridConfig,
};
use candle_transformers::models::{falcon, glm4_new, mamba, mixtral, phi, qwen3_moe};
use serde::Deserialize;
use std::collections::HashMap;

const LM_HEAD: &str = "lm_head.weight";

type Weights = HashMap<String, Tensor>;
type Logits = candle_core::Result<Tensor>;

/// A model, and all that it has read.
pub trait Sequence: Send + Sync {
    /// Reads a batch of one, which starts at `position`, and gives the last token's logits.
    fn forward(&mut self, tokens: &Tensor, position: usize) -> Logits;
    /// The copy shares the weights.
    fn fork(&self) -> Box<dyn Sequence>;
}

impl<Forward> Sequence for Forward
where
    Forward: FnMut(&Tensor, usize) -> Logits + Clone + Send + Sync + 'static,
{
    fn forward(&mut self, tokens: &Tensor, position: usize) -> Logits {
        self(tokens, position)
    }

    fn fork(&self) -> Box<dyn Sequence> {
        Box::new(self.clone())
    }
}

pub fn load(config: &Config, checkpoint: &Checkpoint) -> Result<Box<dyn Sequence>> {
    let weights = read_weights(config, checkpoint)?;
    Ok(match config.family {
        Family::Mixtral => {
            let mut model = mixtral::Model::new(&config.to()?, builder(weights))?;
            Box::new(move |tokens: &Tensor, position| model.forward(tokens, position))
        }
        Family::Qwen3Moe => {
            let mut model = qwen3_moe::ModelForCausalLM::new(&config.to()?, builder(weights))?;
            Box::new(move |tokens: &Tensor, position| model.forward(tokens, position))
        }
        Family::Glm4 => {
            let mut model = glm4_new::ModelForCausalLM::new(&config.to()?, builder(weights))?;
            Box::new(move |tokens: &Tensor, position| model.forward(tokens, position))
        }
        Family::Falcon => {
            let mut model = falcon::Falcon::load(builder(weights), config.to()?)?;
            Box::new(move |tokens: &Tensor, _| model.forward(tokens))
        }
        Family::Phi => {
            let mut model = phi::Model::new(&config.to()?, builder(weights))?;
            Box::new(move |tokens: &Tensor, _| model.forward(tokens))
        }
        Family::Granite => load_granite(config, weights)?,
        Family::Mamba => Box::new(Mamba::load(config, weights)?),
    })
}

fn builder(weights: Weights) -> VarBuilder<'static> {
    VarBuilder::from_tensors(weights, DType::F32, &Device::Cpu)
}

/// In f32, since candle multiplies no bf16 on a CPU.
fn read_weights(config: &Config, checkpoint: &Checkpoint) -> Result<Weights> {
    memory::ensure_fits(checkpoint.parameter_count() * size_of::<f32>() as u64)?;
    let embedding = match config.family {
        Family::Falcon => "transformer.word_embeddings",
        Family::Mamba => "backbone.embeddings",
        _ => "model.embed_tokens",
    };
    let is_tied = config.ties_head && !checkpoint.has_untied_lm_head(embedding)?;
    ensure!(
        is_tied || !matches!(config.family, Family::Granite | Family::Mamba),
        unsupported("Granite or Mamba with a head that is not its embedding")
    );

    let mut weights = Weights::new();
    for name in checkpoint.names() {
        weights.insert(name.into(), checkpoint.tensor(name)?.to_dtype(DType::F32)?);
    }
    if is_tied {
        let table = weights.get(&format!("{embedding}.weight")).cloned();
        weights.extend(table.map(|table| (LM_HEAD.into(), table)));
    }
    Ok(weights)
}

fn take(weights: &mut Weights, name: &str) -> Result<Tensor> {
    weights
        .remove(name)
        .with_context(|| format!("the checkpoint lacks {name}"))
}

/// candle's `granite` lacks the family's multipliers. Its hybrid has them, and with neither experts
/// nor Mamba layers it is the same model under other names.
fn load_granite(config: &Config, mut weights: Weights) -> Result<Box<dyn Sequence>> {
    let config = config.to::<GraniteMoeHybridConfig>()?.into_config(false);
    for layer in 0..config.num_hidden_layers {
        let path = |name: &str| format!("model.layers.{layer}.{name}.weight");
        let gate = take(&mut weights, &path("mlp.gate_proj"))?;
        let up = take(&mut weights, &path("mlp.up_proj"))?;
        let down = take(&mut weights, &path("mlp.down_proj"))?;
        weights.insert(
            path("shared_mlp.input_linear"),
            Tensor::cat(&[gate, up], 0)?,
        );
        weights.insert(path("shared_mlp.output_linear"), down);
    }
    let model = GraniteMoeHybrid::load(builder(weights), &config)?;
    let mut kv_cache = GraniteMoeHybridCache::new(true, DType::F32, &config, &Device::Cpu)?;
    Ok(Box::new(move |tokens: &Tensor, position| {
        model.forward(tokens, position, &mut kv_cache)
    }))
}

struct Mamba {
    model: mamba::Model,
    state: mamba::State,
}

/// candle has the keys of Mamba's first release, and these are transformers'.
#[derive(Deserialize)]
struct MambaSizes {
    hidden_size: usize,
    num_hidden_layers: usize,
    vocab_size: usize,
}

impl Mamba {
    fn load(config: &Config, mut weights: Weights) -> Result<Self> {
        let sizes: MambaSizes = config.to()?;
        let config = mamba::Config {
            d_model: sizes.hidden_size,
            n_layer: sizes.num_hidden_layers,
            vocab_size: sizes.vocab_size,
            pad_vocab_size_multiple: 1,
        };
        let table = take(&mut weights, "backbone.embeddings.weight")?;
        weights.insert("backbone.embedding.weight".into(), table);
        Ok(Self {
            model: mamba::Model::new(&config, builder(weights).pp("backbone"))?,
            state: mamba::State::new(1, &config, DType::F32, &Device::Cpu)?,
        })
    }
}

impl Sequence for Mamba {
    /// candle's Mamba reads one token at a time.
    fn forward(&mut self, tokens: &Tensor, _position: usize) -> Logits {
        let mut read = |index| self.model.forward(&tokens.i((.., index))?, &mut self.state);
        let first = read(0)?;
        (1..tokens.dim(1)?).try_fold(first, |_, index| read(index))
    }

    fn fork(&self) -> Box<dyn Sequence> {
        let state = mamba::State {
            hs: self.state.hs.clone(),
            prev_xs: self.state.prev_xs.clone(),
            pos: self.state.pos,
        };
        Box::new(Self {
            model: self.model.clone(),
            state,
        })
    }
}
