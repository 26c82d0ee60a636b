//! Models whose behaviour is known, answering about real molecules.

use super::BUNDLED;
use molrecall::internals::{
    AnswerForm, Choice, DataDigits, Example, Property, Query, QueryLine, Rng, Row, Seed, Source,
    StoredValue, Table, TestAnswers, TwinAnswer, Value, most_frequent, stats,
};

const EXAMPLES_PER_QUERY: usize = 5;

/// Close to a standard normal draw.
pub fn normal(rng: &mut Rng) -> f64 {
    (0..12).map(|_| rng.fraction()).sum::<f64>() - 6.0
}

/// An unanswered line of a snapshot.
pub fn query_line(smiles: &str, truth: StoredValue) -> QueryLine {
    QueryLine {
        cid: None,
        name: None,
        reply_digest: None,
        smiles: smiles.into(),
        truth,
        prediction: None,
        unanswered: None,
        copied_from: Vec::new(),
        recited: false,
        answer: String::new(),
        memory_score: None,
        digits_lost: None,
        respelled: None,
        more_respelled: Vec::new(),
        twin: None,
    }
}

/// One property of the open data.
pub struct Simulator {
    property: &'static Property,
    pub rows: Vec<Row>,
    pub pool_baseline: Value,
    digits: &'static DataDigits,
    spread: f64,
}

/// What a simulated model may look at.
pub struct Asked<'a> {
    pub simulator: &'a Simulator,
    pub truth: &'a Value,
    pub examples: &'a [Example],
    pub form: Form,
    pub rng: &'a mut Rng,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Original,
    Respelled,
    Twin,
}

pub type Behaviour = fn(&mut Asked) -> Value;

impl Asked<'_> {
    /// The value of a random molecule.
    pub fn guess(&mut self) -> Value {
        let rows = &self.simulator.rows;
        rows[self.rng.below(rows.len())].value.clone()
    }

    /// The truth, with noise of this share of the data's spread. A class is wrong half that often.
    pub fn calculate(&mut self, noise: f64) -> Value {
        match self.truth.number() {
            Some(truth) => {
                let value = truth + normal(self.rng) * noise * self.simulator.spread;
                let is_count = self.simulator.property.count;
                Value::Number(if is_count { value.round() } else { value })
            }
            None if self.rng.fraction() < noise / 2.0 => self.guess(),
            None => self.truth.clone(),
        }
    }
}

impl Simulator {
    pub fn new(name: &str) -> Self {
        Self::with_edit(name, |_| {})
    }

    pub fn with_edit(name: &str, edit: impl FnMut(&mut Row)) -> Self {
        let property = &BUNDLED.properties[name];
        let source = Source {
            data_set: "open",
            property,
            query_set: None,
            variables: &Default::default(),
        };
        let mut rows = Table::load(&BUNDLED.root, source).unwrap().rows;
        rows.iter_mut().for_each(edit);
        let numbers: Vec<_> = rows.iter().filter_map(|row| row.value.number()).collect();
        let pool_baseline = match stats::mean(&numbers) {
            Some(mean) => Value::Number(mean),
            None => most_frequent(rows.iter().map(|row| &row.value))
                .unwrap()
                .clone(),
        };
        let spread = stats::standard_deviation(&numbers).unwrap_or(0.0);
        Self {
            property,
            rows,
            pool_baseline,
            digits: Box::leak(Box::new(DataDigits::new(numbers, property.scale))),
            spread,
        }
    }

    /// Each query is asked as it is, respelled, and as a twin if the property has any.
    pub fn answers(
        &self,
        seed: u64,
        query_count: usize,
        behaviour: impl Fn(&mut Asked) -> Value,
    ) -> TestAnswers<'static> {
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_by_cached_key(|row| Seed(seed).with_text(&row.smiles));
        let (asked, pool) = rows.split_at(query_count);
        let rng = &mut Seed(seed).with_text(&self.property.name).rng();

        let mut queries = Vec::new();
        for row in asked {
            let examples: Vec<_> = (0..EXAMPLES_PER_QUERY)
                .map(|_| pool[rng.below(pool.len())])
                .map(|example| Example {
                    smiles: example.smiles.clone(),
                    value: example.value.clone(),
                })
                .collect();
            let mut ask = |form, truth: &Value| {
                behaviour(&mut Asked {
                    simulator: self,
                    truth,
                    examples: &examples,
                    form,
                    rng,
                })
            };
            queries.push(Query {
                smiles: row.smiles.clone(),
                truth: row.value.clone(),
                answer: Some(ask(Form::Original, &row.value).into()),
                respelled: vec![Some(ask(Form::Respelled, &row.value))],
                twin: self.property.twin_change.map(|change| {
                    let truth = Value::Number(row.value.number().unwrap() + change);
                    let answer = ask(Form::Twin, &truth).number();
                    TwinAnswer { change, answer }
                }),
                likelihoods: None,
                examples,
            });
        }
        TestAnswers {
            property: self.property,
            pool_baseline: self.pool_baseline.clone(),
            data_digits: self.digits,
            answer_form: AnswerForm::Value,
            example_choice: Choice::Random,
            queries,
        }
    }
}
