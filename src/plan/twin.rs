//! A query's twin: a molecule whose value is known, and that the data does not hold.

use super::Draw;
use crate::chemistry::molecule::hydroxy_twin;
use crate::data::Row;

/// Past this, the twin is hardly the same sum as its original.
const MAX_HYDROXY_GROUPS: u8 = 3;

pub struct TwinMolecule {
    pub smiles: String,
    pub hydroxy_groups: u8,
}

/// Adds OH groups until the molecule is none of the data's. Ethanol with one is ethylene glycol,
/// which a model can have learned from the same table.
pub fn twin_of(query: &Row, draw: &Draw) -> Option<TwinMolecule> {
    let seed = draw.seed_for(query, "twin");
    let mut smiles = query.smiles.clone();
    for hydroxy_groups in 1..=MAX_HYDROXY_GROUPS {
        smiles = hydroxy_twin(&smiles, seed)?;
        if !draw.holds(&smiles) {
            return Some(TwinMolecule {
                smiles,
                hydroxy_groups,
            });
        }
    }
    None
}
