//! The model that a chemist would try first: a Gaussian process on descriptors and fingerprints.

use super::cholesky::dot;
use super::features::Features;
use super::gaussian_process::{GaussianProcess, Predictor};
use super::sample::Sample;
use crate::chemistry::value::Value;
use crate::support::parallel;
use crate::support::stats;

/// Twice the number of descriptors.
const SQUARED_WIDTH: f64 = 24.0;
const FINGERPRINT_WEIGHT: f64 = 0.2;
/// The learning curve is measured at these sizes, and with the whole sample.
const SMALLER_SIZES: [usize; 9] = [1, 2, 5, 10, 20, 50, 100, 200, 500];
/// One small set can be lucky, so each size is tried on up to so many.
const MAX_SETS_PER_SIZE: usize = 20;

/// For ever more labelled molecules, how many they are and one query's mean squared error.
pub type LearningCurve = Vec<(usize, f64)>;

/// For each size, several fits to so many molecules. The last has the whole sample.
pub struct StructureModel<'a, Fit = GaussianProcess<'a>> {
    sample: &'a Sample,
    features: &'a [Features],
    by_size: Vec<(usize, Vec<Fit>)>,
}

impl<'a> StructureModel<'a> {
    pub fn new(sample: &'a Sample, features: &'a [Features]) -> Self {
        let count = features.len();
        let kernel_row = |row: usize| similarities(&features[row], &features[..=row]);
        let kernel = parallel::map(0..count, kernel_row);
        let fits_of_size = |size: usize| {
            let sets = 0..(count / size).min(MAX_SETS_PER_SIZE);
            let fit = |set: usize| {
                GaussianProcess::fit(set * size..(set + 1) * size, &kernel, &sample.targets)
            };
            (size, sets.map(fit).collect())
        };
        let mut sizes = SMALLER_SIZES.to_vec();
        sizes.retain(|&size| size < count);
        sizes.push(count);
        Self {
            sample,
            features,
            by_size: parallel::map(sizes, fits_of_size),
        }
    }

    pub fn without(&self, left_out: &[usize]) -> StructureModel<'a, Predictor> {
        let of_size = |(size, fits): &(usize, Vec<GaussianProcess>)| {
            (
                *size,
                fits.iter()
                    .filter_map(|fit| fit.without(left_out))
                    .collect(),
            )
        };
        StructureModel {
            sample: self.sample,
            features: self.features,
            by_size: self.by_size.iter().map(of_size).collect(),
        }
    }
}

impl StructureModel<'_, Predictor> {
    /// `truth` serves only to score the curve.
    pub fn guess(&self, query: &Features, truth: &Value) -> (Value, LearningCurve) {
        let similarities = similarities(query, self.features);
        let guess = |fit: &Predictor| self.sample.value_of(&fit.predict(&similarities));
        let squared_error = |fit| {
            let error = self
                .sample
                .scale
                .error(&guess(fit), truth)
                .expect("the data can be scaled");
            error * error
        };
        let mut curve = LearningCurve::new();
        for (size, fits) in self.by_size.iter().rev() {
            // Where the query's own group fills every set, the next size stands in.
            let next = curve.last().map(|&(_, error)| error);
            curve.extend(
                stats::mean_of(fits, squared_error)
                    .or(next)
                    .map(|error| (*size, error)),
            );
        }
        curve.reverse();
        let (_, whole) = self
            .by_size
            .last()
            .expect("there is a fit to the whole sample");
        (guess(&whole[0]), curve)
    }
}

/// The kernel: a bell curve and a line in the descriptors, and the fingerprints' overlap.
fn similarities(molecule: &Features, others: &[Features]) -> Vec<f64> {
    let own = &molecule.descriptors;
    let similarity = |other: &Features| {
        let differences = own.iter().zip(&other.descriptors).map(|(a, b)| a - b);
        let squared_distance: f64 = differences.map(|difference| difference * difference).sum();
        let fingerprints = molecule
            .fingerprint
            .as_ref()
            .zip(other.fingerprint.as_ref());
        let tanimoto = fingerprints.map_or(0.0, |(own, other)| own.similarity(other));
        libm::exp(-squared_distance / SQUARED_WIDTH)
            + dot(own, &other.descriptors) / SQUARED_WIDTH
            + FINGERPRINT_WEIGHT * tanimoto
    };
    others.iter().map(similarity).collect()
}
