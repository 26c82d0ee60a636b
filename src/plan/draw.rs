//! Splits a task's rows into queries and a pool of examples.
//!
//! Each row gets a hash of the seed and its SMILES, and a draw takes the rows with the lowest
//! hashes. So a new row changes only the draws that it wins.

use super::pool_index::{PoolIndex, indices_of_lowest};
use crate::cases::{Project, Property, Split, Suite, Task};
use crate::chemistry::molecule::{self, GraphHash, canonical_smiles};
use crate::chemistry::structure::scaffold;
use crate::chemistry::value::{Value, most_frequent};
use crate::data::{Counts, DataDigits, Row, Source, Table};
use crate::support::place::Place;
use crate::support::random::Seed;
use crate::support::{digest, stats};
use anyhow::{Result, ensure};
use rayon::prelude::*;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, OnceLock};

pub struct Draw {
    pub queries: Vec<Row>,
    pub pool: Vec<Row>,
    /// The rows that share a scaffold with a query, under a split by scaffold.
    set_aside: Vec<Row>,
    pub(super) pool_index: PoolIndex,
    pub pool_path: String,
    /// The rows of its files that are not used.
    pub left_out: Counts,
    /// The names of each row's `cells`.
    pub variables: Vec<String>,
    pub offered_variables: Vec<String>,
    /// Made from the suite's seed and the property's name.
    seed: Seed,
    pub data_digest: String,
    /// The classes that the rows hold, sorted. Empty for a regression.
    pub classes: Vec<String>,
    /// The pool's mean on the scoring scale, or its most frequent class.
    pub pool_baseline: Value,
    /// The pool's numbers on the scoring scale, sorted.
    pub scaled_pool: Vec<f64>,
    pub data_digits: Arc<DataDigits>,
    /// The SMILES of all rows. Only twins need it.
    by_graph_hash: OnceLock<HashMap<GraphHash, Vec<String>>>,
}

impl Draw {
    pub fn new(project: &Project, suite: &Suite, task: &Task) -> Result<Self> {
        let property = &project.properties[&task.property];
        let variables = suite.column_variables(project, task);
        let load = |query_set| {
            let source = Source {
                data_set: &suite.data,
                property,
                query_set,
                variables: &variables,
            };
            Table::load(&project.root, source)
        };
        let mut table = load(None)?;
        let query_set = task
            .query_set
            .as_deref()
            .map(|set| load(Some(set)))
            .transpose()?;
        let data_digest = digest::of(&(table.digest(), query_set.as_ref().map(Table::digest)));

        let seed = Seed(suite.seed).with_text(&property.name);
        let query_count = suite.query_count(task);
        ensure!(
            query_set.is_some() || table.rows.len() > query_count,
            "{}: {} distinct molecules are too few for {query_count} queries and a pool \
             of examples",
            table.path,
            table.rows.len()
        );
        let source = query_set.as_ref().unwrap_or(&table);
        ensure!(
            source.variables == table.variables,
            "{} and {} must both have the columns that the prompts show",
            source.path,
            table.path
        );
        let hashes = source.rows.iter().map(|row| seed.with_text(&row.smiles));
        let queries: Vec<_> = indices_of_lowest(hashes, query_count)
            .map(|index| source.rows[index].clone())
            .collect();
        let query_path = source.path.clone();
        remove_queries(&mut table, &queries)?;

        // Classes and digits are those of all the data, whatever the split leaves of the pool.
        let all_rows = || table.rows.iter().chain(&queries);
        let classes = distinct_classes(all_rows());
        let numbers = all_rows().filter_map(|row| row.value.number());
        let data_digits = Arc::new(DataDigits::new(numbers, property.scale));
        let set_aside = match suite.split {
            Split::Random => Vec::new(),
            Split::Scaffold => remove_scaffolds(&mut table, &queries, &query_path)?,
        };

        let pool = table.rows;
        let mut scaled_pool: Vec<_> = pool
            .iter()
            .filter_map(|row| property.scale.apply_to(&row.value))
            .collect();
        scaled_pool.sort_by(f64::total_cmp);
        let left_out_of_set = query_set.iter().flat_map(|set| &set.left_out);
        Ok(Self {
            classes,
            data_digits,
            by_graph_hash: OnceLock::new(),
            pool_baseline: pool_baseline(property, &pool, &scaled_pool),
            pool_index: PoolIndex::new(&pool, seed),
            left_out: Counts::of(table.left_out.iter().chain(left_out_of_set)),
            variables: table.variables,
            offered_variables: table.offered_variables,
            pool_path: table.path,
            queries,
            pool,
            set_aside,
            seed,
            data_digest,
            scaled_pool,
        })
    }

    /// The seed of one purpose's draws for a query.
    pub fn seed_for(&self, query: &Row, purpose: &str) -> Seed {
        self.seed.with_text(&query.smiles).with_text(purpose)
    }

    /// Whether the data holds this molecule, under any spelling.
    pub fn holds(&self, smiles: &str) -> bool {
        let by_graph_hash = self.by_graph_hash.get_or_init(|| {
            let mut index: HashMap<_, Vec<_>> = HashMap::new();
            for row in self.pool.iter().chain(&self.queries).chain(&self.set_aside) {
                let alike = index.entry(row.graph_hash).or_default();
                alike.push(row.smiles.clone());
            }
            index
        });
        let hash = molecule::validate(smiles).ok();
        hash.and_then(|hash| by_graph_hash.get(&hash))
            .is_some_and(|alike| {
                let canonical = canonical_smiles(smiles);
                alike.iter().any(|one| canonical_smiles(one) == canonical)
            })
    }
}

/// Leaves the pool: all rows but the queries. A query is never an example, under any spelling.
fn remove_queries(table: &mut Table, queries: &[Row]) -> Result<()> {
    let index = MoleculeIndex::new(queries);
    table.rows.retain(|row| !index.contains(row));
    ensure!(
        !table.rows.is_empty(),
        "{}: every molecule is a query, which leaves no pool of examples",
        table.path
    );
    Ok(())
}

/// Takes out the rows that have the scaffold of any query, and returns them.
fn remove_scaffolds(table: &mut Table, queries: &[Row], query_path: &str) -> Result<Vec<Row>> {
    let scaffolds_of = |rows: &[Row], path: &str| -> Result<Vec<_>> {
        let of_row = |row: &Row| {
            scaffold(&row.smiles).map_err(|cause| Place::new(path, row.line).error(cause))
        };
        let outcomes: Vec<_> = rows.par_iter().map(of_row).collect();
        outcomes.into_iter().collect()
    };
    let asked: HashSet<_> = scaffolds_of(queries, query_path)?.into_iter().collect();
    let mut scaffolds = scaffolds_of(&table.rows, &table.path)?.into_iter();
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

fn distinct_classes<'a>(rows: impl Iterator<Item = &'a Row>) -> Vec<String> {
    let mut classes = BTreeSet::new();
    for row in rows {
        if let Value::Class(class) = &row.value {
            classes.insert(class);
        }
    }
    classes.into_iter().cloned().collect()
}

fn pool_baseline(property: &Property, pool: &[Row], scaled_pool: &[f64]) -> Value {
    match stats::mean(scaled_pool) {
        Some(mean) => Value::Number(property.scale.undo(mean)),
        None => most_frequent(pool.iter().map(|row| &row.value))
            .expect("a pool is never empty")
            .clone(),
    }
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
            canonical_smiles: rows
                .par_iter()
                .map(|row| canonical_smiles(&row.smiles))
                .collect(),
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
