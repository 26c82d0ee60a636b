//! `molrecall report`.

use crate::support::Sandbox;
use crate::support::server::{Server, completion, off_by};

#[test]
fn the_report_is_self_contained_and_a_models_text_stays_text() {
    let sandbox = Sandbox::new();
    sandbox
        .run("report")
        .exits(2)
        .says("there are no snapshots");
    let first = off_by(2.0);
    first.serve(&sandbox, "");
    sandbox.run("run --accept").exits(0);
    sandbox.commit_snapshots();

    let hostile = Server::start(|seen| {
        completion(format!(
            "{} °C </td><script>alert(1)</script>",
            seen.carbons()
        ))
    });
    hostile.serve(&sandbox, "");
    sandbox
        .replace(
            "cases/properties/boiling_point.yaml",
            "label: Boiling Point",
            "label: <img src=x>",
        )
        .run("run --accept")
        .exits(0);
    sandbox.run("report").exits(0);
    let html = sandbox.read("report.html");
    for wanted in [
        "&lt;script&gt;alert(1)",
        "&lt;img src=x&gt;",
        "Predicted against true",
        "respelling gap",
        "git history",
        "uncommitted",
        "about 0.6",
    ] {
        assert!(html.contains(wanted), "{wanted}");
    }
    assert!(
        ["<script", "<img", "<link", "NaN"]
            .iter()
            .all(|unwanted| !html.contains(unwanted))
    );
}
