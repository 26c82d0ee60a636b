//! Which sequences of tokens a model can read.

use anyhow::{Result, ensure};

#[derive(Clone, Copy, Debug)]
pub struct InputLimits {
    pub context_length: usize,
    pub vocab_size: usize,
}

impl InputLimits {
    /// Refuses a prompt that the model cannot take whole.
    pub fn check_prompt(&self, prompt: &[u32], new_tokens: usize) -> Result<()> {
        let and_new = match new_tokens {
            0 => "does".into(),
            count => format!("and {count} new tokens do"),
        };
        ensure!(
            prompt.len().saturating_add(new_tokens) <= self.context_length,
            "a prompt of {} tokens {and_new} not fit the context of {}. Use fewer examples, or a lower `max_new_tokens`",
            prompt.len(),
            self.context_length
        );
        ensure!(
            prompt.iter().all(|&id| (id as usize) < self.vocab_size),
            "the tokenizer has tokens that the model lacks"
        );
        Ok(())
    }
}
