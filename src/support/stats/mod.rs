//! Statistics. Each gives None where the data cannot define it.

mod descriptive;
mod intervals;
mod significance;

pub use descriptive::{
    correlation, deviations, mean, mean_of, quantile, root_mean_square, share, slope,
    squared_correlation, standard_deviation, sum_of_squares,
};
pub use intervals::{Interval, bootstrap, resampled_values, stratified_bootstrap, wilson_interval};
pub use significance::{
    Event, Tail, TestResult, benjamini_hochberg, binomial_tail, chi_squared, mann_whitney,
    normal_quantile, normal_tail, paired_t, poisson_binomial_tail, roc_auc, sign_test, simes,
    spearman, spearman_positive, upper_tail, wilcoxon,
};
