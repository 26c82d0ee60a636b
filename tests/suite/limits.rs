//! Input past a stated limit is refused by that limit's name.

use crate::support::models::install;
use crate::support::{Run, SNAPSHOT, SUITE, SUITE_FILE, Sandbox, finish};
use serde_json::json;

fn complete(sandbox: &Sandbox, prompt: &str, pattern: Option<&str>) -> Run {
    let request = json!({ "prompt": prompt, "max_new_tokens": 4, "pattern": pattern });
    finish(
        &mut sandbox.command("complete --model tiny"),
        &request.to_string(),
    )
}

#[test]
fn patterns() {
    let sandbox = Sandbox::new();
    for pattern in ["((a{1000}){1000}){1000}", r"\w{5000}", "[01]*1[01]{30}"] {
        let run = complete(&sandbox, "x", Some(pattern));
        run.exits(2)
            .says("line 1: cannot use the pattern")
            .says("more than the limit of 4 MiB");
    }
    complete(&sandbox, "x", Some(&"a|".repeat(10_000)))
        .exits(2)
        .says("limit of 16 KiB");
    complete(&sandbox, "x", Some(r"\w{1,20}")).exits(0);
}

#[test]
fn prompts() {
    let sandbox = Sandbox::new();
    complete(&sandbox, &"x".repeat(50_000_000), None)
        .exits(2)
        .says("line 1: the line is longer than the limit");
    complete(&sandbox, &"x".repeat(2_000_000), None)
        .exits(2)
        .says("the prompt is larger than the limit of 1 MiB");
}

#[test]
fn yaml() {
    let run_with = |extra: String| {
        Sandbox::new()
            .write(SUITE_FILE, format!("{SUITE}{extra}\n"))
            .run("run")
    };
    let aliases = format!(
        "probes: [&a {}{}]",
        "x".repeat(60_000),
        ",*a".repeat(40_000)
    );
    run_with(aliases)
        .exits(2)
        .says("small.yaml:7: the YAML's aliases repeat more than the limit of 4 MiB");

    let mut doublings = format!("a0: &a0 {}\n", "x".repeat(100_000));
    for level in 1..40 {
        doublings += &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
    }
    run_with(doublings)
        .exits(2)
        .says("aliases repeat more than the limit");

    let too_deep = "nested deeper than the limit of 128 levels";
    let nested = format!("probes: {}{}", "[".repeat(80_000), "]".repeat(80_000));
    run_with(nested.clone())
        .exits(2)
        .says("small.yaml:7: ")
        .says(too_deep);
    for level in ["[']',", "[\"]\",", "[ # ]\n ", "[it's,"] {
        let nested = format!("probes: {}", level.repeat(80_000));
        run_with(nested).exits(2).says(too_deep);
    }
    Sandbox::new()
        .write(SNAPSHOT, nested)
        .run("export")
        .exits(2)
        .says(too_deep);

    let sandbox = Sandbox::new();
    sandbox.replace(SUITE_FILE, "prompts: [", "prompts: &all [");
    sandbox.write(SUITE_FILE, sandbox.read(SUITE_FILE) + "probes: *all\n");
    sandbox.run("run --list").exits(0);
}

#[test]
fn templates_of_prompts_and_of_chat() {
    let long_sum = format!("{{{{ 1{} }}}}", "+1".repeat(30_000));
    let long_filter_chain = format!("{{{{ 1{} }}}}", "|abs".repeat(30_000));
    for (template, message) in [
        (
            long_sum.as_str(),
            "more than the limit of 20000 names, values and operators",
        ),
        (&long_filter_chain, "more than the limit of 20000"),
        (r#"{{ "x" * 9000000 }}"#, "limit of 1 MiB"),
        (r#"{{ "x" * 99000000 }}"#, "limit of 1000000 steps"),
    ] {
        let sandbox = Sandbox::new();
        let prompt = format!("template: |-\n  {{{{ smiles }}}}{template}\nmax_new_tokens: 4\n");
        sandbox.write("cases/prompts/zero_shot.yaml", prompt);
        sandbox
            .run("run zero_shot")
            .exits(2)
            .says("zero_shot.yaml:1: ")
            .says(message);

        let sandbox = Sandbox::new();
        sandbox.write("model/chat_template.jinja", template);
        complete(&sandbox, "x", None)
            .exits(2)
            .says("chat template")
            .says(message);
    }
}

#[test]
fn sizes_in_a_config() {
    for (checkpoint, key) in [
        ("t5", "d_kv"),
        ("t5", "num_heads"),
        ("t5", "num_layers"),
        ("llama", "head_dim"),
        ("gemma3", "num_attention_heads"),
        ("opt", "max_position_embeddings"),
    ] {
        let sandbox = Sandbox::new();
        install(checkpoint, &sandbox.path("model"));
        let mut config: serde_json::Value =
            serde_json::from_str(&sandbox.read("model/config.json")).unwrap();
        config[key] = json!(1u64 << 62);
        sandbox.write("model/config.json", config.to_string());
        complete(&sandbox, "x", None)
            .exits(2)
            .says(&format!("config.json: a size is out of range: {key} is"));
    }
}
