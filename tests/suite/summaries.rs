//! What a person reads in a terminal: the table of a run, a mismatch, and `molrecall show`.

use crate::support::server::{Server, chat_reply, completion, off_by};
use crate::support::{DATA, FEW_SHOT, MODEL_FILE, SUITE_FILE, Sandbox, finish};
use std::fs;

/// The cells of the row that starts with `label`.
fn row<'a>(output: &'a str, label: &str) -> Vec<&'a str> {
    let line = output.lines().find(|line| line.starts_with(label));
    let cells = line.unwrap_or_else(|| panic!("{output}")).split("  ");
    cells
        .map(str::trim)
        .filter(|cell| !cell.is_empty())
        .collect()
}

fn metric(sandbox: &Sandbox, name: &str) -> f64 {
    let snapshot = sandbox.read(&format!("{}.new", crate::support::SNAPSHOT));
    let (_, rest) = snapshot.split_once(&format!("  {name}: ")).unwrap();
    rest.lines().next().unwrap().parse().unwrap()
}

#[test]
fn a_first_run_ends_with_the_table_that_show_prints_again() {
    let sandbox = Sandbox::new();
    let server = off_by(2.0);
    server.serve(&sandbox, "");
    let run = sandbox.run("run").exits(1);
    let baselines = [
        "pool_mean",
        "heavy_atoms",
        "smiles_length",
        "examples_mean",
        "last_example",
        "nearest_example",
    ];
    let rmses = baselines.map(|name| metric(&sandbox, &format!("{name}_rmse")));
    let best = rmses.into_iter().fold(f64::MAX, f64::min).to_string();
    let cells = row(&run.out, "boiling_point::few_shot");
    assert_eq!(cells[1..5], ["knows", "100%", "2", &best]);
    assert_eq!(row(&run.out, "boiling_point::zero_shot")[1], "–");

    let shown = sandbox
        .run("show")
        .exits(0)
        .says("10 results not yet accepted");
    assert!(run.out.ends_with(&shown.out) && !run.out.contains('\u{1b}'));
    sandbox
        .run("show few_shot")
        .says("knows")
        .never_says("zero_shot");
    sandbox.run("show zero_shot").never_says("knows");
    sandbox
        .run("show nothing")
        .exits(2)
        .says("no snapshot matches");
    let of_verdicts = sandbox.run("run verdicts").out;
    assert_eq!(row(&of_verdicts, "boiling_point")[1..5], cells[1..5]);
}

#[test]
fn a_verdict_about_earlier_weights_is_not_shown_beside_new_numbers() {
    let sandbox = Sandbox::new();
    let server = off_by(2.0);
    server.serve(&sandbox, "");
    sandbox.run("run --accept").exits(0);
    sandbox.replace(MODEL_FILE, "model: mock", "model: next");
    sandbox.run("run --accept few_shot").exits(0);
    sandbox.run("show").exits(0).never_says("knows");
}

#[test]
fn programs_get_no_table_and_only_a_request_gives_a_pipe_colour() {
    let sandbox = Sandbox::new();
    sandbox.write("cases/models/big.yaml", "folder: nowhere\ndefault: false\n");
    sandbox.replace(SUITE_FILE, "[tiny]", "[tiny, big]");
    let json = sandbox
        .run("run --accept --format json")
        .exits(0)
        .says(r#""ignored": 10"#);
    for line in json.out.lines() {
        serde_json::from_str::<serde_json::Value>(line).unwrap();
    }
    finish(sandbox.command("run").env("NEXTEST", "1"), "").never_says("tiny on small");
    sandbox
        .run("run --color always")
        .says("\u{1b}[1mtiny on small");
}

#[test]
fn few_answers_are_explained() {
    let sandbox = Sandbox::new();
    let server = Server::start(|_| completion(" a colourless liquid"));
    server.serve(&sandbox, "");
    sandbox
        .run("run --accept")
        .says("zero_shot got 0 of 12 answers in boiling_point (no value: 12).")
        .says(&format!("molrecall show {FEW_SHOT} --query 1"));
}

#[test]
fn a_mismatch_leads_with_what_changed() {
    let sandbox = Sandbox::new();
    let server = off_by(2.0);
    server.serve(&sandbox, "");
    sandbox.run("run --accept").exits(0);
    let first_line = || {
        let run = sandbox.run(&format!("run --exact {FEW_SHOT}")).exits(1);
        let (_, message) = run.out.split_once(" ----\n").unwrap();
        message.split_once(';').unwrap().0.to_string()
    };
    let worse = off_by(3.0);
    worse.serve(&sandbox, "");
    assert_eq!(first_line(), "the answers alone changed");

    server.serve(&sandbox, "");
    sandbox.replace("cases/prompts/few_shot.yaml", "Predict", "Guess");
    assert_eq!(first_line(), "the questions changed, and no answer did");
    sandbox.replace(MODEL_FILE, "model: mock", "model: next");
    sandbox.replace(DATA, ".5", ".25");
    assert!(first_line().starts_with("the weights, the data and the questions changed"));
}

#[test]
fn a_mismatch_of_long_replies_is_short() {
    let sandbox = Sandbox::new();
    let verbose = |word: &'static str| {
        Server::start(move |seen| {
            chat_reply(
                format!("{}\nFinal answer: {}", word.repeat(5000), seen.carbons()),
                "stop",
            )
        })
    };
    let first = verbose("Hm. ");
    first.serve(&sandbox, "api: chat");
    sandbox.run("run --accept").exits(0);
    let second = verbose("So. ");
    second.serve(&sandbox, "api: chat");
    let output = sandbox.run("run").exits(1).out;
    assert!(output.len() < 4000, "{output}");
}

#[test]
fn one_query_is_shown_with_the_prompt_that_was_sent() {
    let sandbox = Sandbox::new();
    let server = off_by(2.0);
    server.serve(&sandbox, "");
    sandbox.run("run --accept few_shot").exits(0);
    let sent = &server.seen()[0];
    let command = format!("show few_shot --query {}", sent.smiles());
    let answer = sent.truth() + 2.0;
    let expected = format!(
        "-- prompt\n{}\n-- reply\n {answer} °C\n-- read as {answer}\n",
        sent.body["prompt"].as_str().unwrap()
    );
    let shown = sandbox
        .run(&command)
        .exits(0)
        .says(&expected)
        .says(", respelled: ")
        .out;

    // A reviewer has the snapshot, and never ran the model.
    fs::remove_dir_all(sandbox.path("cache")).unwrap();
    assert_eq!(sandbox.run(&command).out, shown);
    sandbox
        .run("show few_shot --query 12")
        .exits(0)
        .says("== query 12: ");
    sandbox
        .run("show few_shot --query 13")
        .exits(2)
        .says("from 1 to 12");
    sandbox
        .run("show boiling --query 1")
        .exits(2)
        .says("2 match");
    sandbox.replace("cases/prompts/few_shot.yaml", "Predict", "Guess");
    sandbox
        .run(&command)
        .exits(2)
        .says("has no replies to the questions");
}
