//! The gradients of causal attention over whole sequences.

use crate::engine::exact::cpu::attention::softmax_numerators;
use crate::engine::exact::cpu::instructions::{Kernel, Tiler};
use crate::engine::exact::cpu::lanes::LANES;
use crate::engine::exact::cpu::{Activations, CpuBackend, math};
use crate::engine::exact::decoder::AttentionConfig;
use crate::support::parallel;

pub struct AttentionInputs<T> {
    pub queries: T,
    pub keys: T,
    pub values: T,
}

/// How many rows one sequence has. Its queries are those of its last tokens.
#[derive(Clone, Copy)]
pub struct SequenceRows {
    pub queries: usize,
    pub keys: usize,
}

impl CpuBackend {
    pub fn attention_gradients(
        &self,
        config: &AttentionConfig,
        inputs: AttentionInputs<&Activations>,
        sequences: &[SequenceRows],
        gradient: &Activations,
    ) -> AttentionInputs<Activations> {
        let zeros_like = |input: &Activations| Activations::zeros(input.row_count(), input.width);
        let mut queries = zeros_like(inputs.queries);
        let mut keys = zeros_like(inputs.keys);
        let mut values = zeros_like(inputs.values);

        let mut unwritten = AttentionInputs {
            queries: &mut queries[..],
            keys: &mut keys[..],
            values: &mut values[..],
        };
        let mut query_start = 0;
        let mut key_start = 0;
        let mut kernels = Vec::new();
        for &rows in sequences {
            let query_length = rows.queries * config.q_size();
            let key_length = rows.keys * config.kv_size();
            kernels.push(SequenceKernel {
                config,
                rows,
                inputs: AttentionInputs {
                    queries: &inputs.queries[query_start..],
                    keys: &inputs.keys[key_start..],
                    values: &inputs.values[key_start..],
                },
                output_gradient: &gradient[query_start..],
                gradients: AttentionInputs {
                    queries: unwritten
                        .queries
                        .split_off_mut(..query_length)
                        .expect("its rows"),
                    keys: unwritten
                        .keys
                        .split_off_mut(..key_length)
                        .expect("its rows"),
                    values: unwritten
                        .values
                        .split_off_mut(..key_length)
                        .expect("its rows"),
                },
            });
            query_start += query_length;
            key_start += key_length;
        }
        parallel::map(kernels, |kernel| self.instructions.run(kernel));
        AttentionInputs {
            queries,
            keys,
            values,
        }
    }
}

struct SequenceKernel<'a> {
    config: &'a AttentionConfig,
    rows: SequenceRows,
    inputs: AttentionInputs<&'a [f32]>,
    output_gradient: &'a [f32],
    gradients: AttentionInputs<&'a mut [f32]>,
}

impl Kernel for SequenceKernel<'_> {
    #[inline(always)]
    fn run(mut self, _: impl Tiler) {
        for head in 0..self.config.num_heads {
            for row in 0..self.rows.queries {
                self.add_query(head, row);
            }
        }
    }
}

impl SequenceKernel<'_> {
    #[inline(always)]
    fn add_query(&mut self, head: usize, row: usize) {
        let Self {
            config,
            inputs,
            gradients,
            ..
        } = self;
        let head_dim = config.head_dim;
        let query_start = row * config.q_size() + head * head_dim;
        let kv_column = head / config.heads_per_kv_head() * head_dim;
        let kv_start = |key: usize| key * config.kv_size() + kv_column;
        let query = &inputs.queries[query_start..][..head_dim];
        let output_gradient = &self.output_gradient[query_start..][..head_dim];
        let scale = 1.0 / config.score_divisor as f32;

        // Each key's share of the output is worked out again, and not kept from the forward pass.
        let visible = self.rows.keys - self.rows.queries + row + 1;
        let mut shares = vec![0.0; visible.next_multiple_of(LANES)];
        let mut share_gradients = vec![0.0; visible];
        for key in 0..visible {
            shares[key] = math::dot(query, &inputs.keys[kv_start(key)..]) * scale;
            share_gradients[key] = math::dot(output_gradient, &inputs.values[kv_start(key)..]);
        }
        let total = softmax_numerators(&mut shares, 0..visible);
        let mean_gradient = math::dot(&share_gradients, &shares) / total;

        let query_gradient = &mut gradients.queries[query_start..][..head_dim];
        for (key, share_gradient) in share_gradients.into_iter().enumerate() {
            let start = kv_start(key);
            let share = shares[key] / total;
            let score_gradient = share * (share_gradient - mean_gradient) * scale;
            add_multiple(query_gradient, score_gradient, &inputs.keys[start..]);
            add_multiple(&mut gradients.keys[start..], score_gradient, query);
            add_multiple(&mut gradients.values[start..], share, output_gradient);
        }
    }
}

#[inline(always)]
fn add_multiple(slots: &mut [f32], factor: f32, terms: &[f32]) {
    for (slot, term) in slots.iter_mut().zip(terms) {
        *slot = factor.mul_add(*term, *slot);
    }
}
