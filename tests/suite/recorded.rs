//! `molrecall prompts`, and answers that already exist: a batch job's, or a table's.

use crate::support::server::{Server, chat_reply, smiles_in};
use crate::support::{
    DATA, FEW_SHOT, MODEL_FILE, SNAPSHOT, SUITE_FILE, Sandbox, alcohol_value, alcohols, finish,
};
use molrecall::internals::Seed;
use serde_json::{Value, json};

const ZERO_SHOT: &str = "snapshots/tiny/small/boiling_point/zero_shot.snap";
const VERDICTS: &str = "snapshots/tiny/small/analysis/verdicts.snap";

fn parse_lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn answer_to(body: &Value) -> String {
    format!(
        "It is {} °C.\nYes.",
        alcohol_value(smiles_in(body).matches('C').count()) - 0.5
    )
}

/// What a batch service gives back for its input, in another order.
fn run_job(input: &str) -> Vec<Value> {
    let output_line = |line: &Value| {
        let text = answer_to(&line["body"]);
        let mut choice = match line["url"].as_str().unwrap() {
            "/v1/chat/completions" => json!({ "message": { "content": text } }),
            _ => json!({ "text": text }),
        };
        choice["finish_reason"] = json!("stop");
        let response = json!({ "status_code": 200, "body": { "choices": [choice] } });
        json!({ "custom_id": line["custom_id"], "response": response, "error": null })
    };
    parse_lines(input).iter().rev().map(output_line).collect()
}

fn write_lines(sandbox: &Sandbox, lines: &[Value]) {
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    sandbox.write("out.jsonl", text);
}

#[test]
fn prompts_are_the_requests_of_a_run_and_a_job_gives_that_runs_snapshots() {
    let server = Server::start(|seen| chat_reply(answer_to(&seen.body), "stop"));
    let sandbox = Sandbox::new();
    server.serve(&sandbox, "api: chat, parameters: { seed: 3 }");
    let plain = parse_lines(&sandbox.run("prompts").exits(0).out);
    let input = sandbox.run("prompts --batch openai").exits(0).out;
    assert!(server.seen().is_empty() && !sandbox.path("snapshots").exists());

    sandbox.run("run --accept").exits(0);
    let sent: Vec<_> = server
        .seen()
        .iter()
        .map(|seen| seen.body["messages"][0]["content"].clone())
        .collect();
    assert_eq!(
        Vec::from_iter(plain.iter().map(|line| line["prompt"].clone())),
        sent
    );
    let body = &parse_lines(&input)[0]["body"];
    let fields = Vec::from_iter(body.as_object().unwrap().keys());
    assert_eq!(
        fields,
        [
            "model",
            "messages",
            "max_completion_tokens",
            "temperature",
            "seed"
        ]
    );

    write_lines(&sandbox, &run_job(&input));
    sandbox.write(
        MODEL_FILE,
        sandbox.read(MODEL_FILE) + "recorded: out.jsonl\n",
    );
    sandbox.run("run").exits(0);
    assert_eq!(server.seen().len(), sent.len());

    let live = sandbox.read(SNAPSHOT);
    sandbox
        .write(MODEL_FILE, "recorded: out.jsonl\n")
        .run("run --accept")
        .exits(0);
    let past_weights = |snapshot: &str| snapshot.split_once("data_set:").unwrap().1.to_string();
    assert_eq!(past_weights(&sandbox.read(SNAPSHOT)), past_weights(&live));
    finish(&mut sandbox.command("complete --model tiny"), "")
        .exits(2)
        .says("cannot be asked");
}

#[test]
fn a_job_for_a_local_base_model_has_no_penalty_and_its_answers_end_at_their_stops() {
    let sandbox = Sandbox::new();
    let input = sandbox.run("prompts tiny:: --batch vllm").exits(0).out;
    let line = &parse_lines(&input)[0];
    assert_eq!(
        (&line["method"], &line["url"]),
        (&json!("POST"), &json!("/v1/completions"))
    );
    assert_eq!(
        (
            &line["body"]["max_tokens"],
            &line["body"]["repetition_penalty"]
        ),
        (&json!(24), &json!(1))
    );

    write_lines(&sandbox, &run_job(&input));
    sandbox
        .write(MODEL_FILE, "recorded: out.jsonl\n")
        .run("run --accept")
        .exits(0);
    assert!(sandbox.read(SNAPSHOT).contains("  rmse: 0.5\n"));
    assert!(!sandbox.read(SNAPSHOT).contains("Yes") && sandbox.read(ZERO_SHOT).contains("Yes"));
}

#[test]
fn a_job_from_another_model_or_other_settings_is_refused() {
    let sandbox = Sandbox::new();
    let big = "endpoint: { model: org/Big, api: chat }\nrecorded: out.jsonl\n";
    let job = |model_file: &str, answered_by: &str| {
        sandbox.write(MODEL_FILE, model_file);
        let mut lines = run_job(&sandbox.run("prompts --batch vllm").exits(0).out);
        for line in &mut lines {
            line["response"]["body"]["model"] = json!(answered_by);
        }
        write_lines(&sandbox, &lines);
        lines
    };
    job(big, "big-mini");
    sandbox
        .run("run")
        .exits(2)
        .says("out.jsonl:1: this answer is from `big-mini`");
    let mut lines = job(big, "big-2026-05-01");
    sandbox.run("run --accept").exits(0);

    let with_more_room = format!("{big}max_new_tokens: 9000\n");
    for other in [
        &big.replace("chat", "chat, parameters: { seed: 1 }"),
        &with_more_room,
    ] {
        sandbox
            .write(MODEL_FILE, other)
            .run("run")
            .exits(2)
            .says("other settings");
    }
    for line in &mut lines {
        line["response"]["body"]["choices"][0]["message"]["content"] = json!("1");
    }
    lines.extend(job(&with_more_room, "big"));
    write_lines(&sandbox, &lines);
    sandbox.run("run --accept").exits(0);
    assert!(sandbox.read(SNAPSHOT).contains("  rmse: 0.5\n"));
    sandbox
        .write(MODEL_FILE, "recorded: out.jsonl\n")
        .run("run")
        .exits(2);
}

#[test]
fn ids_that_hold_no_settings_fit_any_and_can_be_mixed_with_others() {
    let sandbox = Sandbox::new();
    sandbox.write(
        MODEL_FILE,
        "endpoint: { model: big, api: chat }\nrecorded: out.jsonl\n",
    );
    let mut lines = run_job(&sandbox.run("prompts --batch vllm").exits(0).out);
    for line in lines.iter_mut().skip(3) {
        line["custom_id"] = json!(line["custom_id"].as_str().unwrap()[..16]);
    }
    write_lines(&sandbox, &lines);
    sandbox.run("run --accept").exits(0);
}

#[test]
fn a_job_that_lacks_an_answer_or_failed_one_says_which() {
    let sandbox = Sandbox::new();
    sandbox.write(
        MODEL_FILE,
        "endpoint: { model: big, api: chat }\nrecorded: out.jsonl\n",
    );
    sandbox.run("run").exits(2).says("out.jsonl is missing");
    let input = sandbox.run("prompts --batch vllm").exits(0).out;
    sandbox
        .write("out.jsonl", &input)
        .run("run")
        .exits(2)
        .says("out.jsonl:1: ")
        .says("job's input");

    let mut output = run_job(&input);
    let answer = output.pop().unwrap();
    let smiles = smiles_in(&parse_lines(&input)[0]["body"]).to_string();
    let run_with = |more: &[&Value]| {
        let lines: Vec<_> = output.iter().chain(more.iter().copied()).cloned().collect();
        write_lines(&sandbox, &lines);
        sandbox.run("run --accept")
    };
    run_with(&[]).exits(2).says(&format!(
        "has no answer to 1 question of {FEW_SHOT}: {smiles}\n"
    ));
    assert!(sandbox.path(ZERO_SHOT).exists() && !sandbox.path(SNAPSHOT).exists());

    let failed =
        |error| json!({ "custom_id": answer["custom_id"], "response": null, "error": error });
    let expired = failed(json!({ "code": "batch_expired" }));
    run_with(&[&expired])
        .exits(2)
        .says("out.jsonl:36: ")
        .says("batch_expired")
        .says(&smiles);
    let still_to_ask = || {
        sandbox
            .run("prompts --batch vllm --unanswered")
            .exits(0)
            .out
    };
    assert_eq!(parse_lines(&still_to_ask()), parse_lines(&input)[..1]);
    run_with(&[&expired, &answer, &answer]).exits(0);
    assert_eq!(still_to_ask(), "");
    run_with(&[&failed(json!({ "code": "content_filter" }))])
        .exits(0)
        .says("refused 1 prompt");

    let rival: Value = serde_json::from_str(&answer.to_string().replace("It is", "Or")).unwrap();
    run_with(&[&answer, &rival])
        .exits(2)
        .says("out.jsonl:37: line 36 gives another answer");

    sandbox.replace(
        "cases/prompts/few_shot.yaml",
        "some examples",
        "a few examples",
    );
    run_with(&[&answer])
        .exits(2)
        .says("no answer to 24 questions");
}

fn with_table(table: &str, settings: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("table.csv", table);
    sandbox.write(MODEL_FILE, format!("recorded: table.csv\n{settings}\n"));
    sandbox
}

#[test]
fn a_table_gets_its_verdict_from_the_last_digits() {
    let mut rng = Seed(1).rng();
    let mut table = String::from("smiles,value,reciter,estimator\n");
    for carbons in 1..=200 {
        let truth = rng.below(30_000) as f64 / 100.0;
        let estimate = format!("{:.2}", truth + rng.below(20_000) as f64 / 100.0 - 100.0);
        let recited = if carbons % 3 == 0 {
            truth.to_string()
        } else {
            estimate.clone()
        };
        table += &format!("{}O,{truth},{recited},{estimate}\n", "C".repeat(carbons));
    }
    for (column, verdict) in [("reciter", "recites"), ("estimator", "knows")] {
        let sandbox = with_table(&table, &format!("table: {{ column: {column} }}"));
        sandbox
            .write(DATA, &table)
            .replace(SUITE_FILE, "queries: 12", "queries: 150");
        sandbox.run("run --accept").exits(0).never_says("few_shot");
        assert!(
            sandbox
                .read(VERDICTS)
                .contains(&format!("verdict: \"{verdict}\"")),
            "{}",
            sandbox.read(VERDICTS)
        );
        assert!(!sandbox.read(ZERO_SHOT).contains("respelled"));
    }

    // An exact table of a computed property may be a calculator, or a copy of the data.
    let sandbox = with_table(&table, "table: { column: value }");
    sandbox.write(DATA, &table).replace(
        "cases/properties/boiling_point.yaml",
        "experimental",
        "computed",
    );
    sandbox
        .replace(SUITE_FILE, "queries: 12", "queries: 150")
        .run("run --accept")
        .exits(0);
    assert!(sandbox.read(VERDICTS).contains(r#"verdict: "may recite""#));
}

#[test]
fn a_table_reads_the_same_however_it_is_saved_or_spells_its_molecules() {
    let clean = alcohols(30).replace("value", "prediction");
    let snapshot_of = |table: &str| {
        let sandbox = with_table(table, "");
        sandbox.run("run --accept").exits(0);
        sandbox.read(ZERO_SHOT)
    };
    let expected = snapshot_of(&clean);
    assert!(expected.contains("  rmse: 0\n"));
    let from_excel = format!(
        "\u{feff}{}",
        clean
            .replace(',', ";")
            .replace('.', ",")
            .replace('\n', "\r\n")
    );
    assert_eq!(snapshot_of(&from_excel), expected);
    assert_eq!(
        snapshot_of(&clean.replace("O,", ",").replace("\nC", "\nOC")),
        expected
    );
}

#[test]
fn a_tables_odd_cells_are_unanswered_and_a_missing_row_is_an_error() {
    let rows = |cell: &str| -> String {
        (1..=30)
            .map(|carbons| format!("{}O,{cell}\n", "C".repeat(carbons)))
            .collect()
    };
    for (rows, reason) in [
        (rows("NaN"), "no value"),
        (rows(">300"), "a bound"),
        (rows("1") + &rows("2"), "ambiguous"),
    ] {
        let sandbox = with_table(&format!("smiles,prediction\n{rows}"), "");
        sandbox.run("run --accept").exits(0);
        assert_eq!(
            sandbox
                .read(ZERO_SHOT)
                .matches(&format!("unanswered: \"{reason}\""))
                .count(),
            12
        );
    }
    with_table(&format!("smiles,prediction\n{}", rows("")), "")
        .run("run --accept")
        .exits(2)
        .says("is empty, so there is nothing to score");
    with_table("smiles,prediction\nN,1\n", "")
        .run("run")
        .exits(2)
        .says("table.csv has no answer to 12 questions")
        .says("CO, ");
    with_table(&format!("smiles,prediction\n{}", rows("\"1,234\"")), "")
        .run("run")
        .exits(2)
        .says("table.csv:2: ")
        .says("decimal");
}

#[test]
fn a_table_never_answers_what_it_does_not_predict() {
    with_table(&alcohols(30), "table: { column: gtp }")
        .run("run")
        .exits(2)
        .says("`smiles` and `gtp`");
    with_table(&alcohols(30), "")
        .run("run")
        .exits(2)
        .says("`smiles` and `prediction`");

    let sandbox = with_table(&alcohols(30), "table: { column: value }");
    sandbox.replace(SUITE_FILE, "[boiling_point]", "[boiling_point, density]");
    sandbox
        .run("run")
        .exits(2)
        .says("tiny.yaml:1: a table predicts one property");
    sandbox.replace(
        MODEL_FILE,
        " }",
        ", property: boiling_point, prompt: few_shot }",
    );
    sandbox
        .run("run --accept")
        .exits(0)
        .says(FEW_SHOT)
        .never_says("density")
        .never_says("zero_shot");
}

#[test]
fn predictions_may_be_json_lines_with_a_unit() {
    let line = |carbons| {
        let smiles = format!("{}O", "C".repeat(carbons));
        json!({ "smiles": smiles, "prediction": alcohol_value(carbons) + 274.15, "unit": "K" })
    };
    let sandbox = Sandbox::new();
    write_lines(&sandbox, &Vec::from_iter((1..=30).map(line)));
    sandbox
        .write(MODEL_FILE, "recorded: out.jsonl\n")
        .run("run --accept")
        .exits(0);
    assert!(sandbox.read(ZERO_SHOT).contains("  rmse: 1\n"));
}

#[test]
fn a_first_job_fits_a_small_context_and_can_be_written_again_if_all_of_it_failed() {
    let sandbox = Sandbox::new();
    sandbox.write(
        MODEL_FILE,
        "endpoint: { model: big, api: chat }\nrecorded: out.jsonl\n",
    );
    let input = sandbox.run("prompts --batch vllm").exits(0).out;
    assert!(!input.contains("max_tokens"));

    let failed = |line: Value| json!({ "custom_id": line["custom_id"], "error": "no room" });
    write_lines(
        &sandbox,
        &Vec::from_iter(parse_lines(&input).into_iter().map(failed)),
    );
    assert_eq!(
        sandbox
            .run("prompts --batch vllm --unanswered")
            .exits(0)
            .out,
        input
    );

    for (line, service) in [
        (
            json!({ "custom_id": "a", "result": { "type": "succeeded" } }),
            "Anthropic's own",
        ),
        (
            json!({ "key": "a", "response": { "candidates": [] } }),
            "Gemini's own",
        ),
    ] {
        write_lines(&sandbox, &[line]);
        sandbox.run("run").exits(2).says(service);
    }
}
