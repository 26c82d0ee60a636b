//! What the baselines see of a molecule.

use super::Labelled;
use crate::chemistry::descriptors::{Descriptor, calculate};
use crate::chemistry::structure::Fingerprint;
use crate::support::parallel;
use crate::support::stats;
use std::collections::HashMap;

/// All but the stereocentres, which are slow to find.
const DESCRIPTORS: &[Descriptor] = Descriptor::ALL.split_last().unwrap().1;
/// In standard deviations, so that one odd molecule cannot rule a fit.
const MAX_DEVIATION: f64 = 4.0;

#[derive(Clone)]
pub struct Features {
    pub heavy_atoms: f64,
    pub smiles_length: f64,
    /// In standard deviations from the sample's mean.
    pub descriptors: Vec<f64>,
    /// None for the rare molecule that has none.
    pub fingerprint: Option<Fingerprint>,
}

impl Features {
    pub fn of_both(sample: &[Labelled], queries: &[Labelled]) -> (Vec<Self>, Vec<Self>) {
        let mut of_sample = parallel::map(sample, Self::unscaled);
        let known: HashMap<_, _> = sample
            .iter()
            .map(|molecule| &molecule.smiles)
            .zip(&of_sample)
            .collect();
        let of_query = |query: &Labelled| match known.get(&query.smiles) {
            Some(&features) => features.clone(),
            None => Self::unscaled(query),
        };
        let mut of_queries = parallel::map(queries, of_query);
        for index in 0..DESCRIPTORS.len() {
            let standardise = standardiser(
                of_sample
                    .iter()
                    .map(|features| features.descriptors[index])
                    .collect(),
            );
            for features in of_sample.iter_mut().chain(&mut of_queries) {
                let value = &mut features.descriptors[index];
                *value = standardise(*value).clamp(-MAX_DEVIATION, MAX_DEVIATION);
            }
        }
        (of_sample, of_queries)
    }

    fn unscaled(molecule: &Labelled) -> Self {
        let descriptors =
            calculate(DESCRIPTORS, &molecule.smiles).expect("a row's SMILES is valid");
        Self {
            heavy_atoms: descriptors[Descriptor::HeavyAtoms as usize],
            smiles_length: molecule.smiles.len() as f64,
            descriptors,
            fingerprint: Fingerprint::of(&molecule.smiles).ok(),
        }
    }
}

/// Turns a number into standard deviations from the mean of `values`, or into 0 if they are equal.
pub fn standardiser(values: Vec<f64>) -> impl Fn(f64) -> f64 {
    let mean = stats::mean(&values).unwrap_or_default();
    let spread = stats::standard_deviation(&values).filter(|&spread| spread > 0.0);
    move |value| spread.map_or(0.0, |spread| (value - mean) / spread)
}
