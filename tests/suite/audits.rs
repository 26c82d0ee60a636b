//! `molrecall audit`, and the ranking that it shares with `show` and the report.

use crate::support::server::off_by;
use crate::support::simulation::{Simulator, normal};
use crate::support::{MODEL_FILE, SUITE_FILE, Sandbox};
use molrecall::internals::{Seed, Snapshot, stats};
use serde_json::Value as Json;

/// A SMILES and its measured log P.
fn molecules() -> impl Iterator<Item = (&'static str, f64)> {
    let rows = Simulator::of("measured_log_p").rows.iter().take(150);
    rows.map(|row| (&*row.smiles, row.value.number().unwrap()))
}

fn noise(smiles: &str, draw: u64) -> f64 {
    normal(&mut Seed(draw).with_text(smiles).rng())
}

fn with_table(header: &str, rows_of: impl Fn(&str, f64) -> String) -> Sandbox {
    let sandbox = Sandbox::empty();
    let rows = molecules().map(|(smiles, truth)| rows_of(smiles, truth) + "\n");
    sandbox.write(
        "table.csv",
        format!("{header}\n{}", rows.collect::<String>()),
    );
    sandbox
}

fn with_wide_table() -> Sandbox {
    with_table(
        "id,smiles,value,good,Good/2,reciter,shifted,wild",
        |smiles, truth| {
            let [good, other] = [1, 2].map(|draw| truth + 0.5 * noise(smiles, draw));
            let reciter = if smiles.len() % 2 == 0 {
                truth
            } else {
                truth + 2.0 * noise(smiles, 3)
            };
            let wild = if Some(smiles) == molecules().next().map(|first| first.0) {
                900.0
            } else {
                good
            };
            let cells = [good, other, reciter, good + 3.0, wild].map(|cell| format!("{cell:.2}"));
            format!("{},{smiles},{truth},{}", smiles.len(), cells.join(","))
        },
    )
}

/// Each row of the ranking, by its model.
fn ranking(sandbox: &Sandbox, arguments: &str) -> Json {
    let run = sandbox
        .run(&format!("audit --format json {arguments}"))
        .exits(0);
    let ranking: Json = serde_json::from_str(&run.out).unwrap();
    let rows = ranking["models"].as_array().unwrap().iter();
    rows.map(|row| (row["model"].as_str().unwrap(), row.clone()))
        .collect()
}

#[test]
fn a_table_is_ranked_and_nothing_is_written() {
    let sandbox = with_wide_table();
    let run = sandbox.run("audit table.csv --truth value").exits(0);
    insta::assert_snapshot!(run.err + &run.out);
    assert_eq!(sandbox.files("").len(), 1);

    let rows = ranking(&sandbox, "table.csv");
    assert_eq!(rows["reciter"]["verdict"], "recites");
    assert!(
        rows["good"]["tied_with"]
            .as_array()
            .unwrap()
            .contains(&rows["Good/2"]["rank"])
    );
    assert_eq!(rows["shifted"]["tied_with"].as_array().unwrap().len(), 1);
    let csv = sandbox.run("audit table.csv --format csv").exits(0).out;
    assert!(csv.starts_with("rank,model,is_baseline,verdict,") && csv.lines().count() == 8);
    sandbox
        .run("audit table.csv --format markdown")
        .says("| ` reciter ` | recites |");
    sandbox
        .run("audit table.csv --truth valeu")
        .exits(2)
        .says("`valeu`");
    sandbox
        .run("audit table.csv --models goood")
        .exits(2)
        .says("did you mean `good`");
}

fn with_long_table(noise_of: fn(&str, u64) -> f64) -> Sandbox {
    let sandbox = with_table("smiles,model,seed,prediction", |smiles, truth| {
        let row = |draw| {
            format!(
                "{smiles},noisy,{draw},{:.2}",
                truth + noise_of(smiles, draw)
            )
        };
        let rows: Vec<_> = (1..=5).map(row).collect();
        format!(
            "{}\n{smiles},steady,9,{:.2}",
            rows.join("\n"),
            truth + 0.7 * noise(smiles, 9)
        )
    });
    let truths = molecules().map(|(smiles, truth)| format!("{smiles}\t{truth}\n"));
    sandbox.write(
        "truth.tsv",
        format!(
            "SMILES\tlogp\nCCCCCCCCCCCCCCCF\t9\n{}",
            truths.collect::<String>()
        ),
    );
    sandbox
}

const LONG: &str = "table.csv --truth-file truth.tsv --truth logp";

#[test]
fn repeats_neither_shrink_an_error_nor_count_as_more_molecules() {
    let fresh = ranking(&with_long_table(noise), LONG);
    let error = fresh["noisy"]["error"].as_f64().unwrap();
    assert!((0.9..1.1).contains(&error), "{error}");
    assert!(fresh["steady"]["rank"].as_u64() < fresh["noisy"]["rank"].as_u64());

    let copies = with_long_table(|smiles, _| noise(smiles, 1));
    let mut five = ranking(&copies, LONG)["noisy"].clone();
    let one = ranking(&copies, &format!("{LONG} --where seed=1 --models noisy"))["noisy"].clone();
    assert_eq!(five["repeats"].take(), 5);
    for key in [
        "error",
        "error_low",
        "error_high",
        "because",
        "recited_high",
    ] {
        assert_eq!(five[key], one[key]);
    }
}

#[test]
fn a_saved_audit_is_a_test_with_the_same_numbers() {
    let sandbox = with_long_table(noise);
    let rows = ranking(&sandbox, &format!("{LONG} --save . --name logp"));
    sandbox.run("run --accept").exits(0);
    for model in ["noisy", "steady"] {
        let read = |test| {
            let text = sandbox.read(&format!("snapshots/{model}-logp/logp/{test}.snap"));
            Snapshot::parse("", &text).unwrap()
        };
        let metrics = serde_json::to_value(read("logp/zero_shot").metrics()).unwrap();
        for (key, metric) in [
            ("error", "rmse"),
            ("error_high", "rmse_high"),
            ("worth", "worth"),
        ] {
            assert_eq!(rows[model][key], metrics[metric]);
        }
        assert_eq!(
            rows[model]["because"],
            read("analysis/verdicts").verdicts()[0].because
        );
    }
    sandbox.write("cases/properties/logp.yaml", "label: Mine");
    sandbox
        .run(&format!("audit {LONG} --save . --name logp"))
        .exits(2)
        .says("nothing was written");
}

#[test]
fn classes_get_balanced_accuracy_and_scores_get_roc_auc() {
    let score_of = |smiles: &str, truth: f64| 1.0 / (1.0 + (3.0 - truth + noise(smiles, 1)).exp());
    let sandbox = with_table("smiles,value,scores,never", |smiles, truth| {
        format!(
            "{smiles},{},{},0.0",
            u8::from(truth > 3.0),
            score_of(smiles, truth)
        )
    });
    let rows = ranking(&sandbox, "table.csv");
    let mut wins = Vec::new();
    for (high, high_truth) in molecules().filter(|&(_, truth)| truth > 3.0) {
        let lows = molecules().filter(|&(_, truth)| truth <= 3.0);
        wins.extend(
            lows.map(|(low, truth)| f64::from(score_of(high, high_truth) > score_of(low, truth))),
        );
    }
    assert!(
        (rows["scores"]["roc_auc"].as_f64().unwrap() - stats::mean(&wins).unwrap()).abs() < 1e-4
    );
    assert_eq!(rows["never"]["balanced_accuracy"], 0.5);
    assert!(rows["never"]["roc_auc"].is_null());
}

#[test]
fn two_properties_in_one_table_and_skipped_molecules_fool_no_ranking() {
    let sandbox = with_table("dataset,smiles,value,picky,plain", |smiles, truth| {
        let error = 0.8 * noise(smiles, 1);
        let picky = if error.abs() < 0.2 {
            format!("{:.3}", truth + error)
        } else {
            String::new()
        };
        format!(
            "a,{smiles},{truth},{picky},{:.3}\nb,{smiles},500,1,1",
            truth + error
        )
    });
    sandbox
        .run("audit table.csv")
        .exits(2)
        .says("`--where dataset=a`");
    let rows = ranking(&sandbox, "table.csv --where dataset=a");
    assert!(rows["plain"]["rank"].as_u64() < rows["picky"]["rank"].as_u64());
}

#[test]
fn the_report_and_its_figure_hold_a_models_name_as_text() {
    let sandbox = with_wide_table();
    sandbox.replace("table.csv", "Good/2", "<script>&\u{1b}");
    for out in ["audit.html", "audit.svg"] {
        sandbox
            .run(&format!("audit table.csv --out {out}"))
            .exits(0);
        let text = sandbox.read(out);
        assert!(text.contains("&lt;script&gt;&amp;") && text.contains("structure baseline"));
        assert!(!text.contains("<script") && !text.contains('\u{1b}'));
    }
    // The plot counts the matches that the verdict counts.
    let because = ranking(&sandbox, "table.csv")["reciter"]["because"].to_string();
    let matches = because
        .split_once(": ")
        .unwrap()
        .1
        .split(' ')
        .next()
        .unwrap();
    assert!(
        sandbox
            .read("audit.html")
            .contains(&format!("it has {matches} answers"))
    );
}

#[test]
fn snapshots_of_several_models_open_with_the_ranking() {
    let sandbox = Sandbox::new();
    let (better, worse) = (off_by(1.0), off_by(9.0));
    better.serve(&sandbox, "");
    sandbox.write("cases/models/zebra.yaml", sandbox.read(MODEL_FILE));
    worse.serve(&sandbox, "");
    sandbox
        .replace(SUITE_FILE, "[tiny]", "[tiny, zebra]")
        .run("run --accept")
        .exits(0);

    let shown = sandbox.run("show").exits(0).out;
    let lines: Vec<_> = shown.trim().lines().collect();
    assert!(
        lines[0].starts_with("boiling_point on small") && lines[2].starts_with("1     zebra"),
        "{shown}"
    );
    assert!(lines[3].contains("size baseline"));
    sandbox.run("report --out ranking.svg").exits(0);
    assert!(sandbox.read("ranking.svg").starts_with("<svg xmlns"));
    sandbox
        .run("report --out one.svg zebra")
        .exits(2)
        .says("no two have answered");
    sandbox
        .run("export")
        .says(",prediction,recited,verdict\n")
        .says(",false,no skill\n");
}

#[test]
fn the_report_of_many_models_stays_small_and_leaves_out_what_was_never_run() {
    let sandbox = Sandbox::empty();
    sandbox.run("init").exits(0);
    sandbox.run("report --out -").exits(0).says("smollm2-135m");
    for number in 0..50 {
        let copy = sandbox.path(&format!("snapshots/own-{number}"));
        crate::support::copy_folder(&sandbox.path("snapshots/smollm2-135m"), &copy);
    }
    let html = sandbox.run("report --out -").exits(0).out;
    assert!(html.len() < 10_000_000, "{}", html.len());
    assert!(html.contains("To stay small") && !html.contains("smollm2"));
    let filtered = sandbox.run("report --out - own-49 smollm2").exits(0).out;
    assert!(filtered.contains("smollm2") && !filtered.contains("To stay small"));
}
