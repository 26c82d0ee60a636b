//! The analyses across tests, on simulated models with known effects.

use crate::support::BUNDLED;
use crate::support::simulation::{Behaviour, Simulator};
use molrecall::internals::Value::Number;
use molrecall::internals::{ANALYSES, Input, Metric, Part, StoredMetric, StoredMetrics, Task};

const OFF_BY_10: Behaviour = |asked| Number(asked.truth.number().unwrap() + 10.0);
const OFF_BY_15: Behaviour = |asked| Number(asked.truth.number().unwrap() - 15.0);

/// Each of `tests` is a task, a prompt and how the model behaves in them.
fn run(name: &str, queries: usize, tests: &[(&str, &str, Behaviour)]) -> StoredMetrics {
    let mut simulated = Vec::new();
    for &(task_name, prompt, behaviour) in tests {
        let task = Task::from(task_name);
        // The prompts of one task share its queries, and its two query sets do not.
        let seed = task_name.len() as u64;
        let answers = Simulator::of(&task.property).answers(seed, queries, behaviour);
        simulated.push((task, &BUNDLED.prompts[prompt], answers));
    }
    let inputs: Vec<_> = simulated
        .iter()
        .map(|(task, prompt, answers)| Input {
            task,
            prompt,
            is_probed: true,
            answers,
        })
        .collect();
    let analysis = ANALYSES
        .iter()
        .find(|analysis| analysis.name == name)
        .unwrap();
    (analysis.run)(&inputs).metrics.into()
}

#[track_caller]
fn assert_effect(metrics: &StoredMetrics, n: usize, expected: std::ops::RangeInclusive<f64>) {
    let effect = |part| metrics.number(Metric::Effect.key(part)).unwrap();
    let interval = effect(Part::Low)..=effect(Part::High);
    assert_eq!(metrics.number(Metric::N), Some(n as f64));
    assert!(expected.contains(&effect(Part::Value)), "{metrics:?}");
    assert!(interval.contains(&effect(Part::Value)), "{metrics:?}");
    assert!(metrics.number(Metric::P).unwrap() < 0.001, "{metrics:?}");
}

#[test]
fn changes_of_prompt_are_percent_changes_in_rmse() {
    for (name, [first, second]) in [
        ("brittleness", ["table", "table_relabelled"]),
        ("random_values", ["few_shot", "few_shot_random"]),
    ] {
        assert_effect(
            &run(
                name,
                40,
                &[
                    ("density", first, OFF_BY_10),
                    ("density", second, OFF_BY_15),
                ],
            ),
            40,
            50.0..=50.0,
        );
    }
    // Up by a half in one task, and down by a third in the other.
    let tests = [
        ("density", "zero_shot", OFF_BY_10),
        ("density", "few_shot", OFF_BY_15),
        ("melting_point", "zero_shot", OFF_BY_15),
        ("melting_point", "few_shot", OFF_BY_10),
    ];
    assert_eq!(
        run("effect_of_examples", 40, &tests).number(Metric::Effect),
        Some(41.67)
    );
}

#[test]
fn spread_and_bias() {
    let doubled: Behaviour = |asked| Number(asked.truth.number().unwrap() * 2.0);
    assert_effect(
        &run(
            "spread",
            40,
            &[
                ("density", "zero_shot", OFF_BY_10),
                ("density", "few_shot", doubled),
            ],
        ),
        40,
        100.0..=100.0,
    );
    assert_effect(
        &run("bias", 100, &[("melting_point", "few_shot", OFF_BY_15)]),
        100,
        -0.2..=-0.12,
    );
}

#[test]
fn copying_is_pooled_over_tasks() {
    let last_or_right: Behaviour = |asked| {
        if asked.rng.fraction() < 0.6 {
            asked.examples[4].value.clone()
        } else {
            asked.calculate(0.1)
        }
    };
    let tests = [
        ("molecular_weight", "few_shot", last_or_right),
        ("melting_point", "few_shot", last_or_right),
    ];
    let rate = run("copy_rate", 200, &tests);
    assert_effect(&rate, 400, 0.53..=0.67);
    let copies = (rate.number(Metric::Effect).unwrap() * 400.0).round() as usize;
    assert_effect(&run("copy_position", 200, &tests), copies, 4.9..=5.0);
    assert!(
        run("copy_similarity", 200, &tests)
            .number(Metric::P)
            .unwrap()
            > 0.01
    );
    let cost = run("cost_of_copying", 200, &tests);
    assert_effect(&cost, 400, 0.8..=1.5);
    assert_eq!(cost.number(Metric::TasksLarger), Some(2.0));
}

#[test]
fn families_and_sets_are_compared() {
    let poor: Behaviour = |asked| asked.calculate(1.0);
    let good: Behaviour = |asked| asked.calculate(0.1);
    let tests = [
        ("molecular_weight", "zero_shot", poor),
        ("molecular_weight", "few_shot", good),
        ("melting_point", "zero_shot", poor),
        ("melting_point", "few_shot", poor),
    ];
    let families = run("computed_vs_experimental", 100, &tests);
    assert_effect(&families, 200, -1.6..=-1.0);
    assert_eq!(families.number(Metric::Experimental), Some(0.0));
    let sets = [
        ("molecular_weight@first_100", "table", good),
        ("molecular_weight@random", "table", poor),
    ];
    assert_effect(&run("seen_cids", 100, &sets), 200, -1.6..=-1.0);
}

#[test]
fn too_little_data_says_so_and_gives_no_number() {
    let prompts = [
        "table",
        "table_relabelled",
        "zero_shot",
        "few_shot",
        "few_shot_random",
    ];
    let tests = prompts.map(|prompt| ("density", prompt, OFF_BY_10));
    let not_enough = StoredMetric::Text("not enough data".into());
    for analysis in ANALYSES
        .iter()
        .filter(|analysis| analysis.name != "verdicts")
    {
        let metrics = run(analysis.name, 1, &tests);
        assert_eq!(
            metrics.get(Metric::Result),
            Some(&not_enough),
            "{}",
            analysis.name
        );
        for (name, value) in &metrics.0 {
            assert!(
                name == "n" || !matches!(value, StoredMetric::Number(_)),
                "{metrics:?}"
            );
        }
    }
}
