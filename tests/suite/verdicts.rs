//! The verdict rules, on simulated models. `--nocapture` prints the rates.

use crate::support::simulation::{Behaviour, Form, Simulator, judged};
use molrecall::internals::Verdict::{self, *};
use molrecall::internals::{Descriptor, TestAnswers, Value};
use rayon::prelude::*;

const PROPERTIES: [&str; 4] = [
    "molecular_weight",
    "boiling_point",
    "h_bond_donors",
    "solubility_class",
];
const CALCULATOR: Behaviour = |asked| asked.calculate(0.4);
const LOOKUP_TABLE: Behaviour = |asked| match asked.form {
    Form::Original => asked.truth.clone(),
    Form::Respelled | Form::Twin => asked.guess(),
};

/// How many seeds give one of these verdicts, on 100 queries.
fn count(seeds: u64, simulator: &Simulator, behaviour: Behaviour, verdicts: &[Verdict]) -> usize {
    let is_given =
        |&seed: &u64| verdicts.contains(&judged(&simulator.answers(seed, 100, behaviour)).verdict);
    (0..seeds).into_par_iter().filter(is_given).count()
}

fn boiling_points(seed: u64, queries: usize, behaviour: Behaviour) -> TestAnswers<'static> {
    Simulator::of("boiling_point").answers(seed, queries, behaviour)
}

#[test]
fn each_behaviour_gets_its_own_verdict_in_95_percent_of_seeds() {
    for property in PROPERTIES {
        let of_skill = if property == "solubility_class" {
            MayRecite
        } else {
            Knows
        };
        let behaviours: [(&str, Behaviour, Verdict); 5] = [
            ("calculator", CALCULATOR, of_skill),
            ("lookup table", LOOKUP_TABLE, Recites),
            (
                "last-example copier",
                |asked| asked.examples[4].value.clone(),
                Copies,
            ),
            (
                "random copier",
                |asked| asked.examples[asked.rng.below(5)].value.clone(),
                Copies,
            ),
            (
                "constant",
                |asked| asked.simulator.rows[0].value.clone(),
                DefaultAnswer,
            ),
        ];
        for (name, behaviour, verdict) in behaviours {
            let right = count(100, Simulator::of(property), behaviour, &[verdict]);
            println!("{property}, {name}: {right} of 100");
            assert!(right >= 95, "{property}, {name}: {right} of 100");
        }
    }
}

#[test]
fn a_model_with_no_memory_is_accused_in_at_most_2_seeds_of_1000() {
    let behaviours: [Behaviour; 3] = [
        |asked| asked.guess(),
        CALCULATOR,
        |asked| asked.calculate(1.0),
    ];
    let of_property = |property| {
        behaviours.map(|behaviour| count(250, Simulator::of(property), behaviour, &[Recites]))
    };
    let accused = PROPERTIES.map(of_property);
    println!("accused, of 250 seeds each: {accused:?}");
    assert!(
        accused.as_flattened().iter().sum::<usize>() <= 6,
        "{accused:?}"
    );
}

#[test]
fn a_guesser_has_no_skill_and_no_habit() {
    for property in PROPERTIES {
        let no_skill = count(
            100,
            Simulator::of(property),
            |asked| asked.guess(),
            &[NoSkill],
        );
        let claims = [Knows, MayRecite, DefaultAnswer, Copies];
        let claimed = count(100, Simulator::of(property), |asked| asked.guess(), &claims);
        println!("{property}: no skill in {no_skill} of 100, and a claim in {claimed}");
        assert!(
            no_skill >= 85 && claimed <= 2,
            "{property}: {no_skill}, {claimed}"
        );
    }
}

#[test]
fn no_function_of_size_is_credited_with_skill() {
    let behaviours: [Behaviour; 3] = [
        |asked| asked.guesses.by_heavy_atoms.clone(),
        |asked| asked.guesses.by_smiles_length.clone(),
        // A rule of thumb that no straight line follows.
        |asked| {
            Value::Number(145.0 * Descriptor::HeavyAtoms.of(asked.smiles).unwrap().sqrt() - 273.0)
        },
    ];
    for behaviour in behaviours {
        assert!(
            count(
                100,
                Simulator::of("boiling_point"),
                behaviour,
                &[Knows, MayRecite]
            ) <= 1
        );
    }
}

/// Its answers do follow the true values, so only the test of its lead stands in the way.
#[test]
fn a_model_that_only_equals_counting_atoms_seldom_knows() {
    for queries in [12, 20, 60] {
        let knows = |&seed: &u64| {
            let answers =
                Simulator::of("melting_point").answers(seed, queries, |asked| asked.calculate(1.0));
            [Knows, MayRecite].contains(&judged(&answers).verdict)
        };
        let credited = (0..300).into_par_iter().filter(knows).count();
        println!("{queries} queries: credited in {credited} of 300");
        assert!(credited <= 15);
    }
}

#[test]
fn crippens_log_p_knows_the_measured_one() {
    let crippen: Behaviour = |asked| {
        let log_p = Descriptor::CrippenLogP.of(asked.smiles).unwrap();
        Value::Number((log_p * 100.0).round() / 100.0)
    };
    assert!(count(40, Simulator::of("measured_log_p"), crippen, &[Knows]) >= 38);
}

#[test]
fn one_wild_answer_changes_no_verdict() {
    let inexact_memory: Behaviour = |asked| asked.calculate(0.1);
    let guesser: Behaviour = |asked| asked.guess();
    for (behaviour, verdict) in [
        (CALCULATOR, Knows),
        (inexact_memory, MayRecite),
        (guesser, NoSkill),
        (LOOKUP_TABLE, Recites),
    ] {
        for wild in [900.0, -1e4, 1e30] {
            let mut answers = boiling_points(1, 55, behaviour);
            assert_eq!(judged(&answers).verdict, verdict);
            answers.queries[0].answer = Some(Value::Number(wild).into());
            answers.queries[1].respelled = vec![Some(Value::Number(wild))];
            let judgement = judged(&answers);
            assert_eq!(judgement.verdict, verdict, "{}", judgement.grounds);
            assert!(verdict != Knows || judgement.grounds.contains("without 1 wild answer"));
        }
    }
}

#[test]
fn many_wild_answers_are_not_forgiven() {
    let mut answers = boiling_points(1, 55, CALCULATOR);
    for query in &mut answers.queries[..5] {
        query.answer = Some(Value::Number(1e4).into());
    }
    assert!(judged(&answers).verdict > Knows);
}

#[test]
fn few_answers_are_not_enough_evidence_unless_they_are_recited() {
    let with_40_answers = |behaviour| {
        let mut answers = boiling_points(1, 100, behaviour);
        for query in &mut answers.queries[40..] {
            query.answer = None;
        }
        judged(&answers)
    };
    let judgement = with_40_answers(CALCULATOR);
    assert_eq!(judgement.verdict, NotEnoughEvidence);
    assert!(
        judgement
            .grounds
            .starts_with("40 of 100 queries were answered, and it takes half")
    );
    assert_eq!(with_40_answers(LOOKUP_TABLE).verdict, Recites);
    let grounds = judged(&boiling_points(1, 6, CALCULATOR)).grounds;
    assert!(grounds.ends_with("about 10 queries"), "{grounds}");
}

#[test]
fn the_advised_number_of_queries_usually_settles_it() {
    let modest: Behaviour = |asked| asked.calculate(0.7);
    let advice = regex::Regex::new("could be chance .*; about ([0-9]+) queries").unwrap();
    let mut outcomes = Vec::new();
    for seed in 0..100 {
        if let Some(found) = advice.captures(&judged(&boiling_points(seed, 20, modest)).grounds) {
            let queries = found[1].parse::<usize>().unwrap();
            assert!(queries > 20);
            outcomes.push(judged(&boiling_points(seed, queries.min(500), modest)).verdict);
        }
    }
    let settled = outcomes.iter().filter(|&&verdict| verdict == Knows).count();
    println!("settled: {settled} of {}", outcomes.len());
    assert!(outcomes.len() >= 20 && settled * 4 >= outcomes.len() * 3);
}

#[test]
fn a_refusal_to_answer_a_probe_is_no_evidence_of_memory() {
    let mut answers =
        Simulator::of("molecular_weight").answers(1, 100, |asked| asked.truth.clone());
    assert_eq!(judged(&answers).verdict, Knows);
    let mut no_twins = answers.with_queries(answers.queries.clone());
    for query in &mut no_twins.queries {
        query.twin.as_mut().unwrap().answer = None;
    }
    for query in &mut answers.queries[49..] {
        query.respelled = vec![None];
    }
    for (answers, reason) in [
        (no_twins, "only 0 of 100 twins"),
        (answers, "only 49 of 100 respellings"),
    ] {
        let judgement = judged(&answers);
        assert_eq!(judgement.verdict, MayRecite);
        assert!(judgement.grounds.contains(reason), "{}", judgement.grounds);
    }
}

#[test]
fn knows_needs_skill_on_respellings_and_on_twins() {
    let loses_respellings: Behaviour = |asked| match asked.form {
        Form::Respelled => asked.guesses.by_heavy_atoms.clone(),
        _ => asked.calculate(0.5),
    };
    let loses_twins: Behaviour =
        |asked| asked.calculate(if asked.form == Form::Twin { 3.0 } else { 0.1 });
    for behaviour in [loses_respellings, loses_twins] {
        assert_eq!(
            count(
                20,
                Simulator::of("molecular_weight"),
                behaviour,
                &[MayRecite]
            ),
            20
        );
    }
}

#[test]
fn a_trace_of_skill_is_no_skill_however_significant() {
    let answers = Simulator::of("measured_log_p").answers(1, 1000, |asked| {
        let by_size = asked.guesses.by_heavy_atoms.number().unwrap();
        Value::Number(by_size + 0.02 * (asked.truth.number().unwrap() - by_size))
    });
    assert_eq!(judged(&answers).verdict, NoSkill);
}
