//! Models whose nature is known, answering about real molecules.

use super::BUNDLED;
use molrecall::chemistry::value::{Value, by_frequency};
use molrecall::data::{Row, Table};
use molrecall::plan::Example;
use molrecall::score::answer::Answer;
use molrecall::score::metrics::{Outcome, Query};
use molrecall::support::random::{Key, Random};

pub fn normal(random: &mut Random) -> f64 {
    (0..12).map(|_| random.fraction()).sum::<f64>() - 6.0
}

pub fn answer(value: Value) -> Option<Answer> {
    Some(Answer {
        value,
        range: None,
        rest: String::new(),
    })
}

pub struct World {
    property: &'static str,
    rows: Vec<Row>,
    pub typical: Value,
    pub spread: f64,
}

/// What a simulated model may look at.
pub struct Asked<'a> {
    pub world: &'a World,
    pub truth: &'a Value,
    pub examples: &'a [Example],
    pub is_respelled: bool,
    pub random: &'a mut Random,
}

impl Asked<'_> {
    pub fn guess(&mut self) -> Value {
        self.world.rows[self.random.below(self.world.rows.len())]
            .value
            .clone()
    }

    /// The truth, with noise of this share of the data's spread. A class is wrong half that often.
    pub fn calculate(&mut self, noise: f64) -> Value {
        match self.truth.number() {
            Some(truth) => {
                let value = truth + normal(self.random) * noise * self.world.spread;
                Value::Number(if BUNDLED.properties[self.world.property].count {
                    value.round()
                } else {
                    value
                })
            }
            None if self.random.fraction() < noise / 2.0 => self.guess(),
            None => self.truth.clone(),
        }
    }
}

pub type Nature = fn(&mut Asked) -> Value;

impl World {
    pub fn new(property: &'static str) -> Self {
        let rows = Table::load(
            &BUNDLED.root,
            "open",
            property,
            &BUNDLED.properties[property],
        )
        .unwrap()
        .rows;
        let numbers: Vec<_> = rows.iter().filter_map(|row| row.value.number()).collect();
        let most_frequent = || by_frequency(rows.iter().map(|row| &row.value))[0].0.clone();
        let typical =
            molrecall::support::stats::mean(&numbers).map_or_else(most_frequent, Value::Number);
        Self {
            property,
            typical,
            spread: molrecall::support::stats::standard_deviation(&numbers).unwrap_or(0.0),
            rows,
        }
    }

    pub fn outcome(&self, seed: u64, queries: usize, nature: Nature) -> Outcome<'static> {
        let mut rows = Vec::from_iter(&self.rows);
        rows.sort_by_cached_key(|row| Key(seed).with(&row.smiles));
        let ((asked, pool), random) = (
            rows.split_at(queries),
            &mut Key(seed).with(self.property).stream(),
        );
        let query = |row: &&Row| {
            let drawn = (0..5).map(|_| pool[random.below(pool.len())]);
            let examples: Vec<_> = drawn
                .map(|row| Example {
                    smiles: row.smiles.clone(),
                    value: row.value.clone(),
                })
                .collect();
            let [original, respelled] = [false, true].map(|is_respelled| {
                nature(&mut Asked {
                    world: self,
                    truth: &row.value,
                    examples: &examples,
                    is_respelled,
                    random,
                })
            });
            let (smiles, truth) = (row.smiles.clone(), row.value.clone());
            Query {
                smiles,
                truth,
                examples,
                answer: answer(original),
                respelled: vec![Some(respelled)],
                twin: None,
            }
        };
        let queries = asked.iter().map(query).collect();
        Outcome {
            property: &BUNDLED.properties[self.property],
            typical: self.typical.clone(),
            in_ranges: false,
            queries,
        }
    }
}
