//! What can be predicted from the data alone, to hold a model against. docs/metrics.md has the
//! methods.
//!
//! Each query is predicted from the other molecules, queries too. So no baseline depends on how
//! many rows the queries leave over. All sums are in f64 and in one order, and so have the same bits
//! on any CPU.

mod cholesky;
mod features;
mod gaussian_process;
mod sample;
mod size;
mod structure_model;

pub use sample::{Labelled, Sample};
pub use structure_model::LearningCurve;

use crate::chemistry::value::Value;
use crate::support::parallel;
use features::Features;
use size::SizeCurve;
use std::collections::HashMap;
use std::sync::OnceLock;
use structure_model::StructureModel;

/// What each predicts for one query.
#[derive(Clone)]
pub struct Guesses {
    /// The mean on the scoring scale, or the most frequent class.
    pub constant: Value,
    pub by_heavy_atoms: Value,
    pub by_smiles_length: Value,
    pub by_structure: Value,
    pub learning_curve: LearningCurve,
    /// The structure model with the query's own examples alone. Only a blind prompt has it.
    pub by_examples: Option<Value>,
}

pub struct Baselines {
    pub sample: Sample,
    queries: Vec<Labelled>,
    guesses: OnceLock<Vec<Guesses>>,
}

impl Baselines {
    /// Does no work yet.
    pub fn new(sample: Sample, queries: Vec<Labelled>) -> Self {
        Self {
            sample,
            queries,
            guesses: OnceLock::new(),
        }
    }

    /// One for each query. Call this outside any parallel loop, since it runs some of its own.
    pub fn guesses(&self) -> &[Guesses] {
        self.guesses.get_or_init(|| self.fit_and_guess())
    }

    /// What the structure model makes of each query, if it has only that query's examples.
    pub fn by_examples(&self, examples: &[Vec<Labelled>]) -> Vec<Option<Value>> {
        let asked = [&self.queries[..], &examples.concat()].concat();
        let (_, features) = Features::of_both(&self.sample.molecules, &asked);
        let (of_queries, mut of_examples) = features.split_at(self.queries.len());
        let guess = |(index, own): (usize, &Vec<Labelled>)| {
            let features = of_examples
                .split_off(..own.len())
                .filter(|_| !own.is_empty())?;
            let sample = Sample::of_molecules(own.clone(), self.sample.scale);
            let model = StructureModel::new(&sample, features).without(&[]);
            Some(
                model
                    .guess(&of_queries[index], &self.queries[index].value)
                    .0,
            )
        };
        examples.iter().enumerate().map(guess).collect()
    }

    fn fit_and_guess(&self) -> Vec<Guesses> {
        let sample = &self.sample;
        let (of_sample, of_queries) = Features::of_both(&sample.molecules, &self.queries);
        let by_heavy_atoms = SizeCurve::new(sample, &of_sample, |features| features.heavy_atoms);
        let by_smiles_length =
            SizeCurve::new(sample, &of_sample, |features| features.smiles_length);
        let structure_model = StructureModel::new(sample, &of_sample);

        let guess_for_group = |(group, indices): (&str, Vec<usize>)| {
            let left_out = sample.members_of(group);
            let constant = sample.constant_without(&left_out);
            let by_heavy_atoms = by_heavy_atoms.without(&left_out);
            let by_smiles_length = by_smiles_length.without(&left_out);
            let structure_model = structure_model.without(&left_out);
            let guess = |index: usize| {
                let features = &of_queries[index];
                let (by_structure, learning_curve) =
                    structure_model.guess(features, &self.queries[index].value);
                let guesses = Guesses {
                    constant: constant.clone(),
                    by_heavy_atoms: by_heavy_atoms(features),
                    by_smiles_length: by_smiles_length(features),
                    by_structure,
                    learning_curve,
                    by_examples: None,
                };
                (index, guesses)
            };
            parallel::map(indices, guess)
        };
        let mut groups = HashMap::<_, Vec<_>>::new();
        for (index, query) in self.queries.iter().enumerate() {
            groups.entry(query.group.as_str()).or_default().push(index);
        }
        let by_group = parallel::map(groups, guess_for_group);
        let mut guessed: Vec<_> = by_group.into_iter().flatten().collect();
        guessed.sort_unstable_by_key(|&(index, _)| index);
        guessed.into_iter().map(|(_, guesses)| guesses).collect()
    }
}
