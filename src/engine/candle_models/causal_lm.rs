//! One interface to the models of candle-transformers.

use anyhow::Result;
use candle_core::Tensor;
use candle_transformers::models::{gemma2, gemma3, olmo2, phi3};

pub trait CausalLm {
    /// The logits after each row's last token. The rows all start at `position`.
    fn forward(&mut self, rows: &Tensor, position: usize) -> Result<Tensor>;
    fn clear_kv_cache(&mut self);
    /// A copy that shares the weights, and goes on from the same tokens.
    fn fork(&self) -> Box<dyn CausalLm>;
}

macro_rules! implement_causal_lm {
    ($($model:ty),+) => {$(
        impl CausalLm for $model {
            fn forward(&mut self, rows: &Tensor, position: usize) -> Result<Tensor> {
                Ok(<$model>::forward(self, rows, position)?)
            }

            fn clear_kv_cache(&mut self) {
                <$model>::clear_kv_cache(self);
            }

            fn fork(&self) -> Box<dyn CausalLm> {
                Box::new(self.clone())
            }
        }
    )+};
}

implement_causal_lm!(gemma2::Model, gemma3::Model, olmo2::Model, phi3::Model);
