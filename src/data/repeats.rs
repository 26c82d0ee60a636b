//! Makes one row of all the rows about a molecule, or leaves them all out.

use super::Row;
use super::left_out::{LeftOut, Reason};
use crate::chemistry::molecule::canonical_smiles;
use crate::chemistry::value::Scale;
use crate::support::random::Seed;
use crate::support::stats;
use rayon::prelude::*;
use std::collections::BTreeMap;

/// Repeats may differ by this factor, where no value is negative.
const MAX_RATIO: f64 = 2.0;
/// On a linear scale they must also lie within this share of the interquartile range.
const MAX_SHARE_OF_SPREAD: f64 = 0.1;

/// Returns the rows that stay, sorted by SMILES.
pub fn merge(mut rows: Vec<Row>, scale: Scale, left_out: &mut Vec<LeftOut>) -> Vec<Row> {
    let tolerance = Tolerance::of(&rows, scale);
    rows.par_sort_by(|a, b| (a.graph_hash, &a.smiles).cmp(&(b.graph_hash, &b.smiles)));
    let dropped: Vec<_> = rows
        .par_chunk_by_mut(|a, b| a.graph_hash == b.graph_hash)
        .flat_map_iter(|alike| merge_alike(alike, &tolerance))
        .collect();

    let mut lines: Vec<_> = dropped.iter().map(|row| row.line).collect();
    lines.sort_unstable();
    rows.retain(|row| lines.binary_search(&row.line).is_err());
    rows.par_sort_by(|a, b| a.smiles.cmp(&b.smiles));
    left_out.extend(dropped);
    rows
}

/// `alike` share a hash, and are sorted by SMILES. Returns those to leave out.
fn merge_alike(alike: &mut [Row], tolerance: &Tolerance) -> Vec<LeftOut> {
    let has_one_spelling = alike[0].smiles == alike[alike.len() - 1].smiles;
    if has_one_spelling {
        return merge_molecule(alike.iter_mut().collect(), tolerance);
    }
    let mut by_molecule = BTreeMap::<_, Vec<_>>::new();
    for row in alike {
        by_molecule
            .entry(canonical_smiles(&row.smiles))
            .or_default()
            .push(row);
    }
    let molecules = by_molecule.into_values();
    molecules
        .flat_map(|rows| merge_molecule(rows, tolerance))
        .collect()
}

fn merge_molecule(mut rows: Vec<&mut Row>, tolerance: &Tolerance) -> Vec<LeftOut> {
    if rows.len() == 1 {
        return Vec::new();
    }
    if !tolerance.admits(&rows) {
        rows.sort_by(|a, b| {
            (&a.value, a.line)
                .partial_cmp(&(&b.value, b.line))
                .expect("values are finite")
        });
        let (lowest, highest) = (&rows[0], &rows[rows.len() - 1]);
        let exclusion = Reason::Conflicting.because(format!(
            "one molecule has {} on line {}, and {} on line {}",
            lowest.value, lowest.line, highest.value, highest.line
        ));
        let leave_out = |row: &&mut Row| LeftOut {
            line: row.line,
            exclusion: exclusion.clone(),
        };
        return rows.iter().map(leave_out).collect();
    }

    // Which repeat stays must not depend on the order of the file, nor favour low values.
    rows.sort_by_cached_key(|row| {
        let rank = Seed(0)
            .with_text(&row.smiles)
            .with_text(&row.value.to_string());
        (rank, row.cid.clone(), row.cells.clone())
    });
    let (kept, others) = rows.split_first_mut().expect("there are several");
    let mut spellings: Vec<_> = others.iter().map(|row| row.smiles.clone()).collect();
    spellings.retain(|smiles| *smiles != kept.smiles);
    spellings.sort();
    spellings.dedup();
    kept.other_spellings = spellings;
    let leave_out = |row: &&mut Row| LeftOut {
        line: row.line,
        exclusion: Reason::Repeated.because(format!("line {} stands for it", kept.line)),
    };
    others.iter().map(leave_out).collect()
}

/// How far one molecule's numbers may differ.
struct Tolerance {
    max_difference: f64,
    has_only_positives: bool,
}

impl Tolerance {
    fn of(rows: &[Row], scale: Scale) -> Self {
        let mut numbers: Vec<_> = rows.iter().filter_map(|row| row.value.number()).collect();
        numbers.sort_unstable_by(f64::total_cmp);
        let quartile = |fraction| stats::quantile(&numbers, fraction).unwrap_or_default();
        Self {
            max_difference: match scale {
                Scale::Linear => MAX_SHARE_OF_SPREAD * (quartile(0.75) - quartile(0.25)),
                Scale::Log10 => f64::INFINITY,
            },
            has_only_positives: numbers.first().is_some_and(|&lowest| lowest >= 0.0),
        }
    }

    fn admits(&self, rows: &[&mut Row]) -> bool {
        let numbers = || rows.iter().filter_map(|row| row.value.number());
        match numbers().reduce(f64::min).zip(numbers().reduce(f64::max)) {
            Some((low, high)) => {
                let is_within_ratio = !self.has_only_positives || high <= MAX_RATIO * low;
                is_within_ratio && high - low <= self.max_difference
            }
            None => rows.iter().all(|row| row.value == rows[0].value),
        }
    }
}
