//! Models whose behaviour is known, answering about real molecules.

use super::BUNDLED;
use molrecall::internals::{
    AnswerForm, Baselines, Choice, DataDigits, Example, Guesses, Judgement, Labelled,
    PromptAnswers, Property, Query, QueryLine, Rng, Row, Sample, Seed, Source, StoredValue, Table,
    TestAnswers, TwinAnswer, Value, judge, stats,
};
use std::collections::BTreeMap;
use std::sync::Mutex;

const EXAMPLES_PER_QUERY: usize = 5;

/// Close to a standard normal draw.
pub fn normal(rng: &mut Rng) -> f64 {
    (0..12).map(|_| rng.fraction()).sum::<f64>() - 6.0
}

/// Of a property that was asked under one prompt.
pub fn judged(answers: &TestAnswers) -> Judgement {
    judged_with_control(answers, None)
}

pub fn judged_with_control(answers: &TestAnswers, control: Option<&TestAnswers>) -> Judgement {
    judge(&[PromptAnswers {
        prompt: "few_shot",
        is_probed: true,
        answers,
        control,
    }])
}

/// Every baseline gives this one value.
pub fn guessing(value: Value) -> Guesses {
    Guesses {
        constant: value.clone(),
        by_heavy_atoms: value.clone(),
        by_smiles_length: value.clone(),
        by_structure: value,
        learning_curve: vec![(1, 1.0)],
        by_examples: None,
    }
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
        repeats: Vec::new(),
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
    /// One for each row.
    guesses: Vec<Guesses>,
    digits: &'static DataDigits,
    /// The RMSE of counting atoms.
    pub size_error: f64,
}

/// What a simulated model may look at.
pub struct Asked<'a> {
    pub simulator: &'a Simulator,
    pub smiles: &'a str,
    pub truth: &'a Value,
    pub guesses: &'a Guesses,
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

    /// The truth, with noise of this share of the error of counting atoms. A class is guessed half
    /// that often.
    pub fn calculate(&mut self, noise: f64) -> Value {
        match self.truth.number() {
            Some(truth) => {
                let value = truth + normal(self.rng) * noise * self.simulator.size_error;
                let is_count = self.simulator.property.count;
                Value::Number(if is_count { value.round() } else { value })
            }
            None if self.rng.fraction() < noise / 2.0 => self.guess(),
            None => self.truth.clone(),
        }
    }
}

impl Simulator {
    /// Its baselines take a second to fit, so all tests share it.
    pub fn of(name: &str) -> &'static Self {
        static MADE: Mutex<BTreeMap<String, &Simulator>> = Mutex::new(BTreeMap::new());
        let make = || &*Box::leak(Box::new(Self::with_edit(name, |_| {})));
        MADE.lock().unwrap().entry(name.into()).or_insert_with(make)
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
        let label = |row: &Row| Labelled {
            smiles: row.smiles.clone(),
            value: row.value.clone(),
            group: row.smiles.clone(),
        };
        let sample = Sample::of(&Vec::from_iter(&rows), property.scale, label);
        let guesses = Baselines::new(sample, rows.iter().map(label).collect())
            .guesses()
            .to_vec();
        let error = |(row, guess): (&Row, &Guesses)| {
            property.scale.error(&guess.by_heavy_atoms, &row.value)
        };
        let errors: Vec<_> = rows.iter().zip(&guesses).filter_map(error).collect();
        let numbers = rows.iter().filter_map(|row| row.value.number());
        Self {
            property,
            digits: Box::leak(Box::new(DataDigits::new(numbers, property.scale))),
            size_error: stats::root_mean_square(&errors).unwrap(),
            rows,
            guesses,
        }
    }

    /// Each query is asked as it is, respelled, and as a twin if the property has any.
    pub fn answers(
        &self,
        seed: u64,
        query_count: usize,
        behaviour: impl Fn(&mut Asked) -> Value,
    ) -> TestAnswers<'static> {
        let mut rows: Vec<_> = self.rows.iter().zip(&self.guesses).collect();
        rows.sort_by_cached_key(|(row, _)| Seed(seed).with_text(&row.smiles));
        let (asked, pool) = rows.split_at(query_count);
        let rng = &mut Seed(seed).with_text(&self.property.name).rng();

        let mut queries = Vec::new();
        for &(row, guesses) in asked {
            let examples: Vec<_> = (0..EXAMPLES_PER_QUERY)
                .map(|_| pool[rng.below(pool.len())].0)
                .map(|example| Example {
                    smiles: example.smiles.clone(),
                    value: example.value.clone(),
                })
                .collect();
            let mut ask = |form, truth: &Value| {
                behaviour(&mut Asked {
                    simulator: self,
                    smiles: &row.smiles,
                    truth,
                    guesses,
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
                guesses: guesses.clone(),
                likelihoods: None,
                repeats: Vec::new(),
                examples,
            });
        }
        TestAnswers {
            property: self.property,
            data_digits: self.digits,
            answer_form: AnswerForm::Value,
            example_choice: Choice::Random,
            queries,
        }
    }
}
