//! A query's twin: a molecule whose value is known, and that the data does not hold.

use crate::baselines::{Labelled, Sample};
use crate::cases::Property;
use crate::chemistry::descriptors::Descriptor;
use crate::chemistry::molecule::substituted;
use crate::data::Row;
use crate::support::number::{last_digit_power, power_of_ten};
use crate::support::random::Seed;

/// Past this, the twin is hardly the same sum as its original.
const MAX_HYDROXY_GROUPS: u8 = 3;
/// 1,2-dihydroxyethyl changes most descriptors, and chloropyridyl the rest. Few tables hold either.
const GROUPS: [&str; 2] = ["C(O)CO", "c9ccc(Cl)cn9"];
const CHECKED_MOLECULES: usize = 100;
/// A calculator is used if it misses at most one value in so many.
const MOLECULES_PER_MISS: usize = 20;
const MIN_VALUES: usize = 5;

pub struct TwinMolecule {
    pub smiles: String,
    /// Its true value, less the original's.
    pub change: f64,
}

/// How a twin's value is known.
#[derive(Clone, Copy)]
pub enum TwinRule {
    ChangePerHydroxy(f64),
    Calculator(Descriptor),
}

impl TwinRule {
    pub fn of(property: &Property, sample: &Sample) -> Option<Self> {
        if let Some(change) = property.twin_change {
            return Some(Self::ChangePerHydroxy(change));
        }
        let molecules = &sample.molecules;
        let checked = &molecules[..molecules.len().min(CHECKED_MOLECULES)];
        let mut descriptors = Descriptor::ALL
            .into_iter()
            .filter(|_| property.is_calculable());
        descriptors
            .find(|&descriptor| reproduces_all(descriptor, checked))
            .map(Self::Calculator)
    }

    /// `is_in_data` tells of any spelling of a molecule.
    pub fn twin_of(
        self,
        query: &Row,
        seed: Seed,
        is_in_data: impl Fn(&str) -> bool,
    ) -> Option<TwinMolecule> {
        match self {
            Self::ChangePerHydroxy(change) => with_hydroxy_groups(query, change, seed, is_in_data),
            Self::Calculator(descriptor) => calculated(query, descriptor, seed, is_in_data),
        }
    }
}

/// Adds OH groups until the molecule is none of the data's. Ethanol with one is ethylene glycol,
/// which a model can have learned from the same table.
fn with_hydroxy_groups(
    query: &Row,
    change_per_group: f64,
    seed: Seed,
    is_in_data: impl Fn(&str) -> bool,
) -> Option<TwinMolecule> {
    let mut smiles = query.smiles.clone();
    for count in 1..=MAX_HYDROXY_GROUPS {
        smiles = substituted(&smiles, "O", seed)?;
        if !is_in_data(&smiles) {
            let change = change_per_group * f64::from(count);
            return Some(TwinMolecule { smiles, change });
        }
    }
    None
}

fn calculated(
    query: &Row,
    descriptor: Descriptor,
    seed: Seed,
    is_in_data: impl Fn(&str) -> bool,
) -> Option<TwinMolecule> {
    let truth = query
        .value
        .number()
        .filter(|&truth| reproduces(descriptor, &query.smiles, truth))?;
    // Otherwise the original's value, which a table holds, could pass for the twin's.
    let least_change = (2.0 * power_of_ten(last_digit_power(truth))).min(1.0);
    let with_group = |group: &str| {
        // The group's ring must not close one of the molecule's own.
        if group.contains('9') && query.smiles.contains('9') {
            return None;
        }
        let smiles = substituted(&query.smiles, group, seed)?;
        let change = descriptor.of(&smiles).ok()? - truth;
        (change.abs() >= least_change && !is_in_data(&smiles))
            .then_some(TwinMolecule { smiles, change })
    };
    GROUPS.into_iter().find_map(with_group)
}

/// Zeros earn no misses, since counts that are mostly zero would pass for one another.
fn reproduces_all(descriptor: Descriptor, molecules: &[Labelled]) -> bool {
    let numbers = molecules
        .iter()
        .filter_map(|one| Some((&one.smiles, one.value.number()?)));
    let not_zero = numbers.clone().filter(|&(_, value)| value != 0.0).count();
    let mut misses = numbers.filter(|&(smiles, value)| !reproduces(descriptor, smiles, value));
    not_zero >= MIN_VALUES && misses.nth(not_zero / MOLECULES_PER_MISS).is_none()
}

fn reproduces(descriptor: Descriptor, smiles: &str, value: f64) -> bool {
    let half_digit = power_of_ten(last_digit_power(value)) / 2.0;
    descriptor
        .of(smiles)
        .is_ok_and(|ours| (ours - value).abs() <= half_digit * (1.0 + 1e-6))
}
