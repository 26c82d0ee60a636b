//! Chooses a query's examples from the pool.

use super::Draw;
use super::pool_index::{Ticket, spellings};
use crate::cases::Choice;
use crate::chemistry::similarity::{Neighbour, SimilarityIndex};
use crate::chemistry::structure::Fingerprint;
use crate::data::Row;
use crate::support::parallel;
use crate::support::place::Place;
use crate::support::random::indices_of_lowest;
use anyhow::{Result, anyhow, ensure};
use std::collections::HashSet;

/// A row of the pool, under one of the spellings that the file has for it.
pub struct Chosen<'a> {
    pub row: &'a Row,
    pub smiles: &'a str,
}

impl Draw {
    pub fn examples(&self, query: &Row, count: usize, choice: Choice) -> Result<Vec<Chosen<'_>>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let own_group = self.groups_in_pool.get(&query.smiles);
        let is_allowed = |row_index: usize| {
            own_group.is_none()
                || self.groups_in_pool.get(&self.pool[row_index].smiles) != own_group
        };
        let seed = self.seed_for(query, "examples");
        let tickets = &self.pool_index.tickets;
        let by_chance = |ticket: &Ticket| seed.with_number(ticket.seed.0);
        let chosen = match choice {
            Choice::Random => {
                let allowed = tickets
                    .iter()
                    .filter(|ticket| is_allowed(ticket.row_index as usize));
                self.first_by(
                    allowed.map(|ticket| (by_chance(ticket), ticket)).collect(),
                    count,
                )
            }
            Choice::Similar => {
                let own = Fingerprint::of(&query.smiles)?;
                let mut keyed = Vec::new();
                for Neighbour { index, similarity } in
                    self.fingerprints()?.nearest(&own, count, is_allowed)
                {
                    // Floats that are not negative sort as their bits do.
                    let distance = (1.0 - similarity).to_bits();
                    let of_row = self.pool_index.tickets_of(index).iter();
                    keyed.extend(of_row.map(|ticket| ((distance, by_chance(ticket)), ticket)));
                }
                // The most similar stands last, next to the query.
                self.first_by(keyed, count).into_iter().rev().collect()
            }
        };
        ensure!(
            chosen.len() == count,
            "{}: {} queries leave {} rows, too few for {count} examples",
            self.pool_path,
            self.queries.len(),
            chosen.len()
        );
        Ok(chosen)
    }

    /// The rows whose tickets have the lowest keys, each once.
    fn first_by<Key: Ord + Copy>(
        &self,
        keyed: Vec<(Key, &Ticket)>,
        count: usize,
    ) -> Vec<Chosen<'_>> {
        let spare_tickets = self.pool_index.tickets.len() - self.pool.len();
        let mut seen = HashSet::new();
        let chosen = |ticket: &Ticket| {
            let row = &self.pool[ticket.row_index as usize];
            let smiles = spellings(row).nth(ticket.spelling_index as usize);
            Chosen {
                row,
                smiles: smiles.expect("each ticket has its spelling"),
            }
        };
        indices_of_lowest(keyed.iter().map(|&(key, _)| key), count + spare_tickets)
            .map(|index| keyed[index].1)
            .filter(|ticket| seen.insert(ticket.row_index))
            .take(count)
            .map(chosen)
            .collect()
    }

    /// Call this before any parallel loop over the queries, since it runs one of its own.
    pub fn fingerprints(&self) -> Result<&SimilarityIndex> {
        let of_row = |row: &Row| {
            Fingerprint::of(&row.smiles)
                .map_err(|cause| Place::new(&self.pool_path, row.line).error(cause))
        };
        let all = || {
            let fingerprints = parallel::try_map(&self.pool, of_row)?;
            Ok(SimilarityIndex::new(&fingerprints))
        };
        let fingerprints = self.pool_index.fingerprints.get_or_init(all);
        fingerprints.as_ref().map_err(|error| anyhow!("{error:#}"))
    }
}
