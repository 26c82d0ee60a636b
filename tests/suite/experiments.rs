//! Asking by name, similar examples, a split by scaffold, and no examples.

use crate::support::server::{Server, completion};
use crate::support::{DATA, SNAPSHOT, SUITE_FILE, Sandbox, repository};
use molrecall::internals::{Fingerprint, scaffold};
use serde_json::Value;
use std::collections::HashSet;

const FEW_SHOT_FILE: &str = "cases/prompts/few_shot.yaml";

fn prompts(sandbox: &Sandbox, filter: &str) -> Vec<Value> {
    let lines = sandbox.run(&format!("prompts {filter}")).exits(0).out;
    lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// Alcohols whose names say their carbons. The first has none.
fn with_names() -> Sandbox {
    let sandbox = Sandbox::new();
    let row = |carbons| {
        format!(
            "{}O,{carbons}0.5,chain-{carbons},[C]x{carbons}\n",
            "C".repeat(carbons)
        )
    };
    let rows: String = (2..=40).map(row).collect();
    sandbox.write(
        DATA,
        format!("smiles,value,Name,SELFIES string\nCO,10.5,,\n{rows}"),
    );
    sandbox
}

#[test]
fn names_are_asked_about_the_same_molecules_and_paired_with_structures() {
    let server =
        Server::start(
            |seen| match seen.body["prompt"].as_str().unwrap().rsplit_once("chain-") {
                Some((_, rest)) => completion(format!(" {}1.5", rest.lines().next().unwrap())),
                None => completion(format!(" {}4.5", seen.carbons())),
            },
        );
    let sandbox = with_names();
    server.serve(&sandbox, "");
    sandbox.replace(SUITE_FILE, "zero_shot, few_shot", "few_shot, few_shot_name");
    let property = "cases/properties/boiling_point.yaml";
    sandbox.write(property, sandbox.read(property) + "twin_change: 16\n");
    sandbox
        .run("run --accept --exact tiny::small::boiling_point::few_shot")
        .exits(0)
        .says("blank_cell 1");
    let alone = sandbox.read(SNAPSHOT);
    sandbox.run("run --accept").exits(0);
    assert_eq!(sandbox.read(SNAPSHOT), alone);

    let by_name = sandbox.read(&SNAPSHOT.replace("few_shot", "few_shot_name"));
    assert!(by_name.contains("name: \"chain-") && by_name.contains("  rmse: 1\n"));
    assert!(!by_name.contains("respelled") && !by_name.contains("twin") && alone.contains("twin"));
    assert!(
        prompts(&sandbox, "few_shot_name")
            .iter()
            .all(|line| !line["prompt"].to_string().contains("CO"))
    );
    let analysis = sandbox.read("snapshots/tiny/small/analysis/names_few_shot.snap");
    assert!(analysis.contains("  n: 12\n  effect: -75\n"), "{analysis}");
}

#[test]
fn a_template_can_show_any_column_but_the_value() {
    let sandbox = with_names();
    let with_template = |template: &str| {
        let prompt =
            format!("template: \"{template}\"\nexamples: {{ count: 1 }}\nmax_new_tokens: 5\n");
        sandbox.write(FEW_SHOT_FILE, prompt)
    };
    with_template(
        "{{ examples[0].name }} {{ examples[0]['selfies_string'] }} {{ SELFIES_string }}",
    );
    let prompt = prompts(&sandbox, "few_shot")[0]["prompt"].clone();
    let shape = regex::Regex::new(r"^chain-\d+ \[C\]x\d+ \[C\]x\d+$").unwrap();
    assert!(shape.is_match(prompt.as_str().unwrap()), "{prompt}");

    with_template("{{ examples }} {{ nmae }}")
        .run("run")
        .exits(2)
        .says("few_shot.yaml:1: unknown template variable or column `nmae`; did you mean `name`?");
    with_template("{{ examples }} {{ value }}")
        .run("run")
        .exits(2)
        .says("column `value`");

    with_template("{{ examples | length }} {{ name }}");
    let property = "cases/properties/boiling_point.yaml";
    sandbox.write(
        property,
        sandbox.read(property) + "columns: { name: SELFIES string }\n",
    );
    assert!(
        prompts(&sandbox, "few_shot")[0]["prompt"]
            .to_string()
            .contains("[C]x")
    );
}

/// The bundled boiling points, under a prompt that lists the examples' SMILES and then the query's.
fn with_open_data(examples: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        DATA,
        std::fs::read(repository().join("cases/data/open/boiling_point.csv")).unwrap(),
    );
    let template = "{% for example in examples %}{{ example.smiles }} {% endfor %}{{ smiles }}";
    sandbox.write(
        FEW_SHOT_FILE,
        format!("template: '{template}'\nexamples: {examples}\nmax_new_tokens: 5\n"),
    );
    sandbox.replace(
        SUITE_FILE,
        "prompts: [zero_shot, few_shot]",
        "prompts: [few_shot]\nprobes: []",
    );
    sandbox
}

/// Each query's examples, and the query.
fn shown(sandbox: &Sandbox) -> Vec<(Vec<String>, String)> {
    let split = |line: &Value| {
        let mut molecules = Vec::from_iter(
            line["prompt"]
                .as_str()
                .unwrap()
                .split(' ')
                .map(String::from),
        );
        let query = molecules.pop().unwrap();
        (molecules, query)
    };
    prompts(sandbox, "").iter().map(split).collect()
}

#[test]
fn similar_examples_are_the_pools_nearest_with_the_nearest_last() {
    let sandbox = with_open_data("{ count: 3, choose: similar }");
    let questions = shown(&sandbox);
    let data = sandbox.read(DATA);
    let mut pool = Vec::from_iter(
        data.lines()
            .skip(1)
            .map(|line| line.split(',').nth(1).unwrap()),
    );
    pool.retain(|smiles| questions.iter().all(|(_, query)| query != smiles));
    for (examples, query) in &questions {
        let own = Fingerprint::of(query).unwrap();
        let similarity = |smiles: &str| own.similarity(&Fingerprint::of(smiles).unwrap());
        let mut all = Vec::from_iter(pool.iter().copied().map(similarity));
        all.sort_by(f64::total_cmp);
        assert_eq!(
            Vec::from_iter(examples.iter().map(|smiles| similarity(smiles))),
            all[all.len() - 3..]
        );
    }
}

#[test]
fn the_baselines_see_the_similar_examples() {
    let server = Server::start(|_| completion(" 1"));
    let baseline_rmse = |examples| {
        let sandbox = with_open_data(examples);
        server.serve(&sandbox, "");
        sandbox
            .replace(SUITE_FILE, "queries: 12", "queries: 50")
            .run("run --accept")
            .exits(0);
        let snapshot = sandbox.read(SNAPSHOT);
        let (_, rest) = snapshot.split_once("last_example_rmse: ").unwrap();
        rest.lines().next().unwrap().parse::<f64>().unwrap()
    };
    assert!(baseline_rmse("{ count: 3, choose: similar }") < 0.7 * baseline_rmse("{ count: 3 }"));
}

#[test]
fn a_split_by_scaffold_keeps_the_queries_and_shares_no_scaffold() {
    let sandbox = with_open_data("{ count: 5 }");
    let scaffolds = |molecules: Vec<String>| {
        HashSet::<_>::from_iter(molecules.iter().map(|smiles| scaffold(smiles).unwrap()))
    };
    let (examples, queries): (Vec<_>, Vec<_>) = shown(&sandbox).into_iter().unzip();
    assert!(!scaffolds(examples.concat()).is_disjoint(&scaffolds(queries.clone())));

    sandbox.replace(SUITE_FILE, "seed: 1", "seed: 1\nsplit: scaffold");
    let (examples, same_queries): (Vec<_>, Vec<_>) = shown(&sandbox).into_iter().unzip();
    assert_eq!(same_queries, queries);
    assert!(scaffolds(examples.concat()).is_disjoint(&scaffolds(queries)));

    let chains = Sandbox::new();
    chains
        .replace(SUITE_FILE, "seed: 1", "split: scaffold")
        .run("run")
        .exits(2)
        .says("has the scaffold of a query");
}

/// The values are RDKit's.
#[test]
fn scaffolds_and_similarities() {
    assert_eq!(
        scaffold("C[C@H]1CCC(=O)C1Cc1ccccc1O").unwrap(),
        "O=C1CCCC1Cc1ccccc1"
    );
    assert_eq!(scaffold("CCO").unwrap(), "");
    let [ethanol, propanol] = ["CCO", "CCCO"].map(|smiles| Fingerprint::of(smiles).unwrap());
    assert_eq!(ethanol.similarity(&propanol), 5.0 / 9.0);
}

#[test]
fn a_count_of_zero_shows_no_examples_and_makes_no_analysis_of_them() {
    let sandbox = Sandbox::new();
    sandbox.replace(FEW_SHOT_FILE, "count: 5", "count: 0");
    assert_eq!(
        prompts(&sandbox, "few_shot")[0]["prompt"]
            .to_string()
            .matches("SMILES: ")
            .count(),
        1
    );
    sandbox
        .run("run --accept")
        .exits(0)
        .says("verdicts")
        .never_says("effect_of_examples");
    assert!(!sandbox.read(SNAPSHOT).contains("copy_rate"));
}
