//! Keeps molecules apart: queries from examples, and a control set from the main data.

use crate::cases::Split;
use crate::chemistry::molecule::{GraphHash, canonical_smiles};
use crate::chemistry::structure::scaffold;
use crate::data::{Row, Table};
use crate::support::parallel;
use crate::support::place::Place;
use anyhow::{Result, ensure};
use std::collections::HashSet;

pub fn check_control(main: &Table, control: &Table) -> Result<()> {
    let index = MoleculeIndex::new(&control.rows);
    match main.rows.iter().find(|row| index.contains(row)) {
        Some(row) => Err(Place::new(&main.path, row.line).error(format!(
            "this molecule is also in {}. A control set may hold only molecules that a model cannot \
             have seen",
            control.path
        ))),
        None => Ok(()),
    }
}

/// Leaves the pool: all rows but the queries. A query is never an example, under any spelling.
pub fn remove_queries(table: &mut Table, queries: &[Row]) -> Result<()> {
    let molecule_count = table.rows.len();
    let index = MoleculeIndex::new(queries);
    table.rows.retain(|row| !index.contains(row));
    ensure!(
        !table.rows.is_empty(),
        "{}: its {molecule_count} distinct molecules are all queries, which leaves no pool of examples. \
         Ask fewer, or set `queries: all`",
        table.path
    );
    Ok(())
}

/// What a split keeps together: a molecule, or all that have its scaffold.
pub fn group_of(row: &Row, split: Split) -> Result<String> {
    match split {
        Split::Random => Ok(row.smiles.clone()),
        Split::Scaffold => scaffold(&row.smiles),
    }
}

pub fn groups_of(rows: &[Row], split: Split, path: &str) -> Result<Vec<String>> {
    let of_row =
        |row: &Row| group_of(row, split).map_err(|cause| Place::new(path, row.line).error(cause));
    parallel::try_map(rows, of_row)
}

/// Takes out the rows that have any of the queries' scaffolds, and returns them.
pub fn remove_scaffolds(table: &mut Table, of_queries: &[String]) -> Result<Vec<Row>> {
    let asked: HashSet<_> = of_queries.iter().collect();
    let mut scaffolds = groups_of(&table.rows, Split::Scaffold, &table.path)?.into_iter();
    let is_asked = |_: &mut Row| {
        scaffolds
            .next()
            .is_some_and(|scaffold| asked.contains(&scaffold))
    };
    let set_aside = table.rows.extract_if(.., is_asked).collect();
    ensure!(
        !table.rows.is_empty(),
        "{}: every molecule has the scaffold of a query, which leaves no pool of examples. Those \
         with no ring count as one scaffold",
        table.path
    );
    Ok(set_aside)
}

/// Some rows, which can be looked up by any spelling of their molecules.
pub struct MoleculeIndex {
    graph_hashes: HashSet<GraphHash>,
    canonical_smiles: HashSet<String>,
}

impl MoleculeIndex {
    pub fn new(rows: &[Row]) -> Self {
        Self {
            graph_hashes: rows.iter().map(|row| row.graph_hash).collect(),
            canonical_smiles: HashSet::from_iter(parallel::map(rows, |row| {
                canonical_smiles(&row.smiles)
            })),
        }
    }

    pub fn contains(&self, row: &Row) -> bool {
        // The hash is far cheaper than a canonical SMILES, and rules out nearly every row.
        self.graph_hashes.contains(&row.graph_hash)
            && self
                .canonical_smiles
                .contains(&canonical_smiles(&row.smiles))
    }
}
