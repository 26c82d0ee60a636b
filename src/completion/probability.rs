//! Sums of probabilities that are kept as logarithms.

/// The logarithm of the sum of the values' exponentials. With libm's functions and one order of
/// addition, it has the same bits on any CPU.
pub fn log_sum_exp<Float: Copy + Into<f64>>(values: &[Float]) -> f64 {
    let values = || values.iter().map(|&value| value.into());
    let largest = values().fold(f64::MIN, f64::max);
    let total: f64 = values().map(|value| libm::exp(value - largest)).sum();
    largest + libm::log(total)
}
