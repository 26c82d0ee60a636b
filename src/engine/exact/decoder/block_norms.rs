//! The norms around an attention or an MLP.

use super::{Backend, Linear, Norm};
use anyhow::Result;

/// Most models norm a block's input. OLMo 2 norms its output, and Gemma both.
pub struct BlockNorms<Vector> {
    pub before: Option<Norm<Vector>>,
    pub after: Option<Norm<Vector>>,
}

impl<Vector> BlockNorms<Vector> {
    /// None if the block reads `hidden` as it is.
    pub fn input<B>(&self, backend: &B, hidden: &B::Activations) -> Result<Option<B::Activations>>
    where
        B: Backend<Vector = Vector>,
    {
        let normed = self.before.as_ref().map(|norm| backend.norm(hidden, norm));
        normed.transpose()
    }

    /// The block's last projection, added to `hidden`.
    pub fn add_output<B>(
        &self,
        backend: &B,
        input: &B::Activations,
        projection: &Linear<B::Matrix, Vector>,
        hidden: B::Activations,
    ) -> Result<B::Activations>
    where
        B: Backend<Vector = Vector>,
    {
        let Some(norm) = &self.after else {
            return backend.linear(input, projection, Some(hidden));
        };
        let output = backend.linear(input, projection, None)?;
        backend.add(backend.norm(&output, norm)?, hidden)
    }
}
