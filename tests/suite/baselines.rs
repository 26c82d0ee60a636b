//! The baselines that learn from the data: size, the structure model, and worth.

use crate::support::simulation::Simulator;
use crate::support::{DATA, SUITE_FILE, Sandbox, repository};
use molrecall::internals::{
    Baselines, Guesses, Labelled, Metrics, Recital, Row, Sample, Scale, Snapshot, StoredMetrics,
    TestAnswers, Value, scaffold,
};
use sha2::{Digest, Sha256};

fn guesses_of(rows: &[Row], group_of: fn(&str) -> String) -> Vec<Guesses> {
    let label = |row: &Row| Labelled {
        smiles: row.smiles.clone(),
        value: row.value.clone(),
        group: group_of(&row.smiles),
    };
    let sample = Sample::of(&Vec::from_iter(rows), Scale::Linear, label);
    Baselines::new(sample, rows.iter().map(label).collect())
        .guesses()
        .to_vec()
}

fn numbers(guesses: &Guesses) -> [f64; 4] {
    let all = [
        &guesses.constant,
        &guesses.by_heavy_atoms,
        &guesses.by_smiles_length,
        &guesses.by_structure,
    ];
    all.map(|value| value.number().unwrap())
}

#[test]
fn no_guess_learns_from_its_own_molecule_or_its_own_scaffold() {
    let rows = &Simulator::of("density").rows;
    let groupings: [fn(&str) -> String; 2] = [str::to_string, |smiles| scaffold(smiles).unwrap()];
    for group_of in groupings {
        let group = group_of(&rows[7].smiles);
        let mut changed = rows.clone();
        for row in changed
            .iter_mut()
            .filter(|row| group_of(&row.smiles) == group)
        {
            row.value = Value::Number(50.0);
        }
        let pairs = guesses_of(rows, group_of)
            .into_iter()
            .zip(guesses_of(&changed, group_of));
        for (row, (before, after)) in rows.iter().zip(pairs) {
            let changes = numbers(&before)
                .into_iter()
                .zip(numbers(&after))
                .map(|(a, b)| (a - b).abs());
            assert_eq!(
                changes.fold(0.0, f64::max) < 1e-8,
                group_of(&row.smiles) == group
            );
        }
    }
}

/// The digest is of every bit, so it holds each machine that runs it to the same.
#[test]
fn guesses_have_the_same_bits_on_any_threads() {
    let rows = &Simulator::of("density").rows;
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        let guesses = pool.install(|| guesses_of(rows, str::to_string));
        let bytes = guesses.iter().flat_map(numbers).flat_map(f64::to_le_bytes);
        assert_eq!(
            hex::encode(&Sha256::digest(Vec::from_iter(bytes))[..8]),
            "8662285c38c4cc95"
        );
    }
}

fn metric(answers: &TestAnswers, name: &str) -> f64 {
    let metrics = StoredMetrics::from(Metrics::of(answers, &Recital::of(answers)));
    metrics.named(name).unwrap().to_string().parse().unwrap()
}

#[test]
fn the_structure_model_halves_the_error_of_size_and_serves_for_classes() {
    let guessing = |name| Simulator::of(name).answers(1, 500, |asked| asked.guess());
    let log_p = guessing("measured_log_p");
    assert!(2.0 * metric(&log_p, "structure_rmse") < metric(&log_p, "heavy_atoms_rmse"));
    assert!(metric(&log_p, "structure_skill_high") < 0.0 && metric(&log_p, "structure_p") < 1e-10);
    let classes = guessing("solubility_class");
    assert!(
        metric(&classes, "structure_accuracy") > metric(&classes, "heavy_atoms_accuracy") + 0.15
    );
}

#[test]
fn a_structure_model_that_learned_from_so_many_molecules_is_worth_about_that_many() {
    let simulator = Simulator::of("measured_log_p");
    let label = |row: &Row| Labelled {
        smiles: row.smiles.clone(),
        value: row.value.clone(),
        group: row.smiles.clone(),
    };
    let mut answers = simulator.answers(1, 300, |asked| asked.guess());
    assert!(metric(&answers, "worth") <= 2.0);

    let training: Vec<_> = simulator.rows.iter().step_by(20).collect();
    let row_of = |smiles: &String| {
        simulator
            .rows
            .iter()
            .find(|row| row.smiles == *smiles)
            .unwrap()
    };
    let queries = answers
        .queries
        .iter()
        .map(|query| label(row_of(&query.smiles)))
        .collect();
    let from_100 = Baselines::new(Sample::of(&training, Scale::Linear, label), queries);
    for (query, guess) in answers.queries.iter_mut().zip(from_100.guesses()) {
        query.answer = Some(guess.by_structure.clone().into());
    }
    let worth = metric(&answers, "worth");
    assert!((50.0..200.0).contains(&worth), "{worth}");
    assert_eq!(
        metric(
            &simulator.answers(1, 50, |asked| asked.truth.clone()),
            "worth"
        ),
        1000.0
    );
}

/// A table that answers 100 for each of 538 real boiling points.
fn with_real_data() -> Sandbox {
    let sandbox = Sandbox::new();
    let data =
        std::fs::read_to_string(repository().join("cases/data/open/boiling_point.csv")).unwrap();
    let rows = data
        .lines()
        .skip(1)
        .map(|line| format!("{},100\n", line.split(',').nth(1).unwrap()));
    sandbox.write(
        "table.csv",
        "smiles,prediction\n".to_string() + &rows.collect::<String>(),
    );
    sandbox
        .write(DATA, data)
        .write("cases/models/tiny.yaml", "recorded: table.csv");
    sandbox
}

fn baseline_errors(sandbox: &Sandbox) -> [f64; 3] {
    sandbox.run("run --accept").exits(0).never_says("knows");
    let text = sandbox.read("snapshots/tiny/small/boiling_point/zero_shot.snap");
    let snapshot = Snapshot::parse("", &text).unwrap();
    let metric = |name| {
        snapshot
            .metrics()
            .named(name)
            .unwrap()
            .to_string()
            .parse()
            .unwrap()
    };
    ["pool_mean_rmse", "heavy_atoms_rmse", "structure_rmse"].map(metric)
}

#[test]
fn baselines_do_not_depend_on_the_rows_that_are_left_over() {
    let sandbox = with_real_data();
    let of_all = baseline_errors(sandbox.replace(SUITE_FILE, "12", "all"));
    let with_one_left = baseline_errors(sandbox.replace(SUITE_FILE, "all", "537"));
    for (all, one_left) in of_all.into_iter().zip(with_one_left) {
        assert!(
            (one_left / all - 1.0).abs() < 0.02,
            "{one_left} against {all}"
        );
    }
    let by_scaffold = baseline_errors(sandbox.replace(SUITE_FILE, "537", "all\nsplit: scaffold"));
    assert!(by_scaffold[2] > 1.1 * of_all[2]);
}

#[test]
fn with_all_as_queries_examples_are_other_queries_of_other_scaffolds() {
    let sandbox = with_real_data();
    sandbox.write("cases/models/tiny.yaml", "folder: model");
    let shown = regex::Regex::new(r"START_SMILES\](.*?)\[END").unwrap();
    for (old, new) in [("12", "all"), ("seed: 1", "split: scaffold")] {
        sandbox.replace(SUITE_FILE, old, new);
        let group_of = |smiles: &str| {
            if old == "12" {
                smiles.into()
            } else {
                scaffold(smiles).unwrap()
            }
        };
        let lines = sandbox.run("prompts few_shot").exits(0).out;
        assert!(lines.lines().count() >= 538);
        for line in lines.lines() {
            let request: serde_json::Value = serde_json::from_str(line).unwrap();
            let found = shown.captures_iter(request["prompt"].as_str().unwrap());
            let groups: Vec<String> = found.map(|smiles| group_of(&smiles[1])).collect();
            assert!(
                groups.len() == 6 && !groups[..5].contains(&groups[5]),
                "{line}"
            );
        }
    }
}
