//! Splits a task's rows into queries and a pool of examples.
//!
//! Each row gets a hash of the seed and its SMILES, and a draw takes the rows with the lowest
//! hashes. So a new row changes only the draws that it wins.

use super::hidden_scale::HiddenScale;
use super::pool_index::PoolIndex;
use super::split::{check_control, group_of, groups_of, remove_queries, remove_scaffolds};
use super::twin::TwinRule;
use crate::baselines::{Baselines, Labelled, Sample};
use crate::cases::{MAX_QUERIES, Project, Property, QueryCount, Split, Suite, Task};
use crate::chemistry::molecule::{self, GraphHash, canonical_smiles};
use crate::chemistry::value::Value;
use crate::data::{Counts, DataDigits, Row, Source, Table};
use crate::support::digest;
use crate::support::random::{Seed, indices_of_lowest};
use anyhow::{Result, ensure};
use std::collections::{BTreeSet, HashMap};
use std::iter::zip;
use std::sync::{Arc, OnceLock};

pub struct Draw {
    pub queries: Vec<Row>,
    pub pool: Vec<Row>,
    /// The rows that share a scaffold with a query, under a split by scaffold.
    set_aside: Vec<Row>,
    /// By SMILES, if the pool is the queries themselves. None is an example for its own group.
    pub(super) groups_in_pool: HashMap<String, String>,
    pub(super) pool_index: PoolIndex,
    pub pool_path: String,
    /// The rows of its files that are not used.
    pub left_out: Counts,
    /// The names of each row's `cells`.
    pub variables: Vec<String>,
    pub offered_variables: Vec<String>,
    /// Made from the suite's seed and the property's name.
    seed: Seed,
    pub hidden_scale: HiddenScale,
    pub data_digest: String,
    /// The classes that the rows hold, sorted. Empty for a regression.
    pub classes: Vec<String>,
    pub baselines: Arc<Baselines>,
    /// The pool's numbers on the scoring scale, sorted.
    pub scaled_pool: Vec<f64>,
    pub data_digits: Arc<DataDigits>,
    pub(super) twin_rule: OnceLock<Option<TwinRule>>,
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
        let table = load(None)?;
        let query_set = task
            .query_set
            .as_deref()
            .map(|set| load(Some(set)))
            .transpose()?;
        Self::of_tables(table, query_set, property, suite, task)
    }

    /// Without a `query_set`, the queries come from `table`.
    pub fn of_tables(
        mut table: Table,
        query_set: Option<Table>,
        property: &Property,
        suite: &Suite,
        task: &Task,
    ) -> Result<Self> {
        let data_digest = digest::of(&(table.digest(), query_set.as_ref().map(Table::digest)));

        let seed = Seed(suite.seed).with_text(&property.name);
        let source = query_set.as_ref().unwrap_or(&table);
        ensure!(
            source.variables == table.variables,
            "{} and {} must both have the columns that the prompts show",
            source.path,
            table.path
        );
        let query_count = suite.query_count(task);
        let queries = choose_queries(source, query_count, seed)?;
        let query_path = source.path.clone();
        if property.is_control(task) {
            check_control(&table, source)?;
        }
        if query_set.is_some() {
            remove_queries(&mut table, &queries)?;
        }

        // These are of all the data, whatever the queries and the split leave of the pool.
        let asked_of_set = query_set.iter().flat_map(|_| &queries);
        let all_rows = table.rows.iter().chain(asked_of_set);
        let classes = distinct_classes(all_rows.clone());
        let numbers = all_rows.filter_map(|row| row.value.number());
        let data_digits = Arc::new(DataDigits::new(numbers, property.scale));

        let query_groups = groups_of(&queries, suite.split, &query_path)?;
        let label = |row: &Row| labelled(row, group_of(row, suite.split).unwrap_or_default());
        let sample = Sample::of(&Vec::from_iter(&table.rows), property.scale, label);
        let asked = zip(&queries, query_groups.clone()).map(|(row, group)| labelled(row, group));
        let baselines = Arc::new(Baselines::new(sample, asked.collect()));

        let asks_whole_table = query_set.is_none() && query_count == QueryCount::All;
        if query_set.is_none() && !asks_whole_table {
            remove_queries(&mut table, &queries)?;
        }
        let mut set_aside = Vec::new();
        let mut groups_in_pool = HashMap::new();
        if asks_whole_table {
            ensure!(
                query_groups.iter().any(|group| *group != query_groups[0]),
                "{query_path}: the split leaves a query no other molecule to be compared with. Those with \
                 no ring count as one scaffold"
            );
            let all_smiles = queries.iter().map(|row| row.smiles.clone());
            groups_in_pool.extend(zip(all_smiles, query_groups));
        } else if suite.split == Split::Scaffold {
            set_aside = remove_scaffolds(&mut table, &query_groups)?;
        }

        let pool = table.rows;
        let mut scaled_pool: Vec<_> = pool
            .iter()
            .filter_map(|row| property.scale.apply_to(&row.value))
            .collect();
        scaled_pool.sort_by(f64::total_cmp);
        let left_out_of_set = query_set.iter().flat_map(|set| &set.left_out);
        Ok(Self {
            classes,
            hidden_scale: HiddenScale::new(&scaled_pool, property.scale, seed),
            data_digits,
            twin_rule: OnceLock::new(),
            by_graph_hash: OnceLock::new(),
            baselines,
            groups_in_pool,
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

fn choose_queries(table: &Table, count: QueryCount, seed: Seed) -> Result<Vec<Row>> {
    let count = match count {
        QueryCount::Number(count) => count,
        QueryCount::All => table.rows.len(),
    };
    ensure!(
        count <= MAX_QUERIES,
        "{}: `queries: all` would ask about {count} molecules, and the limit is {MAX_QUERIES}",
        table.path
    );
    let hashes = table.rows.iter().map(|row| seed.with_text(&row.smiles));
    Ok(indices_of_lowest(hashes, count)
        .map(|index| table.rows[index].clone())
        .collect())
}

fn labelled(row: &Row, group: String) -> Labelled {
    Labelled {
        smiles: row.smiles.clone(),
        value: row.value.clone(),
        group,
    }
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
