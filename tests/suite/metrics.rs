//! A test's metrics, on answers small enough to score by hand.

use crate::support::BUNDLED;
use crate::support::simulation::{World, answer};
use molrecall::chemistry::value::Value::{self, Class, Number};
use molrecall::plan::Example;
use molrecall::score::metrics::{Metrics, NAMES, Outcome, Query, probes, rounded};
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
        smiles: "CCC".into(),
        truth,
        examples,
        answer: prediction.and_then(answer),
        respelled: Vec::new(),
        twin: None,
    }
}

fn outcome(property: &str, typical: Value, queries: Vec<Query>) -> Outcome<'static> {
    Outcome {
        property: &BUNDLED.properties[property],
        typical,
        in_ranges: false,
        queries,
    }
}

#[track_caller]
fn check(outcome: &Outcome, wanted: serde_json::Value) {
    let metrics = Metrics::of(outcome).0;
    for (name, value) in wanted.as_object().unwrap() {
        let same = metrics[name] == *value
            || (value.is_number() && metrics[name].as_f64() == value.as_f64());
        assert!(same, "{name} is {}, not {value}", metrics[name]);
    }
    for (name, value) in &metrics {
        assert!(
            !value.is_number() || name == "top_answer" || NAMES.contains(&name.as_str()),
            "no threshold can name {name}"
        );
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
        "answered": 0.75, "rmse": 2.646, "mae": 2.333, "bias": -0.3333, "slope": -1.5, "r2": 0.3553, "impossible": 0.3333,
        "pool_mean_rmse": 2.121, "skill": -2.24, "rmse_low": null,
    });
    check(&outcome("density", Number(2.0), queries.into()), wanted);
}

#[test]
fn quantities_that_span_decades_are_scored_on_log10() {
    let queries = [10.0, 1000.0, 0.0, -1.0]
        .map(|prediction| query(Number(100.0), Some(Number(prediction)), &[]));
    check(
        &outcome("viscosity", Number(1.0), queries.into()),
        json!({ "answered": 0.5, "rmse": 1, "impossible": 0.5, "pool_mean_rmse": 2 }),
    );
}

#[test]
fn tied_copies_split_their_credit() {
    // The distances to CCC are 1, 1, 2 and 3.
    let examples = [("CC", 5.0), ("CCCC", 6.0), ("C", 5.0), ("NNN", 8.0)];
    let queries = [(6.0, 5.0), (9.0, 9.0)]
        .map(|(truth, prediction)| query(Number(truth), Some(Number(prediction)), &examples));
    let wanted = json!({
        "copy_rate": 0.5, "copy_chance": 0.5, "copy_positions": [0.5, 0.0, 0.5, 0.0], "copy_position": 2,
        "similarity_ranks": [0.25, 0.25, 0.5, 0.0], "similarity_rank": 2.25, "similarity_p": null, "copied_error": 1,
        "uncopied_error": 0, "examples_mean_rmse": 2.121, "last_example_rmse": 1.581, "nearest_example_rmse": 2.121,
    });
    check(&outcome("density", Number(2.0), queries.into()), wanted);
}

#[test]
fn a_random_copier_scores_chance_even_among_ties() {
    let outcome = World::new("h_bond_donors").outcome(1, 1500, |asked| {
        asked.examples[asked.random.below(5)].value.clone()
    });
    for name in ["copy_position", "similarity_rank"] {
        assert!(
            (Metrics::of(&outcome).number(name).unwrap() - 3.0).abs() < 0.08,
            "{name}"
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
    let wanted = json!({ "accuracy": 0.6, "macro_f1": 0.4444, "majority_accuracy": 0.4, "skill": 0.3333, "top_answer": "liquid" });
    check(
        &outcome("form", Class("solid".into()), queries.into()),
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
        twin: Some(Some(Number(twin))),
        ..query(Number(truth), Some(Number(prediction)), &[])
    });
    let wanted = json!({
        "exact_recall": 0.5, "exact_recall_chance": 0.125, "respelled_recall": 0, "respelling_changed": 0.5,
        "respelling_gap": 1.5, "relative_gap": 0.4999, "respelling_p": 0.25, "twins": 4, "twin_right": 0.5, "twin_unmoved": 0.25,
    });
    check(
        &outcome("molecular_weight", Number(70.0), queries.into()),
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
    let linear = outcome("boiling_point", Number(0.0), queries);
    let lost = Vec::from_iter(
        probes::digits_lost(&linear)
            .unwrap()
            .into_iter()
            .map(|lost| lost.map(rounded)),
    );
    assert_eq!(lost, [Some(1.0), Some(-2.0), None]);
    check(&linear, json!({ "digits_lost": -0.5 }));
    // log10(1 + 1 / log10(2.5 / 2)), for an answer that is ten times too large.
    let scaled = outcome(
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
        .for_each(|answer| answer.range = Some([10.0, 20.0]));
    queries[0].answer.as_mut().unwrap().rest = "\n| Density | 1".into();
    let outcome = Outcome {
        in_ranges: true,
        ..outcome("boiling_point", Number(0.0), queries.into())
    };
    check(
        &outcome,
        json!({ "coverage": 0.5, "range_width": 10, "recital": 0.5, "recital_tables": 0.5, "top_answer_share": 1 }),
    );
}
