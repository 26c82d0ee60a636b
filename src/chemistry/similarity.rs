//! Finds the fingerprints that are most like one. A fingerprint has few bits, so it is quicker to
//! count through the molecules that have each than to compare with every molecule.

use super::structure::{FINGERPRINT_BITS, Fingerprint};
use crate::support::parallel;

pub struct SimilarityIndex {
    /// For each bit, the molecules that have it.
    holders: Vec<Vec<u32>>,
    bit_counts: Vec<u16>,
}

pub struct Neighbour {
    pub index: usize,
    /// The Tanimoto coefficient.
    pub similarity: f64,
}

impl SimilarityIndex {
    pub fn new(fingerprints: &[Fingerprint]) -> Self {
        let bits_of = |fingerprint: &Fingerprint| Vec::from_iter(fingerprint.set_bits());
        let all_bits = parallel::map(fingerprints, bits_of);
        let mut holders = vec![Vec::new(); FINGERPRINT_BITS];
        for (index, bits) in (0..).zip(&all_bits) {
            bits.iter().for_each(|&bit| holders[bit].push(index));
        }
        Self {
            holders,
            bit_counts: all_bits.iter().map(|bits| bits.len() as u16).collect(),
        }
    }

    /// The `count` most similar of those that are allowed, and all that tie with the last of them.
    pub fn nearest(
        &self,
        query: &Fingerprint,
        count: usize,
        is_allowed: impl Fn(usize) -> bool,
    ) -> Vec<Neighbour> {
        let mut in_common = vec![0u16; self.bit_counts.len()];
        let mut own_count = 0;
        for bit in query.set_bits() {
            own_count += 1;
            for &holder in &self.holders[bit] {
                in_common[holder as usize] += 1;
            }
        }

        let mut nearest = Vec::new();
        let mut least = 0.0;
        let mut room = 2 * count;
        for (index, (&common, &bits)) in in_common.iter().zip(&self.bit_counts).enumerate() {
            let similarity = f64::from(common) / f64::from((own_count + bits - common).max(1));
            if similarity >= least && is_allowed(index) {
                nearest.push(Neighbour { index, similarity });
                if nearest.len() > room {
                    least = keep_best(&mut nearest, count);
                    room = 2 * nearest.len();
                }
            }
        }
        keep_best(&mut nearest, count);
        nearest
    }
}

/// Returns the least similarity that is kept.
fn keep_best(neighbours: &mut Vec<Neighbour>, count: usize) -> f64 {
    neighbours.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));
    let least = neighbours
        .get(count - 1)
        .map_or(0.0, |last| last.similarity);
    neighbours.retain(|neighbour| neighbour.similarity >= least);
    least
}
