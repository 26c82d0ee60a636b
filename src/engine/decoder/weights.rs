//! Where each architecture keeps its weights in a checkpoint.

use super::{Architecture, Backend, Config, Decoder, Layer, Linear, Mlp, Norm, POSITION_OFFSET};
use crate::engine::checkpoint::Checkpoint;
use anyhow::Result;

/// The names that differ between architectures.
struct Names {
    root: &'static str,
    final_norm: &'static str,
    input_norm: &'static str,
    o_proj: &'static str,
    post_attention_norm: &'static str,
    gate_proj: Option<&'static str>,
    up_proj: &'static str,
    down_proj: &'static str,
}

const OPT: Names = Names {
    root: "model.decoder",
    final_norm: "final_layer_norm",
    input_norm: "self_attn_layer_norm",
    o_proj: "self_attn.out_proj",
    post_attention_norm: "final_layer_norm",
    gate_proj: None,
    up_proj: "fc1",
    down_proj: "fc2",
};

const LLAMA: Names = Names {
    root: "model",
    final_norm: "norm",
    input_norm: "input_layernorm",
    o_proj: "self_attn.o_proj",
    post_attention_norm: "post_attention_layernorm",
    gate_proj: Some("mlp.gate_proj"),
    up_proj: "mlp.up_proj",
    down_proj: "mlp.down_proj",
};

impl<B: Backend> Decoder<B> {
    pub fn load(backend: B, config: &Config, checkpoint: &Checkpoint) -> Result<Self> {
        let is_opt = matches!(config.architecture, Architecture::Opt { .. });
        let names = if is_opt { &OPT } else { &LLAMA };
        let path = |name: &str| format!("{}.{name}", names.root);
        let has_lm_head =
            !config.tie_word_embeddings || checkpoint.has_untied_lm_head(&path("embed_tokens"))?;

        let mut loader = Loader {
            backend,
            config,
            checkpoint,
        };
        let mut table = |path: &str, rows| loader.linear(path, [rows, config.hidden_size], false);
        let embed_tokens = table(&path("embed_tokens"), config.vocab_size)?;
        let position_rows = config.context_length + POSITION_OFFSET;
        let embed_positions = is_opt
            .then(|| table(&path("embed_positions"), position_rows))
            .transpose()?;
        let lm_head = has_lm_head
            .then(|| table("lm_head", config.vocab_size))
            .transpose()?;
        let layers = (0..config.attention.num_layers)
            .map(|index| loader.layer(names, index))
            .collect::<Result<_>>()?;
        let final_norm = loader.norm(&path(names.final_norm), config.hidden_size)?;
        Ok(Self {
            backend: loader.backend,
            config: config.clone(),
            embed_tokens,
            embed_positions: embed_positions.map(|table| table.weight),
            layers,
            final_norm,
            lm_head,
        })
    }
}

struct Loader<'a, B> {
    backend: B,
    config: &'a Config,
    checkpoint: &'a Checkpoint,
}

impl<B: Backend> Loader<'_, B> {
    fn layer(&mut self, names: &Names, index: usize) -> Result<Layer<B::Matrix, B::Vector>> {
        let config = self.config;
        let path = |name: &str| format!("{}.layers.{index}.{name}", names.root);
        // A weight's shape is its outputs, then its inputs.
        let q_shape = [config.attention.q_size(), config.hidden_size];
        let kv_shape = [config.attention.kv_size(), config.hidden_size];
        let o_shape = [config.hidden_size, config.attention.q_size()];
        let up_shape = [config.intermediate_size, config.hidden_size];
        let down_shape = [config.hidden_size, config.intermediate_size];
        let mut head_norm = |name| {
            let load = || self.norm(&path(name), config.attention.head_dim);
            config.qk_norm.then(load).transpose()
        };
        Ok(Layer {
            q_norm: head_norm("self_attn.q_norm")?,
            k_norm: head_norm("self_attn.k_norm")?,
            input_norm: self.norm(&path(names.input_norm), config.hidden_size)?,
            q_proj: self.linear(&path("self_attn.q_proj"), q_shape, config.qkv_bias)?,
            k_proj: self.linear(&path("self_attn.k_proj"), kv_shape, config.qkv_bias)?,
            v_proj: self.linear(&path("self_attn.v_proj"), kv_shape, config.qkv_bias)?,
            o_proj: self.linear(&path(names.o_proj), o_shape, config.o_proj_bias)?,
            mlp: Mlp {
                norm: self.norm(&path(names.post_attention_norm), config.hidden_size)?,
                gate_proj: match names.gate_proj {
                    Some(name) => Some(self.linear(&path(name), up_shape, config.mlp_bias)?),
                    None => None,
                },
                up_proj: self.linear(&path(names.up_proj), up_shape, config.mlp_bias)?,
                down_proj: self.linear(&path(names.down_proj), down_shape, config.mlp_bias)?,
                activation: config.activation,
            },
        })
    }

    fn linear(
        &mut self,
        path: &str,
        shape: [usize; 2],
        has_bias: bool,
    ) -> Result<Linear<B::Matrix, B::Vector>> {
        let [outputs, _] = shape;
        let name = format!("{path}.weight");
        let weight = match self.checkpoint.quantized(&name, shape)? {
            Some(matrix) => self.backend.load_quantized(&name, matrix)?,
            None => {
                let tensor = self.checkpoint.tensor_of_shape(&name, &shape)?;
                self.backend.load_matrix(&name, tensor)?
            }
        };
        Ok(Linear {
            weight,
            bias: self.vector_if(has_bias, &format!("{path}.bias"), outputs)?,
        })
    }

    fn norm(&mut self, path: &str, size: usize) -> Result<Norm<B::Vector>> {
        let (is_layer_norm, has_weight) = match self.config.architecture {
            Architecture::Opt { affine_norms } => (true, affine_norms),
            Architecture::Llama(_) => (false, true),
        };
        Ok(Norm {
            size,
            weight: self.vector_if(has_weight, &format!("{path}.weight"), size)?,
            bias: self.vector_if(has_weight && is_layer_norm, &format!("{path}.bias"), size)?,
            subtracts_mean: is_layer_norm,
            epsilon: self.config.norm_epsilon,
        })
    }

    fn vector_if(
        &mut self,
        is_present: bool,
        name: &str,
        size: usize,
    ) -> Result<Option<B::Vector>> {
        if !is_present {
            return Ok(None);
        }
        let tensor = self.checkpoint.tensor_of_shape(name, &[size])?;
        self.backend.load_vector(name, tensor).map(Some)
    }
}
