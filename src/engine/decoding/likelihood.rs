//! The log-likelihoods of several continuations of one prompt.
//!
//! Continuations that begin alike share their logits. So the work is one row of logits for each
//! distinct prefix, and the prompt is read once.

use crate::completion::Completion;
use crate::completion::probability::log_sum_exp;
use anyhow::{Result, ensure};

/// Each token of a branch takes a row of logits, so this bounds the memory of a step.
const MAX_BRANCH_LENGTH: usize = 8;

#[derive(Clone)]
pub struct LikelihoodSums {
    continuations: Vec<Vec<u32>>,
    /// All that can stand between the prompt and a token of a continuation. They are sorted, so the
    /// empty one comes first, and each comes after its own prefixes.
    prefixes: Vec<Vec<u32>>,
    /// The prefixes whose logits have been taken.
    taken: usize,
    totals: Vec<f64>,
}

impl LikelihoodSums {
    pub fn new(continuations: Vec<Vec<u32>>) -> Result<Self> {
        let mut prefixes = Vec::new();
        for tokens in &continuations {
            ensure!(!tokens.is_empty(), "a continuation has no tokens");
            prefixes.extend((0..tokens.len()).map(|length| tokens[..length].to_vec()));
        }
        prefixes.sort_unstable();
        prefixes.dedup();
        Ok(Self {
            totals: vec![0.0; continuations.len()],
            continuations,
            prefixes,
            taken: 0,
        })
    }

    /// The next prefixes of which each is one token longer than the last. A decoder reads them as
    /// one run of tokens.
    pub fn next_branch(&self) -> &[Vec<u32>] {
        let rest = &self.prefixes[self.taken..];
        let mut branches = rest.chunk_by(|before, after| after.len() > before.len());
        let branch = branches.next().unwrap_or_default();
        &branch[..branch.len().min(MAX_BRANCH_LENGTH)]
    }

    /// Takes the logits after the next prefixes, row after row. Returns the result after the last.
    pub fn advance<Float: Copy + Into<f64>>(
        &mut self,
        logits: &[Float],
        vocab_size: usize,
    ) -> Result<Option<Completion>> {
        let rows = self.taken..self.taken + logits.len() / vocab_size;
        self.taken = rows.end;
        for (prefix, logits) in self.prefixes[rows].iter().zip(logits.chunks(vocab_size)) {
            let log_total = log_sum_exp(logits);
            ensure!(
                log_total.is_finite(),
                "the model's logits are not finite: its weights are damaged"
            );
            for (tokens, total) in self.continuations.iter().zip(&mut self.totals) {
                if let Some([next, ..]) = tokens.strip_prefix(&prefix[..]) {
                    *total += logits[*next as usize].into() - log_total;
                }
            }
        }
        let is_finished = self.taken == self.prefixes.len();
        Ok(is_finished.then(|| Completion {
            // The logits have the precision of f32 at best.
            log_likelihoods: self.totals.iter().map(|&total| total as f32).collect(),
            ..Completion::default()
        }))
    }
}
