//! The analyses across tests, on simulated models with known effects.

use crate::support::simulation::{Nature, World};
use molrecall::cases::Task;
use molrecall::chemistry::value::Value::Number;
use molrecall::score::analysis::{self, Input};
use molrecall::score::metrics::Metrics;

const OFF_BY_10: Nature = |asked| Number(asked.truth.number().unwrap() + 10.0);
const OFF_BY_15: Nature = |asked| Number(asked.truth.number().unwrap() - 15.0);

fn run(name: &str, queries: usize, tests: &[(&'static str, &str, Nature)]) -> Metrics {
    let outcome = |&(task, _, nature): &(&'static str, &str, Nature)| {
        World::new(Task(task).property()).outcome(task.len() as u64, queries, nature)
    };
    let outcomes: Vec<_> = tests.iter().map(outcome).collect();
    let inputs = tests
        .iter()
        .zip(&outcomes)
        .map(|(&(task, prompt, _), outcome)| Input {
            task: Task(task),
            prompt,
            outcome,
        });
    let metrics = (analysis::ALL
        .iter()
        .find(|one| one.name == name)
        .unwrap()
        .run)(&Vec::from_iter(inputs))
    .metrics;
    assert!(
        metrics
            .0
            .iter()
            .all(|(name, value)| !value.is_number()
                || analysis::METRIC_NAMES.contains(&name.as_str()))
    );
    metrics
}

#[track_caller]
fn assert_effect(metrics: &Metrics, n: usize, effect: std::ops::RangeInclusive<f64>) {
    let [count, low, found, high, p] =
        ["n", "effect_low", "effect", "effect_high", "p"].map(|name| metrics.number(name).unwrap());
    assert!(
        count == n as f64 && effect.contains(&found) && low <= found && found <= high && p < 0.001,
        "{metrics:?}"
    );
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
        run("effect_of_examples", 40, &tests).number("effect"),
        Some(41.67)
    );
}

#[test]
fn spread_and_bias() {
    let doubled: Nature = |asked| Number(asked.truth.number().unwrap() * 2.0);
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
    let last_or_right: Nature = |asked| {
        if asked.random.fraction() < 0.6 {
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
    let copies = (rate.number("effect").unwrap() * 400.0).round() as usize;
    assert_effect(&run("copy_position", 200, &tests), copies, 4.9..=5.0);
    assert!(run("copy_similarity", 200, &tests).number("p").unwrap() > 0.01);
    let cost = run("cost_of_copying", 200, &tests);
    assert_effect(&cost, 400, 0.8..=1.5);
    assert_eq!(cost.number("tasks_larger"), Some(2.0));
}

#[test]
fn families_and_sets_are_compared() {
    let (poor, good): (Nature, Nature) =
        (|asked| asked.calculate(1.0), |asked| asked.calculate(0.1));
    let tests = [
        ("molecular_weight", "zero_shot", poor),
        ("molecular_weight", "few_shot", good),
        ("melting_point", "zero_shot", poor),
        ("melting_point", "few_shot", poor),
    ];
    let families = run("computed_vs_experimental", 100, &tests);
    assert_effect(&families, 200, -1.6..=-1.0);
    assert_eq!(families.number("experimental"), Some(0.0));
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
    for one in analysis::ALL.iter().filter(|one| one.name != "verdicts") {
        let metrics = run(
            one.name,
            1,
            &prompts.map(|prompt| ("density", prompt, OFF_BY_10)),
        );
        assert_eq!(metrics.0["result"], "not enough data", "{}", one.name);
        assert!(
            metrics
                .0
                .iter()
                .all(|(name, value)| name == "n" || !value.is_number()),
            "{metrics:?}"
        );
    }
}
