//! `molrecall tune`, on tiny models.

use crate::support::models::{Fixture, assert_close, install, reference};
use crate::support::{DATA, MODEL_FILE, SUITE_FILE, Sandbox, finish};
use molrecall::internals::engine::{Trainer, TrainingExample};
use std::fs;
use std::path::PathBuf;

const TUNE: &str =
    "tune --model tiny --suite small --property boiling_point --out tuned --learning-rate 0.02";

#[test]
fn loss_gradients_and_steps_agree_with_pytorch() {
    let examples: Vec<TrainingExample> = reference("training_examples");
    for name in ["opt", "llama", "qwen3", "olmo2"] {
        let fixture = Fixture::new(name);
        let mut trainer = Trainer::load(&fixture.files()).unwrap();
        trainer.backward(&examples).unwrap();
        for parameter in trainer.parameters() {
            let weight = &parameter.name;
            assert_close(&parameter.gradient, &fixture.expected(weight), 1e-4, weight);
        }
        let mut trainer = Trainer::load(&fixture.files()).unwrap();
        let losses = [(); 5].map(|()| trainer.step(&examples, 0.01).unwrap());
        assert_close(&losses, &fixture.expected("losses"), 1e-3, name);
    }
}

#[test]
fn tuned_weights_have_the_same_bits_on_any_number_of_threads() {
    let weights = |threads| {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(&format!("{TUNE} --epochs 2"));
        finish(command.env("RAYON_NUM_THREADS", threads), "").exits(0);
        fs::read(sandbox.path("tuned/model.safetensors")).unwrap()
    };
    assert!(weights("1") == weights("3"));
}

#[test]
fn a_tuned_folder_is_a_model_that_learned_its_pool() {
    let sandbox = Sandbox::new();
    sandbox.write(
        DATA,
        format!(
            "smiles,value\n{}",
            (1..30)
                .map(|n| format!("{}O,42\n", "C".repeat(n)))
                .collect::<String>()
        ),
    );
    sandbox
        .run(&format!("{TUNE} --epochs 25"))
        .exits(0)
        .says("tuning on 17 molecules")
        .says("epoch 25: loss 0.");
    let permissions = |name| sandbox.path(name).metadata().unwrap().permissions();
    assert_eq!(
        permissions("tuned/model.safetensors"),
        permissions("tuned/config.json")
    );
    sandbox
        .write(MODEL_FILE, "folder: tuned\n")
        .run("run --accept zero_shot")
        .exits(0);
    assert_eq!(sandbox.run("export").out.matches(", 42 °C,42,").count(), 12);
}

#[test]
fn no_query_of_the_suite_is_trained_on() {
    let sandbox = Sandbox::new();
    let tune = || {
        finish(
            &mut sandbox.command(&format!("{TUNE} --overwrite --epochs 1")),
            "",
        )
    };
    tune().exits(0).says("tuning on 18 molecules");
    sandbox.write(
        "cases/data/own/boiling_point@held.csv",
        "smiles,value\nCCO,1\n",
    );
    sandbox.replace(SUITE_FILE, "[boiling_point]", "[boiling_point@held]");
    tune().exits(0).says("tuning on 29 molecules");
    sandbox.replace(SUITE_FILE, "@held", "");
    // Another property asks about every molecule, under another spelling.
    let respelled: String = (1..=30)
        .map(|carbons| format!("O{},1\n", "C".repeat(carbons)))
        .collect();
    sandbox
        .write(
            "cases/data/own/density@all.csv",
            format!("smiles,value\n{respelled}"),
        )
        .write("cases/data/own/density.csv", "smiles,value\nN,1");
    sandbox.replace(
        SUITE_FILE,
        "[boiling_point]",
        "[boiling_point, density@all]\nqueries_for: { density@all: 30 }",
    );
    tune()
        .exits(2)
        .says("every molecule of boiling_point is a query");
}

/// Kills a run once it has saved its state, and returns the path of that.
fn interrupt(sandbox: &Sandbox, command: &str) -> PathBuf {
    let mut child = sandbox.command(command).spawn().unwrap();
    loop {
        let mut entries = walkdir::WalkDir::new(sandbox.path(""))
            .into_iter()
            .flatten();
        if let Some(state) = entries.find(|entry| entry.file_name() == "state.safetensors") {
            child.kill().unwrap();
            child.wait().unwrap();
            return state.into_path();
        }
        assert!(
            child.try_wait().unwrap().is_none(),
            "the run ended before it was interrupted"
        );
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
}

#[test]
fn an_interrupted_run_resumes_to_the_same_weights() {
    let whole = Sandbox::new();
    let interrupted = Sandbox::new();
    let command = format!("{TUNE} --epochs 12 --batch 4 --save-every 0");
    whole.run(&command).exits(0);
    // Only what is inside the output is sure to be on its disk.
    assert!(interrupt(&interrupted, &command).starts_with(interrupted.path("tuned")));
    assert!(!interrupted.path("tuned/model.safetensors").exists());
    interrupted
        .run(&command)
        .exits(0)
        .says("resuming after step");
    assert_eq!(interrupted.files(""), whole.files(""));
}

#[test]
fn a_damaged_state_says_what_it_is_and_what_to_do() {
    let sandbox = Sandbox::new();
    let command = format!("{TUNE} --epochs 12 --batch 4 --save-every 0");
    let state = interrupt(&sandbox, &command);
    fs::write(&state, "cut short").unwrap();
    sandbox
        .run(&command)
        .exits(2)
        .says("state.safetensors: the saved state of an interrupted run is damaged")
        .says("delete this file to start over");
    fs::remove_file(state).unwrap();
    sandbox.run(&command).exits(0);
}

#[test]
fn a_folder_that_tuning_did_not_write_is_never_touched() {
    let sandbox = Sandbox::new();
    // The project's own folder holds a model too.
    install("llama", &sandbox.path(""));
    install("llama", &sandbox.path("other"));
    sandbox
        .write(".git/HEAD", "mine")
        .write("other/README.md", "mine")
        .write("other/checkpoint-500/state", "mine");
    let before = sandbox.files("");
    for out in [".", "other", "model", "cases"] {
        let command = TUNE.replace("--out tuned", &format!("--out {out}"));
        sandbox.run(&command).exits(2).says("pass --overwrite");
        sandbox
            .run(&format!("{command} --overwrite"))
            .exits(2)
            .says("--overwrite replaces only files that `molrecall tune` wrote");
    }
    assert_eq!(sandbox.files(""), before);
}

#[test]
fn overwriting_replaces_only_the_files_that_tuning_wrote() {
    let sandbox = Sandbox::new();
    let overwrite = format!("{TUNE} --overwrite --seed 2");
    let weights = || fs::read(sandbox.path("tuned/model.safetensors")).unwrap();
    sandbox
        .write("model/generation_config.json", "{}")
        .run(TUNE)
        .exits(0);
    let first_weights = weights();

    sandbox
        .write("tuned/README.md", "mine")
        .write("tuned/checkpoint-500/state", "mine");
    fs::remove_file(sandbox.path("model/generation_config.json")).unwrap();
    sandbox.run(&overwrite).exits(0);
    assert_ne!(weights(), first_weights);
    assert!(!sandbox.path("tuned/generation_config.json").exists());
    assert_eq!(sandbox.read("tuned/README.md"), "mine");
    assert_eq!(sandbox.read("tuned/checkpoint-500/state"), "mine");

    sandbox.write(MODEL_FILE, "folder: tuned\n");
    sandbox
        .run(&overwrite)
        .exits(2)
        .says("holds the model that is being tuned");

    sandbox.write(MODEL_FILE, "folder: model\n");
    sandbox.write("tuned/model.safetensors", "trained further elsewhere");
    let before = sandbox.files("tuned");
    sandbox
        .run(&overwrite)
        .exits(2)
        .says("model.safetensors is not the file that `molrecall tune` wrote");
    assert_eq!(sandbox.files("tuned"), before);
}
