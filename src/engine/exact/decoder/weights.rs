//! Where each family keeps its weights in a checkpoint.

use super::{
    Backend, BlockNorms, Config, Decoder, Family, Layer, Linear, Mlp, Norm, POSITION_OFFSET,
};
use crate::engine::loading::checkpoint::Checkpoint;
use anyhow::Result;
use candle_core::DType;

/// The names that differ between families.
struct Names {
    root: &'static str,
    final_norm: &'static str,
    attention_norms: NormNames,
    o_proj: &'static str,
    mlp_norms: NormNames,
    gate_proj: Option<&'static str>,
    up_proj: &'static str,
    down_proj: &'static str,
}

/// The norm before a block, and the one after it.
type NormNames = [Option<&'static str>; 2];

const OPT: Names = Names {
    root: "model.decoder",
    final_norm: "final_layer_norm",
    attention_norms: [Some("self_attn_layer_norm"), None],
    o_proj: "self_attn.out_proj",
    mlp_norms: [Some("final_layer_norm"), None],
    gate_proj: None,
    up_proj: "fc1",
    down_proj: "fc2",
};

const LLAMA: Names = Names {
    root: "model",
    final_norm: "norm",
    attention_norms: [Some("input_layernorm"), None],
    o_proj: "self_attn.o_proj",
    mlp_norms: [Some("post_attention_layernorm"), None],
    gate_proj: Some("mlp.gate_proj"),
    up_proj: "mlp.up_proj",
    down_proj: "mlp.down_proj",
};

const GEMMA: Names = Names {
    attention_norms: [Some("input_layernorm"), Some("post_attention_layernorm")],
    mlp_norms: [
        Some("pre_feedforward_layernorm"),
        Some("post_feedforward_layernorm"),
    ],
    ..LLAMA
};

const OLMO: Names = Names {
    attention_norms: [None, Some("post_attention_layernorm")],
    mlp_norms: [None, Some("post_feedforward_layernorm")],
    ..LLAMA
};

impl<B: Backend> Decoder<B> {
    pub fn load(backend: B, config: &Config, checkpoint: &Checkpoint) -> Result<Self> {
        let names = match config.family {
            Family::Opt => &OPT,
            Family::Gemma2 | Family::Gemma3 => &GEMMA,
            Family::Olmo2 => &OLMO,
            Family::Llama | Family::Mistral | Family::Qwen2 | Family::Qwen3 | Family::Phi3 => {
                &LLAMA
            }
        };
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
        let embed_positions = (config.family == Family::Opt)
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

type LinearOf<B> = Linear<<B as Backend>::Matrix, <B as Backend>::Vector>;

impl<B: Backend> Loader<'_, B> {
    fn layer(&mut self, names: &Names, index: usize) -> Result<Layer<B::Matrix, B::Vector>> {
        let config = self.config;
        let attention = &config.attention;
        let layer = format!("{}.layers.{index}", names.root);
        let path = |name: &str| format!("{layer}.{name}");

        let sizes = [attention.q_size(), attention.kv_size(), attention.kv_size()];
        let [q_proj, k_proj, v_proj] = if config.family == Family::Phi3 {
            self.joined_linears(&path("self_attn.qkv_proj"), sizes)?
        } else {
            // A weight's shape is its outputs, then its inputs.
            let [q, k, v] = sizes.map(|size| [size, config.hidden_size]);
            [
                self.linear(&path("self_attn.q_proj"), q, config.qkv_bias)?,
                self.linear(&path("self_attn.k_proj"), k, config.qkv_bias)?,
                self.linear(&path("self_attn.v_proj"), v, config.qkv_bias)?,
            ]
        };
        let o_shape = [config.hidden_size, attention.q_size()];
        Ok(Layer {
            q_proj,
            k_proj,
            v_proj,
            q_norm: self.qk_norm(&path("self_attn.q_norm"), attention.q_size())?,
            k_norm: self.qk_norm(&path("self_attn.k_norm"), attention.kv_size())?,
            attention_norms: self.block_norms(&layer, names.attention_norms)?,
            o_proj: self.linear(&path(names.o_proj), o_shape, config.o_proj_bias)?,
            mlp: self.mlp(names, &layer)?,
        })
    }

    fn mlp(&mut self, names: &Names, layer: &str) -> Result<Mlp<B::Matrix, B::Vector>> {
        let config = self.config;
        let path = |name: &str| format!("{layer}.{name}");
        let up_shape = [config.intermediate_size, config.hidden_size];
        let down_shape = [config.hidden_size, config.intermediate_size];
        let (gate_proj, up_proj) = if config.family == Family::Phi3 {
            let sizes = [config.intermediate_size; 2];
            let [gate, up] = self.joined_linears(&path("mlp.gate_up_proj"), sizes)?;
            (Some(gate), up)
        } else {
            let mut load = |name| self.linear(&path(name), up_shape, config.mlp_bias);
            let gate = names.gate_proj.map(&mut load).transpose()?;
            (gate, load(names.up_proj)?)
        };
        Ok(Mlp {
            norms: self.block_norms(layer, names.mlp_norms)?,
            gate_proj,
            up_proj,
            down_proj: self.linear(&path(names.down_proj), down_shape, config.mlp_bias)?,
            activation: config.activation,
        })
    }

    /// Projections of one input, which are stored as one matrix.
    fn joined_linears<const N: usize>(
        &mut self,
        path: &str,
        output_sizes: [usize; N],
    ) -> Result<[LinearOf<B>; N]> {
        let name = format!("{path}.weight");
        let shape = [output_sizes.iter().sum(), self.config.hidden_size];
        let joined = self.checkpoint.tensor_of_shape(&name, &shape)?;
        let mut linears = Vec::new();
        let mut first_row = 0;
        for size in output_sizes {
            let rows = joined.narrow(0, first_row, size)?;
            let weight = self.backend.load_matrix(&name, rows)?;
            linears.push(Linear { weight, bias: None });
            first_row += size;
        }
        Ok(linears.try_into().ok().expect("one for each size"))
    }

    fn linear(&mut self, path: &str, shape: [usize; 2], has_bias: bool) -> Result<LinearOf<B>> {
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

    fn block_norms(&mut self, layer: &str, names: NormNames) -> Result<BlockNorms<B::Vector>> {
        let size = self.config.hidden_size;
        let mut load = |name| self.norm(&format!("{layer}.{name}"), size);
        let [before, after] = names.map(|name| name.map(&mut load).transpose());
        Ok(BlockNorms {
            before: before?,
            after: after?,
        })
    }

    /// The norm of a token's queries or keys, which are `width` values in all.
    fn qk_norm(&mut self, path: &str, width: usize) -> Result<Option<Norm<B::Vector>>> {
        let size = match self.config.family {
            Family::Qwen3 | Family::Gemma3 => self.config.attention.head_dim,
            Family::Olmo2 => width,
            _ => return Ok(None),
        };
        self.norm(path, size).map(Some)
    }

    fn norm(&mut self, path: &str, size: usize) -> Result<Norm<B::Vector>> {
        let is_layer_norm = self.config.family == Family::Opt;
        let has_weight = self.config.affine_norms;
        let weight = || self.norm_weight(&format!("{path}.weight"), size);
        Ok(Norm {
            size,
            weight: has_weight.then(weight).transpose()?,
            bias: self.vector_if(has_weight && is_layer_norm, &format!("{path}.bias"), size)?,
            subtracts_mean: is_layer_norm,
            epsilon: self.config.norm_epsilon,
        })
    }

    fn norm_weight(&mut self, name: &str, size: usize) -> Result<B::Vector> {
        let mut weight = self.checkpoint.tensor_of_shape(name, &[size])?;
        if self.config.family.is_gemma() {
            // Gemma stores the weight less one. transformers too adds that back in f32.
            weight = (weight.to_dtype(DType::F32)? + 1.0)?;
        }
        self.backend.load_vector(name, weight)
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
