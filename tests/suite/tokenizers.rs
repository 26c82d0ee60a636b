//! What a local model really reads: its prompt in a template, and without what it cannot spell.

use crate::support::models::{Fixture, request};
use crate::support::{DATA, MODEL_FILE, SNAPSHOT, Sandbox, alcohols};
use molrecall::internals::engine::Tokenizer;
use serde_json::{Value as Json, json};

const CHEM_DFM: &str = "{{ bos_token }}[Round 0]\nHuman: {{ messages[-1].content }}\nAssistant:";

fn with_template(sandbox: &Sandbox, template: &str) {
    let settings = format!(
        "folder: model\nmax_new_tokens: 12\nchat_template: {}\n",
        json!(template)
    );
    sandbox.write(MODEL_FILE, settings);
}

#[test]
fn a_given_template_overrules_the_models_own_and_a_space_follows_its_colon() -> anyhow::Result<()> {
    let fixture = Fixture::new("llama");
    fixture.edit_json("tokenizer_config.json", |json| {
        *json = json!({ "bos_token": "<s>", "chat_template": "its own" })
    });
    let mut files = fixture.files();
    files.given_chat_template = Some(CHEM_DFM.into());
    let tokenizer = Tokenizer::load(&files, None)?;
    let tokens = tokenizer.encode_with_answer(&request("CCO?", 1), "78")?;
    assert_eq!(
        tokenizer.decode(&tokens)?,
        "<s>[Round 0]\nHuman: CCO?\nAssistant: 78"
    );
    Ok(())
}

#[test]
fn a_template_in_the_models_file_makes_a_chat_model_and_is_part_of_its_weights() {
    let sandbox = Sandbox::new();
    // A random model's replies would all be cut off.
    let short_answer = "template: \"{{ smiles }}\"\nconstrained: true\nmax_new_tokens: 12\nchat: { template: \"Say {{ smiles }}\" }";
    sandbox.write("cases/prompts/few_shot.yaml", short_answer);
    let run = || sandbox.run("run --accept few_shot").exits(0);
    let weights = || {
        let snapshot = sandbox.read(SNAPSHOT);
        snapshot
            .lines()
            .find(|line| line.starts_with("weights:"))
            .unwrap()
            .to_string()
    };
    run().says("as a base model, since it has no `chat_template`");
    with_template(&sandbox, CHEM_DFM);
    run().never_says("base model");
    sandbox.run("show few_shot --query 1").says("Say C");
    let first = weights();
    with_template(&sandbox, &CHEM_DFM.replace("Human", "User"));
    run().says("to complete");
    assert_ne!(weights(), first);
}

#[test]
fn a_template_that_cannot_serve_is_refused_at_its_line() {
    let sandbox = Sandbox::new();
    with_template(&sandbox, "{% if %}");
    sandbox.run("run").exits(2).says("tiny.yaml:3: ");
    with_template(&sandbox, CHEM_DFM);
    sandbox
        .run("prompts --batch vllm")
        .exits(2)
        .says("tiny.yaml:3: a batch job cannot carry");
    sandbox.write(MODEL_FILE, "folder: model\nchat: false\nchat_template: x\n");
    sandbox
        .run("run")
        .exits(2)
        .says("tiny.yaml:3: `chat_template` is for");
}

/// Every printable character but `\` and `@` is a token.
fn small_tokenizer(unknown_token: Option<&str>) -> Json {
    let characters = (' '..='~')
        .chain(['\n', '°'])
        .filter(|one| !['\\', '@'].contains(one));
    let tokens = characters.map(String::from).chain(["<unk>".into()]);
    let vocabulary: Json = tokens.zip(3..).collect();
    json!({ "model": { "type": "BPE", "vocab": vocabulary, "merges": [], "unk_token": unknown_token } })
}

#[test]
fn a_run_counts_the_prompts_that_lost_characters_even_from_the_cache() {
    // Without an unknown token, such characters are dropped.
    for unknown_token in [Some("<unk>"), None] {
        let sandbox = Sandbox::new();
        sandbox.write(
            "model/tokenizer.json",
            small_tokenizer(unknown_token).to_string(),
        );
        let run = || sandbox.run("run --accept zero_shot").exits(0);
        run().never_says("lost characters");
        sandbox.write(DATA, alcohols(30).replace("O,", r"/C=C\[C@H](N)O,"));
        for _ in ["computed", "cached"] {
            run().says(r"tiny: 12 prompts lost characters that are unknown to the tokenizer: @ \");
        }
    }
}

#[test]
fn a_whole_token_keeps_characters_that_have_none_of_their_own() -> anyhow::Result<()> {
    let fixture = Fixture::new("llama");
    fixture.edit_json("tokenizer.json", |json| {
        let atom = json!({ "Regex": r"\[.*?\]|Cl|." });
        *json = json!({
            "pre_tokenizer": { "type": "Split", "pattern": atom, "behavior": "Isolated", "invert": false },
            "model": { "type": "WordLevel", "vocab": { "[UNK]": 3, "C": 4, "Cl": 5 }, "unk_token": "[UNK]" },
        })
    });
    let tokenizer = Tokenizer::load(&fixture.files(), None)?;
    let lost = |text| tokenizer.lost_characters(&request(text, 1));
    assert_eq!(lost("ClCCl")?, [].into());
    assert_eq!(lost("Cl[U]")?, ['[', 'U', ']'].into());
    Ok(())
}
