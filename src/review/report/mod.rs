//! `molrecall report`: the snapshots as one HTML file with no script and no outside resource.

mod history;
mod plots;

use crate::cases::Scale;
use crate::chemistry::value::{Value, written};
use crate::snapshot::store::{Snapshots, TestName};
use crate::snapshot::{Line, Snapshot};
use anyhow::Result;
use history::Version;
use minijinja::value::Serde;
use serde_json::{Value as Json, json};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;

const PUBLISHED_PROMPTS: [&str; 4] = ["table", "zero_shot", "few_shot", "few_shot_random"];
/// RMSE of Galactica 1.3B, from Zhao, Edwards and Ji (2023).
const PUBLISHED_RMSE: [(&str, [f64; 4]); 4] = [
    (
        "molecular_weight@first_100",
        [150.69, 120.51, 225.07, 454.66],
    ),
    ("computed_log_p@first_100", [2.501, 4.252, 5.362, 4.654]),
    ("molecular_weight@random", [122.6, 96.28, 126.49, 243.86]),
    ("computed_log_p@random", [1.537, 3.372, 2.096, 3.912]),
];

pub fn write(snapshots: &Snapshots, out: &Path) -> Result<()> {
    let history = history::of(snapshots)?;
    let mut suites = BTreeMap::<_, Vec<_>>::new();
    snapshots.iter().for_each(|(name, snapshot)| {
        suites
            .entry(&name.suite)
            .or_default()
            .push((name, snapshot))
    });
    let suites = suites
        .into_iter()
        .map(|(name, members)| suite(name, &members, &history));
    let context = json!({ "suites": suites.collect::<Result<Vec<_>>>()? });

    let mut environment = minijinja::Environment::new();
    environment.add_filter("shown", |value: minijinja::Value| {
        match f64::try_from(value.clone()) {
            Ok(number) => written(number),
            Err(_) if value.is_none() || value.is_undefined() => "–".into(),
            Err(_) => value.to_string(),
        }
    });
    // The name's ending turns on HTML escaping.
    let html = environment.render_named_str(
        "report.html",
        include_str!("report.html"),
        Serde(&context),
    )?;
    if out == Path::new("-") {
        return Ok(std::io::stdout().write_all(html.as_bytes())?);
    }
    crate::support::atomic::write(out, html.as_bytes())?;
    println!("{}", out.display());
    Ok(())
}

fn suite(
    name: &str,
    members: &[(&TestName, &Snapshot)],
    history: &BTreeMap<TestName, Vec<Version>>,
) -> Result<Json> {
    let mut verdicts = BTreeMap::<_, BTreeMap<_, _>>::new();
    let mut models = Vec::new();
    for of_model in members.chunk_by(|a, b| a.0.model == b.0.model) {
        let model = &of_model[0].0.model;
        let (mut tests, mut analyses, mut pooled) = (Vec::new(), Vec::new(), Vec::new());
        for &(name, snapshot) in of_model {
            for line in &snapshot.verdicts {
                verdicts
                    .entry(&line.property)
                    .or_default()
                    .insert(model, line);
            }
            if snapshot.task.is_some() {
                tests.push(test(
                    name,
                    snapshot,
                    history.get(name).map_or(&[], Vec::as_slice),
                )?);
            } else if name.prompt != "verdicts" {
                analyses.push(json!({ "name": name.prompt, "snapshot": snapshot }));
                pooled.extend(share_plot(
                    snapshot,
                    "shares",
                    name.prompt == "copy_position",
                )?);
            }
        }
        models
            .push(json!({ "name": model, "tests": tests, "analyses": analyses, "plots": pooled }));
    }
    let data_sets: BTreeSet<_> = members
        .iter()
        .map(|(_, snapshot)| &snapshot.data_set)
        .collect();
    Ok(json!({ "name": name, "models": models, "verdicts": verdicts, "data_sets": data_sets }))
}

fn figure(caption: &str, svg: String) -> Json {
    json!({ "caption": caption, "svg": svg })
}

fn share_plot(snapshot: &Snapshot, metric: &str, by_position: bool) -> Result<Option<Json>> {
    let Some(shares) = snapshot.metrics.0.get(metric).and_then(Json::as_array) else {
        return Ok(None);
    };
    let (caption, label) = match by_position {
        true => (
            "Which example is copied. The line is chance.",
            "place in the prompt",
        ),
        false => (
            "How similar the copied example is. The line is chance.",
            "rank, nearest first",
        ),
    };
    Ok(Some(figure(
        caption,
        plots::shares(
            label,
            &Vec::from_iter(shares.iter().filter_map(Json::as_f64)),
        )?,
    )))
}

fn test(name: &TestName, snapshot: &Snapshot, history: &[Version]) -> Result<Json> {
    let scale = snapshot
        .task
        .as_ref()
        .map_or(Scale::Linear, |task| task.scale);
    let scaled = |value: &Value| scale.apply(value.number()?);
    let size = |value: &Option<Value>, line: &Line| {
        Some((scaled(value.as_ref()?)? - scaled(&line.truth)?).abs())
    };
    let mut figures = Vec::new();
    let mut scatter = |caption,
                       labels: [&str; 2],
                       diagonal,
                       point: &dyn Fn(&Line) -> Option<(f64, f64)>|
     -> Result<()> {
        let marked = |line| point(line).map(|(x, y)| (x, y, !line.copied_from.is_empty()));
        let points: Vec<_> = snapshot.queries.iter().filter_map(marked).collect();
        let labels = labels.map(|label| {
            if scale == Scale::Log10 && label != "SMILES length" {
                format!("{label} (log10)")
            } else {
                label.into()
            }
        });
        if !points.is_empty() {
            figures.push(figure(
                caption,
                plots::scatter([&labels[0], &labels[1]], &points, diagonal)?,
            ));
        }
        Ok(())
    };
    scatter(
        "Predicted against true. Crosses are copied answers.",
        ["true", "predicted"],
        true,
        &|line| scaled(&line.truth).zip(scaled(line.prediction.as_ref()?)),
    )?;
    scatter(
        "Error against length.",
        ["SMILES length", "error"],
        false,
        &|line| Some((line.smiles.len() as f64, size(&line.prediction, line)?)),
    )?;
    scatter(
        "The respelling gap: above the line, respelling hurt.",
        ["error", "respelled error"],
        true,
        &|line| size(&line.prediction, line).zip(size(&line.respelled.as_ref()?.prediction, line)),
    )?;
    figures.extend(share_plot(snapshot, "copy_positions", true)?);
    figures.extend(share_plot(snapshot, "similarity_ranks", false)?);

    let score = if snapshot.metrics.0.contains_key("accuracy") {
        "accuracy"
    } else {
        "rmse"
    };
    let over_time = history
        .iter()
        .zip(1..)
        .filter_map(|(version, at)| Some((f64::from(at), version.metrics.number(score)?)));
    let over_time = Vec::from_iter(over_time);
    if over_time.len() > 1 {
        figures.push(figure(
            "Over the git history, as in the table below.",
            plots::line(["version", score], &over_time)?,
        ));
    }
    let published = PUBLISHED_RMSE
        .iter()
        .find(|(task, _)| *task == name.property);
    let published = published.and_then(|(_, figures)| {
        Some(
            figures[PUBLISHED_PROMPTS
                .iter()
                .position(|one| *one == name.prompt)?],
        )
    });
    let history = history
        .iter()
        .map(|one| json!({ "commit": one.commit, "date": one.date, "metrics": one.metrics }));
    Ok(json!({
        "id": name.to_string(), "property": name.property, "prompt": name.prompt, "snapshot": snapshot,
        "score": score, "published": published, "figures": figures, "history": Vec::from_iter(history),
    }))
}
