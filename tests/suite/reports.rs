//! `molrecall report`.

use crate::support::server::{Server, completion, off_by};
use crate::support::{DATA, FEW_SHOT, MODEL_FILE, SUITE_FILE, Sandbox};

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
        "Checkpoints",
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

fn report(sandbox: &Sandbox, filters: &str) -> String {
    sandbox
        .run(&format!("report --out - {filters}"))
        .exits(0)
        .out
}

#[test]
fn it_opens_with_the_ranking_and_linked_verdicts_and_the_users_models_come_first() {
    let sandbox = Sandbox::new();
    let server = off_by(2.0);
    server.serve(&sandbox, "");
    sandbox.write("cases/models/smollm2-135m.yaml", sandbox.read(MODEL_FILE));
    sandbox.replace(SUITE_FILE, "[tiny]", "[tiny, smollm2-135m]");
    sandbox.run("run --accept").exits(0);

    let html = report(&sandbox, "");
    let (ranking, rest) = html.split_once("<table class=\"matrix\">").unwrap();
    assert!(ranking.contains("size baseline"));
    let (matrix, rest) = rest.split_once("</table>").unwrap();
    assert!(matrix.contains("error 2, skill 0.3"));
    assert!(matrix.find("tiny").unwrap() < matrix.find("smollm2").unwrap());
    assert_eq!(matrix.matches(">knows<").count(), 2);
    assert!(matrix.contains(&format!("href=\"#{FEW_SHOT}\"")));
    assert!(rest.contains(&format!("id=\"{FEW_SHOT}\"")));
    assert!(rest.find("<h2 id=\"tiny") < rest.find("<h2 id=\"smollm2"));

    let filtered = report(&sandbox, FEW_SHOT);
    assert!(filtered.contains(">knows<") && !filtered.contains("smollm2"));
    assert!(!filtered.contains("zero_shot"));
    sandbox
        .run("report nothing")
        .exits(2)
        .says("no snapshot matches");
}

#[test]
fn recital_is_a_spike_at_zero_and_its_molecules_are_drawn() {
    let value_of = |carbons: usize| (10_000 + carbons * carbons * 37 % 50_000) as f64 / 100.0;
    let sandbox = Sandbox::new();
    let row = |carbons| format!("{}O,{}\n", "C".repeat(carbons), value_of(carbons));
    sandbox.write(
        DATA,
        format!("smiles,value\n{}", (1..=90).map(row).collect::<String>()),
    );
    sandbox.replace(SUITE_FILE, "queries: 12", "queries: 60");
    let half_recites = Server::start(move |seen| {
        let miss = (seen.carbons() % 2) as f64 * 7.77;
        completion(format!("{:.2}", value_of(seen.carbons()) + miss))
    });
    half_recites.serve(&sandbox, "");
    sandbox.run("run --accept").exits(0).says("recites");

    let snapshot = sandbox.read(crate::support::SNAPSHOT);
    let recited = snapshot.matches("recited: true").count();
    let html = report(&sandbox, FEW_SHOT);
    assert!(
        recited > 20
            && html.contains(&format!(
                "it has {recited} answers, and the line is the 0.0 "
            ))
    );
    let (_, galleries) = html
        .split_once(&format!("Recited molecules <small>12 of {recited}"))
        .unwrap();
    assert!(galleries.contains("Worst misses"));
    assert_eq!(galleries.matches("<svg").count(), 12 + 6);
}

#[test]
fn checkpoints_have_their_subjects_scores_and_new_verdicts() {
    let sandbox = Sandbox::new();
    for (error, subject) in [(900.0, "Step 100"), (2.0, ": Step <200>")] {
        let server = off_by(error);
        server.serve(&sandbox, "");
        sandbox.run("run --accept").exits(0);
        sandbox.commit_snapshots_as(subject);
    }
    let html = report(&sandbox, "");
    let (_, history) = html.split_once("id=\"history\"").unwrap();
    let rows: Vec<_> = history.split("<tr>").skip(2).collect();
    let [newer, older] = rows[..] else {
        panic!("{history}");
    };
    for wanted in [": Step &lt;200&gt;", ">knows<", "rmse 2<"] {
        assert!(newer.contains(wanted), "{wanted}");
    }
    for wanted in ["Step 100", ">no skill<", "rmse 900<"] {
        assert!(older.contains(wanted), "{wanted}");
    }
}
