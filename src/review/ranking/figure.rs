//! Rankings as one SVG figure: each model's error with its interval, and the baselines as lines.

use super::{Entry, Ranking};
use crate::snapshot::StoredVerdict;
use crate::support::number::{format_number, order_of_magnitude, power_of_ten, round_significant};
use crate::support::text::shortened;
use crate::support::{stats, terminal};
use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, context};
use serde::Serialize;

const WIDTH: f64 = 640.0;
/// Where the axis begins and ends.
const LEFT: f64 = 200.0;
const RIGHT: f64 = 610.0;
const ROW_HEIGHT: f64 = 20.0;
const ABOVE_ROWS: f64 = 62.0;
const BELOW_ROWS: f64 = 52.0;
const KEY_HEIGHT: f64 = 24.0;
const MAX_NAME_CHARACTERS: usize = 28;
/// The axis ends by this many median errors, so that one wild model does not flatten the rest.
const MAX_MEDIANS: f64 = 5.0;

#[derive(Serialize)]
struct Panel {
    top: f64,
    title: String,
    axis_label: String,
    /// From the panel's top.
    axis_y: f64,
    ticks: Vec<Mark>,
    baselines: Vec<Mark>,
    rows: Vec<Row>,
}

#[derive(Serialize)]
struct Mark {
    x: f64,
    label: String,
}

#[derive(Serialize)]
struct Row {
    name: String,
    y: f64,
    x: f64,
    low: f64,
    high: f64,
    /// Its error, if that is past the end of the axis.
    beyond: Option<String>,
    recites: bool,
    may_recite: bool,
}

pub fn svg(rankings: &[Ranking]) -> Result<String> {
    let mut panels = Vec::new();
    let mut top = 0.0;
    for ranking in rankings {
        let panel = Panel::of(ranking, top);
        top += panel.axis_y + BELOW_ROWS;
        panels.push(panel);
    }
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    let context = context! {
        panels => minijinja::Value::from(Serde(&panels)),
        width => WIDTH,
        height => top + KEY_HEIGHT,
        left => LEFT,
        right => RIGHT,
    };
    let svg = environment.render_str(include_str!("figure.svg"), context)?;
    Ok(terminal::escape(&svg) + "\n")
}

impl Panel {
    fn of(ranking: &Ranking, top: f64) -> Self {
        let (step, end) = axis_of(ranking);
        let x_of = |error: f64| (LEFT + (RIGHT - LEFT) * (error / end).min(1.0)).round();
        let shown = |error| format_number(round_significant(error, 3));
        let scored = ranking
            .entries
            .iter()
            .filter_map(|entry| Some((entry, entry.error?)));
        let (baselines, models): (Vec<_>, Vec<_>) =
            scored.partition(|(entry, _)| entry.is_baseline);

        let row = |(index, (entry, error)): (usize, (&Entry, f64))| Row {
            name: shortened(&entry.model, MAX_NAME_CHARACTERS),
            y: ABOVE_ROWS + index as f64 * ROW_HEIGHT,
            x: x_of(error),
            low: x_of(entry.error_low.unwrap_or(error)),
            high: x_of(entry.error_high.unwrap_or(error)),
            beyond: (error > end).then(|| shown(error)),
            recites: entry.verdict == Some(StoredVerdict::Recites),
            may_recite: entry.verdict == Some(StoredVerdict::MayRecite),
        };
        let mark = |error, label| Mark {
            x: x_of(error),
            label,
        };
        let ticks = (0..=(end / step).round() as u32).map(|count| f64::from(count) * step);
        Self {
            top,
            title: ranking.title.clone(),
            axis_label: format!("{}, with its 95% interval", ranking.error_name()),
            axis_y: ABOVE_ROWS + models.len() as f64 * ROW_HEIGHT - ROW_HEIGHT / 4.0,
            ticks: ticks.map(|tick| mark(tick, shown(tick))).collect(),
            baselines: baselines
                .iter()
                .map(|(entry, error)| mark(*error, entry.model.clone()))
                .collect(),
            rows: models.into_iter().enumerate().map(row).collect(),
        }
    }
}

/// A round step between ticks, and the last tick.
fn axis_of(ranking: &Ranking) -> (f64, f64) {
    let entries = || ranking.entries.iter();
    let errors: Vec<_> = entries().filter_map(|entry| entry.error).collect();
    let limit = MAX_MEDIANS * stats::quantile(&errors, 0.5).unwrap_or_default();
    let reach = |entry: &Entry| match entry.error? {
        error if entry.is_baseline => Some(error),
        error => (error <= limit).then(|| entry.error_high.unwrap_or(error).min(limit)),
    };
    let highest = entries().filter_map(reach).fold(1e-12, f64::max);
    let unit = power_of_ten(order_of_magnitude(highest).unwrap_or_default());
    let steps = [0.2, 0.5, 1.0].map(|share| share * unit);
    let step = steps
        .into_iter()
        .find(|step| highest / step <= 6.0)
        .unwrap_or(2.0 * unit);
    (step, (highest / step).ceil() * step)
}
