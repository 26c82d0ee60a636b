//! Each fault gives one clear error, with no panic, and leaves the snapshots alone.

use crate::support::models::edit_tensor;
use crate::support::{SNAPSHOT, SUITE, SUITE_FILE, Sandbox};
use std::fs;

const WEIGHTS: &str = "model/model.safetensors";

#[track_caller]
fn check(damage: impl Fn(&Sandbox), message: &str) {
    let sandbox = Sandbox::new();
    sandbox.write(SNAPSHOT, "kept");
    damage(&sandbox);
    let before = sandbox.files("snapshots");
    let run = sandbox.run("run --accept few_shot").exits(2).says(message);
    assert_eq!(
        format!("{}{}", run.out, run.err).matches(message).count(),
        1
    );
    assert_eq!(sandbox.files("snapshots"), before);
}

#[track_caller]
fn check_edit(file: &str, old: &str, new: &str, message: &str) {
    check(|sandbox| _ = sandbox.replace(file, old, new), message);
}

#[test]
fn rules_that_could_never_fail() {
    for (rule, message) in [
        (
            "{ rsme: { max: 1 } }",
            "small.yaml:8: unknown metric `rsme`; did you mean `rmse`?",
        ),
        (
            "{ prompt: table, rmse: { max: 1 } }",
            "small.yaml:8: unknown prompt of this suite `table`",
        ),
        (
            "{ analysis: bias, prompt: few_shot, p: { max: 1 } }",
            "small.yaml:8: this rule matches no test",
        ),
        (
            "{ rmse: { maximum: 1 } }",
            "small.yaml:8: rmse: unknown field `maximum`",
        ),
        ("{ rmse: {} }", "small.yaml:8: rmse needs a `min`"),
        (
            "{ rmse: { max: .nan } }",
            "small.yaml:8: rmse needs a `min`",
        ),
        ("{ rmse: { min: 1 }, rmse: { max: 1 } }", "duplicate"),
        ("{ prompt: few_shot }", "a rule sets no threshold"),
    ] {
        check(
            |sandbox| _ = sandbox.write(SUITE_FILE, format!("{SUITE}expect:\n  - {rule}\n")),
            message,
        );
    }
}

#[test]
fn broken_checkpoints() {
    check(
        |sandbox| _ = sandbox.write(WEIGHTS, &fs::read(sandbox.path(WEIGHTS)).unwrap()[..9000]),
        "broken checkpoint: it has 9000 bytes",
    );
    check(
        |sandbox| {
            fs::rename(
                sandbox.path(WEIGHTS),
                sandbox.path("model/pytorch_model.bin"),
            )
            .unwrap()
        },
        "broken checkpoint",
    );
    check(
        |sandbox| {
            edit_tensor(&sandbox.path(WEIGHTS), "model.norm.weight", |weight| {
                weight * f64::NAN
            })
        },
        "logits are not finite",
    );
    check(
        |sandbox| _ = sandbox.write("model/tokenizer.json", "{"),
        "tokenizer.json: ",
    );
    let config = "model/config.json";
    check_edit(
        config,
        "\"intermediate_size\": 40",
        "\"intermediate_size\": 41",
        "but config.json implies [41, 24]",
    );
    check_edit(
        config,
        "\"num_hidden_layers\": 2",
        "\"num_hidden_layers\": 3",
        "the checkpoint lacks model.layers.2",
    );
    check_edit(
        config,
        "\"num_attention_heads\": 4",
        "\"num_attention_heads\": 0",
        "a size is out of range",
    );
}
