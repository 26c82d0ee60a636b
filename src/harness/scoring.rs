//! Reads the values out of a model's completions.

use super::error::TestError;
use super::inference::Completions;
use super::planning::ByTest;
use crate::chemistry::value::Value;
use crate::completion::Completion;
use crate::plan::{LikelihoodQuestion, Phrasing, Question, QuestionSet};
use crate::score::reading::{Answer, AnswerReader};
use crate::score::{Decoy, Likelihoods, Query, TestAnswers, TwinAnswer};
use rayon::prelude::*;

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
    pub answer: Option<Answer>,
}

impl ScoredTest<'_> {
    /// Query by query: the original, the respellings and the twin.
    pub fn answer_texts(&self) -> impl Iterator<Item = &str> {
        let replies = self.replies.iter().flat_map(|replies| {
            std::iter::once(&replies.original)
                .chain(&replies.respelled)
                .chain(&replies.twin)
        });
        replies.map(|reply| reply.completion.text.as_str())
    }
}

impl Reply<'_> {
    pub fn value(&self) -> Option<&Value> {
        self.answer.as_ref().map(|answer| &answer.value)
    }
}

pub fn score_all<'a>(
    question_sets: &ByTest<&'a QuestionSet>,
    completions: &'a Completions,
) -> ByTest<ScoredTest<'a>> {
    question_sets
        .par_iter()
        .map(|(name, question_set)| {
            let scored = question_set
                .clone()
                .and_then(|question_set| score(question_set, completions));
            (name.clone(), scored)
        })
        .collect()
}

fn score<'a>(
    question_set: &'a QuestionSet,
    completions: &'a Completions,
) -> Result<ScoredTest<'a>, TestError> {
    let reader = AnswerReader::new(question_set.property, &question_set.classes);
    let read = |phrasing: &'a Phrasing| {
        let completion = completions.get(&phrasing.request)?;
        let answer = reader.read(&completion.text, completion.finish);
        Ok(Reply {
            smiles: &phrasing.smiles,
            completion,
            answer,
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
            likelihoods: match &question.likelihoods {
                Some(asked) if completions.has_likelihoods => {
                    Some(likelihoods(asked, completions)?)
                }
                _ => None,
            },
        });
    }
    let answers = TestAnswers {
        property: question_set.property,
        pool_baseline: question_set.pool_baseline.clone(),
        data_digits: &question_set.data_digits,
        answer_form: question_set.answer_form,
        queries: replies.iter().map(Replies::to_query).collect(),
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

impl Replies<'_> {
    fn to_query(&self) -> Query {
        let value = |reply: &Reply| reply.value().cloned();
        let twin = self.question.twin.as_ref().zip(self.twin.as_ref());
        Query {
            smiles: self.question.row.smiles.clone(),
            truth: self.question.row.value.clone(),
            examples: self.question.examples.clone(),
            answer: self.original.answer.clone(),
            respelled: self.respelled.iter().map(value).collect(),
            likelihoods: self.likelihoods.clone(),
            twin: twin.map(|(twin, reply)| TwinAnswer {
                change: twin.change,
                answer: reply.value().and_then(Value::number),
            }),
        }
    }
}
