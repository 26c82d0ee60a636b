//! Takes the draft's place on CPUs other than x86-64, which have no instructions for it.

use super::{Activations, Instructions, PackedMatrix};

#[derive(Clone, Copy)]
pub enum DraftInstructions {}

impl DraftInstructions {
    pub fn beside(_exact: Instructions) -> Option<Self> {
        None
    }
}

pub fn linear(
    instructions: DraftInstructions,
    _input: &Activations,
    _matrix: &PackedMatrix,
    _bias: Option<&[f32]>,
    _residual: Option<Activations>,
) -> Activations {
    match instructions {}
}
