//! `molrecall tune`, on tiny models.

use crate::support::models::{Fixture, assert_close, floats, reference};
use crate::support::{DATA, Sandbox, finish};
use molrecall::tune::{Lesson, Trainer};

const TUNE: &str =
    "tune --model tiny --suite small --property boiling_point --out tuned --learning-rate 0.02";

#[test]
fn loss_gradients_and_steps_agree_with_pytorch() {
    let lessons: Vec<Lesson> = reference("lessons");
    for name in ["opt", "llama"] {
        let fixture = Fixture::new(name);
        let mut trainer = Trainer::load(&fixture.files()).unwrap();
        let gradients = trainer.loss(&lessons).unwrap().backward().unwrap();
        for (weight, variable) in &trainer.variables {
            assert_close(
                &floats(gradients.get(variable).unwrap()),
                &fixture.expected(weight),
                1e-4,
                weight,
            );
        }
        let losses = [(); 5].map(|()| trainer.step(&lessons, 0.01).unwrap());
        assert_close(&losses, &fixture.expected("losses"), 1e-3, name);
    }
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
    sandbox
        .write("cases/models/tiny.yaml", "folder: tuned\n")
        .run("run --accept zero_shot")
        .exits(0);
    assert_eq!(
        sandbox.run("export").out.matches(", 42 °C,42\n").count(),
        12
    );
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
    sandbox.replace(
        "cases/suites/small.yaml",
        "[boiling_point]",
        "[boiling_point@held]",
    );
    tune().exits(0).says("tuning on 29 molecules");
    sandbox.replace("cases/suites/small.yaml", "@held", "");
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
        "cases/suites/small.yaml",
        "[boiling_point]",
        "[boiling_point, density@all]\nqueries_for: { density@all: 30 }",
    );
    tune()
        .exits(2)
        .says("every molecule of boiling_point is a query");
}

#[test]
fn an_interrupted_run_resumes_to_the_same_weights() {
    let (whole, interrupted) = (Sandbox::new(), Sandbox::new());
    let command = format!("{TUNE} --epochs 12 --batch 4 --save-every 0");
    whole.run(&command).exits(0);
    let mut child = interrupted.command(&command).spawn().unwrap();
    let has_state = || {
        walkdir::WalkDir::new(interrupted.path(""))
            .into_iter()
            .flatten()
            .any(|one| one.file_name() == "state.safetensors")
    };
    while !has_state() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!interrupted.path("tuned").exists());
    interrupted
        .run(&command)
        .exits(0)
        .says("resuming after step");
    assert!(interrupted.files("tuned") == whole.files("tuned") && !has_state());
}

#[test]
fn a_folder_is_never_overwritten_unasked() {
    let sandbox = Sandbox::new();
    sandbox
        .write("tuned/notes.txt", "mine")
        .run(TUNE)
        .exits(2)
        .says("pass --overwrite");
    sandbox
        .run(&format!("{TUNE} --overwrite"))
        .exits(2)
        .says("is not a model folder");
    assert_eq!(sandbox.files("tuned").len(), 1);
}
