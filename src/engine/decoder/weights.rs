//! Where each family keeps its weights in a checkpoint.

use super::{Backend, Config, Decoder, Family, Layer, Linear, Norm};
use crate::engine::checkpoint::Checkpoint;
use anyhow::Result;

/// OPT's position table starts with two unused rows.
pub const POSITION_OFFSET: usize = 2;

struct Names {
    root: &'static str,
    final_norm: &'static str,
    attention_norm: &'static str,
    output: &'static str,
    feed_forward_norm: &'static str,
    widen: &'static str,
    multiplier: Option<&'static str>,
    narrow: &'static str,
}

const OPT: Names = Names {
    root: "model.decoder",
    final_norm: "final_layer_norm",
    attention_norm: "self_attn_layer_norm",
    output: "self_attn.out_proj",
    feed_forward_norm: "final_layer_norm",
    widen: "fc1",
    multiplier: None,
    narrow: "fc2",
};

const LLAMA: Names = Names {
    root: "model",
    final_norm: "norm",
    attention_norm: "input_layernorm",
    output: "self_attn.o_proj",
    feed_forward_norm: "post_attention_layernorm",
    widen: "mlp.gate_proj",
    multiplier: Some("mlp.up_proj"),
    narrow: "mlp.down_proj",
};

struct Loader<'a, B> {
    backend: B,
    config: &'a Config,
    checkpoint: &'a Checkpoint,
}

impl<B: Backend> Loader<'_, B> {
    fn vector(&mut self, present: bool, name: String, width: usize) -> Result<Option<B::Vector>> {
        let load = || {
            self.backend
                .vector(&name, self.checkpoint.shaped(&name, &[width])?)
        };
        present.then(load).transpose()
    }

    fn linear(
        &mut self,
        path: String,
        shape: [usize; 2],
        bias: bool,
    ) -> Result<Linear<B::Matrix, B::Vector>> {
        let name = format!("{path}.weight");
        let weight = self
            .backend
            .matrix(&name, self.checkpoint.shaped(&name, &shape)?)?;
        Ok(Linear {
            weight,
            bias: self.vector(bias, format!("{path}.bias"), shape[0])?,
        })
    }

    fn norm(&mut self, path: String) -> Result<Norm<B::Vector>> {
        let Config {
            hidden,
            norm_epsilon: epsilon,
            ..
        } = *self.config;
        let (centred, scaled) = match self.config.family {
            Family::Opt { affine_norms } => (true, affine_norms),
            Family::Llama(_) => (false, true),
        };
        let weight = self.vector(scaled, format!("{path}.weight"), hidden)?;
        let bias = self.vector(scaled && centred, format!("{path}.bias"), hidden)?;
        Ok(Norm {
            weight,
            bias,
            centred,
            epsilon,
        })
    }

    fn layer(&mut self, names: &Names, index: usize) -> Result<Layer<B>> {
        let Config {
            hidden,
            feed_forward,
            qkv_bias,
            output_bias,
            feed_forward_bias,
            ..
        } = *self.config;
        let (query_width, kv_width) = (self.config.query_width(), self.config.kv_width());
        let path = |name: &str| format!("{}.layers.{index}.{name}", names.root);
        let wide = [feed_forward, hidden];
        Ok(Layer {
            attention_norm: self.norm(path(names.attention_norm))?,
            query: self.linear(path("self_attn.q_proj"), [query_width, hidden], qkv_bias)?,
            key: self.linear(path("self_attn.k_proj"), [kv_width, hidden], qkv_bias)?,
            value: self.linear(path("self_attn.v_proj"), [kv_width, hidden], qkv_bias)?,
            output: self.linear(path(names.output), [hidden, query_width], output_bias)?,
            feed_forward_norm: self.norm(path(names.feed_forward_norm))?,
            widen: self.linear(path(names.widen), wide, feed_forward_bias)?,
            multiplier: names
                .multiplier
                .map(|name| self.linear(path(name), wide, feed_forward_bias))
                .transpose()?,
            narrow: self.linear(
                path(names.narrow),
                [hidden, feed_forward],
                feed_forward_bias,
            )?,
        })
    }
}

impl<B: Backend> Decoder<B> {
    pub fn load(backend: B, config: &Config, checkpoint: &Checkpoint) -> Result<Self> {
        let names = if config.is_opt() { &OPT } else { &LLAMA };
        let path = |name: &str| format!("{}.{name}", names.root);
        let has_head = !config.tied_head || checkpoint.has_own_head(&path("embed_tokens"))?;
        let mut loader = Loader {
            backend,
            config,
            checkpoint,
        };
        let mut table = |path, rows| loader.linear(path, [rows, config.hidden], false);
        let embedding = table(path("embed_tokens"), config.vocabulary)?;
        let positions = config
            .is_opt()
            .then(|| table(path("embed_positions"), config.context + POSITION_OFFSET));
        let head = has_head.then(|| table("lm_head".into(), config.vocabulary));
        Ok(Self {
            embedding,
            positions: positions.transpose()?.map(|table| table.weight),
            head: head.transpose()?,
            layers: (0..config.layers)
                .map(|index| loader.layer(names, index))
                .collect::<Result<_>>()?,
            final_norm: loader.norm(path(names.final_norm))?,
            config: config.clone(),
            backend: loader.backend,
        })
    }
}
