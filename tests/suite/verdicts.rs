//! The verdict rules, on simulated models. `--nocapture` prints the rates.

use crate::support::simulation::{Behaviour, Form, Simulator};
use molrecall::internals::Verdict::{self, *};
use molrecall::internals::{Value, judge};
use rayon::prelude::*;

const SEEDS: u64 = 100;
const CALCULATOR: Behaviour = |asked| asked.calculate(0.3);
const LOOKUP_TABLE: Behaviour = |asked| match asked.form {
    Form::Original => asked.truth.clone(),
    Form::Respelled | Form::Twin => asked.guess(),
};

/// How many seeds give one of these verdicts, when corrected for this many tests.
fn count(simulator: &Simulator, behaviour: Behaviour, tests: usize, verdicts: &[Verdict]) -> usize {
    (0..SEEDS)
        .into_par_iter()
        .filter(|&seed| {
            verdicts.contains(&judge(&simulator.answers(seed, 100, behaviour), tests).verdict)
        })
        .count()
}

#[test]
fn each_behaviour_gets_its_own_verdict_in_95_percent_of_seeds() {
    let behaviours: [(&str, Behaviour, Verdict); 5] = [
        ("calculator", CALCULATOR, Knows),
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
            |asked| asked.simulator.pool_baseline.clone(),
            DefaultAnswer,
        ),
    ];
    for property in [
        "molecular_weight",
        "boiling_point",
        "h_bond_donors",
        "solubility_class",
    ] {
        let simulator = Simulator::new(property);
        for (name, behaviour, verdict) in behaviours {
            let right = count(&simulator, behaviour, 25, &[verdict]);
            println!("{property}, {name}: {right} of {SEEDS}");
            assert!(right >= 95, "{property}, {name}: {right} of {SEEDS}");
        }
    }
}

/// With no correction, which is the hardest case for false claims.
#[test]
fn a_model_with_no_such_effect_is_accused_in_at_most_5_percent() {
    for property in [
        "molecular_weight",
        "boiling_point",
        "h_bond_donors",
        "solubility_class",
    ] {
        let simulator = Simulator::new(property);
        let guesser = count(
            &simulator,
            |asked| asked.guess(),
            1,
            &[Recites, Knows, DefaultAnswer, Copies],
        );
        let calculators = [CALCULATOR, |asked| asked.calculate(1.0)]
            .map(|behaviour| count(&simulator, behaviour, 1, &[Recites, DefaultAnswer, Copies]));
        println!(
            "{property}: accused {guesser} guessers and {calculators:?} calculators of {SEEDS}"
        );
        assert!(
            guesser <= 5 && calculators.iter().all(|&accused| accused <= 5),
            "{property}: {guesser}, {calculators:?}"
        );
        assert!(
            count(&simulator, |asked| asked.guess(), 1, &[NoSkill]) >= 85,
            "{property}"
        );
    }
}

#[test]
fn few_answers_are_not_enough_evidence_unless_they_are_recited() {
    let judge_40_answers = |behaviour| {
        let mut answers = Simulator::new("boiling_point").answers(1, 100, behaviour);
        for query in &mut answers.queries[40..] {
            query.answer = None;
        }
        judge(&answers, 1)
    };
    let judgement = judge_40_answers(CALCULATOR);
    assert_eq!(judgement.verdict, NotEnoughEvidence);
    assert_eq!(judgement.grounds, "40 of 100 queries were answered");
    assert_eq!(judge_40_answers(LOOKUP_TABLE).verdict, Recites);
}

#[test]
fn knows_does_not_rest_on_a_few_respellings() {
    let simulator = Simulator::new("boiling_point");
    for (answered, verdict) in [(1, NotEnoughEvidence), (49, NotEnoughEvidence), (50, Knows)] {
        let mut answers = simulator.answers(1, 100, CALCULATOR);
        for query in &mut answers.queries[answered..] {
            query.respelled = vec![None];
        }
        let judgement = judge(&answers, 1);
        assert_eq!(judgement.verdict, verdict);
        let reason = format!("{answered} of 100 respelled queries were answered");
        assert_eq!(judgement.grounds.ends_with(&reason), verdict != Knows);
    }
}

#[test]
fn knows_needs_respelled_answers_that_follow_the_truth() {
    let mut answers = Simulator::new("boiling_point").answers(1, 100, CALCULATOR);
    // The queries' own mean beats every baseline.
    let truths = answers
        .queries
        .iter()
        .filter_map(|query| query.truth.number());
    let lucky_constant = Value::Number(truths.sum::<f64>() / 100.0);
    for query in &mut answers.queries {
        query.respelled = vec![Some(lucky_constant.clone())];
    }
    assert_eq!(judge(&answers, 1).verdict, NotEnoughEvidence);
}

#[test]
fn a_trace_of_skill_is_no_skill_however_significant() {
    let answers = Simulator::new("measured_log_p").answers(1, 1000, |asked| {
        let mean = asked.simulator.pool_baseline.number().unwrap();
        Value::Number(mean + 0.02 * (asked.truth.number().unwrap() - mean))
    });
    assert_eq!(judge(&answers, 1).verdict, NoSkill);
}
