//! A Gaussian process on some of the sample, which can forget any of them without a new fit.

use super::cholesky::{Cholesky, dot, subtract_multiple};
use super::sample::others;
use crate::support::stats;
use std::ops::Range;

/// The variance of the values' noise, in the units of the kernel.
const NOISE: f64 = 0.05;

pub struct GaussianProcess<'a> {
    members: Range<usize>,
    targets: &'a [Vec<f64>],
    factor: Cholesky,
    /// The inverse covariance times each target, and last times a column of ones.
    solved: Vec<Vec<f64>>,
}

/// A process that predicts each target as its mean, plus a weighted sum of similarities.
pub struct Predictor {
    members: Range<usize>,
    means: Vec<f64>,
    weights: Vec<Vec<f64>>,
}

impl<'a> GaussianProcess<'a> {
    /// `kernel` is the lower triangle of the whole sample's.
    pub fn fit(members: Range<usize>, kernel: &[Vec<f64>], targets: &'a [Vec<f64>]) -> Self {
        let factor = Cholesky::new(members.len(), |row, column| {
            let noise = if row == column { NOISE } else { 0.0 };
            kernel[members.start + row][members.start + column] + noise
        });
        let solve = |target: &Vec<f64>| factor.solve(target[members.clone()].iter().copied());
        let mut solved: Vec<_> = targets.iter().map(solve).collect();
        solved.push(factor.solve(std::iter::repeat(1.0)));
        Self {
            members,
            targets,
            factor,
            solved,
        }
    }

    /// As if it had never seen these molecules of the sample. None if it has no others.
    pub fn without(&self, left_out: &[usize]) -> Option<Predictor> {
        let kept = others(self.members.clone(), left_out);
        let mean = |target: &Vec<f64>| stats::mean_of(kept.clone(), |index| target[index]);
        let means: Vec<_> = self.targets.iter().map(mean).collect::<Option<_>>()?;

        let mut weights = self.solved_without(left_out);
        let of_ones = weights.pop().expect("the last is of the ones");
        for (weights, &mean) in weights.iter_mut().zip(&means) {
            subtract_multiple(weights, mean, &of_ones);
        }
        Some(Predictor {
            members: self.members.clone(),
            means,
            weights,
        })
    }

    /// Takes away the mix of the inverse's columns that leaves these molecules no weight.
    fn solved_without(&self, left_out: &[usize]) -> Vec<Vec<f64>> {
        let own = left_out.iter().filter(|index| self.members.contains(index));
        let places: Vec<_> = own.map(|index| index - self.members.start).collect();
        let inverse_column = |&place: &usize| {
            self.factor
                .solve((0..).map(|index| f64::from(index == place)))
        };
        let columns: Vec<_> = places.iter().map(inverse_column).collect();
        let block = Cholesky::new(places.len(), |row, column| columns[row][places[column]]);

        let mut solved = self.solved.clone();
        for weights in &mut solved {
            let mix = block.solve(places.iter().map(|&place| weights[place]));
            for (amount, column) in mix.into_iter().zip(&columns) {
                subtract_multiple(weights, amount, column);
            }
        }
        solved
    }
}

impl Predictor {
    /// One for each target, from a molecule's kernel with each of the sample.
    pub fn predict(&self, similarities: &[f64]) -> Vec<f64> {
        let similarities = &similarities[self.members.clone()];
        let by_target = self.means.iter().zip(&self.weights);
        by_target
            .map(|(mean, weights)| mean + dot(weights, similarities))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forgetting_molecules_is_fitting_without_them() {
        let predict = |points: &[f64], left_out: &[usize]| {
            let kernel_with =
                |x: f64| Vec::from_iter(points.iter().map(|y| libm::exp(-(x - y) * (x - y))));
            let kernel: Vec<_> = points.iter().map(|&x| kernel_with(x)).collect();
            let targets = [Vec::from_iter(points.iter().map(|&x| 100.0 + libm::sin(x)))];
            let process = GaussianProcess::fit(0..points.len(), &kernel, &targets);
            process
                .without(left_out)
                .unwrap()
                .predict(&kernel_with(2.1))[0]
        };
        let points = Vec::from_iter((0..20).map(|index| f64::from(index) * 0.3));
        let refitted = predict(&[&points[..6], &points[9..]].concat(), &[]);
        assert!((predict(&points, &[6, 7, 8]) - refitted).abs() < 1e-10);
        assert!((predict(&points, &[]) - 100.0 - libm::sin(2.1)).abs() < 0.02);
    }
}
