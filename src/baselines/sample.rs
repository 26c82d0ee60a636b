//! The molecules that the baselines learn from, and their values as numbers.

use crate::chemistry::value::{Scale, Value, by_frequency};
use crate::data::Row;
use crate::support::random::{Seed, indices_of_lowest};
use crate::support::stats;

/// The structure model's work grows with the cube of this.
const MAX_MOLECULES: usize = 1000;

#[derive(Clone)]
pub struct Labelled {
    pub smiles: String,
    pub value: Value,
    /// Nothing of a query's own group is used to predict it. It is a molecule, or a scaffold.
    pub group: String,
}

pub struct Sample {
    /// In a random order, which depends on nothing but their SMILES.
    pub molecules: Vec<Labelled>,
    pub scale: Scale,
    /// The most frequent first. Empty for numbers.
    classes: Vec<Value>,
    /// The values on the scoring scale, or for each class whether a molecule has it.
    pub targets: Vec<Vec<f64>>,
}

impl Sample {
    pub fn of(rows: &[&Row], scale: Scale, label: impl Fn(&Row) -> Labelled) -> Self {
        let lots = rows.iter().map(|row| Seed(0).with_text(&row.smiles));
        let molecules = indices_of_lowest(lots, MAX_MOLECULES).map(|index| label(rows[index]));
        Self::of_molecules(molecules.collect(), scale)
    }

    pub(super) fn of_molecules(molecules: Vec<Labelled>, scale: Scale) -> Self {
        let values = || molecules.iter().map(|molecule| &molecule.value);
        let classes = by_frequency(values().filter(|value| value.number().is_none()));
        let classes: Vec<_> = classes
            .into_iter()
            .map(|(class, _)| class.clone())
            .collect();
        let targets = if classes.is_empty() {
            vec![values().filter_map(|value| scale.apply_to(value)).collect()]
        } else {
            let membership = |class| values().map(|value| f64::from(value == class)).collect();
            classes.iter().map(membership).collect()
        };
        Self {
            molecules,
            scale,
            classes,
            targets,
        }
    }

    /// Ascending. A group that is the whole sample is kept, since nothing else could be learned.
    pub(super) fn members_of(&self, group: &str) -> Vec<usize> {
        let indices = 0..self.molecules.len();
        let members: Vec<_> = indices
            .filter(|&index| self.molecules[index].group == group)
            .collect();
        if members.len() == self.molecules.len() {
            Vec::new()
        } else {
            members
        }
    }

    pub(super) fn constant_without(&self, left_out: &[usize]) -> Value {
        // Of two classes that are equally frequent, leaving one out would always pick the wrong one.
        if let Some(most_frequent) = self.classes.first() {
            return most_frequent.clone();
        }
        let kept = others(0..self.molecules.len(), left_out);
        let mean = stats::mean_of(kept, |index| self.targets[0][index]);
        self.value_of(&[mean.expect("a group is never the whole sample")])
    }

    /// From a prediction of each target. Among equals, the more frequent class wins.
    pub(super) fn value_of(&self, predictions: &[f64]) -> Value {
        let by_class = self.classes.iter().zip(predictions);
        match by_class.min_by(|(_, a), (_, b)| b.total_cmp(a)) {
            Some((class, _)) => class.clone(),
            // A curve can run far out on a huge molecule, and must still have a logarithm.
            None => Value::Number(
                self.scale
                    .undo(predictions[0].clamp(-self.limit(), self.limit())),
            ),
        }
    }

    fn limit(&self) -> f64 {
        match self.scale {
            Scale::Linear => f64::MAX,
            Scale::Log10 => f64::MAX_10_EXP as f64 - 1.0,
        }
    }
}

/// `left_out` ascends.
pub fn others(
    indices: std::ops::Range<usize>,
    left_out: &[usize],
) -> impl Iterator<Item = usize> + Clone {
    indices.filter(|index| left_out.binary_search(index).is_err())
}
