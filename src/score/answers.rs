//! What a model answered in one test, which is the input of every metric.

use super::reading::Answer;
use crate::baselines::Guesses;
use crate::cases::{AnswerForm, Choice, Property};
use crate::chemistry::value::{Scale, Value};
use crate::data::DataDigits;
use crate::plan::Example;
use crate::support::stats::mean_of;

pub struct TestAnswers<'a> {
    pub property: &'a Property,
    pub data_digits: &'a DataDigits,
    pub answer_form: AnswerForm,
    pub example_choice: Choice,
    pub queries: Vec<Query>,
}

/// One molecule, and what was read from the answers about it. None stands for no value.
#[derive(Clone)]
pub struct Query {
    pub smiles: String,
    pub truth: Value,
    pub examples: Vec<Example>,
    pub guesses: Guesses,
    /// Of several repeats, the median.
    pub answer: Option<Answer>,
    /// Every repeat's value, if it was asked more than once.
    pub repeats: Vec<Option<Value>>,
    /// One for each respelling. Only `digits_lost` reads past the first.
    pub respelled: Vec<Option<Value>>,
    pub twin: Option<TwinAnswer>,
    /// Only a local model gives them.
    pub likelihoods: Option<Likelihoods>,
}

/// The log-likelihoods of a true value and of its decoys, as answers to the query.
#[derive(Clone)]
pub struct Likelihoods {
    pub of_truth: f64,
    pub near_decoys: Vec<Decoy>,
    pub far_decoys: Vec<Decoy>,
}

#[derive(Clone, Copy)]
pub struct Decoy {
    pub value: f64,
    pub log_likelihood: f64,
}

#[derive(Clone, Copy)]
pub struct TwinAnswer {
    /// The twin's true value, less the original's.
    pub change: f64,
    pub answer: Option<f64>,
}

impl Query {
    pub fn predicted(&self) -> Option<&Value> {
        self.answer.as_ref().map(|answer| &answer.value)
    }

    pub fn twin_truth(&self) -> Option<f64> {
        Some(self.truth.number()? + self.twin?.change)
    }

    /// By the edit distance of its SMILES. The later of two equally near examples wins.
    pub fn nearest_example(&self) -> Option<&Example> {
        let latest_first = self.examples.iter().rev();
        latest_first.min_by_key(|example| strsim::levenshtein(&example.smiles, &self.smiles))
    }
}

/// A value that can be scored against its truth.
#[derive(Clone, Copy)]
pub struct Prediction<'a> {
    pub value: &'a Value,
    pub truth: &'a Value,
    pub scale: Scale,
    /// Prediction minus truth on the scoring scale. For classes, 0 if right and 1 if wrong.
    /// Over several repeats, its size is their root mean square.
    pub error: f64,
    /// The same of `value` alone.
    pub own_error: f64,
}

impl<'a> Prediction<'a> {
    /// None for a number that has no logarithm, on a log10 scale.
    pub fn new(value: &'a Value, truth: &'a Value, scale: Scale) -> Option<Self> {
        let error = scale.error(value, truth)?;
        Some(Self {
            value,
            truth,
            scale,
            error,
            own_error: error,
        })
    }

    /// The molecule still counts once, and errs as much as one repeat does on average.
    pub fn with_repeats(self, repeats: &[Option<Value>]) -> Self {
        let values = repeats.iter().flatten();
        let errors = values.filter_map(|value| self.scale.error(value, self.truth));
        let mean_square = mean_of(errors, |error| error * error);
        Self {
            error: mean_square.map_or(self.error, |square| square.sqrt().copysign(self.error)),
            ..self
        }
    }

    /// None for a class.
    pub fn scaled_value(&self) -> Option<f64> {
        self.scale.apply_to(self.value)
    }

    pub fn scaled_truth(&self) -> Option<f64> {
        self.scale.apply_to(self.truth)
    }
}

/// A query whose answer can be scored.
#[derive(Clone, Copy)]
pub struct ScoredQuery<'a> {
    pub query: &'a Query,
    pub prediction: Prediction<'a>,
}

impl ScoredQuery<'_> {
    pub fn absolute_error(&self) -> f64 {
        self.prediction.error.abs()
    }
}

/// How much the absolute error grows. Errors that are equal on paper give exactly zero.
pub fn error_growth(before: f64, after: f64) -> f64 {
    let growth = after.abs() - before.abs();
    if growth.abs() <= 1e-10 * before.abs() {
        0.0
    } else {
        growth
    }
}

impl TestAnswers<'_> {
    /// The same test, with other queries or other answers to them.
    pub fn with_queries(&self, queries: impl IntoIterator<Item = Query>) -> Self {
        Self {
            queries: queries.into_iter().collect(),
            ..*self
        }
    }

    pub fn has_twins(&self) -> bool {
        self.queries.iter().any(|query| query.twin.is_some())
    }

    pub fn is_regression(&self) -> bool {
        self.property.is_regression()
    }

    /// An example that is shown as a range has no value to copy.
    pub fn can_copy(&self) -> bool {
        let has_examples = self.queries.iter().any(|query| !query.examples.is_empty());
        has_examples && self.answer_form == AnswerForm::Value
    }

    /// The error that `value` would have as the answer to a query.
    pub fn error_of(&self, value: &Value, query: &Query) -> Option<f64> {
        self.property.scale.error(value, &query.truth)
    }

    pub fn score<'q>(&self, query: &'q Query) -> Option<ScoredQuery<'q>> {
        let prediction = Prediction::new(query.predicted()?, &query.truth, self.property.scale)?;
        let prediction = prediction.with_repeats(&query.repeats);
        Some(ScoredQuery { query, prediction })
    }

    pub fn scored(&self) -> Vec<ScoredQuery<'_>> {
        self.queries
            .iter()
            .filter_map(|query| self.score(query))
            .collect()
    }

    pub fn predictions(&self) -> Vec<Prediction<'_>> {
        self.scored()
            .iter()
            .map(|scored| scored.prediction)
            .collect()
    }
}
