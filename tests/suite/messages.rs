//! The whole text of what a person reads most: a run's summary, a mismatch, a diff and the main
//! errors. `cargo insta review` shows any change to them.

use crate::support::server::off_by;
use crate::support::{DATA, FEW_SHOT, MODEL_FILE, SNAPSHOT, SUITE_FILE, Sandbox, alcohols};
use insta::assert_snapshot;
use regex::Regex;
use std::fs;

const CONFIG: &str = "model/config.json";

/// A command and all that it prints, without what differs between runs.
fn transcript(sandbox: &Sandbox, arguments: &str) -> String {
    let run = sandbox.run(arguments);
    let mut text = format!(
        "$ molrecall {arguments}\n{}{}exit status {}\n",
        run.err, run.out, run.code
    );
    let root = fs::canonicalize(sandbox.path("")).unwrap();
    for (pattern, stand_in) in [
        (&*regex::escape(&root.to_string_lossy()), "ROOT"),
        (r"finished in [0-9.]+s", "finished in TIME"),
        (r"(?m)^tiny: [0-9]+/[0-9]+ .*\n", ""),
    ] {
        text = Regex::new(pattern)
            .unwrap()
            .replace_all(&text, stand_in)
            .into();
    }
    text
}

#[test]
fn a_first_run_and_its_summary() {
    let sandbox = Sandbox::new();
    let server = off_by(2.0);
    server.serve(&sandbox, "");
    // On one thread, tests end in the order of their names.
    let first = transcript(&sandbox, "run --test-threads 1 boiling_point");
    let accepted = transcript(&sandbox, "run --test-threads 1 --accept");
    assert_snapshot!(first + &accepted);
}

#[test]
fn a_mismatch_and_its_diff() {
    let sandbox = Sandbox::new();
    let server = off_by(2.0);
    server.serve(&sandbox, "");
    sandbox.run("run --accept").exits(0);
    sandbox.commit_snapshots();
    let worse = off_by(500.0);
    worse.serve(&sandbox, "");
    let mismatch = transcript(&sandbox, &format!("run --exact {FEW_SHOT}"));
    sandbox.run("run").exits(1);
    assert_snapshot!(mismatch + &transcript(&sandbox, "diff HEAD"));
}

/// Each must stop the run with one error, and leave the snapshots alone.
fn errors_after(faults: &[&dyn Fn(&Sandbox) -> &Sandbox]) -> String {
    let error_after = |fault: &&dyn Fn(&Sandbox) -> &Sandbox| {
        let sandbox = Sandbox::new();
        let before = fault(sandbox.write(SNAPSHOT, "kept")).files("snapshots");
        let text = transcript(&sandbox, "run --accept few_shot");
        assert_eq!(sandbox.files("snapshots"), before);
        let error = &text[text.find("error: ").unwrap()..];
        assert!(error.ends_with("exit status 2\n") && error.matches("error: ").count() == 1);
        let lines = error
            .lines()
            .take_while(|line| !line.is_empty() && !line.starts_with("exit status"));
        Vec::from_iter(lines).join("\n")
    };
    Vec::from_iter(faults.iter().map(error_after)).join("\n\n")
}

fn without<'a>(sandbox: &'a Sandbox, file: &str) -> &'a Sandbox {
    fs::remove_file(sandbox.path(file)).unwrap();
    sandbox
}

#[test]
fn errors_in_case_files() {
    let errors = errors_after(&[
        &|sandbox| sandbox.replace(SUITE_FILE, "seed", "sede"),
        &|sandbox| sandbox.replace(SUITE_FILE, "boiling_point", "boiling_pint"),
        &|sandbox| sandbox.replace(SUITE_FILE, "[tiny]", "[tony]"),
        &|sandbox| sandbox.replace(SUITE_FILE, "[tiny]", "[]"),
        &|sandbox| sandbox.replace(SUITE_FILE, "12", "many"),
        &|sandbox| sandbox.replace(SUITE_FILE, "own", "../own"),
        &|sandbox| sandbox.replace("cases/prompts/few_shot.yaml", "{{ smiles }}", "{{ smile }}"),
        &|sandbox| sandbox.write(MODEL_FILE, "default: true"),
        &|sandbox| without(sandbox, SUITE_FILE),
    ]);
    assert_snapshot!(errors);
}

#[test]
fn errors_in_data() {
    let errors = errors_after(&[
        &|sandbox| without(sandbox, DATA),
        &|sandbox| sandbox.write(DATA, ""),
        &|sandbox| sandbox.write(DATA, alcohols(0)),
        &|sandbox| sandbox.write(DATA, alcohols(12)),
        &|sandbox| sandbox.write(DATA, alcohols(16)),
    ]);
    assert_snapshot!(errors);
}

#[test]
fn each_refusal_of_a_model_says_what_to_do_next() {
    let errors = errors_after(&[
        &|sandbox| sandbox.replace(CONFIG, "\"llama\"", "\"internlm2\""),
        &|sandbox| sandbox.replace(CONFIG, "\"default\"", "\"yarn\""),
        &|sandbox| sandbox.replace(CONFIG, "\"use_cache\"", "\"quantization_config\""),
        &|sandbox| without(sandbox, "model/tokenizer.json"),
        &|sandbox| without(sandbox, "model/model.safetensors"),
        &|sandbox| sandbox.write("model/model.safetensors", "version https://git-lfs"),
        &|sandbox| sandbox.write(MODEL_FILE, "folder: model\nchat: true"),
        &|sandbox| sandbox.replace(CONFIG, "1024", "100"),
    ]);
    assert_snapshot!(errors);
}
