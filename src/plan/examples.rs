//! Chooses a query's examples from the pool.

use super::Draw;
use super::pool_index::{Ticket, spellings};
use crate::cases::Choice;
use crate::chemistry::structure::Fingerprint;
use crate::data::Row;
use crate::support::place::Place;
use crate::support::random::indices_of_lowest;
use anyhow::{Result, anyhow, ensure};
use rayon::prelude::*;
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
        let is_barred =
            |row: &Row| own_group.is_some() && self.groups_in_pool.get(&row.smiles) == own_group;
        let barred: Vec<_> = self.pool.iter().map(is_barred).collect();
        let usable = barred.iter().filter(|&&is_barred| !is_barred).count();
        ensure!(
            usable >= count,
            "{}: {} queries leave {usable} rows, too few for {count} examples",
            self.pool_path,
            self.queries.len()
        );
        let seed = self.seed_for(query, "examples");
        let tickets = &self.pool_index.tickets;
        let by_chance = |ticket: &Ticket| seed.with_number(ticket.seed.0);
        let barred = tickets
            .iter()
            .map(|ticket| barred[ticket.row_index as usize]);
        match choice {
            Choice::Random => Ok(self.first_by(barred.zip(tickets.iter().map(by_chance)), count)),
            Choice::Similar => {
                let own = Fingerprint::of(&query.smiles)?;
                let fingerprints = self.fingerprints()?;
                let by_distance = |ticket: &Ticket| {
                    let distance = 1.0 - own.similarity(&fingerprints[ticket.row_index as usize]);
                    // Floats that are not negative sort as their bits do.
                    (distance.to_bits(), by_chance(ticket))
                };
                let mut chosen = self.first_by(barred.zip(tickets.iter().map(by_distance)), count);
                // The most similar stands last, next to the query.
                chosen.reverse();
                Ok(chosen)
            }
        }
    }

    /// The rows whose tickets have the lowest keys, each once.
    fn first_by<Key: Ord>(&self, keys: impl Iterator<Item = Key>, count: usize) -> Vec<Chosen<'_>> {
        let tickets = &self.pool_index.tickets;
        let spare_tickets = tickets.len() - self.pool.len();
        let mut seen = HashSet::new();
        let chosen = |ticket: &Ticket| {
            let row = &self.pool[ticket.row_index as usize];
            let smiles = spellings(row).nth(ticket.spelling_index as usize);
            Chosen {
                row,
                smiles: smiles.expect("each ticket has its spelling"),
            }
        };
        indices_of_lowest(keys, count + spare_tickets)
            .map(|index| &tickets[index])
            .filter(|ticket| seen.insert(ticket.row_index))
            .take(count)
            .map(chosen)
            .collect()
    }

    /// Call this before any parallel loop over the queries, since it runs one of its own.
    pub fn fingerprints(&self) -> Result<&[Fingerprint]> {
        let of_row = |row: &Row| {
            Fingerprint::of(&row.smiles)
                .map_err(|cause| Place::new(&self.pool_path, row.line).error(cause))
        };
        let all = || {
            let outcomes: Vec<_> = self.pool.par_iter().map(of_row).collect();
            outcomes.into_iter().collect()
        };
        let fingerprints = self.pool_index.fingerprints.get_or_init(all);
        fingerprints
            .as_deref()
            .map_err(|error| anyhow!("{error:#}"))
    }
}
