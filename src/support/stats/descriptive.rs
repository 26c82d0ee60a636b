//! Means, spreads, slopes and quantiles.

use statrs::statistics::{Data, OrderStatistics};

pub fn mean(values: &[f64]) -> Option<f64> {
    mean_of(values, |&value| value)
}

pub fn mean_of<T>(items: impl IntoIterator<Item = T>, value: impl Fn(T) -> f64) -> Option<f64> {
    let mut count = 0usize;
    let sum: f64 = items.into_iter().inspect(|_| count += 1).map(value).sum();
    (count > 0).then(|| sum / count as f64)
}

/// The fraction of the items for which `holds` is true.
pub fn share<T>(items: impl IntoIterator<Item = T>, holds: impl Fn(T) -> bool) -> Option<f64> {
    mean_of(items, |item| f64::from(holds(item)))
}

pub fn root_mean_square(values: &[f64]) -> Option<f64> {
    mean_of(values, |value| value * value).map(f64::sqrt)
}

/// Each value minus the mean. Equal values give exact zeros, not rounding noise.
pub fn deviations(values: &[f64]) -> Vec<f64> {
    if values.iter().all(|value| *value == values[0]) {
        return vec![0.0; values.len()];
    }
    let centre = mean(values).unwrap_or_default();
    values.iter().map(|value| value - centre).collect()
}

fn dot(xs: &[f64], ys: &[f64]) -> f64 {
    xs.iter().zip(ys).map(|(x, y)| x * y).sum()
}

pub fn sum_of_squares(values: &[f64]) -> f64 {
    dot(values, values)
}

/// The sample standard deviation.
pub fn standard_deviation(values: &[f64]) -> Option<f64> {
    if values.len() < 2 {
        return None;
    }
    let variance = sum_of_squares(&deviations(values)) / (values.len() - 1) as f64;
    Some(variance.sqrt())
}

/// The slope of the least-squares line of `ys` on `xs`. Two points always fit, so it takes three.
pub fn slope(xs: &[f64], ys: &[f64]) -> Option<f64> {
    let xs = deviations(xs);
    let ys = deviations(ys);
    let x_squares = sum_of_squares(&xs);
    (xs.len() > 2 && x_squares > 0.0).then(|| dot(&xs, &ys) / x_squares)
}

/// Pearson's r.
pub fn correlation(xs: &[f64], ys: &[f64]) -> Option<f64> {
    let xs = deviations(xs);
    let ys = deviations(ys);
    let scale = sum_of_squares(&xs).sqrt() * sum_of_squares(&ys).sqrt();
    (xs.len() > 2 && scale > 0.0).then(|| (dot(&xs, &ys) / scale).clamp(-1.0, 1.0))
}

pub fn squared_correlation(xs: &[f64], ys: &[f64]) -> Option<f64> {
    correlation(xs, ys).map(|r| r * r)
}

/// Interpolates between the two nearest values, as NumPy does. statrs's own `quantile` follows
/// another definition.
pub fn quantile(values: &[f64], fraction: f64) -> Option<f64> {
    let mut data = Data::new(values.to_vec());
    let position = values.len().checked_sub(1)? as f64 * fraction;
    let below = data.order_statistic(position.floor() as usize + 1);
    let above = data.order_statistic(position.ceil() as usize + 1);
    Some(below + (above - below) * position.fract())
}
