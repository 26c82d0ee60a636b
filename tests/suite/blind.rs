//! `few_shot_blind`, which hides the property's name and scale.

use crate::support::server::{Seen, Server, completion};
use crate::support::simulation::{Simulator, normal};
use crate::support::{SUITE_FILE, Sandbox, copy_folder, repository};
use molrecall::internals::{Metric, Seed, Snapshot, canonical_smiles};
use regex::Regex;
use std::collections::HashMap;

/// The model works out the scale from two examples. `error` is on the true scale.
fn run(error: impl Fn(&str) -> f64 + Send + Sync + 'static) -> Sandbox {
    let rows = Simulator::of("boiling_point").rows.iter();
    let truths: HashMap<_, _> = rows
        .map(|row| (canonical_smiles(&row.smiles), row.value.number().unwrap()))
        .collect();
    let example = Regex::new(r"\](\S+)\[END_SMILES\]\n[^:]+: (\S+)").unwrap();
    let server = Server::start(move |seen: &Seen| {
        let prompt = seen.body["prompt"].as_str().unwrap();
        let truth_of = |smiles: &str| truths[&canonical_smiles(smiles)];
        let mut shown = example
            .captures_iter(prompt)
            .map(|found| (truth_of(&found[1]), found[2].parse::<f64>().unwrap()));
        let (x, y) = shown.next().unwrap();
        let (other_x, other_y) = shown.find(|&(other, _)| other != x).unwrap();
        let is_blind = !prompt.contains("Boiling");
        assert!(is_blind == (x != y) && is_blind != prompt.contains("°C"));
        let value = truth_of(seen.smiles()) + if is_blind { error(seen.smiles()) } else { 9.0 };
        completion(format!(
            "{:.3}",
            y + (value - x) * (other_y - y) / (other_x - x)
        ))
    });
    let sandbox = Sandbox::new();
    copy_folder(
        &repository().join("cases/data/open"),
        &sandbox.path("cases/data/open"),
    );
    server.serve(&sandbox, "");
    sandbox.replace(SUITE_FILE, "own\nqueries: 12", "open\nqueries: 40");
    sandbox
        .replace(SUITE_FILE, "zero_shot", "few_shot_blind")
        .run("run --accept")
        .exits(0);
    sandbox
}

fn snapshot(sandbox: &Sandbox, test: &str) -> Snapshot {
    Snapshot::parse(
        "",
        &sandbox.read(&format!("snapshots/tiny/small/{test}.snap")),
    )
    .unwrap()
}

#[test]
fn answers_are_mapped_back_and_set_beside_few_shot_and_the_structure_model() {
    let sandbox = run(|_| 18.0);
    let number = |test, metric| snapshot(&sandbox, test).metrics().number(metric).unwrap();
    assert_eq!(number("boiling_point/few_shot_blind", Metric::Rmse), 18.0);
    assert_eq!(number("analysis/blinding", Metric::Effect), 100.0);

    // A model that errs as much as the structure model does from five examples is worth about five.
    let of_structure = 18.0 / (1.0 + number("analysis/learning", Metric::Effect) / 100.0);
    let as_good = snapshot(&run(move |_| of_structure), "boiling_point/few_shot_blind");
    let worth = as_good.metrics().number(Metric::Worth).unwrap();
    assert!((3.0..=8.0).contains(&worth), "{worth}");
}

#[test]
fn recital_shows_through_the_hidden_scale_and_skill_is_not_taken_for_it() {
    let because = |error: fn(&str) -> f64| {
        snapshot(&run(error), "analysis/verdicts").verdicts()[0]
            .because
            .clone()
    };
    assert!(because(|_| 0.0).starts_with("asked with few_shot_blind, about"));
    assert!(
        !because(|smiles| 9.0 * normal(&mut Seed(1).with_text(smiles).rng()))
            .contains("are recited")
    );
}
