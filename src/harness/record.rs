//! Builds a test's snapshot from its scored answers.

use super::catalogue::{Body, Test};
use super::scoring::{Reply, ScoredTest};
use crate::cases::Metric;
use crate::score::Query;
use crate::score::analysis::Input;
use crate::score::metrics::{Metrics, copying, respelling};
use crate::score::recital::{Recital, likelihood};
use crate::snapshot::{
    AnalysisSnapshot, ProbeLine, Provenance, QueryLine, Snapshot, StoredAnswer, StoredValue,
    TestSnapshot, VerdictLine,
};
use crate::support::digest;
use crate::support::number::round_significant;

const TWIN_DIGITS: usize = 6;

/// `scored` has one for each of the test's combinations.
pub fn snapshot_of(test: &Test, scored: &[&ScoredTest], weights: &str) -> Snapshot {
    let main: Vec<_> = std::iter::zip(scored, test.main_inputs())
        .filter_map(|(input, is_main)| is_main.then_some(input))
        .collect();
    let provenance = Provenance {
        weights: weights.into(),
        data_set: test.suite.data.clone(),
        data: combined(main.iter().map(|input| &input.question_set.data_digest)),
        questions: combined(main.iter().map(|input| &input.questions_digest)),
        sampled: scored.iter().any(|input| was_sampled(input)) && !test.model.is_table(),
    };

    match &test.body {
        Body::Task(_) => {
            let recital = Recital::of(&scored[0].answers);
            let metrics = Metrics::of(&scored[0].answers, &recital);
            Snapshot::Test(test_snapshot(scored[0], provenance, &recital, metrics))
        }
        Body::Analysis { analysis, inputs } => {
            let measures = analysis.describe(inputs);
            let inputs: Vec<_> = std::iter::zip(inputs, scored)
                .map(|(combination, scored)| Input {
                    task: combination.task,
                    prompt: combination.prompt,
                    is_probed: combination.is_probed,
                    answers: &scored.answers,
                })
                .collect();
            let finding = (analysis.run)(&inputs);
            Snapshot::Analysis(AnalysisSnapshot {
                provenance,
                measures,
                published: analysis.published.map(String::from),
                metrics: finding.metrics.into(),
                verdicts: finding
                    .verdicts
                    .into_iter()
                    .map(VerdictLine::from)
                    .collect(),
            })
        }
    }
}

/// Greedy repeats would agree.
fn was_sampled(test: &ScoredTest) -> bool {
    let differ = |query: &Query| query.repeats.windows(2).any(|pair| pair[0] != pair[1]);
    test.completions().any(|completion| completion.is_sampled)
        || test.answers.queries.iter().any(differ)
}

pub fn test_snapshot(
    test: &ScoredTest,
    provenance: Provenance,
    recital: &Recital,
    metrics: Metrics,
) -> TestSnapshot {
    TestSnapshot {
        provenance,
        task: test.answers.property.into(),
        left_out: (&test.question_set.left_out).into(),
        metrics: metrics.into(),
        queries: query_lines(test, recital),
    }
}

/// One digest, as snapshots show it, of those of a test's inputs.
pub fn combined<'a>(digests: impl Iterator<Item = &'a String>) -> String {
    digest::short(&digest::of(&digests.collect::<Vec<_>>()))
}

fn query_lines(test: &ScoredTest, recital: &Recital) -> Vec<QueryLine> {
    let answers = &test.answers;
    let can_copy = answers.can_copy();
    let measures_digits_lost = respelling::measures_digits_lost(answers);
    let mut lines = Vec::new();
    for (index, (query, replies)) in answers.queries.iter().zip(&test.replies).enumerate() {
        let ProbeLine {
            smiles,
            prediction,
            unanswered,
            answer,
            reply_digest,
            ..
        } = probe_line(&replies.original);
        let copied_from = match query.predicted() {
            Some(value) if can_copy => copying::examples_with_value(query, value)
                .map(|index| index + 1)
                .collect(),
            _ => Vec::new(),
        };
        let digits_lost = if measures_digits_lost {
            respelling::digits_lost(answers, query)
        } else {
            None
        };
        let mut respelled = replies.respelled.iter().map(probe_line);
        lines.push(QueryLine {
            cid: replies.question.row.cid.clone(),
            name: replies.question.name.clone(),
            smiles,
            truth: (&query.truth).into(),
            prediction,
            unanswered,
            repeats: query
                .repeats
                .iter()
                .map(|value| value.as_ref().map(StoredValue::from))
                .collect(),
            copied_from,
            recited: recital.share().is_some_and(|share| share.is_marked(index)),
            answer,
            reply_digest,
            memory_score: likelihood::memory_score(query).map(round_to_hundredths),
            digits_lost: digits_lost.map(|digits| Metric::DigitsLost.round(digits)),
            respelled: respelled.next(),
            more_respelled: respelled.collect(),
            twin: replies.twin.as_ref().map(|reply| ProbeLine {
                truth: query
                    .twin_truth()
                    .map(|truth| round_significant(truth, TWIN_DIGITS)),
                ..probe_line(reply)
            }),
        });
    }
    lines
}

fn round_to_hundredths(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}

fn probe_line(reply: &Reply) -> ProbeLine {
    let stored = StoredAnswer::new(&reply.completion.text, reply.reading.position);
    ProbeLine {
        smiles: reply.smiles.into(),
        truth: None,
        prediction: reply.value().map(StoredValue::from),
        unanswered: reply
            .reading
            .answer
            .as_ref()
            .err()
            .map(|&reason| reason.into()),
        answer: stored.text,
        reply_digest: stored.digest,
    }
}
