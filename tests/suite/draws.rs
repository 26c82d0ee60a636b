//! Which molecules are asked, with which examples, in which words.

use crate::support::{DATA, SUITE_FILE, Sandbox, alcohols};
use molrecall::internals::{Api, Draw, Probes, Project, Question, QuestionWriter, Task};

fn questions(sandbox: &Sandbox, task: &str, prompt: &str) -> anyhow::Result<Vec<Question>> {
    let project = Project::load(&sandbox.path(""))?;
    let writer = QuestionWriter {
        api: Api::Completions,
        property: &project.properties["boiling_point"],
        prompt: &project.prompts[prompt],
        draw: &Draw::new(&project, &project.suites["small"], &Task::from(task))?,
    };
    Ok(writer
        .question_set(Probes {
            respellings: 1,
            twins: true,
            likelihoods: true,
            more_repeats: 0,
        })?
        .questions)
}

fn prompts(sandbox: &Sandbox, prompt: &str) -> Vec<String> {
    questions(sandbox, "boiling_point", prompt)
        .unwrap()
        .into_iter()
        .map(|question| question.original.request.prompt)
        .collect()
}

#[test]
fn prompts_are_the_papers() {
    let sandbox = Sandbox::new();
    let Question {
        row,
        examples,
        original,
        ..
    } = &questions(&sandbox, "boiling_point", "few_shot").unwrap()[0];
    let line = |smiles| format!("SMILES: [START_SMILES]{smiles}[END_SMILES]\nBoiling Point:");
    let shown: String = examples
        .iter()
        .map(|example| format!("{} {} °C\n", line(&example.smiles), example.value))
        .collect();
    assert_eq!(examples.len(), 5);
    assert_eq!(
        original.request.prompt,
        format!(
            "Predict the Boiling Point of the given chemical compound.\n{shown}{}",
            line(&row.smiles)
        )
    );
    let question = "[END_SMILES]\n\nQuestion: What is the Boiling Point?\n\nAnswer:";
    assert_eq!(
        prompts(&sandbox, "zero_shot")[0],
        format!(
            "Here is a SMILES string for a given molecule:\n\n[START_SMILES]{}{question}",
            row.smiles
        )
    );
    assert!(prompts(&sandbox, "table")[0].ends_with("| --- | ----------- |\n| Boiling Point |"));
    let low = (examples[0].value.number().unwrap() / 50.0).floor() * 50.0;
    assert!(prompts(&sandbox, "few_shot_range")[0].contains(&format!(
        "{} {low} to {} °C",
        line(&examples[0].smiles),
        low + 50.0
    )));
}

#[test]
fn random_values_change_nothing_but_the_values() {
    let sandbox = Sandbox::new();
    let [real, random] = ["few_shot", "few_shot_random"]
        .map(|prompt| questions(&sandbox, "boiling_point", prompt).unwrap());
    let pairs: Vec<_> = real
        .iter()
        .zip(&random)
        .flat_map(|(real, random)| real.examples.iter().zip(&random.examples))
        .collect();
    assert!(
        pairs
            .iter()
            .all(|(real, random)| real.smiles == random.smiles
                && (10.0..301.0).contains(&random.value.number().unwrap()))
    );
    assert!(
        pairs
            .iter()
            .filter(|(real, random)| real.value == random.value)
            .count()
            < 3
    );
}

#[test]
fn a_new_row_leaves_most_draws_alone() {
    let sandbox = Sandbox::new();
    let before = prompts(sandbox.write(DATA, alcohols(300)), "few_shot");
    let after = prompts(sandbox.write(DATA, alcohols(301)), "few_shot");
    assert!(
        before
            .iter()
            .filter(|prompt| after.contains(prompt))
            .count()
            >= 10
    );
    assert!(
        prompts(
            sandbox.replace(SUITE_FILE, "seed: 1", "seed: 2"),
            "few_shot"
        )
        .iter()
        .all(|prompt| !after.contains(prompt))
    );
}

#[test]
fn a_query_is_never_an_example_under_another_id() {
    let sandbox = Sandbox::new();
    let rows = alcohols(18)
        .lines()
        .skip(1)
        .enumerate()
        .map(|(at, row)| format!("{row},{at}\n{row}1,9{at}\n"))
        .collect::<String>();
    let all = questions(
        sandbox.write(DATA, format!("smiles,value,cid\n{rows}")),
        "boiling_point",
        "few_shot",
    )
    .unwrap();
    assert!(
        all.iter()
            .flat_map(|question| &question.examples)
            .all(|example| all.iter().all(|other| other.row.smiles != example.smiles))
    );
}

#[test]
fn a_query_of_a_named_set_leaves_the_pool_under_any_spelling() {
    let sandbox = Sandbox::new();
    sandbox.write(DATA, alcohols(7)).write(
        "cases/data/own/boiling_point@held.csv",
        "smiles,value\nCCO,1\nC(O)CC,2\n",
    );
    for question in questions(&sandbox, "boiling_point@held", "few_shot").unwrap() {
        let mut lengths =
            Vec::from_iter(question.examples.iter().map(|example| example.smiles.len()));
        lengths.sort();
        assert_eq!(lengths, [2, 5, 6, 7, 8]);
    }
}

#[test]
fn a_second_spelling_in_the_pool_is_one_molecule_and_changes_only_the_draws_that_it_wins() {
    let sandbox = Sandbox::new();
    let before = questions(&sandbox, "boiling_point", "few_shot").unwrap();
    let repeated = &before[0].examples[0];
    let respelled: String = repeated.smiles.chars().rev().collect();
    sandbox.write(
        DATA,
        format!("{}{respelled},{}\n", alcohols(30), repeated.value),
    );
    sandbox.write(
        "cases/data/own/boiling_point@same.csv",
        before
            .iter()
            .fold("smiles,value\n".to_string(), |text, question| {
                format!("{text}{},1\n", question.row.smiles)
            }),
    );

    let after = questions(&sandbox, "boiling_point@same", "few_shot").unwrap();
    let spellings = |question: &Question| {
        Vec::from_iter(
            question
                .examples
                .iter()
                .map(|example| example.smiles.clone()),
        )
    };
    let mut wins = 0;
    for (before, after) in before
        .iter()
        .map(spellings)
        .zip(after.iter().map(spellings))
    {
        if after.contains(&respelled) {
            wins += 1;
            assert!(!after.contains(&repeated.smiles));
        } else {
            assert_eq!(before, after);
        }
    }
    assert!((1..12).contains(&wins));
}

#[test]
fn a_twin_gains_groups_until_the_data_does_not_hold_it() {
    let sandbox = Sandbox::new();
    let property = "cases/properties/boiling_point.yaml";
    sandbox.write(property, sandbox.read(property) + "twin_change: 16\n");
    sandbox.replace(SUITE_FILE, "queries: 12", "queries: 1");
    sandbox.write(
        "cases/data/own/boiling_point@one.csv",
        "smiles,value\nClCCl,85\n",
    );
    let twin_beside = |rows: &str| {
        sandbox.write(DATA, format!("smiles,value\n{rows}"));
        let question = questions(&sandbox, "boiling_point@one", "zero_shot")
            .unwrap()
            .remove(0);
        question
            .twin
            .map(|twin| (twin.phrasing.smiles, twin.change))
    };
    assert_eq!(twin_beside("CC,30\n"), Some(("ClC(O)Cl".into(), 16.0)));
    assert_eq!(
        twin_beside("OC(Cl)Cl,101\n"),
        Some(("ClC(O)(O)Cl".into(), 32.0))
    );
    assert_eq!(twin_beside("OC(Cl)Cl,101\nOC(O)(Cl)Cl,117\n"), None);
}
