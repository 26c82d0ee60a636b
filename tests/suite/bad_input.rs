//! Each fault gives one clear error, with no panic, and leaves the snapshots alone.

use crate::support::models::edit_tensor;
use crate::support::{DATA, SNAPSHOT, SUITE, SUITE_FILE, Sandbox, alcohols};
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
fn wrong_keys_and_names() {
    check_edit(
        SUITE_FILE,
        "seed",
        "sede",
        "small.yaml:3: unknown field `sede`",
    );
    check_edit(SUITE_FILE, "seed", "sede", "did you mean `seed`?");
    check_edit(
        SUITE_FILE,
        "boiling_point",
        "boiling_pint",
        "small.yaml:5: unknown property `boiling_pint`; did you mean `boiling_point`?",
    );
    check_edit(
        SUITE_FILE,
        "[tiny]",
        "[tony]",
        "small.yaml:4: unknown model `tony`",
    );
    check_edit(
        SUITE_FILE,
        "[tiny]",
        "[]",
        "small.yaml:4: an empty list in `models`",
    );
    check_edit(
        SUITE_FILE,
        "12",
        "many",
        "small.yaml:2: queries: invalid type",
    );
    check_edit(
        SUITE_FILE,
        "own",
        "../own",
        "small.yaml:1: `data` must name a folder",
    );
    check_edit(
        "cases/prompts/few_shot.yaml",
        "{{ smiles }}",
        "{{ smile }}",
        "unknown template variable or column `smile`; did you mean `smiles`?",
    );
    check_edit(
        "cases/models/tiny.yaml",
        "folder: model",
        "default: true",
        "exactly one of `hub`, `folder` and `endpoint`",
    );
    check(
        |sandbox| fs::remove_file(sandbox.path(SUITE_FILE)).unwrap(),
        "no test found",
    );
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
fn missing_empty_and_short_data() {
    check(
        |sandbox| fs::remove_file(sandbox.path(DATA)).unwrap(),
        "own/boiling_point.csv is missing",
    );
    for (contents, message) in [
        (String::new(), "boiling_point.csv: the file is empty"),
        (alcohols(0), "there are no rows under the header"),
        (
            alcohols(12),
            "12 distinct molecules are too few for 12 queries",
        ),
        (
            alcohols(16),
            "12 queries leave 4 rows, too few for 5 examples",
        ),
    ] {
        check(|sandbox| _ = sandbox.write(DATA, &contents), message);
    }
}

#[test]
fn broken_checkpoints_and_unsupported_architectures() {
    check(
        |sandbox| _ = sandbox.write(WEIGHTS, &fs::read(sandbox.path(WEIGHTS)).unwrap()[..9000]),
        "broken checkpoint: it has 9000 bytes",
    );
    check(
        |sandbox| _ = sandbox.write(WEIGHTS, "version https://git-lfs"),
        "it is not a safetensors file",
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
        |sandbox| fs::remove_file(sandbox.path(WEIGHTS)).unwrap(),
        "there are no weights",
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
        "\"llama\"",
        "\"mamba\"",
        "config.json: unsupported architecture \"mamba\"",
    );
    check_edit(
        config,
        "\"default\"",
        "\"yarn\"",
        "rope scaling of type \"yarn\"",
    );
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
    check_edit(config, "1024", "100", "do not fit the context of 100");
}
