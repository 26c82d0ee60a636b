//! A test's metrics, on answers small enough to score by hand.

use crate::support::BUNDLED;
use crate::support::simulation::Simulator;
use crate::support::simulation::guessing;
use molrecall::internals::Value::{self, Class, Number};
use molrecall::internals::stats::Interval;
use molrecall::internals::{
    Answer, AnswerForm, Choice, DataDigits, Example, Metric, Metrics, Query, Recital,
    StoredMetrics, TestAnswers, TwinAnswer, digits_lost,
};
use serde_json::json;

fn query(truth: Value, prediction: Option<Value>, examples: &[(&str, f64)]) -> Query {
    let examples = examples
        .iter()
        .map(|&(smiles, value)| Example {
            smiles: smiles.into(),
            value: Number(value),
        })
        .collect();
    Query {
        repeats: Vec::new(),
        smiles: "CCC".into(),
        truth,
        examples,
        guesses: guessing(Number(0.0)),
        answer: prediction.map(Answer::from),
        respelled: Vec::new(),
        twin: None,
        likelihoods: None,
    }
}

fn answers(property: &str, constant: Value, mut queries: Vec<Query>) -> TestAnswers<'static> {
    let property = &BUNDLED.properties[property];
    for query in &mut queries {
        query.guesses = guessing(constant.clone());
    }
    let truths = queries.iter().filter_map(|query| query.truth.number());
    TestAnswers {
        property,
        data_digits: Box::leak(Box::new(DataDigits::new(truths, property.scale))),
        answer_form: AnswerForm::Value,
        example_choice: Choice::Random,
        queries,
    }
}

/// `wanted` holds metrics by name.
#[track_caller]
fn check(answers: &TestAnswers, wanted: serde_json::Value) {
    let metrics = StoredMetrics::from(Metrics::of(answers, &Recital::of(answers)));
    let wanted: StoredMetrics = serde_json::from_value(wanted).unwrap();
    for (name, value) in &wanted.0 {
        assert_eq!(metrics.named(name), Some(value), "{name}");
    }
}

#[test]
fn an_unanswered_query_is_counted_and_not_scored() {
    let rows = [
        (1.0, Some(2.0)),
        (2.0, Some(4.0)),
        (3.0, Some(-1.0)),
        (6.0, None),
    ];
    let queries = rows.map(|(truth, prediction)| query(Number(truth), prediction.map(Number), &[]));
    let wanted = json!({
        "answered": 0.75,
        "rmse": 2.646,
        "mae": 2.333,
        "bias": -0.3333,
        "slope": -1.5,
        "r2": 0.3553,
        "impossible": 0.3333,
        "pool_mean_rmse": 2.121,
        "skill": -2.24,
        "rmse_low": null,
    });
    check(&answers("density", Number(2.0), queries.into()), wanted);
}

#[test]
fn quantities_that_span_decades_are_scored_on_log10() {
    let queries = [10.0, 1000.0, 0.0, -1.0]
        .map(|prediction| query(Number(100.0), Some(Number(prediction)), &[]));
    check(
        &answers("viscosity", Number(1.0), queries.into()),
        json!({
            "answered": 0.5,
            "rmse": 1,
            "impossible": 0.5,
            "pool_mean_rmse": 2,
        }),
    );
}

#[test]
fn tied_copies_split_their_credit() {
    // The distances to CCC are 1, 1, 2 and 3.
    let examples = [("CC", 5.0), ("CCCC", 6.0), ("C", 5.0), ("NNN", 8.0)];
    let queries = [(6.0, 5.0), (9.0, 9.0)]
        .map(|(truth, prediction)| query(Number(truth), Some(Number(prediction)), &examples));
    let wanted = json!({
        "copy_rate": 0.5,
        "copy_chance": 0.5,
        "copy_positions": [0.5, 0.0, 0.5, 0.0],
        "copy_position": 2,
        "similarity_ranks": [0.25, 0.25, 0.5, 0.0],
        "similarity_rank": 2.25,
        "similarity_p": null,
        "copied_error": 1,
        "uncopied_error": 0,
        "examples_mean_rmse": 2.121,
        "last_example_rmse": 1.581,
        "nearest_example_rmse": 2.121,
    });
    check(&answers("density", Number(2.0), queries.into()), wanted);
}

#[test]
fn a_random_copier_scores_chance_even_among_ties() {
    let answers = Simulator::of("h_bond_donors").answers(1, 1500, |asked| {
        asked.examples[asked.rng.below(5)].value.clone()
    });
    let metrics = StoredMetrics::from(Metrics::of(&answers, &Recital::of(&answers)));
    for metric in [Metric::CopyPosition, Metric::SimilarityRank] {
        assert!(
            (metrics.number(metric).unwrap() - 3.0).abs() < 0.08,
            "{metric:?}"
        );
    }
}

#[test]
fn classes_get_accuracy_macro_f1_and_the_majority() {
    let rows = [
        ("solid", "solid"),
        ("solid", "liquid"),
        ("liquid", "liquid"),
        ("gas", "liquid"),
        ("liquid", "liquid"),
    ];
    let queries = rows
        .map(|(truth, prediction)| query(Class(truth.into()), Some(Class(prediction.into())), &[]));
    let wanted = json!({
        "accuracy": 0.6,
        "macro_f1": 0.4444,
        "majority_accuracy": 0.4,
        "skill": 0.3333,
        "top_answer": "liquid",
    });
    check(
        &answers("form", Class("solid".into()), queries.into()),
        wanted,
    );
}

#[test]
fn probes_compare_with_the_original_answer() {
    let rows = [
        (46.07, 46.069, 50.07, 62.07),
        (60.1, 60.0, 60.0, 60.0),
        (74.12, 74.12, 76.12, 80.0),
        (88.15, 90.0, 90.0, 106.0),
    ];
    let queries = rows.map(|(truth, prediction, respelled, twin)| Query {
        respelled: vec![Some(Number(respelled))],
        twin: Some(TwinAnswer {
            change: 15.999,
            answer: Some(twin),
        }),
        ..query(Number(truth), Some(Number(prediction)), &[])
    });
    let wanted = json!({
        "exact_recall": 0.5,
        "exact_recall_chance": 0.125,
        "respelled_recall": 0,
        "respelling_changed": 0.5,
        "respelling_gap": 1.5,
        "relative_gap": 0.4999,
        "respelling_p": 0.25,
        "twins": 4,
        "twin_right": 0.5,
        "twin_unmoved": 0.25,
        "twin_recall": 0.25,
    });
    check(
        &answers("molecular_weight", Number(70.0), queries.into()),
        wanted,
    );
}

#[test]
fn digits_lost_counts_powers_of_ten_above_the_rounding_of_the_truth() {
    let probed = |truth, prediction, respelled: [Option<f64>; 2]| Query {
        respelled: respelled.map(|again| again.map(Number)).into(),
        ..query(Number(truth), Some(Number(prediction)), &[])
    };
    // With half a digit added, the errors are 0.5 against 50 and 0.5, then 5 against 0.05.
    let queries = vec![
        probed(20.0, 20.0, [Some(69.5), Some(20.0)]),
        probed(7.3, 12.25, [None, Some(7.3)]),
        probed(1.0, 1.0, [None, None]),
    ];
    let linear = answers("boiling_point", Number(0.0), queries);
    let lost_by = |query| digits_lost(&linear, query).map(|lost| Metric::DigitsLost.round(lost));
    let lost: Vec<_> = linear.queries.iter().map(lost_by).collect();
    assert_eq!(lost, [Some(1.0), Some(-2.0), None]);
    check(&linear, json!({ "digits_lost": -0.5 }));
    // log10(1 + 1 / log10(2.5 / 2)), for an answer that is ten times too large.
    let scaled = answers(
        "vapor_pressure",
        Number(1.0),
        vec![probed(2.0, 2.0, [Some(20.0), None])],
    );
    check(&scaled, json!({ "digits_lost": 1.054 }));
}

#[test]
fn ranges_get_coverage_and_width_and_recital_is_counted() {
    let mut queries = [15.0, 30.0].map(|truth| query(Number(truth), Some(Number(15.0)), &[]));
    queries
        .iter_mut()
        .flat_map(|query| &mut query.answer)
        .for_each(|answer| answer.range = Some(Interval::between(10.0, 20.0)));
    queries[0].answer.as_mut().unwrap().text_after = "\n| Density | 1".into();
    let answers = TestAnswers {
        answer_form: AnswerForm::Range,
        example_choice: Choice::Random,
        ..answers("boiling_point", Number(0.0), queries.into())
    };
    check(
        &answers,
        json!({
            "coverage": 0.5,
            "range_width": 10,
            "recital": 0.5,
            "recital_tables": 0.5,
            "top_answer_share": 1,
        }),
    );
}
