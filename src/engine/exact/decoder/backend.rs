//! The operations that the decoder is written in.

use super::{Activation, AttentionConfig};
use crate::engine::loading::quantized::QuantizedMatrix;
use anyhow::Result;
use candle_core::Tensor;
use std::ops::{Deref, Range};

#[derive(Clone, Copy)]
pub struct Linear<Matrix, Vector> {
    pub weight: Matrix,
    pub bias: Option<Vector>,
}

#[derive(Clone, Copy)]
pub struct Norm<Vector> {
    /// How many values are normed together: a whole row, or one head of it.
    pub size: usize,
    pub weight: Option<Vector>,
    pub bias: Option<Vector>,
    /// Layer norm subtracts the mean, and RMS norm does not.
    pub subtracts_mean: bool,
    pub epsilon: f32,
}

#[derive(Clone, Copy)]
pub enum Rescaling {
    Times(f64),
    /// `cap * tanh(x / cap)`, which keeps a value between `-cap` and `cap`.
    SoftCap(f64),
}

#[derive(Clone, Default)]
pub struct KeysAndValues<T> {
    pub keys: T,
    pub values: T,
}

/// One sequence's part of a step. A step's rows are its segments' tokens, end to end.
pub struct Segment<'a, KvCache> {
    pub tokens: Vec<u32>,
    /// The position of the first token.
    pub start: usize,
    /// How many of the last tokens need logits.
    pub logit_count: usize,
    pub kv_cache: &'a mut KvCache,
    /// An earlier segment of the same step, from whose KV cache the positions before `start` are
    /// copied.
    pub prefix_source: Option<usize>,
}

impl<'a, KvCache> Segment<'a, KvCache> {
    /// A whole sequence in one step.
    pub fn whole(tokens: &[u32], logit_count: usize, kv_cache: &'a mut KvCache) -> Self {
        Self {
            tokens: tokens.to_vec(),
            start: 0,
            logit_count,
            kv_cache,
            prefix_source: None,
        }
    }

    pub fn positions(&self) -> Range<usize> {
        self.start..self.end()
    }

    /// The position of the first of its last `count` tokens. T5's decoder can have more queries
    /// than its encoder has tokens, and their positions then mean nothing.
    pub fn start_of_last(&self, count: usize) -> usize {
        self.end().saturating_sub(count)
    }

    pub fn end(&self) -> usize {
        self.start + self.tokens.len()
    }
}

/// What a model needs to know of all the segments of a step.
#[derive(Default)]
pub struct StepRows {
    pub tokens: Vec<u32>,
    pub positions: Vec<u32>,
    /// The rows that need logits.
    pub logit_rows: Vec<u32>,
    /// For each segment.
    pub token_counts: Vec<usize>,
}

impl StepRows {
    pub fn of<KvCache>(segments: &[Segment<KvCache>]) -> Self {
        let mut rows = Self::default();
        for segment in segments {
            rows.tokens.extend(&segment.tokens);
            rows.positions
                .extend(segment.positions().map(|position| position as u32));
            let end = rows.tokens.len() as u32;
            rows.logit_rows
                .extend(end - segment.logit_count as u32..end);
            rows.token_counts.push(segment.tokens.len());
        }
        rows
    }
}

/// Where an operation takes a `residual`, its result is added to that.
pub trait Backend: Sized + Sync {
    /// One row for each token.
    type Activations;
    type Matrix: Sync;
    type Vector: Sync;
    /// The keys and values of one sequence.
    type KvCache: Send;
    type Float: Copy + Into<f64> + Sync;
    /// Activations in main memory, row after row.
    type Floats: Deref<Target = [Self::Float]>;

    fn load_matrix(&mut self, name: &str, tensor: Tensor) -> Result<Self::Matrix>;
    fn load_quantized(&mut self, name: &str, matrix: QuantizedMatrix) -> Result<Self::Matrix> {
        self.load_matrix(name, matrix.expand()?)
    }
    fn load_vector(&mut self, name: &str, tensor: Tensor) -> Result<Self::Vector>;
    fn new_kv_cache(&self, config: &AttentionConfig, capacity: usize) -> Self::KvCache;
    fn upload(&self, values: Vec<f64>, width: usize) -> Result<Self::Activations>;
    fn download(&self, input: Self::Activations) -> Result<Self::Floats>;

    fn embed(&self, table: &Self::Matrix, ids: &[u32]) -> Result<Self::Activations>;

    fn select_rows(&self, input: &Self::Activations, rows: &[u32]) -> Result<Self::Activations>;

    fn add(
        &self,
        input: Self::Activations,
        residual: Self::Activations,
    ) -> Result<Self::Activations>;

    fn rescale(&self, input: Self::Activations, rescaling: Rescaling) -> Result<Self::Activations>;

    fn norm(
        &self,
        input: &Self::Activations,
        norm: &Norm<Self::Vector>,
    ) -> Result<Self::Activations>;

    /// `input` times the transposed weight, plus the bias.
    fn linear(
        &self,
        input: &Self::Activations,
        linear: &Linear<Self::Matrix, Self::Vector>,
        residual: Option<Self::Activations>,
    ) -> Result<Self::Activations>;

    /// The activation function of each element, times the same element of `factor` if that is
    /// given.
    fn activate(
        &self,
        input: Self::Activations,
        function: Activation,
        factor: Option<Self::Activations>,
    ) -> Result<Self::Activations>;

    /// Rotates each head by its token's row of `cos_sin`, which holds cosines and then sines. Any
    /// dimensions past that row's width stay as they are.
    fn rope(
        &self,
        input: Self::Activations,
        head_dim: usize,
        cos_sin: &Self::Activations,
    ) -> Result<Self::Activations>;

    /// Adds a step's keys and values to each segment's KV cache, after any shared prefix.
    fn append_kv(
        &self,
        config: &AttentionConfig,
        layer: usize,
        new: KeysAndValues<Self::Activations>,
        segments: &mut [Segment<Self::KvCache>],
    ) -> Result<()>;

    /// Attention for the last `query_counts[i]` tokens of each segment.
    fn attention(
        &self,
        config: &AttentionConfig,
        layer: usize,
        queries: &Self::Activations,
        segments: &[Segment<Self::KvCache>],
        query_counts: &[usize],
    ) -> Result<Self::Activations>;
}
