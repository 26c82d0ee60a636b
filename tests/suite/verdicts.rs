//! The verdict rules, on simulated models. `--nocapture` prints the rates.

use crate::support::simulation::{Behaviour, Simulator};
use molrecall::internals::Verdict::{self, *};
use molrecall::internals::{Value, judge};
use rayon::prelude::*;

const SEEDS: u64 = 100;
const CALCULATOR: Behaviour = |asked| asked.calculate(0.3);
const LOOKUP_TABLE: Behaviour = |asked| {
    if asked.is_respelled {
        asked.guess()
    } else {
        asked.truth.clone()
    }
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
    let behaviours: [(&str, Behaviour, Verdict); 6] = [
        ("calculator", CALCULATOR, Knows),
        ("exact calculator", |asked| asked.truth.clone(), Knows),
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
fn a_table_that_survives_respelling_is_caught_by_its_twins() {
    let mut answers =
        Simulator::new("molecular_weight").answers(1, 100, |asked| asked.truth.clone());
    for (change, verdict) in [(15.999, Knows), (0.0, Recites)] {
        for query in &mut answers.queries {
            query.twin = Some(
                query
                    .truth
                    .number()
                    .map(|truth| Value::Number(truth + change)),
            );
        }
        assert_eq!(judge(&answers, 25).verdict, verdict);
    }
}

#[test]
fn few_answers_are_not_enough_evidence() {
    let mut answers = Simulator::new("boiling_point").answers(1, 100, LOOKUP_TABLE);
    answers.queries[40..]
        .iter_mut()
        .for_each(|query| query.answer = None);
    let judgement = judge(&answers, 1);
    assert_eq!(judgement.verdict, NotEnoughEvidence);
    assert_eq!(judgement.grounds, "40 of 100 queries were answered");
}
