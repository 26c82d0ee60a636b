//! The feed-forward block of a layer, with its norms and its residual.

use super::{Activation, Backend, BlockNorms, Linear};
use anyhow::Result;

/// The names are Llama's. OPT's `fc1` and T5's `wi` are `up_proj`.
pub struct Mlp<Matrix, Vector> {
    pub norms: BlockNorms<Vector>,
    pub gate_proj: Option<Linear<Matrix, Vector>>,
    pub up_proj: Linear<Matrix, Vector>,
    pub down_proj: Linear<Matrix, Vector>,
    pub activation: Activation,
}

impl<Matrix, Vector> Mlp<Matrix, Vector> {
    pub fn forward<B>(&self, backend: &B, hidden: B::Activations) -> Result<B::Activations>
    where
        B: Backend<Matrix = Matrix, Vector = Vector>,
    {
        let normed = self.norms.input(backend, &hidden)?;
        let input = normed.as_ref().unwrap_or(&hidden);
        let up = backend.linear(input, &self.up_proj, None)?;
        let activated = match &self.gate_proj {
            Some(gate_proj) => {
                let gate = backend.linear(input, gate_proj, None)?;
                backend.activate(gate, self.activation, Some(up))?
            }
            None => backend.activate(up, self.activation, None)?,
        };
        self.norms
            .add_output(backend, &activated, &self.down_proj, hidden)
    }
}
