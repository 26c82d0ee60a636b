//! Splits a task's rows into queries and the pool of examples.
//!
//! Each draw takes the rows with the lowest keys, so a new row changes only the draws that it wins.

use crate::cases::{Project, Suite, Task};
use crate::chemistry::molecule;
use crate::chemistry::value::{Value, by_frequency};
use crate::data::{Row, Table};
use crate::support::digest;
use crate::support::random::Key;
use crate::support::stats;
use anyhow::{Result, bail, ensure};
use std::collections::{BTreeSet, HashMap, HashSet};

pub struct Draw {
    pub queries: Vec<Row>,
    pub pool: Vec<Row>,
    pool_keys: Vec<Key>,
    /// Keyed on the seed and the property.
    key: Key,
    path: String,
    pub digest: String,
    /// The classes that the rows hold, sorted.
    pub classes: Vec<String>,
    /// The pool's mean on the scoring scale, or its most frequent class.
    pub typical: Value,
    /// The pool's numbers on the scoring scale, sorted.
    pub scaled: Vec<f64>,
}

fn lowest<T: Ord>(mut items: Vec<T>, count: usize) -> Vec<T> {
    if count < items.len() {
        items.select_nth_unstable(count);
        items.truncate(count);
    }
    items.sort_unstable();
    items
}

impl Draw {
    pub fn new(project: &Project, suite: &Suite, task: Task) -> Result<Self> {
        let property = &project.properties[task.property()];
        let load = |stem| Table::load(&project.root, &suite.data, stem, property);
        let (table, set) = (
            load(task.property())?,
            task.set().map(|_| load(task.0)).transpose()?,
        );
        let digest = digest::of(&(table.digest(), set.as_ref().map(Table::digest)));
        let (key, count) = (Key(suite.seed).with(&property.name), suite.queries(task));

        let source = set.as_ref().unwrap_or(&table);
        let rows = source.rows.len();
        ensure!(
            set.is_some() || rows > count,
            "{}: {rows} distinct molecules are too few for {count} queries and a pool of examples",
            table.path
        );
        let ranked = source
            .rows
            .iter()
            .enumerate()
            .map(|(at, row)| (key.with(&row.smiles), at))
            .collect();
        let queries: Vec<_> = lowest(ranked, count)
            .into_iter()
            .map(|(_, at)| source.rows[at].clone())
            .collect();
        let query_path = source.path.clone();

        let asked: HashSet<_> = queries.iter().map(|query| query.smiles.as_str()).collect();
        let Table {
            path,
            rows: mut pool,
        } = table;
        pool.retain(|row| !asked.contains(row.smiles.as_str()));
        ensure!(
            !pool.is_empty(),
            "{path}: every molecule is a query, which leaves no pool of examples"
        );
        if let Some((query, row)) = same_molecule(&queries, &pool) {
            bail!(
                "{path}:{}: {} would be an example for itself: it is the query {} of {query_path}:{}; keep one spelling",
                row.line,
                row.smiles,
                query.smiles,
                query.line
            );
        }

        let is_class = |row: &&Row| row.value.number().is_none();
        let classes: BTreeSet<_> = pool
            .iter()
            .chain(&queries)
            .filter(is_class)
            .map(|row| row.value.to_string())
            .collect();
        let mut scaled: Vec<_> = pool
            .iter()
            .filter_map(|row| property.scale.apply(row.value.number()?))
            .collect();
        scaled.sort_by(f64::total_cmp);
        let typical = match stats::mean(&scaled) {
            Some(mean) => Value::Number(property.scale.undo(mean)),
            None => by_frequency(pool.iter().map(|row| &row.value))[0].0.clone(),
        };
        let pool_keys = pool.iter().map(|row| key.with(&row.smiles)).collect();
        Ok(Self {
            queries,
            pool,
            pool_keys,
            key,
            path,
            digest,
            classes: Vec::from_iter(classes),
            typical,
            scaled,
        })
    }

    /// The key of one purpose's draws for a query.
    pub fn key(&self, query: &Row, purpose: &str) -> Key {
        self.key.with(&query.smiles).with(purpose)
    }

    pub fn examples(&self, query: &Row, count: usize) -> Result<Vec<&Row>> {
        let (path, left, queries) = (&self.path, self.pool.len(), self.queries.len());
        ensure!(
            left >= count,
            "{path}: {queries} queries leave {left} rows, too few for {count} examples"
        );
        let key = self.key(query, "examples");
        let keys = self
            .pool_keys
            .iter()
            .take(if count == 0 { 0 } else { left });
        let ranked = keys
            .enumerate()
            .map(|(at, row)| (key.and(row.0), at))
            .collect();
        Ok(lowest(ranked, count)
            .into_iter()
            .map(|(_, at)| &self.pool[at])
            .collect())
    }
}

/// Finds which rows are one of some molecules, under any spelling.
pub struct Molecules<'a> {
    skeletons: HashSet<u64>,
    by_canonical: HashMap<String, &'a Row>,
}

impl<'a> Molecules<'a> {
    pub fn new(rows: &'a [Row]) -> Self {
        let by_canonical = rows
            .iter()
            .map(|row| (molecule::canonical(&row.smiles), row))
            .collect();
        Self {
            skeletons: rows.iter().map(|row| row.skeleton).collect(),
            by_canonical,
        }
    }

    pub fn find(&self, row: &Row) -> Option<&'a Row> {
        self.skeletons.get(&row.skeleton)?;
        self.by_canonical
            .get(&molecule::canonical(&row.smiles))
            .copied()
    }
}

fn same_molecule<'a>(queries: &'a [Row], pool: &'a [Row]) -> Option<(&'a Row, &'a Row)> {
    let asked = Molecules::new(queries);
    pool.iter().find_map(|row| Some((asked.find(row)?, row)))
}
