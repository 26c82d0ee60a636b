//! The one definition of every decoder-only model, for the CPU kernels, GPUs and training.

mod attention;
mod backend;
mod block_norms;
mod config;
mod config_file;
mod family;
mod gemma;
mod mlp;
mod names;
mod rope;
mod weights;

pub use attention::{AttentionConfig, PositionBias};
pub use backend::{Backend, KeysAndValues, Linear, Norm, Rescaling, Segment, StepRows};
pub use block_norms::BlockNorms;
pub use config::{Activation, Config};
pub use family::Family;
pub use mlp::Mlp;

use anyhow::Result;
use rope::Rope;

struct Layer<Matrix, Vector> {
    attention_norms: BlockNorms<Vector>,
    q_proj: Linear<Matrix, Vector>,
    k_proj: Linear<Matrix, Vector>,
    v_proj: Linear<Matrix, Vector>,
    o_proj: Linear<Matrix, Vector>,
    q_norm: Option<Norm<Vector>>,
    k_norm: Option<Norm<Vector>>,
    mlp: Mlp<Matrix, Vector>,
}

pub struct Decoder<B: Backend> {
    pub backend: B,
    pub config: Config,
    embed_tokens: Linear<B::Matrix, B::Vector>,
    embed_positions: Option<B::Matrix>,
    layers: Vec<Layer<B::Matrix, B::Vector>>,
    final_norm: Norm<B::Vector>,
    /// None if it is tied to `embed_tokens`.
    lm_head: Option<Linear<B::Matrix, B::Vector>>,
}

impl<B: Backend> Decoder<B> {
    /// One row of logits for each token that its segment asks them for.
    pub fn forward(&self, segments: &mut [Segment<B::KvCache>]) -> Result<B::Activations> {
        self.forward_on(&self.backend, segments)
    }

    /// The logits after one sequence, on any back end that can read these weights.
    pub fn next_logits<A>(&self, backend: &A, tokens: &[u32]) -> Result<Vec<A::Float>>
    where
        A: Backend<Matrix = B::Matrix, Vector = B::Vector>,
    {
        self.last_logits(backend, tokens, 1)
    }

    /// The logits after each of the last `count` tokens of one sequence, row after row.
    pub fn last_logits<A>(&self, backend: &A, tokens: &[u32], count: usize) -> Result<Vec<A::Float>>
    where
        A: Backend<Matrix = B::Matrix, Vector = B::Vector>,
    {
        self.config.input_limits().check_prompt(tokens, 0)?;
        let mut kv_cache = backend.new_kv_cache(&self.config.attention, tokens.len());
        let logits =
            self.forward_on(backend, &mut [Segment::whole(tokens, count, &mut kv_cache)])?;
        Ok(backend.download(logits)?.to_vec())
    }

    pub fn forward_on<A>(
        &self,
        backend: &A,
        segments: &mut [Segment<A::KvCache>],
    ) -> Result<A::Activations>
    where
        A: Backend<Matrix = B::Matrix, Vector = B::Vector>,
    {
        let config = &self.config;
        let attention = &config.attention;
        let StepRows {
            tokens,
            positions,
            logit_rows,
            token_counts: mut query_counts,
        } = StepRows::of(segments);

        let upload = |rope: &Rope| backend.upload(rope.cos_sin(&positions), rope.rotated_dims());
        let full_cos_sin = config.rope.as_ref().map(upload).transpose()?;
        let sliding_cos_sin = config.sliding_rope.as_ref().map(upload).transpose()?;
        let norm_and_rotate = |input, norm: &Option<_>, cos_sin: Option<&A::Activations>| {
            let normed = match norm {
                Some(norm) => backend.norm(&input, norm)?,
                None => input,
            };
            match cos_sin {
                Some(cos_sin) => backend.rope(normed, attention.head_dim, cos_sin),
                None => Ok(normed),
            }
        };

        let mut hidden = self.embed(backend, &tokens, &positions)?;
        for (index, layer) in self.layers.iter().enumerate() {
            let mut cos_sin = match &sliding_cos_sin {
                Some(own) if attention.window(index).is_some() => Some(own),
                _ => full_cos_sin.as_ref(),
            };
            let mut normed = layer.attention_norms.input(backend, &hidden)?;
            let input = normed.as_ref().unwrap_or(&hidden);
            let keys = backend.linear(input, &layer.k_proj, None)?;
            let keys = norm_and_rotate(keys, &layer.k_norm, cos_sin)?;
            let values = backend.linear(input, &layer.v_proj, None)?;
            backend.append_kv(attention, index, KeysAndValues { keys, values }, segments)?;

            // After the last layer's keys and values, only the rows that need logits matter.
            let selected_cos_sin;
            if index + 1 == self.layers.len() {
                let select = |input: &A::Activations| backend.select_rows(input, &logit_rows);
                hidden = select(&hidden)?;
                normed = normed.as_ref().map(select).transpose()?;
                selected_cos_sin = cos_sin.map(select).transpose()?;
                cos_sin = selected_cos_sin.as_ref();
                query_counts = segments.iter().map(|segment| segment.logit_count).collect();
            }

            let input = normed.as_ref().unwrap_or(&hidden);
            let queries = backend.linear(input, &layer.q_proj, None)?;
            let queries = norm_and_rotate(queries, &layer.q_norm, cos_sin)?;
            let attended =
                backend.attention(attention, index, &queries, segments, &query_counts)?;
            let norms = &layer.attention_norms;
            if config.has_parallel_blocks {
                hidden = layer.mlp.forward(backend, hidden)?;
                hidden = norms.add_output(backend, &attended, &layer.o_proj, hidden)?;
            } else {
                hidden = norms.add_output(backend, &attended, &layer.o_proj, hidden)?;
                hidden = layer.mlp.forward(backend, hidden)?;
            }
        }

        let normed = backend.norm(&hidden, &self.final_norm)?;
        let lm_head = self.lm_head.as_ref().unwrap_or(&self.embed_tokens);
        let logits = backend.linear(&normed, lm_head, None)?;
        match config.logit_cap {
            Some(cap) => backend.rescale(logits, Rescaling::SoftCap(cap)),
            None => Ok(logits),
        }
    }

    fn embed<A>(&self, backend: &A, tokens: &[u32], positions: &[u32]) -> Result<A::Activations>
    where
        A: Backend<Matrix = B::Matrix, Vector = B::Vector>,
    {
        let mut hidden = backend.embed(&self.embed_tokens.weight, tokens)?;
        if let Some(scale) = self.config.embedding_scale {
            hidden = backend.rescale(hidden, Rescaling::Times(scale))?;
        }
        if let Some(table) = &self.embed_positions {
            let first_row = self.config.family.first_position_row() as u32;
            let rows: Vec<_> = positions
                .iter()
                .map(|position| first_row + position)
                .collect();
            hidden = backend.add(backend.embed(table, &rows)?, hidden)?;
        }
        Ok(hidden)
    }
}
