//! Fingerprints and scaffolds, as RDKit makes them. `scripts/check_structures.py` compares the two.

use anyhow::{Result, anyhow};
use chematic_core::Molecule;
use chematic_fp::{BitVec2048, rdkit_morgan_ecfp4_bitvec};
use chematic_smiles::{parse, rdkit_murcko_scaffold};

pub const FINGERPRINT_BITS: usize = 2048;

/// A Morgan fingerprint of radius 2 and 2,048 bits, which is also known as ECFP4.
#[derive(Clone)]
pub struct Fingerprint {
    bits: BitVec2048,
    bit_count: u32,
}

impl Fingerprint {
    pub fn of(smiles: &str) -> Result<Self> {
        let bits = rdkit_morgan_ecfp4_bitvec(&without_stereochemistry(smiles)?)?;
        Ok(Self {
            bit_count: bits.popcount(),
            bits,
        })
    }

    /// The Tanimoto coefficient: 1 for the same bits, and 0 for none in common.
    pub fn similarity(&self, other: &Self) -> f64 {
        self.bits
            .tanimoto_with_counts_f64(&other.bits, self.bit_count, other.bit_count)
    }

    pub fn set_bits(&self) -> impl Iterator<Item = usize> {
        (0..FINGERPRINT_BITS).filter(|&bit| self.bits.get(bit))
    }
}

/// The Bemis-Murcko scaffold without stereochemistry. It is empty for a molecule with no ring.
pub fn scaffold(smiles: &str) -> Result<String> {
    rdkit_murcko_scaffold(&without_stereochemistry(smiles)?).map_err(|error| anyhow!("{error}"))
}

fn without_stereochemistry(smiles: &str) -> Result<Molecule> {
    let flat = smiles.replace(['@', '/', '\\'], "");
    parse(&flat).map_err(|error| anyhow!("{error}"))
}
