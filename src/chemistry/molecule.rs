//! SMILES: validating them, telling molecules apart, respelling and editing them.

use crate::support::random::Seed;
use crate::support::static_regex;
use anyhow::{Result, anyhow, ensure};
use chematic_core::{AtomIdx, BondOrder, Molecule};
use chematic_smiles::{
    RdkitSmilesParams, parse, parse_rdkit_smiles, rdkit_canonical_smiles, rdkit_random_smiles,
};
use std::cmp::Reverse;

const MAX_SMILES_LENGTH: usize = 2000;
/// Each respelling is the least like the original of this many random ones.
const CANDIDATE_SPELLINGS: usize = 8;
/// How many bonds around each atom a [`GraphHash`] sees. Fewer let many isomers share one.
const HASHED_RADIUS: usize = 5;
const CARBON: u8 = 6;

/// A quick hash that all spellings of a molecule share. Other molecules can share it too, so it
/// only finds the pairs that are worth comparing by [`canonical_smiles`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GraphHash(u64);

/// Checks syntax, valences and aromaticity.
pub fn validate(smiles: &str) -> Result<GraphHash> {
    ensure!(!smiles.is_empty(), "it is empty");
    ensure!(
        smiles.len() <= MAX_SMILES_LENGTH,
        "it is longer than the limit of {MAX_SMILES_LENGTH} characters"
    );
    ensure!(
        smiles.bytes().all(|byte| byte.is_ascii_graphic()),
        "it holds a space or a character outside ASCII"
    );
    let molecule = parse_rdkit_smiles(smiles).map_err(|error| anyhow!("{error}"))?;
    Ok(graph_hash(&molecule))
}

/// The SMILES of `CCO ethanol`, or of `C[C@H](N)O |&1:1|`.
pub fn without_suffix(text: &str) -> &str {
    let Some((smiles, _)) = text.split_once(char::is_whitespace) else {
        return text;
    };
    // `C C O` is no methane. It stays whole, and is then invalid.
    let is_spaced_out = validate(&text.replace(char::is_whitespace, "")).is_ok();
    if is_spaced_out { text } else { smiles }
}

/// The canonical SMILES of a drawn structure. One that makes no chemical sense is written as it is,
/// for [`validate`] to refuse.
pub fn smiles_of(molecule: &Molecule) -> String {
    match rdkit_canonical_smiles(molecule) {
        // Reading it again drops any hydrogens that were drawn as atoms.
        Ok(smiles) => canonical_smiles(&smiles),
        Err(_) => chematic_smiles::write(molecule),
    }
}

/// Hashes are combined by addition, so that the order of the atoms does not matter.
fn graph_hash(molecule: &Molecule) -> GraphHash {
    let elements = molecule
        .atoms()
        .map(|(_, atom)| atom.element.atomic_number());
    let mut hashes: Vec<u64> = elements.map(u64::from).collect();
    for _ in 0..HASHED_RADIUS {
        let hash_of = |AtomIdx(index)| Seed(0).with_number(hashes[index as usize]);
        let with_neighbours = |(atom, _)| {
            let neighbours = molecule.neighbors(atom).map(|(other, _)| hash_of(other).0);
            hash_of(atom).with_number(neighbours.fold(0, u64::wrapping_add))
        };
        hashes = molecule
            .atoms()
            .map(with_neighbours)
            .map(|Seed(hash)| hash)
            .collect();
    }
    GraphHash(hashes.into_iter().fold(0, u64::wrapping_add))
}

/// One spelling for each molecule, stereochemistry included.
pub fn canonical_smiles(smiles: &str) -> String {
    let molecule = parse(smiles).ok();
    let canonical = molecule.and_then(|molecule| rdkit_canonical_smiles(&molecule).ok());
    canonical.unwrap_or_else(|| smiles.to_string())
}

/// Up to `count` other spellings of the molecule in the same style, Kekulé or aromatic. Asking for
/// more leaves the earlier ones alone.
pub fn respellings(smiles: &str, seed: Seed, count: usize) -> Vec<String> {
    if count == 0 {
        return Vec::new();
    }
    let Ok(molecule) = parse(smiles) else {
        return Vec::new();
    };
    let is_aromatic = molecule.atoms().any(|(_, atom)| atom.aromatic);
    let style = RdkitSmilesParams {
        kekule: !is_aromatic,
        ..Default::default()
    };
    let canonical = canonical_smiles(smiles);

    let mut rng = seed.rng();
    let mut chosen = Vec::new();
    for _ in 0..count {
        // Seed zero would continue a stream that the whole process shares.
        let spelling_seed = 1 + rng.below(1 << 30) as u32;
        let mut candidates =
            rdkit_random_smiles(&molecule, CANDIDATE_SPELLINGS, spelling_seed, &style)
                .unwrap_or_default();
        candidates.retain(|candidate| candidate != smiles && !chosen.contains(candidate));
        candidates.sort_by_cached_key(|candidate| Reverse(spelling_distance(smiles, candidate)));
        let is_same_molecule = |candidate: &String| canonical_smiles(candidate) == canonical;
        chosen.extend(candidates.into_iter().find(is_same_molecule));
    }
    chosen
}

fn spelling_distance(original: &str, other: &str) -> usize {
    // Subtract the length difference, so that padding with branches does not count as a new
    // spelling.
    strsim::levenshtein(original, other) - original.len().abs_diff(other.len())
}

/// The molecule with `group` in place of one hydrogen on a carbon, and its spelling otherwise kept.
pub fn substituted(smiles: &str, group: &str, seed: Seed) -> Option<String> {
    // An atom and its ring closures, such as `Cl`, `[nH]`, `C1` or `C=%12`.
    let atom_pattern =
        static_regex!(r"(?<symbol>\[[^\]]*\]|Cl|Br|[A-Za-z*])(?:[-=#:/\\]?(?:\d|%\d\d|%\(\d+\)))*");
    let molecule = parse(smiles).ok()?;
    let (site, _) = atom_pattern
        .captures_iter(smiles)
        .zip((0..).map(AtomIdx))
        .filter(|(written, _)| matches!(&written["symbol"], "C" | "c"))
        .filter(|&(_, atom)| molecule.implicit_hydrogen_count(atom) > 0)
        // Plain carbons come first, and the seed chooses among equals.
        .min_by_key(|&(_, atom)| {
            (
                !is_plain_carbon(&molecule, atom),
                seed.with_number(atom.0.into()),
            )
        })?;

    let (before, after) = smiles.split_at(site.get(0)?.end());
    let ends_chain = after.is_empty() || after.starts_with([')', '.']);
    Some(match ends_chain {
        true => format!("{before}{group}{after}"),
        false => format!("{before}({group}){after}"),
    })
}

/// Here OH makes an ordinary alcohol or phenol, not an enol or a hemiacetal.
fn is_plain_carbon(molecule: &Molecule, atom: AtomIdx) -> bool {
    molecule.neighbors(atom).all(|(neighbour, bond)| {
        let is_multiple = matches!(
            molecule.bond(bond).order,
            BondOrder::Double | BondOrder::Triple
        );
        molecule.atom(neighbour).element.atomic_number() == CARBON && !is_multiple
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn invalid_smiles_are_refused() {
        let unbalanced = ["C1CC", "C(C", "CC)"];
        let impossible = ["C(C)(C)(C)(C)C", "c1cccc1"];
        let other_text = ["", "ethanol", "CCO 2", "CCΟ"];
        for smiles in [&unbalanced[..], &impossible, &other_text].concat() {
            assert!(validate(smiles).is_err(), "{smiles}");
        }
    }

    #[test]
    fn spellings_of_one_molecule_are_one_molecule() -> Result<()> {
        for (first, second) in [
            ("OC1=CC=CC=C1", "c1ccccc1O"),
            ("[H]OC", "CO"),
            ("CN(=O)=O", "C[N+]([O-])=O"),
        ] {
            assert_eq!(validate(first)?, validate(second)?);
            assert_eq!(canonical_smiles(first), canonical_smiles(second));
        }
        assert_ne!(
            canonical_smiles("C[C@H](N)O"),
            canonical_smiles("C[C@@H](N)O")
        );
        Ok(())
    }

    #[test]
    fn the_longest_chain_is_respelled() -> Result<()> {
        let chain = "C".repeat(MAX_SMILES_LENGTH);
        validate(&chain)?;
        assert_ne!(respellings(&chain, Seed(1), 1)[0], chain);
        Ok(())
    }

    #[test]
    fn branches_are_read_to_the_limit_of_their_depth_and_refused_beyond_it() -> Result<()> {
        let nested = |depth| format!("{}C{}", "C(".repeat(depth), ")".repeat(depth));
        let chain = "C".repeat(500);
        assert_eq!(validate(&nested(499))?, validate(&chain)?);
        assert_eq!(canonical_smiles(&nested(499)), chain);
        assert_eq!(respellings(&nested(499), Seed(1), 1).len(), 1);

        let error = validate(&nested(666)).unwrap_err().to_string();
        assert!(error.contains("nesting too deep"), "{error}");
        Ok(())
    }

    #[test]
    fn respellings_are_distinct_and_keep_style_and_stereochemistry() {
        assert!(respellings("C", Seed(1), 3).is_empty());
        assert_eq!(respellings("CO", Seed(1), 3), ["OC"]);

        let kekule = "CC1=CC=C(C=C1)[C@H](N)O";
        let six = respellings(kekule, Seed(1), 6);
        for spelling in &six {
            assert!(
                spelling.contains('@') && !spelling.contains('c'),
                "{spelling}"
            );
        }
        assert_eq!(respellings(kekule, Seed(1), 1), six[..1]);
        assert_eq!(six.iter().collect::<HashSet<_>>().len(), 6);
    }

    #[test]
    fn a_twin_gains_one_hydroxy_group() {
        let twin = |smiles| substituted(smiles, "O", Seed(1));
        assert_eq!(
            twin("ClC1(Br)CC1(F)F").as_deref(),
            Some("ClC1(Br)C(O)C1(F)F")
        );
        assert_eq!(twin("OCC").as_deref(), Some("OCCO"));
        assert_eq!(twin("ClC(Cl)(Cl)Cl"), None);
    }
}
