//! Statistics. Each gives None where the data cannot define it.

mod bootstrap;
mod significance;

pub use bootstrap::{interval, stratified_interval};
pub use significance::{
    Tail, at_least, chi_squared, holm, mann_whitney, sign_test, spearman_positive, wilcoxon,
};

pub fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

pub fn mean_of<T>(items: impl IntoIterator<Item = T>, value: impl Fn(T) -> f64) -> Option<f64> {
    mean(&Vec::from_iter(items.into_iter().map(value)))
}

pub fn share<T>(items: impl IntoIterator<Item = T>, holds: impl Fn(T) -> bool) -> Option<f64> {
    mean_of(items, |item| f64::from(u8::from(holds(item))))
}

pub fn root_mean_square(values: &[f64]) -> Option<f64> {
    mean_of(values, |value| value * value).map(f64::sqrt)
}

/// Each value less the mean. Equal values give exact zeros, not rounding noise.
pub fn deviations(values: &[f64]) -> Vec<f64> {
    let constant = values.iter().all(|value| *value == values[0]);
    let centre = if constant {
        values.first().copied()
    } else {
        mean(values)
    };
    values
        .iter()
        .map(|value| value - centre.unwrap_or_default())
        .collect()
}

fn dot(xs: &[f64], ys: &[f64]) -> f64 {
    xs.iter().zip(ys).map(|(x, y)| x * y).sum()
}

pub fn standard_deviation(values: &[f64]) -> Option<f64> {
    let deviations = deviations(values);
    (values.len() > 1).then(|| (dot(&deviations, &deviations) / (values.len() - 1) as f64).sqrt())
}

/// Of the least-squares line of `ys` on `xs`. Two points always fit, so it takes three.
pub fn slope(xs: &[f64], ys: &[f64]) -> Option<f64> {
    let (xs, ys) = (deviations(xs), deviations(ys));
    (xs.len() > 2 && dot(&xs, &xs) > 0.0).then(|| dot(&xs, &ys) / dot(&xs, &xs))
}

pub fn correlation(xs: &[f64], ys: &[f64]) -> Option<f64> {
    let (xs, ys) = (deviations(xs), deviations(ys));
    let scale = dot(&xs, &xs).sqrt() * dot(&ys, &ys).sqrt();
    (xs.len() > 2 && scale > 0.0).then(|| (dot(&xs, &ys) / scale).clamp(-1.0, 1.0))
}

/// Interpolates between the two nearest values.
pub fn quantile(values: &[f64], fraction: f64) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let place = sorted.len().checked_sub(1)? as f64 * fraction;
    let (below, above) = (
        sorted[place.floor() as usize],
        sorted[place.ceil() as usize],
    );
    Some(below + (above - below) * place.fract())
}

/// From one upward. Equal values share the mean of their ranks.
pub fn ranks(values: &[f64]) -> Vec<f64> {
    // Differences that are equal on paper can differ in their last bits.
    let values: Vec<_> = values
        .iter()
        .map(|&value| crate::chemistry::value::significant(value, 10))
        .collect();
    let mut order: Vec<_> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let (mut ranks, mut below) = (vec![0.0; values.len()], 0);
    for tied in order.chunk_by(|&a, &b| values[a] == values[b]) {
        tied.iter()
            .for_each(|&at| ranks[at] = below as f64 + (tied.len() + 1) as f64 / 2.0);
        below += tied.len();
    }
    ranks
}
