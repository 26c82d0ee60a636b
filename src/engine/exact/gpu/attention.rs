//! Attention on candle's tensors. Sequences of like lengths are padded, and run as one batch.

use super::kv_pool::KvCache;
use crate::engine::exact::decoder::{AttentionConfig, KeysAndValues, Segment};
use anyhow::Result;
use candle_core::{Device, Tensor};
use std::collections::BTreeMap;

/// Added to the score of a key that a query may not see.
const MASKED: f32 = -1e30;
/// The lengths in one batch differ by less than this factor.
const MAX_PADDING_FACTOR: usize = 4;

/// How a step's queries are batched. The layers of a step can share it.
pub struct Batching {
    batches: Vec<Batch>,
    /// For each query, its row among the batches' padded outputs.
    output_rows: Tensor,
}

/// Padding repeats a sequence's last query or key.
struct Batch {
    query_rows: Tensor,
    key_rows: Tensor,
    /// By sequence, head, query and key. All heads share one.
    mask: Tensor,
}

/// One sequence's part of a step.
struct Member<'a> {
    first_query_row: usize,
    query_count: usize,
    /// The queries belong to the last of these positions.
    keys: &'a KvCache,
}

impl Batching {
    pub fn new(
        config: &AttentionConfig,
        layer: usize,
        segments: &[Segment<KvCache>],
        query_counts: &[usize],
        device: &Device,
    ) -> Result<Self> {
        let mut members_by_size = BTreeMap::<_, Vec<_>>::new();
        let mut first_query_row = 0;
        for (segment, &query_count) in segments.iter().zip(query_counts) {
            if query_count > 0 {
                let size = [query_count, segment.end()].map(|n| n.ilog(MAX_PADDING_FACTOR));
                members_by_size.entry(size).or_default().push(Member {
                    first_query_row,
                    query_count,
                    keys: segment.kv_cache,
                });
            }
            first_query_row += query_count;
        }

        let mut batches = Vec::new();
        let mut output_rows = vec![0; first_query_row];
        let mut first_output_row = 0;
        for members in members_by_size.values() {
            let batch = Batch::new(config, layer, members, device)?;
            for member in members {
                let own = &mut output_rows[member.first_query_row..][..member.query_count];
                for (slot, row) in own.iter_mut().zip(first_output_row..) {
                    *slot = row as u32;
                }
                first_output_row += batch.mask.dim(2)?;
            }
            batches.push(batch);
        }
        Ok(Self {
            batches,
            output_rows: Tensor::new(output_rows, device)?,
        })
    }

    pub fn attend(
        &self,
        config: &AttentionConfig,
        queries: &Tensor,
        tables: &KeysAndValues<Tensor>,
    ) -> Result<Tensor> {
        let scaled_queries = (queries / config.score_divisor)?;
        let attend = |batch: &Batch| batch.attend(config, &scaled_queries, tables);
        let outputs: Vec<_> = self.batches.iter().map(attend).collect::<Result<_>>()?;
        Ok(Tensor::cat(&outputs, 0)?.index_select(&self.output_rows, 0)?)
    }
}

impl Batch {
    fn new(
        config: &AttentionConfig,
        layer: usize,
        members: &[Member],
        device: &Device,
    ) -> Result<Self> {
        let max_queries = members
            .iter()
            .map(|one| one.query_count)
            .fold(0, usize::max);
        let max_keys = members.iter().map(|one| one.keys.len()).fold(0, usize::max);
        let padded =
            |count: usize, length| (0..length).map(move |index: usize| index.min(count - 1));

        let mut query_rows = Vec::new();
        let mut key_rows = Vec::new();
        let mut mask = vec![MASKED; members.len() * max_queries * max_keys];
        let mut mask_rows = mask.chunks_mut(max_keys);
        for member in members {
            let key_count = member.keys.len();
            key_rows.extend(padded(key_count, max_keys).map(|key| member.keys[key].row));
            for (query, mask_row) in padded(member.query_count, max_queries).zip(&mut mask_rows) {
                query_rows.push((member.first_query_row + query) as u32);
                let position = key_count - member.query_count + query;
                mask_row[config.visible_keys(layer, position, key_count)].fill(0.0);
            }
        }
        Ok(Self {
            query_rows: Tensor::new(query_rows, device)?,
            key_rows: Tensor::new(key_rows, device)?,
            mask: Tensor::from_vec(mask, (members.len(), 1, max_queries, max_keys), device)?,
        })
    }

    fn attend(
        &self,
        config: &AttentionConfig,
        scaled_queries: &Tensor,
        tables: &KeysAndValues<Tensor>,
    ) -> Result<Tensor> {
        let (sequences, _, query_count, key_count) = self.mask.dims4()?;
        // By sequence, head, token and dimension.
        let gather = |table: &Tensor, rows: &Tensor, token_count: usize| {
            let shape = (sequences, token_count, (), config.head_dim);
            let by_token = table.index_select(rows, 0)?.reshape(shape)?;
            by_token.transpose(1, 2)?.contiguous()
        };
        let queries = gather(scaled_queries, &self.query_rows, query_count)?;
        let keys = gather(&tables.keys, &self.key_rows, key_count)?;
        let values = gather(&tables.values, &self.key_rows, key_count)?;

        // The query heads that share a key head run as one matrix.
        let multiply = |by_head: &Tensor, by_kv_head: &Tensor| {
            let group_rows = config.heads_per_kv_head() * query_count;
            let grouped = by_head.reshape((sequences, config.num_kv_heads, group_rows, ()))?;
            let product = grouped.matmul(by_kv_head)?;
            product.reshape((sequences, config.num_heads, query_count, ()))
        };
        let mut scores = multiply(&queries, &keys.t()?)?;
        if let Some(cap) = config.score_cap {
            scores = soft_cap(scores, cap)?;
        }
        let shares = candle_nn::ops::softmax_last_dim(&scores.broadcast_add(&self.mask)?)?;
        let output = multiply(&shares, &values)?.transpose(1, 2)?;
        Ok(output.reshape(((), config.q_size()))?)
    }
}

pub fn soft_cap(input: Tensor, cap: f64) -> Result<Tensor> {
    Ok(((input / cap)?.tanh()? * cap)?)
}
