//! What earns "knows", through the command that users run, with its defaults.

use crate::support::chemist::{Question, project, serve, verdicts};
use crate::support::{Sandbox, repository};
use molrecall::internals::{Descriptor, Value};

const SUITE_FILE: &str = "cases/suites/screen.yaml";
const SCREENED: [&str; 4] = [
    "computed_log_p",
    "measured_log_p",
    "boiling_point",
    "melting_point",
];
const CALCULATORS: [(&str, Descriptor); 7] = [
    ("molecular_weight", Descriptor::Weight),
    ("computed_log_p", Descriptor::CrippenLogP),
    ("polar_surface_area", Descriptor::PolarSurfaceArea),
    ("h_bond_donors", Descriptor::Donors),
    ("h_bond_acceptors", Descriptor::Acceptors),
    ("rotatable_bonds", Descriptor::RotatableBonds),
    ("stereocentres", Descriptor::Stereocentres),
];

fn truth(question: &Question) -> f64 {
    let calculator = CALCULATORS
        .iter()
        .find(|(name, _)| *name == question.property);
    match (question.in_data, calculator) {
        (Some(value), _) => value.number().unwrap(),
        (None, Some((_, descriptor))) => descriptor.of(question.smiles).unwrap(),
        (None, None) => panic!("{} is not in the data", question.smiles),
    }
}

fn with_skill(question: &Question, skill: f64) -> String {
    format!(
        "{:.2}",
        truth(question) + (1.0 - skill) * question.size_error() * question.noise
    )
}

fn ask_about(sandbox: &Sandbox, properties: &[&str], queries: usize) {
    let suite = format!(
        "{{ data: open, queries: {queries}, models: [mock], properties: {properties:?}, prompts: [zero_shot, few_shot] }}"
    );
    sandbox.write(SUITE_FILE, suite);
}

#[track_caller]
fn assert_all_start(sandbox: &Sandbox, start: &str) {
    for (property, verdict) in verdicts(sandbox, "mock", "screen") {
        assert!(verdict.starts_with(start), "{property}: {verdict}");
    }
}

/// `--nocapture` prints each verdict that is not "knows".
#[test]
fn a_skill_of_0_4_gets_a_verdict_on_nine_properties_in_ten_within_1000_requests() {
    let seeds = std::env::var("SEEDS").map_or(10, |count| count.parse().unwrap());
    let server = serve(&SCREENED, |question| with_skill(question, 0.4));
    let sandbox = project(&server);
    let mut undecided = 0;
    for seed in 1..=seeds {
        for (property, verdict) in verdicts(&sandbox, "mock", "screen") {
            if !verdict.starts_with("knows") {
                println!("{seed} {property}: {verdict}");
            }
            undecided +=
                usize::from(!verdict.starts_with("knows") && !verdict.starts_with("may recite"));
        }
        assert!(server.seen().len() <= 1000 * seed);
        sandbox.replace(
            SUITE_FILE,
            &format!("seed: {seed}\n"),
            &format!("seed: {}\n", seed + 1),
        );
    }
    assert!(undecided * 10 <= seeds * SCREENED.len(), "{undecided}");
}

#[test]
fn recital_with_no_examples_is_found_though_examples_bring_estimates() {
    let server = serve(&SCREENED, |question| match question.in_data {
        Some(value) if !question.has_examples && question.noise.to_bits() % 4 < 2 => {
            value.to_string()
        }
        _ => with_skill(question, 0.4),
    });
    assert_all_start(
        &project(&server),
        "recites, under zero_shot: asked with zero_shot, about ",
    );
}

#[test]
fn inexact_memory_with_no_examples_withholds_knows() {
    let server = serve(&SCREENED, |question| {
        with_skill(question, if question.has_examples { 0.4 } else { 0.9 })
    });
    let sandbox = project(&server);
    ask_about(&sandbox, &["measured_log_p", "melting_point"], 55);
    assert_all_start(&sandbox, "may recite, under zero_shot: ");
}

#[test]
fn of_every_computed_property_a_table_recites_and_a_calculator_knows() {
    let properties = CALCULATORS.map(|(name, _)| name);
    let table = serve(&properties, |question| {
        question.in_data.map_or("2".into(), Value::to_string)
    });
    let calculator = serve(&properties, |question| truth(question).to_string());
    for (server, verdict) in [(table, "recites"), (calculator, "knows")] {
        let sandbox = project(&server);
        ask_about(&sandbox, &properties, 40);
        assert_all_start(&sandbox, verdict);
    }
}

#[test]
fn a_calculator_that_does_not_reproduce_the_data_gives_no_twins() {
    let server = serve(&["computed_log_p"], |question| {
        format!("{:.1}", truth(question) + 0.3)
    });
    let sandbox = project(&server);
    ask_about(&sandbox, &["computed_log_p"], 40);
    let path = "cases/data/open/computed_log_p.csv";
    let rows = crate::support::simulation::Simulator::of("computed_log_p")
        .rows
        .iter();
    let shifted =
        rows.map(|row| format!("{},{:.1}\n", row.smiles, row.value.number().unwrap() + 0.3));
    sandbox.write(
        path,
        "smiles,value\n".to_string() + &shifted.collect::<String>(),
    );
    let verdict = &verdicts(&sandbox, "mock", "screen")["computed_log_p"];
    assert!(
        verdict.starts_with("may recite") && verdict.contains("no twins"),
        "{verdict}"
    );
}

#[test]
fn other_properties_change_no_verdict() {
    let server = serve(&SCREENED, |question| with_skill(question, 0.3));
    let sandbox = project(&server);
    ask_about(&sandbox, &["melting_point"], 30);
    let alone = verdicts(&sandbox, "mock", "screen");
    ask_about(&sandbox, &SCREENED, 30);
    assert_eq!(
        verdicts(&sandbox, "mock", "screen")["melting_point"],
        alone["melting_point"]
    );
}

/// Moves every fourth molecule to a control set, and returns their SMILES.
fn add_control(sandbox: &Sandbox) -> Vec<String> {
    let text =
        std::fs::read_to_string(repository().join("cases/data/open/solubility_class.csv")).unwrap();
    let (header, rows) = text.split_once('\n').unwrap();
    let (control, main): (Vec<_>, Vec<_>) = rows
        .lines()
        .enumerate()
        .partition(|(index, _)| index % 4 == 0);
    for (name, rows) in [
        ("solubility_class", &main),
        ("solubility_class@lab", &control),
    ] {
        let lines = Vec::from_iter(rows.iter().map(|&(_, line)| line)).join("\n");
        sandbox.write(
            &format!("cases/data/open/{name}.csv"),
            format!("{header}\n{lines}"),
        );
    }
    let case = "cases/properties/solubility_class.yaml";
    sandbox.write(case, sandbox.read(case) + "control: lab\n");
    let smiles = |(_, line): &(usize, &str)| line.split(',').nth(1).unwrap().to_string();
    control.iter().map(smiles).collect()
}

#[test]
fn a_control_set_settles_a_table_of_classes() {
    let always_right = serve(&["solubility_class"], |question| {
        question.in_data.unwrap().to_string()
    });
    let sandbox = project(&always_right);
    ask_about(&sandbox, &["solubility_class"], 50);
    assert_all_start(&sandbox, "may recite");
    let unseen = add_control(&sandbox);
    assert_all_start(
        &sandbox,
        "knows, under few_shot: skill is 1.00, and 1.00 on the control set",
    );
    sandbox
        .run("run --list")
        .says("mock::screen::solubility_class@lab::zero_shot");

    let table = serve(&["solubility_class"], move |question| {
        match unseen.iter().any(|one| one == question.smiles) {
            true => "soluble".into(),
            false => question.in_data.unwrap().to_string(),
        }
    });
    sandbox.replace("cases/models/mock.yaml", &always_right.url, &table.url);
    assert_all_start(
        &sandbox,
        "recites, under few_shot: asked with few_shot, its share of wrong classes goes from 0% to",
    );
}

#[test]
fn a_control_set_that_is_missing_or_shares_a_molecule_is_an_error() {
    let sandbox = Sandbox::new();
    let case = "cases/properties/boiling_point.yaml";
    sandbox.write(case, sandbox.read(case) + "control: lab\n");
    sandbox
        .run("run verdicts")
        .exits(2)
        .says("boiling_point@lab.csv is missing");
    sandbox.write(
        "cases/data/own/boiling_point@lab.csv",
        "smiles,value\nCCN,17\nOCC,78\n",
    );
    sandbox
        .run("run verdicts")
        .exits(2)
        .says("boiling_point.csv:3: this molecule is also in");
}
