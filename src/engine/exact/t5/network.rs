//! T5's encoder and decoder, on the CPU's back ends.

use crate::engine::exact::cpu::PackedMatrix;
use crate::engine::exact::decoder::{
    self, AttentionConfig, Backend, KeysAndValues, Segment, StepRows,
};
use anyhow::Result;

pub type Linear = decoder::Linear<PackedMatrix, Vec<f32>>;
pub type Norm = decoder::Norm<Vec<f32>>;
pub type Mlp = decoder::Mlp<PackedMatrix, Vec<f32>>;

/// One that can read these weights.
pub trait OnCpu: Backend<Matrix = PackedMatrix, Vector = Vec<f32>> {}
impl<B: Backend<Matrix = PackedMatrix, Vector = Vec<f32>>> OnCpu for B {}

pub struct Attention {
    pub norm: Norm,
    pub q: Linear,
    pub k: Linear,
    pub v: Linear,
    pub o: Linear,
}

pub struct Block {
    pub self_attention: Attention,
    /// Only in the decoder.
    pub cross_attention: Option<Attention>,
    pub mlp: Mlp,
}

pub struct Blocks {
    pub attention: AttentionConfig,
    pub blocks: Vec<Block>,
    pub final_norm: Norm,
}

pub struct T5Network {
    pub embedding: Linear,
    pub encoder: Blocks,
    pub decoder: Blocks,
    pub cross_attention: AttentionConfig,
    /// None if it is tied to `embedding`.
    pub lm_head: Option<Linear>,
}

/// All that one sequence keeps between steps.
pub struct T5Cache<KvCache> {
    encoder_input: Vec<u32>,
    is_encoded: bool,
    of_encoder_output: KvCache,
    of_decoder: KvCache,
}

impl T5Network {
    pub fn new_cache<B: OnCpu>(
        &self,
        backend: &B,
        encoder_input: &[u32],
        capacity: usize,
    ) -> T5Cache<B::KvCache> {
        T5Cache {
            encoder_input: encoder_input.to_vec(),
            is_encoded: false,
            of_encoder_output: backend.new_kv_cache(&self.cross_attention, encoder_input.len()),
            of_decoder: backend.new_kv_cache(&self.decoder.attention, capacity),
        }
    }

    /// The segments hold the decoder's tokens. A sequence is encoded in its first step.
    pub fn forward<B: OnCpu>(
        &self,
        backend: &B,
        segments: &mut [Segment<T5Cache<B::KvCache>>],
    ) -> Result<B::Activations> {
        let rows = StepRows::of(segments);
        let mut own = Vec::new();
        let mut cross = Vec::new();
        for segment in segments {
            let cache = &mut *segment.kv_cache;
            own.push(Segment {
                start: segment.start,
                ..Segment::whole(&segment.tokens, 0, &mut cache.of_decoder)
            });
            let start = if cache.is_encoded {
                cache.encoder_input.len()
            } else {
                0
            };
            cache.is_encoded = true;
            cross.push(Segment {
                start,
                ..Segment::whole(
                    &cache.encoder_input[start..],
                    0,
                    &mut cache.of_encoder_output,
                )
            });
        }
        let encoded = self.encode(backend, &mut cross)?;

        let mut hidden = backend.embed(&self.embedding.weight, &rows.tokens)?;
        for (layer, block) in self.decoder.blocks.iter().enumerate() {
            let site = Site {
                backend,
                config: &self.decoder.attention,
                layer,
                query_counts: &rows.token_counts,
            };
            hidden = block
                .self_attention
                .attend_to_self(&site, hidden, &mut own)?;
            if let Some(attention) = &block.cross_attention {
                let config = &self.cross_attention;
                let site = Site { config, ..site };
                if let Some(encoded) = &encoded {
                    attention.store(&site, encoded, &mut cross)?;
                }
                let normed = backend.norm(&hidden, &attention.norm)?;
                hidden = attention.attend(&site, &normed, hidden, &cross)?;
            }
            hidden = block.mlp.forward(backend, hidden)?;
        }
        let selected = backend.select_rows(&hidden, &rows.logit_rows)?;
        let normed = backend.norm(&selected, &self.decoder.final_norm)?;
        backend.linear(
            &normed,
            self.lm_head.as_ref().unwrap_or(&self.embedding),
            None,
        )
    }

    /// None if no segment has tokens.
    fn encode<B: OnCpu>(
        &self,
        backend: &B,
        segments: &mut [Segment<B::KvCache>],
    ) -> Result<Option<B::Activations>> {
        let rows = StepRows::of(segments);
        if rows.tokens.is_empty() {
            return Ok(None);
        }
        // No later step needs the encoder's keys and values, so every block uses the room of the
        // first cross-attention, which is written after them.
        let site = Site {
            backend,
            config: &self.encoder.attention,
            layer: 0,
            query_counts: &rows.token_counts,
        };
        let mut hidden = backend.embed(&self.embedding.weight, &rows.tokens)?;
        for block in &self.encoder.blocks {
            hidden = block
                .self_attention
                .attend_to_self(&site, hidden, segments)?;
            hidden = block.mlp.forward(backend, hidden)?;
        }
        backend.norm(&hidden, &self.encoder.final_norm).map(Some)
    }
}

/// Where in a step an attention runs.
struct Site<'a, B> {
    backend: &'a B,
    config: &'a AttentionConfig,
    layer: usize,
    query_counts: &'a [usize],
}

impl Attention {
    fn attend_to_self<B: OnCpu>(
        &self,
        site: &Site<B>,
        hidden: B::Activations,
        segments: &mut [Segment<B::KvCache>],
    ) -> Result<B::Activations> {
        let normed = site.backend.norm(&hidden, &self.norm)?;
        self.store(site, &normed, segments)?;
        self.attend(site, &normed, hidden, segments)
    }

    fn store<B: OnCpu>(
        &self,
        site: &Site<B>,
        input: &B::Activations,
        segments: &mut [Segment<B::KvCache>],
    ) -> Result<()> {
        let backend = site.backend;
        let new = KeysAndValues {
            keys: backend.linear(input, &self.k, None)?,
            values: backend.linear(input, &self.v, None)?,
        };
        backend.append_kv(site.config, site.layer, new, segments)
    }

    fn attend<B: OnCpu>(
        &self,
        site: &Site<B>,
        normed: &B::Activations,
        residual: B::Activations,
        segments: &[Segment<B::KvCache>],
    ) -> Result<B::Activations> {
        let Site {
            backend,
            config,
            layer,
            query_counts,
        } = *site;
        let queries = backend.linear(normed, &self.q, None)?;
        let attended = backend.attention(config, layer, &queries, segments, query_counts)?;
        backend.linear(&attended, &self.o, Some(residual))
    }
}
