//! The operations that the decoder is written in.

use super::{Activation, Config};
use anyhow::Result;
use candle_core::Tensor;
use std::ops::Deref;

pub struct Linear<Matrix, Vector> {
    pub weight: Matrix,
    pub bias: Option<Vector>,
}

pub struct Norm<Vector> {
    pub weight: Option<Vector>,
    pub bias: Option<Vector>,
    /// Layer norm subtracts the mean, and RMS norm does not.
    pub centred: bool,
    pub epsilon: f32,
}

/// An earlier segment of the same step whose sequence begins with the same tokens.
#[derive(Clone, Copy)]
pub struct SharedPrefix {
    pub segment: usize,
}

/// One sequence's part of a step. A step's rows are its segments' tokens, end to end.
pub struct Segment<'a, Past> {
    pub tokens: Vec<u32>,
    /// The position of the first token.
    pub start: usize,
    /// How many of the last tokens need logits.
    pub outputs: usize,
    pub past: &'a mut Past,
    /// Where to copy the keys and values of the positions before `start` from.
    pub shared: Option<SharedPrefix>,
}

impl<Past> Segment<'_, Past> {
    pub fn end(&self) -> usize {
        self.start + self.tokens.len()
    }
}

pub trait Backend: Sized + Sync {
    /// Activations, one row a token.
    type Rows;
    type Matrix: Sync;
    type Vector: Sync;
    /// The keys and values of one sequence.
    type Past: Send;
    type Float: Copy + Into<f64> + Sync;
    type Floats: Deref<Target = [Self::Float]>;

    fn matrix(&mut self, name: &str, tensor: Tensor) -> Result<Self::Matrix>;
    fn vector(&mut self, name: &str, tensor: Tensor) -> Result<Self::Vector>;
    fn past(&self, config: &Config, capacity: usize) -> Self::Past;
    fn write(&self, values: Vec<f64>, width: usize) -> Result<Self::Rows>;
    fn read(&self, rows: Self::Rows) -> Result<Self::Floats>;

    /// Rows of a table, added to `onto` if that is given.
    fn look_up(
        &self,
        table: &Self::Matrix,
        ids: &[u32],
        onto: Option<Self::Rows>,
    ) -> Result<Self::Rows>;
    fn select(&self, rows: &Self::Rows, indices: &[u32]) -> Result<Self::Rows>;
    fn normalise(&self, rows: &Self::Rows, norm: &Norm<Self::Vector>) -> Result<Self::Rows>;
    /// `rows` times the transposed weight, plus the bias, added to `onto` if that is given.
    fn project(
        &self,
        rows: &Self::Rows,
        linear: &Linear<Self::Matrix, Self::Vector>,
        onto: Option<Self::Rows>,
    ) -> Result<Self::Rows>;
    fn activate(
        &self,
        rows: Self::Rows,
        kind: Activation,
        times: Option<Self::Rows>,
    ) -> Result<Self::Rows>;
    /// Turns each head by its row of `angles`, which holds cosines and then sines.
    fn rotate(&self, rows: Self::Rows, angles: &Self::Rows) -> Result<Self::Rows>;

    /// Adds a step's keys and values to each segment's past, after any shared prefix.
    fn remember(
        &self,
        config: &Config,
        layer: usize,
        keys_and_values: [Self::Rows; 2],
        segments: &mut [Segment<Self::Past>],
    ) -> Result<()>;

    /// Causal attention for the last `counts[i]` tokens of each segment.
    fn attend(
        &self,
        config: &Config,
        layer: usize,
        queries: &Self::Rows,
        segments: &[Segment<Self::Past>],
        counts: &[usize],
    ) -> Result<Self::Rows>;
}
