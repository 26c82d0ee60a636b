//! Numbers that follow from a structure, as RDKit defines them.

use anyhow::{Result, anyhow};
use chematic_chem::descriptors as chematic;
use chematic_core::Molecule;
use chematic_smiles::parse_rdkit_smiles;

const NITROGEN: [u8; 1] = [7];
const HALOGENS: [u8; 4] = [9, 17, 35, 53];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Descriptor {
    HeavyAtoms,
    Weight,
    CrippenLogP,
    PolarSurfaceArea,
    Donors,
    Acceptors,
    RotatableBonds,
    Rings,
    AromaticRings,
    Sp3Share,
    Nitrogens,
    Halogens,
    Stereocentres,
}

impl Descriptor {
    pub const ALL: [Self; 13] = [
        Self::HeavyAtoms,
        Self::Weight,
        Self::CrippenLogP,
        Self::PolarSurfaceArea,
        Self::Donors,
        Self::Acceptors,
        Self::RotatableBonds,
        Self::Rings,
        Self::AromaticRings,
        Self::Sp3Share,
        Self::Nitrogens,
        Self::Halogens,
        Self::Stereocentres,
    ];

    pub fn of(self, smiles: &str) -> Result<f64> {
        Ok(calculate(&[self], smiles)?[0])
    }

    fn of_molecule(self, molecule: &Molecule) -> f64 {
        let atoms_of = |elements: &[u8]| {
            let numbers = molecule
                .atoms()
                .map(|(_, atom)| atom.element.atomic_number());
            numbers.filter(|number| elements.contains(number)).count()
        };
        match self {
            Self::HeavyAtoms => chematic::heavy_atom_count(molecule) as f64,
            Self::Weight => chematic::rdkit_molecular_weight(molecule),
            Self::CrippenLogP => chematic::logp_crippen(molecule),
            Self::PolarSurfaceArea => chematic::rdkit_tpsa(molecule),
            Self::Donors => chematic::hbd_count(molecule) as f64,
            Self::Acceptors => chematic::rdkit_hba_count(molecule) as f64,
            Self::RotatableBonds => chematic::rotatable_bond_count(molecule) as f64,
            Self::Rings => chematic::ring_count(molecule) as f64,
            Self::AromaticRings => chematic::rdkit_aromatic_ring_count(molecule) as f64,
            Self::Sp3Share => chematic::fsp3(molecule),
            Self::Nitrogens => atoms_of(&NITROGEN) as f64,
            Self::Halogens => atoms_of(&HALOGENS) as f64,
            Self::Stereocentres => chematic::num_stereocenters(molecule) as f64,
        }
    }
}

pub fn calculate(descriptors: &[Descriptor], smiles: &str) -> Result<Vec<f64>> {
    let molecule = parse_rdkit_smiles(smiles).map_err(|error| anyhow!("{error}"))?;
    Ok(descriptors
        .iter()
        .map(|descriptor| descriptor.of_molecule(&molecule))
        .collect())
}
