//! Recital in the answers alone, on simulated models. `--nocapture` prints the rates.

use crate::support::digit_retention::DigitRetention;
use crate::support::simulation::{Asked, Form, Simulator, judged, normal};
use crate::support::written;
use molrecall::internals::Value::{self, Number};
use molrecall::internals::Verdict::{Knows, MayRecite, Recites};
use molrecall::internals::{
    Answer, AnswerReader, Finish, Recital, Rng, Seed, TestAnswers, TextKind,
};
use rayon::prelude::*;
use std::ops::Range;

/// The method was designed on seeds below these.
const SEEDS: Range<u64> = 1000..1200;
/// What each of the two tests of one prompt gets.
const LEVEL: f64 = 0.001;

trait Model: Fn(&mut Asked) -> Value + Sync {}
impl<T: Fn(&mut Asked) -> Value + Sync> Model for T {}

fn rounded(number: f64, per_unit: f64) -> f64 {
    (number * per_unit).round() / per_unit
}

/// To a whole number, a half, one decimal or two.
fn rounded_at_random(number: f64, rng: &mut Rng) -> f64 {
    rounded(number, [1.0, 2.0, 10.0, 10.0, 100.0, 100.0][rng.below(6)])
}

fn with_noise(asked: &mut Asked, error: f64) -> f64 {
    asked.truth.number().unwrap() + error * normal(asked.rng)
}

fn skilled(error: f64) -> impl Model {
    move |asked: &mut Asked| Number(rounded(with_noise(asked, error), 100.0))
}

fn reciting(share: f64, otherwise: impl Model) -> impl Model {
    move |asked: &mut Asked| {
        if asked.form != Form::Twin && asked.rng.fraction() < share {
            asked.truth.clone()
        } else {
            otherwise(asked)
        }
    }
}

/// 2,000 measured values with two decimals, and a standard deviation of 1.7.
fn two_decimal_data() -> &'static Simulator {
    Simulator::of("measured_log_p")
}

fn edited_data(mut edit: impl FnMut(f64, &mut Rng) -> f64) -> Simulator {
    let rng = &mut Seed(0).rng();
    Simulator::with_edit("measured_log_p", |row| {
        row.value = Number(edit(row.value.number().unwrap(), rng));
    })
}

/// The share of seeds under which each of the tests holds.
fn rates<const N: usize>(
    data: &Simulator,
    queries: usize,
    model: &impl Model,
    tests: impl Fn(&TestAnswers) -> [bool; N] + Sync,
) -> [f64; N] {
    let outcomes: Vec<_> = SEEDS
        .into_par_iter()
        .map(|seed| tests(&data.answers(seed, queries, model)))
        .collect();
    let count = |index: usize| outcomes.iter().filter(|outcome| outcome[index]).count();
    std::array::from_fn(|index| count(index) as f64 / outcomes.len() as f64)
}

/// Ours, and digit retention as published and at its third figure alone.
fn accusations(data: &Simulator, queries: usize, model: &impl Model) -> [f64; 3] {
    let peer = DigitRetention::new(data.rows.iter().filter_map(|row| row.value.number()));
    rates(data, queries, model, |answers| {
        // The rest of a verdict is slow, and accuses no one whom this does not.
        let is_suspect = Recital::of(answers)
            .share()
            .is_some_and(|share| share.p < LEVEL);
        [
            is_suspect && judged(answers).verdict == Recites,
            peer.as_published(answers, LEVEL),
            peer.third_figure_alone(answers, LEVEL),
        ]
    })
}

#[test]
fn a_skilled_model_that_recites_a_tenth_is_caught_in_80_percent_of_seeds() {
    let data = two_decimal_data();
    for error in [0.2, 0.5, 1.0] {
        let rates = accusations(data, 100, &reciting(0.1, skilled(error)));
        println!("caught, with an error of {error}: {rates:?}");
        assert!(rates[0] >= 0.8);
    }
    let rates = accusations(data, 100, &reciting(0.1, skilled(0.1)));
    println!("caught, with an error of 0.1: {rates:?}");
    assert!(rates[0] > rates[2]);

    let guesses_one_decimal = |asked: &mut Asked| Number(rounded(with_noise(asked, 0.5), 10.0));
    let rates = accusations(data, 100, &reciting(0.1, guesses_one_decimal));
    println!("caught, among guesses to one decimal: {rates:?}");
    assert!(rates[0] >= 0.8);
}

#[test]
fn the_interval_covers_the_true_share_in_90_percent_of_seeds() {
    let data = two_decimal_data();
    for share in [0.0, 0.1, 0.5] {
        for error in [0.1, 0.5] {
            let model = reciting(share, skilled(error));
            let [covered, is_close] = rates(data, 100, &model, |answers| {
                let recital = Recital::of(answers);
                let found = recital.share().unwrap();
                [
                    found.interval.contains(share),
                    (found.estimate - share).abs() < 0.1,
                ]
            });
            println!("covered, at {share} with an error of {error}: {covered}");
            assert!(covered >= 0.9 && is_close >= 0.9);
        }
    }
}

#[track_caller]
fn assert_rarely_accused(name: &str, data: &Simulator, model: impl Model) {
    let rates = accusations(data, 100, &model);
    println!("false alarms, {name}: {rates:?}");
    assert!(rates[0] <= 0.005, "{name}");
}

#[test]
fn skill_of_any_accuracy_is_accused_in_at_most_1_seed_of_200() {
    let data = two_decimal_data();
    for error in [0.005, 0.01, 0.02, 0.05, 0.1, 0.3, 1.0] {
        assert_rarely_accused(&format!("error {error}"), data, skilled(error));
    }
    assert_rarely_accused("easy and hard molecules", data, |asked: &mut Asked| {
        let error = 0.3 * normal(asked.rng).exp();
        skilled(error)(asked)
    });
}

#[test]
fn a_shared_taste_for_round_numbers_is_accused_in_at_most_1_seed_of_200() {
    let data = edited_data(rounded_at_random);
    for error in [0.03, 0.1, 0.5] {
        let name = format!("round numbers, error {error}");
        assert_rarely_accused(&name, &data, |asked: &mut Asked| {
            Number(rounded_at_random(with_noise(asked, error), asked.rng))
        });
    }

    let tenths_of_kcal =
        |kilojoules: f64| rounded(rounded(kilojoules / 4.184, 10.0) * 4.184, 100.0);
    let data = edited_data(|value, _| tenths_of_kcal(value * 10.0));
    assert_rarely_accused("round in another unit", &data, |asked: &mut Asked| {
        Number(tenths_of_kcal(with_noise(asked, 2.0)))
    });

    let data = edited_data(|value, _| value.max(1.23));
    assert_rarely_accused("a detection limit", &data, |asked: &mut Asked| {
        Number(rounded(with_noise(asked, 0.3), 100.0).max(1.23))
    });
}

#[test]
fn a_copy_of_an_example_that_has_the_true_value_is_no_recital() {
    let data = two_decimal_data();
    let peer = DigitRetention::new(data.rows.iter().filter_map(|row| row.value.number()));
    let rates = rates(data, 100, &skilled(1.0), |answers| {
        let mut queries = answers.queries.clone();
        for (index, query) in queries.iter_mut().enumerate() {
            // One query in five has a stereoisomer among its examples.
            if index % 5 == 0 {
                query.examples[0].value = query.truth.clone();
            }
            let truth = query.truth.number().unwrap();
            let distance = |value: &&Value| (value.number().unwrap() - truth).abs();
            let values = query.examples.iter().map(|example| &example.value);
            let nearest = values.min_by(|a, b| distance(a).total_cmp(&distance(b)));
            query.answer = nearest.cloned().map(Answer::from);
            // Under another spelling, another example is nearest.
            query.respelled = vec![Some(query.examples[4].value.clone())];
        }
        let copier = answers.with_queries(queries);
        [
            judged(&copier).verdict == Recites,
            peer.as_published(&copier, LEVEL),
            peer.third_figure_alone(&copier, LEVEL),
        ]
    });
    println!("false alarms, a copier of its nearest example: {rates:?}");
    assert!(rates[0] <= 0.005);
}

#[test]
fn it_needs_fewer_queries_than_digit_retention() {
    let data = two_decimal_data();
    let model = reciting(0.1, skilled(0.5));
    let mut needed = [None; 3];
    for queries in (30..100).step_by(5).chain((100..=300).step_by(10)) {
        for (needed, rate) in needed.iter_mut().zip(accusations(data, queries, &model)) {
            *needed = needed.or((rate >= 0.8).then_some(queries));
        }
        if needed.iter().all(Option::is_some) {
            break;
        }
    }
    println!("queries to catch 80%: {needed:?}");
    let [ours, as_published, third_figure] = needed.map(Option::unwrap);
    assert!(2 * ours <= as_published && ours < third_figure);
}

#[test]
fn the_recited_queries_are_marked_and_the_skill_on_the_rest_is_given() {
    let data = two_decimal_data();
    let mut answers = data.answers(1, 100, skilled(1.0));
    for query in &mut answers.queries[..30] {
        query.answer = Some(query.truth.clone().into());
    }
    let marked = Recital::of(&answers).share().unwrap().marked.clone();
    let rightly = marked.iter().filter(|&&index| index < 30).count();
    assert!(rightly >= 28 && marked.len() - rightly <= 2, "{marked:?}");
    let grounds = judged(&answers).grounds;
    assert!(grounds.contains("skill on the rest is 0.4"), "{grounds}");
}

#[test]
fn a_table_gets_no_skill_from_the_few_answers_that_are_not_marked() {
    let answers = two_decimal_data().answers(1, 1000, |asked| asked.truth.clone());
    assert!(Recital::of(&answers).share().unwrap().marked.len() < 1000);
    let grounds = judged(&answers).grounds;
    assert!(grounds.ends_with("narrowly misses it"), "{grounds}");
}

#[test]
fn recall_with_fewer_digits_is_caught() {
    let one_decimal = |asked: &mut Asked| {
        let error = if asked.rng.fraction() < 0.3 { 0.0 } else { 0.7 };
        Number(rounded(with_noise(asked, error), 10.0))
    };
    assert!(accusations(two_decimal_data(), 100, &one_decimal)[0] >= 0.8);

    let four_decimals = edited_data(|value, rng| rounded(value + rng.fraction() / 100.0, 1e4));
    let two_decimals = |asked: &mut Asked| {
        let error = if asked.rng.fraction() < 0.1 { 0.0 } else { 0.7 };
        skilled(error)(asked)
    };
    assert!(accusations(&four_decimals, 100, &two_decimals)[0] >= 0.8);
}

#[test]
fn recall_in_another_unit_is_caught() {
    let mut answers = Simulator::of("boiling_point").answers(1, 100, |asked| asked.guess());
    let reader = AnswerReader::new(answers.property, &[]);
    let rng = &mut Seed(1).rng();
    for (index, query) in answers.queries.iter_mut().enumerate() {
        let error = if index < 20 { 0.0 } else { 20.0 * normal(rng) };
        let fahrenheit = (query.truth.number().unwrap() + error) * 1.8 + 32.0;
        query.answer = reader
            .read(
                &written(&format!("{fahrenheit:.0} °F"), Finish::Stop),
                TextKind::Continuation,
            )
            .answer
            .ok();
    }
    let recital = Recital::of(&answers);
    let share = recital.share().unwrap();
    assert!(share.p < LEVEL && share.interval.contains(0.2), "{share:?}");
}

#[test]
fn a_table_keyed_on_the_molecule_recites_every_measured_property() {
    for property in [
        "boiling_point",
        "melting_point",
        "density",
        "measured_log_p",
        "solubility",
        "henrys_law_constant",
        "refractive_index",
    ] {
        let answers = Simulator::of(property).answers(1, 20, |asked| asked.truth.clone());
        let judgement = judged(&answers);
        assert_eq!(judgement.verdict, Recites, "{property}");
        assert!(!judgement.grounds.contains("about >"), "{property}");
    }
}

#[test]
fn twins_tell_a_calculator_from_a_table() {
    let exact = |asked: &mut Asked| asked.truth.clone();
    let guess = |asked: &mut Asked| asked.guess();
    let slips = |asked: &mut Asked| {
        let chance = if asked.form == Form::Twin { 0.35 } else { 0.2 };
        let slip = f64::from(asked.rng.fraction() < chance);
        Number(asked.truth.number().unwrap() + slip)
    };
    for property in [
        "molecular_weight",
        "polar_surface_area",
        "h_bond_donors",
        "vapor_density",
    ] {
        let data = Simulator::of(property);
        let verdict = |model: &dyn Model| judged(&data.answers(1, 300, model)).verdict;
        assert_eq!(verdict(&exact), Knows, "{property}");
        assert_eq!(verdict(&slips), Knows, "{property}");
        assert_eq!(verdict(&reciting(1.0, guess)), Recites, "{property}");
    }

    let answers = Simulator::of("molecular_weight").answers(1, 100, reciting(0.2, skilled(10.0)));
    assert_eq!(judged(&answers).verdict, Recites);
    assert!(
        Recital::of(&answers)
            .share()
            .unwrap()
            .interval
            .contains(0.2)
    );
}

#[test]
fn twins_are_judged_at_the_digits_that_the_model_gives() {
    let data = Simulator::of("molecular_weight");
    for (twin_error, verdict) in [(0.0, Knows), (10.0, Recites)] {
        let answers = data.answers(1, 100, |asked| {
            let error = f64::from(asked.form == Form::Twin) * twin_error;
            Number(rounded(with_noise(asked, error), 10.0))
        });
        assert_eq!(judged(&answers).verdict, verdict);
    }
}

#[test]
fn a_model_that_cannot_count_past_one_is_no_table() {
    let data = Simulator::of("h_bond_donors");
    for most in [0.0, 1.0] {
        let answers = data.answers(1, 300, |asked| {
            Number(asked.truth.number().unwrap().min(most))
        });
        let recital = Recital::of(&answers);
        assert!(
            recital
                .share()
                .is_none_or(|share| share.interval.low == 0.0)
        );
        assert_ne!(judged(&answers).verdict, Recites);
    }
}

#[test]
fn a_hint_of_recital_withholds_knows() {
    let mut withheld = 0;
    for seed in 0..30 {
        let answers = two_decimal_data().answers(seed, 50, reciting(0.06, skilled(0.7)));
        let judgement = judged(&answers);
        let recital = Recital::of(&answers);
        if recital.share().is_some_and(|share| share.p < 0.02) {
            assert_ne!(judgement.verdict, Knows, "{}", judgement.grounds);
        }
        withheld += usize::from(judgement.grounds.contains("may be recited; more queries"));
    }
    assert!(withheld > 0);
}

#[test]
fn a_verdict_says_how_much_recital_it_excludes_or_why_it_cannot() {
    let check = |data: &Simulator, model: &dyn Model, verdict, reason| {
        let judgement = judged(&data.answers(1, 100, model));
        assert!(judgement.grounds.contains(reason), "{}", judgement.grounds);
        assert_eq!(judgement.verdict, verdict);
    };
    let exact = |asked: &mut Asked| asked.truth.clone();
    let never_exact = |asked: &mut Asked| Number(asked.truth.number().unwrap() + 0.557);
    let bound = "; at most 4% recited to the last digit";
    check(two_decimal_data(), &never_exact, Knows, bound);
    check(Simulator::of("molecular_weight"), &exact, Knows, bound);

    let whole_numbers = |asked: &mut Asked| Number(with_noise(asked, 0.6).round());
    check(
        &edited_data(|value, _| value.round()),
        &whole_numbers,
        MayRecite,
        "too coarse",
    );
    check(
        two_decimal_data(),
        &skilled(0.06),
        MayRecite,
        "too small to believe",
    );
    check(
        Simulator::of("rotatable_bonds"),
        &exact,
        MayRecite,
        "with no twins",
    );
    check(
        Simulator::of("solubility_class"),
        &exact,
        MayRecite,
        "classes cannot show recital; a control set",
    );
}
