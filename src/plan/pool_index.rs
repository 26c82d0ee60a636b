//! The lottery by which rows are drawn.

use crate::chemistry::similarity::SimilarityIndex;
use crate::data::Row;
use crate::support::random::Seed;
use anyhow::Result;
use std::sync::OnceLock;

/// What choosing needs to know about the pool.
pub struct PoolIndex {
    /// One for each spelling of each row, in order.
    pub tickets: Vec<Ticket>,
    /// Only a choice by similarity needs it.
    pub fingerprints: OnceLock<Result<SimilarityIndex>>,
}

pub struct Ticket {
    pub seed: Seed,
    pub row_index: u32,
    pub spelling_index: u32,
}

pub fn spellings(row: &Row) -> impl Iterator<Item = &String> {
    std::iter::once(&row.smiles).chain(&row.other_spellings)
}

impl PoolIndex {
    pub fn new(pool: &[Row], seed: Seed) -> Self {
        let mut tickets = Vec::new();
        for (row_index, row) in (0..).zip(pool) {
            tickets.extend(
                (0..)
                    .zip(spellings(row))
                    .map(|(spelling_index, smiles)| Ticket {
                        seed: seed.with_text(smiles),
                        row_index,
                        spelling_index,
                    }),
            );
        }
        Self {
            tickets,
            fingerprints: OnceLock::new(),
        }
    }

    pub fn tickets_of(&self, row_index: usize) -> &[Ticket] {
        let first_from = |index| {
            self.tickets
                .partition_point(|ticket| (ticket.row_index as usize) < index)
        };
        &self.tickets[first_from(row_index)..first_from(row_index + 1)]
    }
}
