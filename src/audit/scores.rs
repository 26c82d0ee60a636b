//! A classifier's cells may be scores, such as probabilities, in place of classes.

use crate::chemistry::value::Value;
use crate::data::Row;
use crate::support::stats;
use crate::support::text::suggestion;
use anyhow::{Context, Result};
use std::collections::BTreeSet;

const USUAL_POSITIVES: [&str; 6] = ["1", "yes", "true", "active", "positive", "toxic"];

/// The cells of one model, by query and then by repeat.
pub type Cells = Vec<Vec<String>>;

/// Replaces any scores with the classes that they stand for, and returns their ROC-AUC. Over
/// several repeats, that is the mean of each one's.
pub fn into_classes(
    cells: &mut Cells,
    queries: &[Row],
    classes: &BTreeSet<String>,
    positive: Option<&str>,
) -> Result<Option<f64>> {
    let score_in = |cell: &String| cell.parse::<f64>().ok().filter(|score| score.is_finite());
    let scores: Vec<_> = cells.iter().flatten().filter_map(score_in).collect();
    let is_label = |score: &f64| {
        score.fract() == 0.0 && (classes.contains(&score.to_string()) || [0.0, 1.0].contains(score))
    };
    if classes.len() != 2 || scores.iter().all(is_label) {
        return Ok(None);
    }
    let positive = positive_class(classes, positive)?;
    let negative = classes
        .iter()
        .find(|class| *class != positive)
        .expect("there are two");

    let area_of = |repeat: usize| {
        let of_class = |class: &String| {
            let is_of_class =
                |(_, row): &(_, &Row)| matches!(&row.value, Value::Class(own) if own == class);
            let rows = cells.iter().zip(queries).filter(is_of_class);
            Vec::from_iter(rows.filter_map(|(of_query, _)| score_in(&of_query[repeat])))
        };
        stats::roc_auc(&of_class(positive), &of_class(negative))
    };
    let area = stats::mean_of((0..cells[0].len()).filter_map(area_of), |area| area);

    // A logit, a percentage or a probability.
    let threshold = match (
        scores.iter().any(|&score| score < 0.0),
        scores.iter().any(|&score| score > 1.0),
    ) {
        (true, _) => 0.0,
        (false, true) => 50.0,
        (false, false) => 0.5,
    };
    for cell in cells.iter_mut().flatten() {
        if let Some(score) = score_in(cell) {
            cell.clone_from(if score >= threshold {
                positive
            } else {
                negative
            });
        }
    }
    Ok(area)
}

fn positive_class<'a>(classes: &'a BTreeSet<String>, given: Option<&str>) -> Result<&'a String> {
    let Some(given) = given else {
        let usual = USUAL_POSITIVES.iter().find_map(|name| classes.get(*name));
        return usual.context(
            "the cells are scores, so say which class a high one stands for, with `--positive`",
        );
    };
    let hint = suggestion(given, classes.iter().map(String::as_str));
    classes
        .get(&given.to_lowercase())
        .with_context(|| format!("there is no class `{given}`{hint}"))
}
