//! SMILES: checking them, telling molecules apart, respelling and editing them.

use crate::support::random::Key;
use anyhow::{Result, anyhow, ensure};
use chematic_core::{AtomIdx, BondOrder, Molecule};
use chematic_smiles::{
    RdkitSmilesParams, parse, parse_rdkit_smiles, rdkit_canonical_smiles, rdkit_random_smiles,
};
use regex::Regex;
use std::sync::LazyLock;

pub const MAX_SMILES_LENGTH: usize = 2000;

/// Checks syntax, valences and aromaticity, and returns a hash that all spellings of the molecule
/// share. Other molecules can share it too: it only finds those worth comparing by `canonical`.
pub fn check(smiles: &str) -> Result<u64> {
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
    let kind = |atom| {
        Key(molecule.atom(atom).element.atomic_number().into()).and(molecule.degree(atom) as u64)
    };
    let surroundings = molecule.atoms().map(|(atom, _)| {
        kind(atom)
            .and(
                molecule
                    .neighbors(atom)
                    .fold(0, |sum, (next, _)| kind(next).0.wrapping_add(sum)),
            )
            .0
    });
    Ok(surroundings.fold(0, u64::wrapping_add))
}

/// One spelling for each molecule, stereochemistry included.
pub fn canonical(smiles: &str) -> String {
    let canonical = parse(smiles)
        .ok()
        .and_then(|molecule| rdkit_canonical_smiles(&molecule).ok());
    canonical.unwrap_or_else(|| smiles.to_string())
}

/// Up to `count` other spellings of the molecule in the same style, Kekulé or aromatic. Each is the
/// least like the original of a few random ones, and asking for more leaves the earlier ones alone.
pub fn respellings(smiles: &str, key: Key, count: usize) -> Vec<String> {
    let Some(molecule) = parse(smiles).ok().filter(|_| count > 0) else {
        return Vec::new();
    };
    let kekule = !molecule.atoms().any(|(_, atom)| atom.aromatic);
    let style = RdkitSmilesParams {
        kekule,
        ..Default::default()
    };
    // Less its extra length, or needless branches would always win.
    let unlikeness =
        |other: &String| strsim::levenshtein(smiles, other) - smiles.len().abs_diff(other.len());
    let (identity, mut random, mut chosen) = (canonical(smiles), key.stream(), Vec::new());
    for _ in 0..count {
        // Seed zero would continue a stream that the whole process shares.
        let seed = 1 + random.below(1 << 30) as u32;
        let mut spellings = rdkit_random_smiles(&molecule, 8, seed, &style).unwrap_or_default();
        spellings.retain(|spelling| spelling != smiles && !chosen.contains(spelling));
        spellings.sort_by_cached_key(|spelling| std::cmp::Reverse(unlikeness(spelling)));
        chosen.extend(
            spellings
                .into_iter()
                .find(|spelling| canonical(spelling) == identity),
        );
    }
    chosen
}

/// The molecule with OH in place of one hydrogen on a carbon, and its spelling otherwise kept.
pub fn hydroxy_twin(smiles: &str, key: Key) -> Option<String> {
    static ATOM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\[[^\]]*\]|Cl|Br|[A-Za-z*])(?:[-=#:/\\]?(?:\d|%\d\d|%\(\d+\)))*")
            .expect("valid")
    });
    let molecule = parse(smiles).ok()?;
    let sites = ATOM
        .captures_iter(smiles)
        .zip(0..)
        .filter(|(found, index)| {
            matches!(&found[1], "C" | "c") && molecule.implicit_hydrogen_count(AtomIdx(*index)) > 0
        });
    let (site, _) = sites.min_by_key(|(_, index)| {
        (
            !is_plain_carbon(&molecule, AtomIdx(*index)),
            key.and((*index).into()),
        )
    })?;
    let (before, after) = smiles.split_at(site.get(0)?.end());
    let hydroxy = if after.is_empty() || after.starts_with([')', '.']) {
        "O"
    } else {
        "(O)"
    };
    Some(format!("{before}{hydroxy}{after}"))
}

/// Here OH makes an ordinary alcohol or phenol, not an enol or a hemiacetal.
fn is_plain_carbon(molecule: &Molecule, atom: AtomIdx) -> bool {
    molecule.neighbors(atom).all(|(next, bond)| {
        let is_multiple = matches!(
            molecule.bond(bond).order,
            BondOrder::Double | BondOrder::Triple
        );
        molecule.atom(next).element.atomic_number() == 6 && !is_multiple
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn invalid_smiles_are_refused() {
        for smiles in [
            "",
            "C1CC",
            "C(C",
            "CC)",
            "C(C)(C)(C)(C)C",
            "c1cccc1",
            "ethanol",
            "CCO 2",
            "CCΟ",
        ] {
            assert!(check(smiles).is_err(), "{smiles}");
        }
    }

    #[test]
    fn spellings_of_one_molecule_are_one_molecule() -> Result<()> {
        for (one, other) in [
            ("OC1=CC=CC=C1", "c1ccccc1O"),
            ("[H]OC", "CO"),
            ("CN(=O)=O", "C[N+]([O-])=O"),
        ] {
            assert_eq!(
                (check(one)?, canonical(one)),
                (check(other)?, canonical(other))
            );
        }
        assert_ne!(canonical("C[C@H](N)O"), canonical("C[C@@H](N)O"));
        Ok(())
    }

    #[test]
    fn a_smiles_at_the_length_limit_works() -> Result<()> {
        let nested = format!("{}C{}", "C(".repeat(666), ")".repeat(666));
        for smiles in ["C".repeat(MAX_SMILES_LENGTH), nested] {
            // The crate may refuse deep nesting, but it must not overflow the stack.
            if check(&smiles).is_ok() {
                assert_ne!(respellings(&smiles, Key(1), 1)[0], smiles);
            }
        }
        check(&"C".repeat(MAX_SMILES_LENGTH))?;
        Ok(())
    }

    #[test]
    fn probes_keep_what_they_should() {
        assert!(respellings("C", Key(1), 3).is_empty());
        assert_eq!(respellings("CO", Key(1), 3), ["OC"]);
        let [one, many] = [1, 6].map(|count| respellings("CC1=CC=C(C=C1)[C@H](N)O", Key(1), count));
        assert!(
            many.iter()
                .all(|spelling| spelling.contains('@') && !spelling.contains('c')),
            "{many:?}"
        );
        assert_eq!(one, many[..1]);
        assert_eq!(std::collections::HashSet::<_>::from_iter(many).len(), 6);
        assert_eq!(
            hydroxy_twin("ClC1(Br)CC1(F)F", Key(1)).as_deref(),
            Some("ClC1(Br)C(O)C1(F)F")
        );
        assert_eq!(hydroxy_twin("OCC", Key(1)).as_deref(), Some("OCCO"));
        assert_eq!(hydroxy_twin("ClC(Cl)(Cl)Cl", Key(1)), None);
    }
}
