//! The shape and the rules of one kind of attention.

use std::ops::Range;

#[derive(Clone, Debug)]
pub struct AttentionConfig {
    pub num_layers: usize,
    pub num_heads: usize,
    pub num_kv_heads: usize,
    pub head_dim: usize,
    /// A query sees no key after its own position.
    pub is_causal: bool,
    /// As a rule, the root of `head_dim`.
    pub score_divisor: f64,
    /// The soft cap on the scores.
    pub score_cap: Option<f64>,
    pub position_bias: Option<PositionBias>,
    pub sliding_window: Option<SlidingWindow>,
}

#[derive(Clone, Debug)]
pub struct SlidingWindow {
    /// How many keys a query sees, with its own.
    pub size: usize,
    pub is_used_by_layer: Vec<bool>,
}

/// What T5 adds to a score, for the offset of its key from its query.
#[derive(Clone, Debug)]
pub struct PositionBias {
    /// For each head, from `-max_distance` to `max_distance`. Further keys share the ends.
    pub by_head: Vec<Vec<f32>>,
    pub max_distance: usize,
}

impl AttentionConfig {
    /// The width of one token's queries.
    pub fn q_size(&self) -> usize {
        self.num_heads * self.head_dim
    }

    /// The width of one token's keys, or of its values.
    pub fn kv_size(&self) -> usize {
        self.num_kv_heads * self.head_dim
    }

    /// How many query heads share one key head.
    pub fn heads_per_kv_head(&self) -> usize {
        self.num_heads / self.num_kv_heads
    }

    pub fn kv_bytes_per_token(&self) -> u64 {
        let keys_and_values = (self.kv_size() as u64).saturating_mul(2 * self.num_layers as u64);
        keys_and_values.saturating_mul(size_of::<f32>() as u64)
    }

    pub fn window(&self, layer: usize) -> Option<usize> {
        let window = self.sliding_window.as_ref()?;
        window.is_used_by_layer[layer].then_some(window.size)
    }

    pub fn visible_keys(
        &self,
        layer: usize,
        query_position: usize,
        key_count: usize,
    ) -> Range<usize> {
        if !self.is_causal {
            return 0..key_count;
        }
        let end = query_position + 1;
        end.saturating_sub(self.window(layer).unwrap_or(end))..end
    }
}

impl PositionBias {
    #[inline(always)]
    pub fn at(&self, head: usize, query_position: usize, key_position: usize) -> f32 {
        let offset = (key_position + self.max_distance).saturating_sub(query_position);
        self.by_head[head][offset.min(2 * self.max_distance)]
    }
}
