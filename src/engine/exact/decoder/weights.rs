//! Loads a decoder's weights from a checkpoint.

use super::names::{Names, NormNames, QkvNames, UpNames};
use super::{Backend, BlockNorms, Config, Decoder, Family, Layer, Linear, Mlp, Norm};
use crate::engine::loading::checkpoint::Checkpoint;
use anyhow::Result;
use candle_core::{DType, Tensor};

impl<B: Backend> Decoder<B> {
    pub fn load(backend: B, config: &Config, checkpoint: &Checkpoint) -> Result<Self> {
        let names = Names::of(config.family);
        let path = |name: &str| format!("{}.{name}", names.root);
        let has_lm_head = !config.tie_word_embeddings
            || checkpoint.has_untied_lm_head(&path(names.embed_tokens))?;

        let mut loader = Loader {
            backend,
            config,
            checkpoint,
        };
        let mut table = |path: &str, rows| loader.linear(path, [rows, config.hidden_size], false);
        let embed_tokens = table(&path(names.embed_tokens), config.vocab_size)?;
        let position_rows = config.context_length + config.family.first_position_row();
        let embed_positions = names
            .embed_positions
            .map(|name| table(&path(name), position_rows))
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
        let layer = format!("{}.{}.{index}", names.root, names.layers);
        let path = |name: &str| format!("{layer}.{name}");

        let sizes = [attention.q_size(), attention.kv_size(), attention.kv_size()];
        let [q_proj, k_proj, v_proj] = match names.qkv_proj {
            QkvNames::Apart([q_name, k_name, v_name]) => {
                // A weight's shape is its outputs, then its inputs.
                let [q, k, v] = sizes.map(|size| [size, config.hidden_size]);
                [
                    self.linear(&path(q_name), q, config.qkv_bias)?,
                    self.linear(&path(k_name), k, config.qkv_bias)?,
                    self.linear(&path(v_name), v, config.qkv_bias)?,
                ]
            }
            QkvNames::Joined(name) => {
                self.joined_linears(&path(name), sizes, 1, config.qkv_bias)?
            }
            QkvNames::JoinedByHead(name) => {
                self.joined_linears(&path(name), sizes, attention.num_heads, config.qkv_bias)?
            }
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
        let mut load = |name| self.linear(&path(name), up_shape, config.mlp_bias);
        let (gate_proj, up_proj) = match names.up_proj {
            UpNames::Plain(up) => (None, load(up)?),
            UpNames::Gated { gate, up } => (Some(load(gate)?), load(up)?),
            UpNames::Joined(name) => {
                let sizes = [config.intermediate_size; 2];
                let [gate, up] = self.joined_linears(&path(name), sizes, 1, config.mlp_bias)?;
                (Some(gate), up)
            }
        };
        Ok(Mlp {
            norms: self.block_norms(layer, names.mlp_norms)?,
            gate_proj,
            up_proj,
            down_proj: self.linear(&path(names.down_proj), down_shape, config.mlp_bias)?,
            activation: config.activation,
        })
    }

    /// Projections of one input, which are stored as one matrix. Its rows fall into `turns` equal
    /// parts, each of which holds a share of every projection.
    fn joined_linears<const N: usize>(
        &mut self,
        path: &str,
        output_sizes: [usize; N],
        turns: usize,
        has_bias: bool,
    ) -> Result<[LinearOf<B>; N]> {
        let checkpoint = self.checkpoint;
        let name = format!("{path}.weight");
        let shape = [output_sizes.iter().sum(), self.config.hidden_size];
        let shares = output_sizes.map(|size| size / turns);
        let split = |joined: Tensor| split_rows(&joined, &shares, turns);

        let mut linears = Vec::new();
        let mut add = |weight| linears.push(Linear { weight, bias: None });
        if let Some(joined) = checkpoint.quantized(&name, shape)?.filter(|_| turns == 1) {
            for part in joined.parts(&output_sizes) {
                add(self.backend.load_quantized(&name, part)?);
            }
        } else {
            for part in split(checkpoint.tensor_of_shape(&name, &shape)?)? {
                add(self.backend.load_matrix(&name, part)?);
            }
        }
        if has_bias {
            let name = format!("{path}.bias");
            let parts = split(checkpoint.tensor_of_shape(&name, &shape[..1])?)?;
            for (linear, part) in linears.iter_mut().zip(parts) {
                linear.bias = Some(self.backend.load_vector(&name, part)?);
            }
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
        let is_layer_norm = self.config.family.has_layer_norms();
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
        if self.config.family.is_gemma() && !self.checkpoint.is_gguf {
            // Gemma stores the weight less one, except in GGUF. transformers too adds it in f32.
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

/// One tensor for each of `shares`, made of that many rows from each turn.
fn split_rows(joined: &Tensor, shares: &[usize], turns: usize) -> Result<Vec<Tensor>> {
    let by_turn = joined.chunk(turns, 0)?;
    let mut parts = Vec::new();
    let mut first_row = 0;
    for &share in shares {
        let rows = by_turn.iter().map(|turn| turn.narrow(0, first_row, share));
        parts.push(Tensor::cat(&rows.collect::<Result<Vec<_>, _>>()?, 0)?);
        first_row += share;
    }
    Ok(parts)
}
