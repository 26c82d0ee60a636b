//! Reads the values out of a model's completions.

use super::error::TestError;
use super::inference::Completions;
use super::planning::ByTest;
use crate::chemistry::value::Value;
use crate::completion::Completion;
use crate::plan::{Phrasing, Question, QuestionSet};
use crate::score::reading::{Answer, AnswerReader};
use crate::score::{Query, TestAnswers};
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
}

pub struct Reply<'a> {
    pub smiles: &'a str,
    pub completion: &'a Completion,
    pub answer: Option<Answer>,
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
        replies.push(Replies {
            question,
            original: read(&question.original)?,
            respelled: question
                .respelled
                .iter()
                .map(read)
                .collect::<Result<_, _>>()?,
            twin: question.twin.as_ref().map(read).transpose()?,
        });
    }
    let answers = TestAnswers {
        property: question_set.property,
        pool_baseline: question_set.pool_baseline.clone(),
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

impl Replies<'_> {
    fn to_query(&self) -> Query {
        let value = |reply: &Reply| reply.value().cloned();
        Query {
            smiles: self.question.row.smiles.clone(),
            truth: self.question.row.value.clone(),
            examples: self.question.examples.clone(),
            answer: self.original.answer.clone(),
            respelled: self.respelled.iter().map(value).collect(),
            twin: self.twin.as_ref().map(value),
        }
    }
}
