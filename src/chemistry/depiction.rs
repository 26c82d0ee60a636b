//! Draws a molecule's structure.

use chematic_depict::{RenderOptions, depict_svg_opts};

/// A larger molecule would be a blur at the size of a thumbnail.
const MAX_ATOMS: usize = 120;
const MAX_SMILES_LENGTH: usize = 1000;

/// It holds lines and the symbols of atoms, and no text of the SMILES itself.
pub fn svg(smiles: &str) -> Option<String> {
    if smiles.len() > MAX_SMILES_LENGTH {
        return None;
    }
    let molecule = chematic_smiles::parse(smiles).ok()?;
    let options = RenderOptions {
        kekulize: true,
        ..RenderOptions::default()
    };
    let is_drawable = (1..=MAX_ATOMS).contains(&molecule.atom_count());
    is_drawable.then(|| depict_svg_opts(&molecule, &options))
}
