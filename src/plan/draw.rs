//! Splits a task's rows into queries and a pool of examples.
//!
//! Each row gets a hash of the seed and its SMILES, and a draw takes the rows with the lowest
//! hashes. So a new row changes only the draws that it wins.

use crate::cases::{Project, Property, Suite, Task};
use crate::chemistry::molecule::{self, GraphHash, canonical_smiles};
use crate::chemistry::value::{Value, most_frequent};
use crate::data::{DataDigits, Row, Table};
use crate::support::place::Place;
use crate::support::random::Seed;
use crate::support::{digest, stats};
use anyhow::{Result, ensure};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, OnceLock};

pub struct Draw {
    pub queries: Vec<Row>,
    pub pool: Vec<Row>,
    /// The hash of each row of the pool.
    pool_seeds: Vec<Seed>,
    pool_path: String,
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
        let load = |file_stem: &str| Table::load(&project.root, &suite.data, file_stem, property);
        let table = load(&task.property)?;
        let query_set = task
            .query_set
            .as_ref()
            .map(|_| load(&task.to_string()))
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
        let hashes = source.rows.iter().map(|row| seed.with_text(&row.smiles));
        let queries = Table {
            path: source.path.clone(),
            rows: rows_with_lowest(&source.rows, hashes, query_count)
                .cloned()
                .collect(),
        };
        let pool = without_queries(table, &queries)?;

        let mut scaled_pool: Vec<_> = pool
            .rows
            .iter()
            .filter_map(|row| property.scale.apply_to(&row.value))
            .collect();
        scaled_pool.sort_by(f64::total_cmp);
        let all_rows = || pool.rows.iter().chain(&queries.rows);
        let numbers = all_rows().filter_map(|row| row.value.number());
        Ok(Self {
            classes: distinct_classes(all_rows()),
            data_digits: Arc::new(DataDigits::new(numbers, property.scale)),
            by_graph_hash: OnceLock::new(),
            pool_baseline: pool_baseline(property, &pool.rows, &scaled_pool),
            pool_seeds: pool
                .rows
                .iter()
                .map(|row| seed.with_text(&row.smiles))
                .collect(),
            queries: queries.rows,
            pool: pool.rows,
            pool_path: pool.path,
            seed,
            data_digest,
            scaled_pool,
        })
    }

    /// The seed of one purpose's draws for a query.
    pub fn seed_for(&self, query: &Row, purpose: &str) -> Seed {
        self.seed.with_text(&query.smiles).with_text(purpose)
    }

    /// Whether a query or a row of the pool is this molecule, under any spelling.
    pub fn holds(&self, smiles: &str) -> bool {
        let by_graph_hash = self.by_graph_hash.get_or_init(|| {
            let mut index: HashMap<_, Vec<_>> = HashMap::new();
            for row in self.pool.iter().chain(&self.queries) {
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

    pub fn examples(&self, query: &Row, count: usize) -> Result<Vec<&Row>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        ensure!(
            self.pool.len() >= count,
            "{}: {} queries leave {} rows, too few for {count} examples",
            self.pool_path,
            self.queries.len(),
            self.pool.len()
        );
        let seed = self.seed_for(query, "examples");
        let hashes = self
            .pool_seeds
            .iter()
            .map(|row_seed| seed.with_number(row_seed.0));
        Ok(rows_with_lowest(&self.pool, hashes, count).collect())
    }
}

/// The rows that have the lowest hashes, lowest first.
fn rows_with_lowest(
    rows: &[Row],
    hashes: impl Iterator<Item = Seed>,
    count: usize,
) -> impl Iterator<Item = &Row> {
    let mut ranked: Vec<_> = hashes.zip(0..rows.len()).collect();
    if count < ranked.len() {
        ranked.select_nth_unstable(count);
        ranked.truncate(count);
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|(_, index)| &rows[index])
}

/// The pool: all rows but the queries. A query is never an example, under any spelling.
fn without_queries(mut table: Table, queries: &Table) -> Result<Table> {
    let asked: HashSet<_> = queries.rows.iter().map(|query| &query.smiles).collect();
    table.rows.retain(|row| !asked.contains(&row.smiles));
    ensure!(
        !table.rows.is_empty(),
        "{}: every molecule is a query, which leaves no pool of examples",
        table.path
    );

    let index = MoleculeIndex::new(&queries.rows);
    for row in &table.rows {
        if let Some(query) = index.find(row) {
            return Err(Place::new(&table.path, row.line).error(format!(
                "{} would be an example for itself: it is the query {} of {}; keep one spelling",
                row.smiles,
                query.smiles,
                Place::new(&queries.path, query.line)
            )));
        }
    }
    Ok(table)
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
pub struct MoleculeIndex<'a> {
    graph_hashes: HashSet<GraphHash>,
    by_canonical_smiles: HashMap<String, &'a Row>,
}

impl<'a> MoleculeIndex<'a> {
    pub fn new(rows: &'a [Row]) -> Self {
        Self {
            graph_hashes: rows.iter().map(|row| row.graph_hash).collect(),
            by_canonical_smiles: rows
                .iter()
                .map(|row| (canonical_smiles(&row.smiles), row))
                .collect(),
        }
    }

    pub fn find(&self, row: &Row) -> Option<&'a Row> {
        // The hash is far cheaper than a canonical SMILES, and rules out nearly every row.
        if !self.graph_hashes.contains(&row.graph_hash) {
            return None;
        }
        self.by_canonical_smiles
            .get(&canonical_smiles(&row.smiles))
            .copied()
    }
}
