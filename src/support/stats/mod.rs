//! Statistics. Each gives None where the data cannot define it.

mod bootstrap;
mod significance;

pub use bootstrap::{Interval, bootstrap, stratified_bootstrap};
pub use significance::{
    Event, Tail, TestResult, binomial_tail, chi_squared, holm, mann_whitney, normal_tail,
    poisson_binomial_tail, sign_test, spearman_positive, upper_tail, wilcoxon,
};

use super::number::round_significant;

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

fn sum_of_squares(values: &[f64]) -> f64 {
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

/// Interpolates between the two nearest values.
pub fn quantile(values: &[f64], fraction: f64) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let position = sorted.len().checked_sub(1)? as f64 * fraction;
    let below = sorted[position.floor() as usize];
    let above = sorted[position.ceil() as usize];
    Some(below + (above - below) * position.fract())
}

/// The logarithm of the sum of the values' exponentials. With libm's functions and one order of
/// addition, it has the same bits on any CPU.
pub fn log_sum_exp<Float: Copy + Into<f64>>(values: &[Float]) -> f64 {
    let values = || values.iter().map(|&value| value.into());
    let largest = values().fold(f64::MIN, f64::max);
    let total: f64 = values().map(|value| libm::exp(value - largest)).sum();
    largest + libm::log(total)
}

/// Wilson's 95% interval for a share.
pub fn wilson_interval(count: usize, total: usize) -> Interval {
    const Z_SQUARED: f64 = 3.841_458_820_694_124;
    let count = count as f64;
    let total = total as f64;
    let centre = count + Z_SQUARED / 2.0;
    let variance = count * (total - count) / total + Z_SQUARED / 4.0;
    let margin = (Z_SQUARED * variance).sqrt();
    Interval {
        low: ((centre - margin) / (total + Z_SQUARED)).max(0.0),
        high: ((centre + margin) / (total + Z_SQUARED)).min(1.0),
    }
}

/// Ranks from one upward. Equal values share the mean of their ranks.
fn ranks(values: &[f64]) -> Vec<f64> {
    // Differences that are equal on paper can differ in their last bits.
    let values: Vec<_> = values
        .iter()
        .map(|&value| round_significant(value, 10))
        .collect();
    let mut ranks = vec![0.0; values.len()];
    let mut smaller = 0;
    for tied in ascending_order(&values).chunk_by(|&a, &b| values[a] == values[b]) {
        for &index in tied {
            ranks[index] = smaller as f64 + (tied.len() + 1) as f64 / 2.0;
        }
        smaller += tied.len();
    }
    ranks
}

/// The indices of the values, from the smallest value to the largest.
fn ascending_order(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<_> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    order
}
