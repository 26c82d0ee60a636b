//! Which plots a snapshot gets, and what they show.

use super::plots::{self, Axes, Point, Score};
use crate::cases::Metric;
use crate::chemistry::value::{Scale, Value};
use crate::snapshot::{QueryLine, StoredMetric, StoredMetrics, StoredValue, TestSnapshot};
use crate::support::text::counted;
use anyhow::Result;
use serde::Serialize;

const MAX_POINTS: usize = 500;

#[derive(Serialize)]
pub struct Figure {
    caption: String,
    pub svg: String,
}

#[derive(Clone, Copy)]
pub enum CopiesBy {
    Position,
    Similarity,
}

/// A scatter plot with one point for each query that has both coordinates.
struct Scatter<'a> {
    caption: &'static str,
    axes: Axes,
    x: &'a dyn Fn(&QueryLine) -> Option<f64>,
    y: &'a dyn Fn(&QueryLine) -> Option<f64>,
    has_diagonal: bool,
}

pub fn of_test(test: &TestSnapshot) -> Result<Vec<Figure>> {
    let scale = Scale::from(test.task.scale);
    let on_scale = |label: &str| match scale {
        Scale::Linear => label.into(),
        Scale::Log10 => format!("{label} (log10)"),
    };
    let scaled = |value: &StoredValue| scale.apply_to(&Value::from(value));
    let truth = |line: &QueryLine| scaled(&line.truth);
    let predicted = |line: &QueryLine| scaled(line.prediction.as_ref()?);
    let respelled = |line: &QueryLine| scaled(line.respelled.as_ref()?.prediction.as_ref()?);
    let error = |line: &QueryLine| Some((predicted(line)? - truth(line)?).abs());
    let respelled_error = |line: &QueryLine| Some((respelled(line)? - truth(line)?).abs());

    let scatters = [
        Scatter {
            caption: "Predicted against true. Crosses are copied answers.",
            axes: Axes {
                x: on_scale("true"),
                y: on_scale("predicted"),
            },
            x: &truth,
            y: &predicted,
            has_diagonal: true,
        },
        Scatter {
            caption: "Error against length.",
            axes: Axes {
                x: "SMILES length".into(),
                y: on_scale("error"),
            },
            x: &|line| Some(line.smiles.len() as f64),
            y: &error,
            has_diagonal: false,
        },
        Scatter {
            caption: "The respelling gap: above the line, respelling hurt.",
            axes: Axes {
                x: on_scale("error"),
                y: on_scale("respelled error"),
            },
            x: &error,
            y: &respelled_error,
            has_diagonal: true,
        },
    ];
    let mut figures = Vec::from_iter(last_digit_misses(test)?);
    for scatter in scatters {
        figures.extend(scatter.draw(&test.queries)?);
    }
    figures.extend(copies(
        &test.metrics,
        Metric::CopyPositions,
        CopiesBy::Position,
    )?);
    figures.extend(copies(
        &test.metrics,
        Metric::SimilarityRanks,
        CopiesBy::Similarity,
    )?);
    Ok(figures)
}

impl Scatter<'_> {
    fn draw(&self, queries: &[QueryLine]) -> Result<Option<Figure>> {
        let point = |line: &QueryLine| {
            Some(Point {
                x: (self.x)(line)?,
                y: (self.y)(line)?,
                is_marked: !line.copied_from.is_empty(),
            })
        };
        // The queries are in a random order, so the first ones are a fair sample.
        let mut all = queries.iter().filter_map(point);
        let points: Vec<_> = all.by_ref().take(MAX_POINTS).collect();
        let caption = match all.next() {
            Some(_) => format!("{} These are {MAX_POINTS} answers at random.", self.caption),
            None => self.caption.into(),
        };
        if points.is_empty() {
            return Ok(None);
        }
        let svg = plots::scatter(&self.axes, &points, self.has_diagonal)?;
        Ok(Some(Figure { caption, svg }))
    }
}

/// A bar chart of the shares in `metric`, if it is defined.
pub fn copies(metrics: &StoredMetrics, metric: Metric, by: CopiesBy) -> Result<Option<Figure>> {
    let Some(StoredMetric::List(shares)) = metrics.get(metric) else {
        return Ok(None);
    };
    let (caption, x) = match by {
        CopiesBy::Position => (
            "Which example is copied. The line is chance.",
            "place in the prompt",
        ),
        CopiesBy::Similarity => (
            "How similar the copied example is. The line is chance.",
            "rank, nearest first",
        ),
    };
    let axes = Axes {
        x: x.into(),
        y: "share of copies".into(),
    };
    Ok(Some(Figure {
        caption: caption.into(),
        svg: plots::bars(&axes, shares)?,
    }))
}

/// None unless the last digits show recital.
fn last_digit_misses(test: &TestSnapshot) -> Result<Option<Figure>> {
    let metrics = &test.metrics;
    let (Some(StoredMetric::List(counts)), Some(lucky)) = (
        metrics.get(Metric::LastDigitMisses),
        metrics.number(Metric::LuckyMatches),
    ) else {
        return Ok(None);
    };
    let counts: Vec<_> = counts.iter().map(|&count| count as usize).collect();
    let Some(&matches) = counts.get(counts.len() / 2) else {
        return Ok(None);
    };
    let caption = format!(
        "Misses in units of the last digit. Recital is a spike at zero: it has {}, and the line is \
         the {lucky:.1} that skill alone would give.",
        counted(matches, "answer"),
    );
    let axes = Axes {
        x: "answer − truth, in last digits".into(),
        y: "answers".into(),
    };
    let svg = plots::histogram(&axes, &counts, lucky)?;
    Ok(Some(Figure { caption, svg }))
}

/// `scores` has one entry for each checkpoint.
pub fn over_checkpoints(
    test: &str,
    metric: Metric,
    scores: &[Option<Score>],
) -> Result<Option<Figure>> {
    let point = |(number, score): (u32, &Option<Score>)| Some((f64::from(number), (*score)?));
    let points: Vec<_> = (1..).zip(scores).filter_map(point).collect();
    if points.len() < 2 {
        return Ok(None);
    }
    let axes = Axes {
        x: "checkpoint".into(),
        y: metric.name().into(),
    };
    Ok(Some(Figure {
        caption: format!("{test}, with 95% intervals. The grey line is the best baseline."),
        svg: plots::line(&axes, &points)?,
    }))
}
