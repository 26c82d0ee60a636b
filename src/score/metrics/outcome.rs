//! What a model answered in one test: the input of every metric.

use crate::cases::{Kind, Property, Scale};
use crate::chemistry::value::Value;
use crate::plan::Example;
use crate::score::answer::Answer;

#[derive(Clone)]
pub struct Query {
    pub smiles: String,
    pub truth: Value,
    pub examples: Vec<Example>,
    pub answer: Option<Answer>,
    /// One for each respelling, absent if it went unanswered. Only `digits_lost` reads past the first.
    pub respelled: Vec<Option<Value>>,
    /// Present if the probe was asked. Its content is absent if that went unanswered.
    pub twin: Option<Option<Value>>,
}

pub struct Outcome<'a> {
    pub property: &'a Property,
    /// The pool's mean on the scoring scale, or its most frequent class.
    pub typical: Value,
    /// The prompt asked for ranges, and showed its examples as ranges.
    pub in_ranges: bool,
    pub queries: Vec<Query>,
}

/// A query whose answer can be scored.
#[derive(Clone, Copy)]
pub struct Scored<'a> {
    pub query: &'a Query,
    pub prediction: &'a Value,
    pub error: f64,
}

/// Prediction less truth on the scoring scale; for classes, 0 if right and 1 if wrong.
pub fn error(scale: Scale, prediction: &Value, truth: &Value) -> Option<f64> {
    match (prediction.number(), truth.number()) {
        (Some(prediction), Some(truth)) => Some(scale.apply(prediction)? - scale.apply(truth)?),
        _ => Some(f64::from(u8::from(prediction != truth))),
    }
}

/// How much larger the second error is. Errors that are equal on paper give exactly zero.
pub fn worsening(before: f64, after: f64) -> f64 {
    let change = after.abs() - before.abs();
    if change.abs() <= 1e-10 * before.abs() {
        0.0
    } else {
        change
    }
}

impl Outcome<'_> {
    pub fn is_regression(&self) -> bool {
        self.property.kind == Kind::Regression
    }

    pub fn has_examples(&self) -> bool {
        self.queries.iter().any(|query| !query.examples.is_empty())
    }

    pub fn error(&self, prediction: &Value, query: &Query) -> Option<f64> {
        error(self.property.scale, prediction, &query.truth)
    }

    pub fn scaled(&self, value: &Value) -> Option<f64> {
        self.property.scale.apply(value.number()?)
    }

    pub fn score<'q>(&self, query: &'q Query) -> Option<Scored<'q>> {
        let prediction = &query.answer.as_ref()?.value;
        Some(Scored {
            query,
            prediction,
            error: self.error(prediction, query)?,
        })
    }

    pub fn scored(&self) -> Vec<Scored<'_>> {
        self.queries
            .iter()
            .filter_map(|query| self.score(query))
            .collect()
    }

    /// The truths and the predictions of the scored queries, on the scoring scale.
    pub fn points(&self) -> (Vec<f64>, Vec<f64>) {
        let point = |one: Scored| {
            self.scaled(&one.query.truth)
                .zip(self.scaled(one.prediction))
        };
        self.scored().into_iter().filter_map(point).unzip()
    }
}
