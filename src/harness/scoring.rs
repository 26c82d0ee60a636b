//! Reads the values out of a model's completions.

use super::error::TestError;
use crate::baselines::Guesses;
use crate::cases::{Api, ModelCase, Property};
use crate::chemistry::value::{Value, most_frequent};
use crate::completion::Completion;
use crate::plan::{Example, HiddenScale, LikelihoodQuestion, Phrasing, Question, QuestionSet};
use crate::score::reading::{Answer, AnswerReader, Reading, TextKind};
use crate::score::{Decoy, Likelihoods, Query, TestAnswers, TwinAnswer};
use crate::support::number::{last_significant_power, power_of_ten};
use std::borrow::Cow;

/// One task under one prompt, with the model's answers read.
pub struct ScoredTest<'a> {
    pub question_set: &'a QuestionSet<'a>,
    pub questions_digest: String,
    /// For each question, what the model wrote.
    pub replies: Vec<Replies<'a>>,
    /// For each question, what the metrics see.
    pub answers: TestAnswers<'a>,
}

/// The replies to one question's phrasings.
pub struct Replies<'a> {
    pub question: &'a Question,
    pub original: Reply<'a>,
    pub respelled: Vec<Reply<'a>>,
    pub twin: Option<Reply<'a>>,
    likelihoods: Option<Likelihoods>,
}

pub struct Reply<'a> {
    pub smiles: &'a str,
    pub completion: &'a Completion,
    pub reading: Reading,
    /// If it is the median of several repeats, the values of all.
    pub repeats: Vec<Option<Value>>,
}

impl ScoredTest<'_> {
    /// Query by query: the original, the respellings and the twin.
    pub fn completions(&self) -> impl Iterator<Item = &Completion> {
        let replies = self.replies.iter().flat_map(Replies::iter);
        replies.map(|reply| reply.completion)
    }
}

impl Reply<'_> {
    pub fn value(&self) -> Option<&Value> {
        let answer = self.reading.answer.as_ref().ok()?;
        Some(&answer.value)
    }

    /// The median number, or the most frequent class. It is a real answer with its own digits, and
    /// the truth has no say in it, so the probes for recital still hold.
    fn pooled(mut repeats: Vec<Self>) -> Self {
        let values: Vec<_> = repeats.iter().map(|reply| reply.value().cloned()).collect();
        if values.len() == 1 {
            return repeats.remove(0);
        }
        let mut numbers: Vec<_> = values.iter().flatten().filter_map(Value::number).collect();
        numbers.sort_by(f64::total_cmp);
        let middle = numbers.get(numbers.len().saturating_sub(1) / 2..=numbers.len() / 2);
        let most_frequent = most_frequent(values.iter().flatten());
        let is_chosen = |reply: &Self| match (middle, reply.value().and_then(Value::number)) {
            (Some(middle), Some(number)) => middle.contains(&number),
            _ => reply.value() == most_frequent && middle.is_none(),
        };
        let index = repeats.iter().position(is_chosen).unwrap_or(0);
        Self {
            repeats: values,
            ..repeats.swap_remove(index)
        }
    }
}

pub fn score<'a>(
    question_set: &'a QuestionSet,
    completion_of: impl Fn(&Phrasing) -> Result<&'a Completion, TestError>,
    model: &ModelCase,
) -> Result<ScoredTest<'a>, TestError> {
    let prompt = question_set.prompt;
    let is_chat = question_set.api == Api::Chat && !prompt.constrained;
    let kind = if model.is_table() {
        TextKind::Cell
    } else if is_chat {
        TextKind::Reply
    } else {
        TextKind::Continuation
    };
    let unnamed = Property {
        label: "Value".into(),
        dimensionless: true,
        scale: question_set.property.scale,
        ..Property::default()
    };
    let asked_for = match question_set.hidden_scale {
        Some(_) => &unnamed,
        None => question_set.property,
    };
    let mut reader = AnswerReader::new(asked_for, &question_set.classes);
    if !prompt.constrained {
        reader.reasoning_marks = model.reasoning.as_ref();
        reader.own_format = model.answer_format.as_ref();
    }
    let read_once = |phrasing: &'a Phrasing| {
        let completion = completion_of(phrasing)?;
        let mut reading = reader.read(completion, kind);
        if let (Some(scale), Ok(answer)) = (question_set.hidden_scale, &mut reading.answer) {
            map_back(answer, scale);
        }
        Ok(Reply {
            repeats: Vec::new(),
            smiles: &phrasing.smiles,
            completion,
            reading,
        })
    };
    let read = |phrasing: &'a Phrasing| {
        let repeats: Result<_, TestError> = phrasing.with_repeats().map(read_once).collect();
        repeats.map(Reply::pooled)
    };
    let mut replies = Vec::new();
    for question in &question_set.questions {
        let twin = question.twin.as_ref().map(|twin| &twin.phrasing);
        replies.push(Replies {
            question,
            original: read(&question.original)?,
            respelled: question
                .respelled
                .iter()
                .map(read)
                .collect::<Result<_, _>>()?,
            twin: twin.map(read).transpose()?,
            likelihoods: question
                .likelihoods
                .as_ref()
                .map(|asked| {
                    completion_of(&asked.phrasing).map(|completion| likelihoods(asked, completion))
                })
                .transpose()?,
        });
    }
    let mut guesses = Cow::Borrowed(question_set.baselines.guesses());
    if question_set.hidden_scale.is_some() {
        let examples_of =
            |question: &Question| question.examples.iter().map(Example::labelled).collect();
        let examples: Vec<_> = question_set.questions.iter().map(examples_of).collect();
        for (guesses, guess) in guesses
            .to_mut()
            .iter_mut()
            .zip(question_set.baselines.by_examples(&examples))
        {
            guesses.by_examples = guess;
        }
    }
    let answers = TestAnswers {
        property: question_set.property,
        data_digits: &question_set.data_digits,
        answer_form: prompt.answer,
        example_choice: prompt.example_choice(),
        queries: std::iter::zip(&replies, &*guesses)
            .map(|(replies, guesses)| replies.to_query(guesses))
            .collect(),
    };
    Ok(ScoredTest {
        question_set,
        questions_digest: question_set.digest(),
        replies,
        answers,
    })
}

/// It keeps the precision that it was written with, as an answer in another unit does.
fn map_back(answer: &mut Answer, scale: HiddenScale) {
    if let Some(number) = answer.value.number() {
        answer.converted_digit = Some(power_of_ten(last_significant_power(number)) / scale.factor);
        answer.value = Value::Number(scale.undo(number));
        answer.range = None;
    }
}

fn likelihoods(asked: &LikelihoodQuestion, completion: &Completion) -> Likelihoods {
    let mut in_order = completion.log_likelihoods.iter().copied().map(f64::from);
    let decoy = |(&value, log_likelihood)| Decoy {
        value,
        log_likelihood,
    };
    Likelihoods {
        of_truth: in_order.next().expect("the true value was asked"),
        near_decoys: asked
            .decoys
            .near
            .iter()
            .zip(&mut in_order)
            .map(decoy)
            .collect(),
        far_decoys: asked.decoys.far.iter().zip(in_order).map(decoy).collect(),
    }
}

impl<'a> Replies<'a> {
    pub fn iter(&self) -> impl Iterator<Item = &Reply<'a>> {
        self.without_twin().chain(&self.twin)
    }

    pub fn without_twin(&self) -> impl Iterator<Item = &Reply<'a>> {
        std::iter::once(&self.original).chain(&self.respelled)
    }

    fn to_query(&self, guesses: &Guesses) -> Query {
        let value = |reply: &Reply| reply.value().cloned();
        let twin = self.question.twin.as_ref().zip(self.twin.as_ref());
        Query {
            smiles: self.question.row.smiles.clone(),
            truth: self.question.row.value.clone(),
            examples: self.question.examples.clone(),
            guesses: guesses.clone(),
            answer: self.original.reading.answer.clone().ok(),
            repeats: self.original.repeats.clone(),
            respelled: self.respelled.iter().map(value).collect(),
            likelihoods: self.likelihoods.clone(),
            twin: twin.map(|(twin, reply)| TwinAnswer {
                change: twin.change,
                answer: reply.value().and_then(Value::number),
            }),
        }
    }
}
