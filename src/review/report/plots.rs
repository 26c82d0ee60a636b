//! Draws plots as SVG. They hold numbers and fixed labels, never a model's text.

use crate::support::number::{format_number, round_significant};
use anyhow::Result;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use serde::Serialize;
use std::ops::Range;

const SIZE: (u32, u32) = (360, 270);
const BLUE: RGBColor = RGBColor(0, 114, 178);
const ORANGE: RGBColor = RGBColor(213, 94, 0);
const GREY: RGBColor = RGBColor(110, 110, 110);
const HALF_BAR_WIDTH: f64 = 0.35;

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

/// The labels of the axes.
pub struct Axes {
    pub x: String,
    pub y: String,
}

pub struct Point {
    pub x: f64,
    pub y: f64,
    pub is_marked: bool,
}

/// The diagonal is the line on which x and y are equal.
pub fn scatter(axes: &Axes, points: &[Point], has_diagonal: bool) -> Result<String> {
    let x_range = range_around(points.iter().map(|point| point.x));
    let diagonal = if has_diagonal {
        vec![x_range.start, x_range.end]
    } else {
        Vec::new()
    };
    let ys = points.iter().map(|point| point.y);
    let y_range = range_around(ys.chain(diagonal.iter().copied()));
    let frame = Frame {
        axes,
        x_range,
        y_range,
        x_is_whole: false,
    };
    frame.draw(|chart| {
        chart.draw_series(LineSeries::new(
            diagonal.iter().map(|&end| (end, end)),
            GREY,
        ))?;
        let (marked, plain): (Vec<_>, Vec<_>) = points.iter().partition(|point| point.is_marked);
        let dot = |point: &Point| Circle::new((point.x, point.y), 3, BLUE.mix(0.6).filled());
        let cross = |point: &Point| Cross::new((point.x, point.y), 3, ORANGE.stroke_width(2));
        chart.draw_series(plain.into_iter().map(dot))?;
        chart.draw_series(marked.into_iter().map(cross))?;
        Ok(())
    })
}

/// A bar for each share, and a line where they would all be equal.
pub fn bars(axes: &Axes, shares: &[f64]) -> Result<String> {
    let count = shares.len() as f64;
    let highest = shares.iter().copied().fold(0.1, f64::max);
    let frame = Frame {
        axes,
        x_range: 0.4..count + 0.6,
        y_range: 0.0..highest * 1.1,
        x_is_whole: true,
    };
    let equal_shares = [frame.x_range.start, frame.x_range.end].map(|x| (x, 1.0 / count));
    frame.draw(|chart| {
        let bar = |(place, &share): (u32, &f64)| {
            let x = f64::from(place);
            Rectangle::new(
                [(x - HALF_BAR_WIDTH, 0.0), (x + HALF_BAR_WIDTH, share)],
                ORANGE.filled(),
            )
        };
        chart.draw_series((1..).zip(shares).map(bar))?;
        chart.draw_series(LineSeries::new(equal_shares, GREY.stroke_width(2)))?;
        Ok(())
    })
}

/// A bar for each whole number around zero, with a line at the height that is expected of zero.
pub fn histogram(axes: &Axes, counts: &[usize], expected_at_zero: f64) -> Result<String> {
    let reach = (counts.len() / 2) as f64;
    let highest = counts.iter().fold(5, |highest, &count| highest.max(count)) as f64;
    let frame = Frame {
        axes,
        x_range: -reach - 0.6..reach + 0.6,
        y_range: 0.0..highest.max(expected_at_zero) * 1.1,
        x_is_whole: true,
    };
    frame.draw(|chart| {
        let bar = |(index, &count): (usize, &usize)| {
            let x = index as f64 - reach;
            let colour = if x == 0.0 { ORANGE } else { BLUE };
            let corners = [
                (x - HALF_BAR_WIDTH, 0.0),
                (x + HALF_BAR_WIDTH, count as f64),
            ];
            Rectangle::new(corners, colour.filled())
        };
        let filled = counts.iter().enumerate().filter(|(_, count)| **count > 0);
        chart.draw_series(filled.map(bar))?;
        let expected = [-1.5, 1.5].map(|x| (x, expected_at_zero));
        chart.draw_series(LineSeries::new(expected, BLACK.stroke_width(2)))?;
        Ok(())
    })
}

/// A metric at one checkpoint.
#[derive(Clone, Copy, Serialize)]
pub struct Score {
    pub value: f64,
    pub low: f64,
    pub high: f64,
    pub baseline: Option<f64>,
}

pub fn line(axes: &Axes, points: &[(f64, Score)]) -> Result<String> {
    let ys = points.iter().flat_map(|(_, score)| {
        [score.low, score.value, score.high]
            .into_iter()
            .chain(score.baseline)
    });
    let frame = Frame {
        axes,
        x_range: range_around(points.iter().map(|&(x, _)| x)),
        y_range: range_around(ys),
        x_is_whole: true,
    };
    frame.draw(|chart| {
        let baseline = points
            .iter()
            .filter_map(|(x, score)| Some((*x, score.baseline?)));
        chart.draw_series(LineSeries::new(baseline, GREY.stroke_width(2)))?;
        let interval = |&(x, score): &(f64, Score)| {
            PathElement::new([(x, score.low), (x, score.high)], BLUE.mix(0.6))
        };
        chart.draw_series(points.iter().map(interval))?;
        let values = points.iter().map(|(x, score)| (*x, score.value));
        chart.draw_series(LineSeries::new(values, BLUE.filled()).point_size(3))?;
        Ok(())
    })
}

struct Frame<'a> {
    axes: &'a Axes,
    x_range: Range<f64>,
    y_range: Range<f64>,
    /// Only whole numbers are labelled on the x axis.
    x_is_whole: bool,
}

impl Frame<'_> {
    fn draw(self, draw_contents: impl Fn(&mut Chart) -> Result<()>) -> Result<String> {
        let x_tick_label = |x: &f64| {
            let is_fraction = (x - x.round()).abs() > 1e-6;
            if self.x_is_whole && is_fraction {
                String::new()
            } else {
                tick_label(x)
            }
        };
        let mut svg = String::new();
        {
            let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
            let mut chart = ChartBuilder::on(&area)
                .margin(10)
                .x_label_area_size(38)
                .y_label_area_size(58)
                .build_cartesian_2d(self.x_range, self.y_range)?;
            chart
                .configure_mesh()
                .disable_mesh()
                .x_labels(6)
                .y_labels(6)
                .x_desc(&self.axes.x)
                .y_desc(&self.axes.y)
                .x_label_formatter(&x_tick_label)
                .y_label_formatter(&tick_label)
                .label_style(("sans-serif", 15))
                .draw()?;
            draw_contents(&mut chart)?;
            area.present()?;
        }
        Ok(svg)
    }
}

fn tick_label(&value: &f64) -> String {
    let rounded = round_significant(value, 5);
    if value.abs() < 1e-12 {
        "0".into()
    } else if rounded.abs() >= 1e5 {
        format!("{rounded:e}")
    } else {
        format_number(rounded)
    }
}

/// A range that holds the values, with a margin.
fn range_around(values: impl Iterator<Item = f64> + Clone) -> Range<f64> {
    let low = values.clone().fold(f64::MAX, f64::min);
    let high = values.fold(f64::MIN, f64::max);
    let margin = if low == high {
        low.abs().max(1.0) / 2.0
    } else {
        ((high - low) * 0.05).max(high.abs() * 1e-3).max(1e-9)
    };
    low - margin..high + margin
}
