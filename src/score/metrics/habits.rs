//! Default answers, impossible values, the effect of length, and what follows the value.

use super::Metrics;
use crate::cases::Metric;
use crate::chemistry::value::{Value, by_frequency};
use crate::score::{ScoredQuery, TestAnswers};
use crate::support::static_regex;
use crate::support::stats::{self, share};

/// The most frequent of the scored answers.
#[derive(Clone, Copy)]
pub struct TopAnswer<'a> {
    pub value: &'a Value,
    pub share: f64,
}

pub fn top_answer<'a>(answers: &'a TestAnswers) -> Option<TopAnswer<'a>> {
    let predictions = answers.predictions();
    let (value, count) =
        *by_frequency(predictions.iter().map(|prediction| prediction.value)).first()?;
    Some(TopAnswer {
        value,
        share: count as f64 / predictions.len() as f64,
    })
}

pub fn add(answers: &TestAnswers, metrics: &mut Metrics) {
    let word = static_regex!(r"\p{L}{3}");
    let table_row = static_regex!(r"\n *\|");

    let top = top_answer(answers);
    metrics.set_label(Metric::TopAnswer, top.map(|top| top.value));
    metrics.set(Metric::TopAnswerShare, top.map(|top| top.share));

    // These include values that cannot be scored, such as zero on a log10 scale.
    let with_values: Vec<_> = answers
        .queries
        .iter()
        .flat_map(|query| &query.answer)
        .collect();
    if answers.is_regression() {
        let numbers = with_values
            .iter()
            .filter_map(|answer| answer.value.number());
        metrics.set(
            Metric::Impossible,
            share(numbers, |number| !answers.property.is_possible(number)),
        );
    }

    let scored = answers.scored();
    let lengths: Vec<_> = scored
        .iter()
        .map(|scored| scored.query.smiles.len() as f64)
        .collect();
    let errors: Vec<_> = scored.iter().map(ScoredQuery::absolute_error).collect();
    metrics.set(
        Metric::LengthR2,
        stats::squared_correlation(&lengths, &errors),
    );

    metrics.set(
        Metric::Recital,
        share(&with_values, |answer| word.is_match(&answer.text_after)),
    );
    metrics.set(
        Metric::RecitalTables,
        share(&with_values, |answer| {
            table_row.is_match(&answer.text_after)
        }),
    );
}
