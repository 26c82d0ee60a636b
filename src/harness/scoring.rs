//! Reads the values out of a model's completions.

use super::error::TestError;
use super::inference::Completions;
use crate::baselines::Guesses;
use crate::cases::{Api, ModelCase};
use crate::chemistry::value::Value;
use crate::completion::Completion;
use crate::plan::{LikelihoodQuestion, Phrasing, Question, QuestionSet};
use crate::score::reading::{AnswerReader, Reading, TextKind};
use crate::score::{Decoy, Likelihoods, Query, TestAnswers, TwinAnswer};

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
}

pub fn score<'a>(
    question_set: &'a QuestionSet,
    completions: &'a Completions,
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
    let mut reader = AnswerReader::new(question_set.property, &question_set.classes);
    if !prompt.constrained {
        reader.reasoning_marks = model.reasoning.as_ref();
        reader.own_format = model.answer_format.as_ref();
    }
    let read = |phrasing: &'a Phrasing| {
        let completion = completions.get(&phrasing.request)?;
        Ok(Reply {
            smiles: &phrasing.smiles,
            completion,
            reading: reader.read(completion, kind),
        })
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
                .map(|asked| likelihoods(asked, completions))
                .transpose()?,
        });
    }
    let guesses = question_set.baselines.guesses();
    let answers = TestAnswers {
        property: question_set.property,
        data_digits: &question_set.data_digits,
        answer_form: prompt.answer,
        example_choice: prompt.example_choice(),
        queries: std::iter::zip(&replies, guesses)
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

fn likelihoods(
    asked: &LikelihoodQuestion,
    completions: &Completions,
) -> Result<Likelihoods, TestError> {
    let completion = completions.get(&asked.phrasing.request)?;
    let mut in_order = completion.log_likelihoods.iter().copied().map(f64::from);
    let decoy = |(&value, log_likelihood)| Decoy {
        value,
        log_likelihood,
    };
    Ok(Likelihoods {
        of_truth: in_order.next().expect("the true value was asked"),
        near_decoys: asked
            .decoys
            .near
            .iter()
            .zip(&mut in_order)
            .map(decoy)
            .collect(),
        far_decoys: asked.decoys.far.iter().zip(in_order).map(decoy).collect(),
    })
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
            respelled: self.respelled.iter().map(value).collect(),
            likelihoods: self.likelihoods.clone(),
            twin: twin.map(|(twin, reply)| TwinAnswer {
                change: twin.change,
                answer: reply.value().and_then(Value::number),
            }),
        }
    }
}
