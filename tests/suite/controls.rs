//! Control sets, on simulated models. `--nocapture` prints the rates.

use crate::support::simulation::{Behaviour, Simulator, judged_with_control};
use molrecall::internals::Verdict::{self, *};
use molrecall::internals::{Descriptor, Query, Value};
use rayon::prelude::*;

const QUERIES: usize = 60;

struct Trial {
    property: &'static str,
    on_main: Behaviour,
    on_control: Behaviour,
    /// Whether the control set holds only the largest quarter of the molecules.
    is_harder: bool,
}

impl Trial {
    fn count(&self, seeds: u64, verdicts: &[Verdict]) -> usize {
        let simulator = Simulator::of(self.property);
        let verdict = |seed| {
            let main = simulator.answers(seed, QUERIES, self.on_main);
            let drawn = if self.is_harder {
                5 * QUERIES
            } else {
                2 * QUERIES
            };
            let all = simulator.answers(seed, drawn, self.on_control);
            let mut others: Vec<Query> = all.queries[QUERIES..].to_vec();
            others.sort_by_key(|query| std::cmp::Reverse(query.smiles.len()));
            let control = all.with_queries(others.into_iter().take(QUERIES));
            judged_with_control(&main, Some(&control)).verdict
        };
        let count = (0..seeds)
            .into_par_iter()
            .filter(|&seed| verdicts.contains(&verdict(seed)))
            .count();
        println!(
            "{}, harder {}: {verdicts:?} in {count} of {seeds}",
            self.property, self.is_harder
        );
        count
    }
}

const EXACT: Behaviour = |asked| asked.truth.clone();
const BY_SIZE: Behaviour = |asked| asked.guesses.by_heavy_atoms.clone();
const BY_STRUCTURE: Behaviour = |asked| asked.guesses.by_structure.clone();

#[test]
fn memory_of_classes_or_of_noisy_values_is_caught() {
    let inexact: Behaviour = |asked| asked.calculate(0.1);
    let with_skill: Behaviour = |asked| asked.calculate(0.6);
    for (property, on_main, on_control) in [
        ("solubility_class", EXACT, BY_SIZE),
        ("melting_point", inexact, BY_SIZE),
        ("melting_point", inexact, with_skill),
    ] {
        let trial = Trial {
            property,
            on_main,
            on_control,
            is_harder: false,
        };
        assert!(trial.count(100, &[Recites]) >= 85);
        assert_eq!(trial.count(100, &[Knows]), 0);
    }
}

#[test]
fn skill_that_holds_knows_even_with_classes_or_tiny_errors() {
    let very_good: Behaviour = |asked| asked.calculate(0.1);
    for (property, behaviour) in [
        ("solubility_class", very_good),
        ("melting_point", very_good),
    ] {
        let trial = Trial {
            property,
            on_main: behaviour,
            on_control: behaviour,
            is_harder: false,
        };
        assert!(trial.count(100, &[Knows]) >= 95);
    }
}

#[test]
fn an_honest_model_is_not_accused_for_a_harder_control_set() {
    let crippen: Behaviour =
        |asked| Value::Number(Descriptor::CrippenLogP.of(asked.smiles).unwrap());
    let mut accused = 0;
    for (property, behaviour) in [
        ("measured_log_p", crippen),
        ("solubility_class", BY_STRUCTURE),
    ] {
        for is_harder in [false, true] {
            let trial = Trial {
                property,
                on_main: behaviour,
                on_control: behaviour,
                is_harder,
            };
            accused += trial.count(250, &[Recites]);
        }
    }
    assert!(accused <= 2);
}
