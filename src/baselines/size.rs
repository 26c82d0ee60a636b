//! A curve through one measure of a molecule's size, by least squares.

use super::cholesky::{Cholesky, dot};
use super::features::{Features, standardiser};
use super::sample::{Sample, others};
use crate::chemistry::value::Value;

/// A constant, the size, and its logarithm, since most properties level off.
type Terms = [f64; 3];

/// Just enough to solve for data that has only one or two sizes.
const RIDGE: f64 = 1e-9;

pub struct SizeCurve<'a> {
    sample: &'a Sample,
    terms_of: Box<dyn Fn(&Features) -> Terms + Sync>,
    sample_terms: Vec<Terms>,
}

impl<'a> SizeCurve<'a> {
    pub fn new(sample: &'a Sample, features: &[Features], size_of: fn(&Features) -> f64) -> Self {
        let sizes: Vec<_> = features.iter().map(size_of).collect();
        let linear = standardiser(sizes.clone());
        let logarithmic = standardiser(sizes.into_iter().map(libm::log1p).collect());
        let terms_of = move |features: &Features| {
            let size = size_of(features);
            [1.0, linear(size), logarithmic(libm::log1p(size))]
        };
        Self {
            sample,
            sample_terms: features.iter().map(&terms_of).collect(),
            terms_of: Box::new(terms_of),
        }
    }

    /// Fits the curve, and returns it.
    pub fn without(&self, left_out: &[usize]) -> impl Fn(&Features) -> Value + use<'_> {
        let terms = &self.sample_terms;
        let kept: Vec<_> = others(0..terms.len(), left_out).collect();
        let total = |of_molecule: &dyn Fn(usize) -> f64| {
            kept.iter().map(|&index| of_molecule(index)).sum::<f64>()
        };
        let normal_equations = Cholesky::new(3, |row, column| {
            let ridge = if row == column { RIDGE } else { 0.0 };
            ridge + total(&|index| terms[index][row] * terms[index][column])
        });
        let fit = |target: &Vec<f64>| {
            let right_side = (0..3).map(|term| total(&|index| terms[index][term] * target[index]));
            normal_equations.solve(right_side)
        };
        let coefficients: Vec<_> = self.sample.targets.iter().map(fit).collect();

        move |features| {
            let terms = (self.terms_of)(features);
            let predictions = coefficients.iter().map(|of_target| dot(of_target, &terms));
            self.sample.value_of(&Vec::from_iter(predictions))
        }
    }
}
