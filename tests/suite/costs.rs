//! What a run costs: before it, during it and after it.

use crate::support::server::{Server, reply};
use crate::support::{MODEL_FILE, SUITE_FILE, Sandbox};
use serde_json::json;

/// Each request costs 0.1 for its reply, and may cost 0.2.
fn priced(settings: &str) -> (Sandbox, Server) {
    let server = Server::start(|seen| {
        let choice = json!({ "text": (seen.truth() + 2.0).to_string(), "finish_reason": "stop" });
        let usage = json!({ "prompt_tokens": 50, "completion_tokens": 10 });
        reply(200, json!({ "choices": [choice], "usage": usage }))
    });
    let sandbox = Sandbox::new();
    server.serve(&sandbox, settings);
    let price = "max_new_tokens: 20\nprice: { input: 0, output: 10000 }\n";
    sandbox.write(MODEL_FILE, sandbox.read(MODEL_FILE) + price);
    (sandbox, server)
}

#[test]
fn a_dry_run_sends_nothing_and_foretells_the_cost() {
    let (sandbox, server) = priced("revision: a");
    sandbox
        .run("run --dry-run")
        .exits(0)
        .says("tiny: 36 requests to send")
        .says("and at most 7.20");
    assert!(server.seen().is_empty() && !sandbox.path("snapshots").exists());

    sandbox
        .run("run --accept zero_shot")
        .exits(0)
        .says("this run cost 1.20")
        .never_says("`revision`");
    sandbox
        .run("run --dry-run")
        .says("24 requests to send, and 12 answers cached")
        .says("cost: about 2.40, and at most 4.80");
    sandbox
        .run("run --accept")
        .exits(0)
        .says("this run cost 2.40");
}

#[test]
fn a_budget_is_never_passed_and_the_next_run_resumes() {
    let (sandbox, server) = priced("concurrency: 8");
    sandbox
        .run("run --accept --budget 1.05")
        .exits(2)
        .says("would pass the budget of 1.05")
        .says("this run cost 0.90");
    assert_eq!(server.seen().len(), 9);
    sandbox
        .run("run --accept --budget 3")
        .exits(0)
        .says("this run cost 2.70");
    assert_eq!(server.seen().len(), 36);

    sandbox.replace(MODEL_FILE, "price", "# price");
    sandbox
        .run("run --budget 3")
        .exits(2)
        .says("`--budget` needs the price");
    assert_eq!(server.seen().len(), 36);
}

#[test]
fn a_threshold_is_tried_on_the_last_answers_at_no_cost() {
    let (sandbox, server) = priced("");
    sandbox
        .run("run --reuse")
        .exits(2)
        .says("`--reuse` sends nothing");
    sandbox
        .run("run --accept")
        .exits(0)
        .says("each run pays for all its requests again");
    sandbox.write(
        SUITE_FILE,
        sandbox.read(SUITE_FILE) + "expect: [{ rmse: { max: 1 } }]\n",
    );
    for _ in 0..2 {
        sandbox
            .run("run --reuse")
            .exits(1)
            .says("; 2 failed")
            .says("this run cost 0.00");
    }
    assert_eq!(server.seen().len(), 36);
    sandbox.run("run").exits(1);
    assert_eq!(server.seen().len(), 72);
}
