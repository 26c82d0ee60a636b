//! The report's plots, as SVG. They hold numbers and fixed labels, never a model's text.

use crate::chemistry::value::{significant, written};
use anyhow::Result;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use std::ops::Range;

const SIZE: (u32, u32) = (360, 270);
const PLAIN: RGBColor = RGBColor(0, 114, 178);
const MARKED: RGBColor = RGBColor(213, 94, 0);
const GUIDE: RGBColor = RGBColor(110, 110, 110);

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

fn span(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), value| {
        (low.min(value), high.max(value))
    });
    let margin = ((high - low) * 0.05).max(high.abs() * 1e-3).max(1e-9);
    if high == low {
        low - low.abs().max(1.0) / 2.0..high + high.abs().max(1.0) / 2.0
    } else {
        low - margin..high + margin
    }
}

fn plot(
    labels: [&str; 2],
    ranges: [Range<f64>; 2],
    whole_x: bool,
    draw: impl Fn(&mut Chart) -> Result<()>,
) -> Result<String> {
    let mut svg = String::new();
    {
        let (area, [xs, ys]) = (
            SVGBackend::with_string(&mut svg, SIZE).into_drawing_area(),
            ranges,
        );
        let mut chart = ChartBuilder::on(&area)
            .margin(10)
            .x_label_area_size(38)
            .y_label_area_size(58)
            .build_cartesian_2d(xs, ys)?;
        let tick = |&value: &f64| match significant(value, 5) {
            _ if value.abs() < 1e-12 => "0".to_string(),
            large if large.abs() >= 1e5 => format!("{large:e}"),
            value => written(value),
        };
        let x_tick = |value: &f64| {
            if whole_x && (value - value.round()).abs() > 1e-6 {
                String::new()
            } else {
                tick(value)
            }
        };
        (chart
            .configure_mesh()
            .disable_mesh()
            .x_labels(6)
            .y_labels(6)
            .x_desc(labels[0])
            .y_desc(labels[1]))
        .x_label_formatter(&x_tick)
        .y_label_formatter(&tick)
        .label_style(("sans-serif", 15))
        .draw()?;
        draw(&mut chart)?;
        area.present()?;
    }
    Ok(svg)
}

/// Points, some of them marked. With `diagonal`, the line on which the two are equal.
pub fn scatter(labels: [&str; 2], points: &[(f64, f64, bool)], diagonal: bool) -> Result<String> {
    let xs = span(points.iter().map(|point| point.0));
    let ends = [xs.start, xs.end].into_iter().filter(|_| diagonal);
    let ys = span(points.iter().map(|point| point.1).chain(ends.clone()));
    plot(labels, [xs, ys], false, |chart| {
        chart.draw_series(LineSeries::new(ends.clone().map(|end| (end, end)), GUIDE))?;
        let of = |marked| {
            points
                .iter()
                .filter(move |point| point.2 == marked)
                .map(|point| (point.0, point.1))
        };
        chart.draw_series(of(false).map(|at| Circle::new(at, 3, PLAIN.mix(0.6).filled())))?;
        chart.draw_series(of(true).map(|at| Cross::new(at, 3, MARKED.stroke_width(2))))?;
        Ok(())
    })
}

/// A bar for each place, and a line at the share that chance gives.
pub fn shares(label: &str, shares: &[f64]) -> Result<String> {
    let (places, top) = (
        shares.len() as f64,
        shares.iter().copied().fold(0.0, f64::max),
    );
    plot(
        [label, "share of copies"],
        [0.4..places + 0.6, 0.0..top.max(0.1) * 1.1],
        true,
        |chart| {
            let bar = |(&share, place): (&f64, i32)| {
                Rectangle::new(
                    [
                        (f64::from(place) - 0.35, 0.0),
                        (f64::from(place) + 0.35, share),
                    ],
                    MARKED.filled(),
                )
            };
            chart.draw_series(shares.iter().zip(1..).map(bar))?;
            chart.draw_series(LineSeries::new(
                [(0.4, 1.0 / places), (places + 0.6, 1.0 / places)],
                GUIDE.stroke_width(2),
            ))?;
            Ok(())
        },
    )
}

pub fn line(labels: [&str; 2], points: &[(f64, f64)]) -> Result<String> {
    let ranges = [
        span(points.iter().map(|point| point.0)),
        span(points.iter().map(|point| point.1)),
    ];
    plot(labels, ranges, true, |chart| {
        chart.draw_series(LineSeries::new(points.iter().copied(), PLAIN.filled()).point_size(3))?;
        Ok(())
    })
}
